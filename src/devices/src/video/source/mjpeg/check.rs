//! Checks that a baseline JPEG is complete.
//!
//! Decoders conceal damage: they fill what is missing with grey, and shift all that follows a lost USB
//! packet. The markers can be in order all the same. So the Huffman codes are walked, without computing a
//! pixel, to check that they make exactly the image's blocks. A flipped bit that leaves the number of blocks
//! unchanged cannot be detected.

use std::iter::repeat_n;
use std::sync::LazyLock;

use protocol::Size;

const SOI: u8 = 0xd8;
const EOI: u8 = 0xd9;
const RST0: u8 = 0xd0;
/// Codes up to this length are found in a lookup table, and longer ones by binary search.
const LOOKUP_BITS: u32 = 9;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum JpegError {
    #[error("its JPEG header is damaged, or is not baseline")]
    Header,
    #[error("it is not of the size that the device announced")]
    Size,
    #[error("its JPEG data is cut short or damaged")]
    Data,
}

/// The standard's example Huffman tables, which Motion JPEG may omit. They are read back from our encoder.
static DEFAULT_TABLES: LazyLock<HuffmanTables> = LazyLock::new(|| {
    let mut jpeg = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut jpeg, 50);
    encoder.encode(&[0; 3], 1, 1, jpeg_encoder::ColorType::Rgb).expect("one pixel fits in memory");
    Header::read(&jpeg).expect("our encoder writes baseline JPEG").0.tables
});

/// Validates `jpeg`, and returns its length up to and including EOI. Whatever follows that is padding.
pub fn validated_length(jpeg: &[u8], size: Size) -> Result<usize, JpegError> {
    let (header, data) = Header::read(jpeg).ok_or(JpegError::Header)?;
    if header.size != size {
        return Err(JpegError::Size);
    }
    let table =
        |slot: usize| header.tables[slot].as_ref().or(DEFAULT_TABLES[slot].as_ref()).ok_or(JpegError::Header);
    let mcu_tables: Vec<_> =
        header.mcu_tables.iter().map(|&(dc, ac)| Ok((table(dc)?, table(ac)?))).collect::<Result<_, _>>()?;
    let rest =
        skip_scan(data, &mcu_tables, header.mcu_count, header.restart_interval).ok_or(JpegError::Data)?;
    Ok(jpeg.len() - rest.len())
}

/// The four DC tables, followed by the four AC tables.
type HuffmanTables = [Option<HuffmanTable>; 8];

#[derive(Default)]
struct Header {
    size: Size,
    tables: HuffmanTables,
    /// The DC and AC table slots of each block in one minimum coded unit (MCU).
    mcu_tables: Vec<(usize, usize)>,
    mcu_count: u32,
    restart_interval: u32,
}

impl Header {
    /// Parses the header, and returns it with the scan data that follows.
    fn read(jpeg: &[u8]) -> Option<(Self, &[u8])> {
        let mut header = Self::default();
        let mut components = &[][..];
        let mut rest = marker(jpeg).filter(|(kind, _)| *kind == SOI)?.1;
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
                        let (table, after) = HuffmanTable::read(after)?;
                        *header.tables.get_mut(usize::from(slot >> 4) * 4 + usize::from(slot & 3))? =
                            Some(table);
                        body = after;
                    }
                }
                0xdd => header.restart_interval = word(0)?,
                0xda => return header.read_scan(components, body).map(|()| (header, rest)),
                _ => {}
            }
        }
    }

    fn read_scan(&mut self, components: &[[u8; 3]], scan: &[u8]) -> Option<()> {
        let (&count, selectors) = scan.split_first()?;
        if usize::from(count) != components.len() || count > 3 {
            return None;
        }
        let (mut max_h, mut max_v) = (0, 0);
        for (number, [_, sampling, _]) in components.iter().enumerate() {
            let (h, v) = if count == 1 { (1, 1) } else { (sampling >> 4, sampling & 15) };
            let slots = usize::from(*selectors.get(2 * number + 1)?);
            self.mcu_tables.extend(repeat_n((slots >> 4 & 3, 4 + (slots & 3)), usize::from(h * v)));
            (max_h, max_v) = (max_h.max(u32::from(h)), max_v.max(u32::from(v)));
        }
        (!self.mcu_tables.is_empty()).then(|| {
            self.mcu_count = self.size.width.div_ceil(8 * max_h) * self.size.height.div_ceil(8 * max_v);
        })
    }
}

/// Returns the marker that `bytes` begin with, and what follows it.
fn marker(bytes: &[u8]) -> Option<(u8, &[u8])> {
    let at = bytes.iter().position(|&byte| byte != 0xff).filter(|&at| at > 0)?;
    Some((bytes[at], &bytes[at + 1..]))
}

struct HuffmanTable {
    /// The code length and symbol for each prefix of [`LOOKUP_BITS`]. A length of zero means a longer code.
    short_codes: Vec<(u32, u8)>,
    /// Each long code, left-aligned in sixteen bits, with its length and symbol, in ascending order.
    long_codes: Vec<(u32, u32, u8)>,
}

impl HuffmanTable {
    fn read(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (counts, mut rest) = bytes.split_first_chunk::<16>()?;
        let mut table = Self { short_codes: Vec::new(), long_codes: Vec::new() };
        let mut code = 0;
        for (length, &count) in (1..).zip(counts) {
            for &symbol in rest.split_off(..usize::from(count))? {
                match LOOKUP_BITS.checked_sub(length) {
                    Some(spare) => table.short_codes.extend(repeat_n((length, symbol), 1 << spare)),
                    None => table.long_codes.push((code, length, symbol)),
                }
                code += 1 << (16 - length);
            }
        }
        table.short_codes.resize(1 << LOOKUP_BITS, (0, 0));
        (code <= 1 << 16).then_some((table, rest))
    }

    fn find(&self, sixteen_bits: u32) -> Option<(u32, u8)> {
        match self.short_codes[(sixteen_bits >> (16 - LOOKUP_BITS)) as usize] {
            (0, _) => {
                let after = self.long_codes.partition_point(|&(first, ..)| first <= sixteen_bits);
                let (first, length, symbol) = self.long_codes[after.checked_sub(1)?];
                (sixteen_bits - first < 1 << (16 - length)).then_some((length, symbol))
            }
            found => Some(found),
        }
    }
}

/// Reads the entropy-coded bits up to the next marker.
struct BitReader<'a> {
    rest: &'a [u8],
    /// The buffered bits, with the next one in the highest position.
    buffer: u64,
    count: u32,
}

impl BitReader<'_> {
    fn fill(&mut self) {
        while self.count <= 56 {
            let byte;
            (byte, self.rest) = match self.rest {
                [0xff, 0, rest @ ..] => (0xff, rest),
                [0xff, ..] | [] => return,
                [byte, rest @ ..] => (*byte, rest),
            };
            self.buffer |= u64::from(byte) << (56 - self.count);
            self.count += 8;
        }
    }

    /// Skips a code and the value after it, and returns the code's symbol.
    fn skip_code(&mut self, table: &HuffmanTable) -> Option<u8> {
        if self.count < 32 {
            self.fill();
        }
        let (length, symbol) = table.find((self.buffer >> 48) as u32)?;
        let skipped = length + u32::from(symbol & 15);
        self.count = self.count.checked_sub(skipped)?;
        self.buffer <<= skipped;
        Some(symbol)
    }

    fn skip_block(&mut self, dc: &HuffmanTable, ac: &HuffmanTable) -> Option<()> {
        self.skip_code(dc)?;
        let mut coefficients = 1;
        while coefficients < 64 {
            match self.skip_code(ac)? {
                0 => return Some(()),
                symbol => coefficients += (symbol >> 4) + 1,
            }
        }
        (coefficients == 64).then_some(())
    }
}

/// Returns what follows EOI, or `None` unless the scan holds exactly `mcu_count` units.
fn skip_scan<'a>(
    mut data: &'a [u8],
    mcu_tables: &[(&HuffmanTable, &HuffmanTable)],
    mut mcu_count: u32,
    interval: u32,
) -> Option<&'a [u8]> {
    for restart in (RST0..RST0 + 8).cycle() {
        let run = if interval == 0 { mcu_count } else { interval.min(mcu_count) };
        let mut bits = BitReader { rest: data, buffer: 0, count: 0 };
        for _ in 0..run {
            mcu_tables.iter().try_for_each(|(dc, ac)| bits.skip_block(dc, ac))?;
        }
        mcu_count -= run;
        bits.fill();
        // Some encoders pad to a word before a marker, with bits that are all alike.
        let spare =
            bits.buffer.checked_shr(64 - bits.count).unwrap_or(0) & ((1 << (bits.count / 8 * 8).min(56)) - 1);
        let (kind, after) = marker(bits.rest)?;
        if spare != 0 && spare.count_ones() != bits.count / 8 * 8 {
            return None;
        }
        match (mcu_count, kind) {
            (0, EOI) => return Some(after),
            // A last restart marker may come before the end.
            (0, _) if kind == restart && run > 0 => data = after,
            (1.., _) if kind == restart => data = after,
            _ => return None,
        }
    }
    None
}
