//! Whether a baseline JPEG is whole.
//!
//! Decoders paint over damage: they fill what is missing with grey, and shift all that follows a
//! lost USB packet. Its markers can be in order all the same. So the Huffman codes are walked,
//! without computing a pixel, to see that they make exactly the picture's blocks. A flipped bit
//! that leaves their number as it was cannot be seen.

use std::sync::LazyLock;

use protocol::Size;

const START: u8 = 0xd8;
const END: u8 = 0xd9;
const FIRST_RESTART: u8 = 0xd0;
/// Codes up to this long are looked up at once, and longer ones searched for.
const QUICK_BITS: u32 = 9;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("its JPEG header is damaged, or is not baseline")]
    Header,
    #[error("it is not of the size that the device announced")]
    Size,
    #[error("its JPEG data is cut short or damaged")]
    Data,
}

/// Motion JPEG may leave out the standard's example tables. Our encoder writes just those.
static USUAL_TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let mut jpeg = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut jpeg, 50);
    encoder.encode(&[0; 3], 1, 1, jpeg_encoder::ColorType::Rgb).expect("one pixel fits in memory");
    Header::read(&jpeg).expect("our encoder writes baseline JPEG").0.tables
});

/// Up to and including the end marker. Whatever follows it is padding.
pub fn whole_length(jpeg: &[u8], size: Size) -> Result<usize, Damage> {
    let (header, data) = Header::read(jpeg).ok_or(Damage::Header)?;
    if header.size != size {
        return Err(Damage::Size);
    }
    let table =
        |slot: usize| header.tables[slot].as_ref().or(USUAL_TABLES[slot].as_ref()).ok_or(Damage::Header);
    let unit: Vec<_> =
        header.unit.iter().map(|&(dc, ac)| Ok((table(dc)?, table(ac)?))).collect::<Result<_, _>>()?;
    let rest = walk(data, &unit, header.units, header.restart_interval).ok_or(Damage::Data)?;
    Ok(jpeg.len() - rest.len())
}

/// Four for the blocks' means, then four for their detail.
type Tables = [Option<Table>; 8];

#[derive(Default)]
struct Header {
    size: Size,
    tables: Tables,
    /// The slots of the two tables of each block in one minimum coded unit.
    unit: Vec<(usize, usize)>,
    units: u32,
    restart_interval: u32,
}

impl Header {
    /// Also returns the data after it.
    fn read(jpeg: &[u8]) -> Option<(Self, &[u8])> {
        let (mut header, mut components) = (Self::default(), &[][..]);
        let mut rest = marker(jpeg).filter(|(kind, _)| *kind == START)?.1;
        loop {
            let (kind, after) = marker(rest)?;
            let (segment, after) =
                after.split_at_checked(u16::from_be_bytes(*after.first_chunk()?).into())?;
            let mut body = segment.get(2..)?;
            let word = |at: usize| Some(u32::from(u16::from_be_bytes(*body.get(at..)?.first_chunk()?)));
            rest = after;
            match kind {
                0xc0 | 0xc1 => {
                    header.size = Size { width: word(3)?, height: word(1)? };
                    components = body.get(6..)?.as_chunks::<3>().0;
                }
                0xc4 => {
                    while let [slot, after @ ..] = body {
                        let (table, after) = Table::read(after)?;
                        *header.tables.get_mut(usize::from(slot >> 4) * 4 + usize::from(slot & 3))? =
                            Some(table);
                        body = after;
                    }
                }
                0xdd => header.restart_interval = word(0)?,
                0xda => return header.lay_out(components, body).map(|()| (header, rest)),
                _ => {}
            }
        }
    }

    fn lay_out(&mut self, components: &[[u8; 3]], scan: &[u8]) -> Option<()> {
        let (&count, selectors) = scan.split_first()?;
        if usize::from(count) != components.len() || count > 3 {
            return None;
        }
        let (mut across, mut down) = (0, 0);
        for (number, [_, sampling, _]) in components.iter().enumerate() {
            let (wide, high) = if count == 1 { (1, 1) } else { (sampling >> 4, sampling & 15) };
            let slots = usize::from(*selectors.get(2 * number + 1)?);
            self.unit
                .extend(std::iter::repeat_n((slots >> 4 & 3, 4 + (slots & 3)), usize::from(wide * high)));
            (across, down) = (across.max(u32::from(wide)), down.max(u32::from(high)));
        }
        (!self.unit.is_empty()).then(|| {
            self.units = self.size.width.div_ceil(8 * across) * self.size.height.div_ceil(8 * down);
        })
    }
}

/// The marker that `bytes` begin with, and what follows it.
fn marker(bytes: &[u8]) -> Option<(u8, &[u8])> {
    let at = bytes.iter().position(|&byte| byte != 0xff).filter(|&at| at > 0)?;
    Some((bytes[at], &bytes[at + 1..]))
}

struct Table {
    /// The length and symbol of the code that some bits begin with. A length of zero means longer.
    quick: Vec<(u32, u8)>,
    /// Each long code's first value among all of sixteen bits, its length and its symbol; rising.
    long: Vec<(u32, u32, u8)>,
}

impl Table {
    fn read(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (counts, mut rest) = bytes.split_first_chunk::<16>()?;
        let (mut table, mut code) = (Self { quick: Vec::new(), long: Vec::new() }, 0);
        for (length, &count) in (1..).zip(counts) {
            for &symbol in rest.split_off(..usize::from(count))? {
                match QUICK_BITS.checked_sub(length) {
                    Some(spare) => table.quick.extend(std::iter::repeat_n((length, symbol), 1 << spare)),
                    None => table.long.push((code, length, symbol)),
                }
                code += 1 << (16 - length);
            }
        }
        table.quick.resize(1 << QUICK_BITS, (0, 0));
        (code <= 1 << 16).then_some((table, rest))
    }

    fn find(&self, sixteen_bits: u32) -> Option<(u32, u8)> {
        match self.quick[(sixteen_bits >> (16 - QUICK_BITS)) as usize] {
            (0, _) => {
                let after = self.long.partition_point(|&(first, ..)| first <= sixteen_bits);
                let (first, length, symbol) = self.long[after.checked_sub(1)?];
                (sixteen_bits - first < 1 << (16 - length)).then_some((length, symbol))
            }
            found => Some(found),
        }
    }
}

/// The bits up to the next marker.
struct Bits<'a> {
    rest: &'a [u8],
    /// The next bit is the highest.
    held: u64,
    count: u32,
}

impl Bits<'_> {
    fn fill(&mut self) {
        while self.count <= 56 {
            let byte;
            (byte, self.rest) = match self.rest {
                [0xff, 0, rest @ ..] => (0xff, rest),
                [0xff, ..] | [] => return,
                [byte, rest @ ..] => (*byte, rest),
            };
            self.held |= u64::from(byte) << (56 - self.count);
            self.count += 8;
        }
    }

    /// Passes a code and the value after it, and returns the code's symbol.
    fn pass(&mut self, table: &Table) -> Option<u8> {
        if self.count < 32 {
            self.fill();
        }
        let (length, symbol) = table.find((self.held >> 48) as u32)?;
        let passed = length + u32::from(symbol & 15);
        self.count = self.count.checked_sub(passed)?;
        self.held <<= passed;
        Some(symbol)
    }

    fn pass_block(&mut self, mean: &Table, detail: &Table) -> Option<()> {
        self.pass(mean)?;
        let mut coefficients = 1;
        while coefficients < 64 {
            match self.pass(detail)? {
                0 => return Some(()),
                symbol => coefficients += (symbol >> 4) + 1,
            }
        }
        (coefficients == 64).then_some(())
    }
}

/// What follows the end marker, if the data holds just so many units.
fn walk<'a>(
    mut data: &'a [u8],
    unit: &[(&Table, &Table)],
    mut units: u32,
    interval: u32,
) -> Option<&'a [u8]> {
    for restart in (FIRST_RESTART..FIRST_RESTART + 8).cycle() {
        let run = if interval == 0 { units } else { interval.min(units) };
        let mut bits = Bits { rest: data, held: 0, count: 0 };
        for _ in 0..run {
            unit.iter().try_for_each(|(mean, detail)| bits.pass_block(mean, detail))?;
        }
        units -= run;
        bits.fill();
        // Some encoders fill up a word before a marker, with bits that are all alike.
        let spare =
            bits.held.checked_shr(64 - bits.count).unwrap_or(0) & ((1 << (bits.count / 8 * 8).min(56)) - 1);
        let (kind, after) = marker(bits.rest)?;
        if spare != 0 && spare.count_ones() != bits.count / 8 * 8 {
            return None;
        }
        match (units, kind) {
            (0, END) => return Some(after),
            // A last restart marker may come before the end.
            (0, _) if kind == restart && run > 0 => data = after,
            (1.., _) if kind == restart => data = after,
            _ => return None,
        }
    }
    None
}
