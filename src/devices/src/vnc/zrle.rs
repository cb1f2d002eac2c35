//! Decodes ZRLE: tiles of 64×64 pixels, as palettes or runs, in one zlib stream that lasts the whole session.

use std::io::Read;

use flate2::{Decompress, FlushDecompress};
use protocol::Rect;

use super::VncFault;
use super::framebuffer::Framebuffer;
use super::wire::ReadFields;
use crate::media::BGRX_BYTES;

const TILE_SIDE: u32 = 64;
/// A tile takes at most a pixel and a length for each of its pixels, or less and a palette.
const MAX_BYTES_PER_PIXEL: usize = 4;
const MAX_TILE_HEADER_BYTES: usize = 1 + 127 * 3;
const CORRUPT: VncFault = VncFault::Malformed("corrupt ZRLE data");

type Pixel = [u8; BGRX_BYTES];

pub struct Zrle(Decompress);

impl Default for Zrle {
    fn default() -> Self {
        Self(Decompress::new(true))
    }
}

impl Zrle {
    pub fn read(&mut self, input: &mut impl Read, area: Rect, to: &mut Framebuffer) -> Result<(), VncFault> {
        to.check(area)?;
        let most =
            area.size().area() as usize * MAX_BYTES_PER_PIXEL + tiles(area).count() * MAX_TILE_HEADER_BYTES;
        let length = input.u32()? as usize;
        // Deflate adds a little to what it cannot compress.
        if length > most + most / 8 + 64 {
            return Err(CORRUPT);
        }
        let inflated = self.inflate(&input.vec(length)?, most).ok_or(CORRUPT)?;
        let mut data = TileData(&inflated);
        let mut pixels = Vec::new();
        for tile in tiles(area) {
            pixels.clear();
            data.read_tile(tile, &mut pixels).ok_or(CORRUPT)?;
            for (row, decoded) in to.paint(tile)?.zip(pixels.chunks_exact(tile.width as usize)) {
                row.copy_from_slice(decoded.as_flattened());
            }
        }
        Ok(())
    }

    /// Returns `None` if the data is corrupt, or comes to more than `most` bytes.
    fn inflate(&mut self, mut compressed: &[u8], most: usize) -> Option<Vec<u8>> {
        let mut inflated = Vec::new();
        // The room grows with the data, which for most screens is far less than `most`.
        while inflated.len() <= most {
            inflated.reserve(inflated.len().max(4096));
            let (read, written) = (self.0.total_in(), inflated.len());
            self.0.decompress_vec(compressed, &mut inflated, FlushDecompress::None).ok()?;
            let consumed = (self.0.total_in() - read) as usize;
            compressed = &compressed[consumed..];
            if consumed == 0 && inflated.len() == written {
                return compressed.is_empty().then_some(inflated);
            }
        }
        None
    }
}

fn tiles(area: Rect) -> impl Iterator<Item = Rect> {
    let starts = |from, to| (from..to).step_by(TILE_SIDE as usize);
    starts(area.y, area.bottom()).flat_map(move |y| {
        let tile = move |x| Rect { x, y, width: TILE_SIDE, height: TILE_SIDE }.intersection(area);
        starts(area.x, area.right()).map(tile)
    })
}

/// The inflated bytes that are still to be read. Each method returns `None` if they make no sense.
struct TileData<'a>(&'a [u8]);

impl<'a> TileData<'a> {
    fn read_tile(&mut self, tile: Rect, pixels: &mut Vec<Pixel>) -> Option<()> {
        let count = tile.size().area() as usize;
        let kind = self.byte()?;
        let palette = Vec::from_iter(self.pixels(usize::from(kind & 0x7f))?);
        match kind {
            0 => pixels.extend(self.pixels(count)?),
            1 => pixels.resize(count, palette[0]),
            2..=16 => self.read_packed(tile, &palette, pixels)?,
            128 | 130.. => {
                while pixels.len() < count {
                    let (pixel, length) = self.run(&palette)?;
                    let end = Some(pixels.len() + length).filter(|&end| end <= count)?;
                    pixels.resize(end, pixel);
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// Reads indices into the palette, packed as tightly as its size allows. Each row starts a new byte.
    fn read_packed(&mut self, tile: Rect, palette: &[Pixel], pixels: &mut Vec<Pixel>) -> Option<()> {
        let bits = match palette.len() {
            2 => 1,
            3 | 4 => 2,
            _ => 4,
        };
        let row_bits = tile.width as usize * bits;
        for _ in 0..tile.height {
            let row = self.take(row_bits.div_ceil(8))?;
            for bit in (0..row_bits).step_by(bits) {
                let index = (row[bit / 8] << (bit % 8)) >> (8 - bits);
                pixels.push(*palette.get(usize::from(index))?);
            }
        }
        Some(())
    }

    fn run(&mut self, palette: &[Pixel]) -> Option<(Pixel, usize)> {
        if palette.is_empty() {
            return Some((self.pixels(1)?.next()?, self.run_length()?));
        }
        let index = self.byte()?;
        let length = if index & 0x80 == 0 { 1 } else { self.run_length()? };
        Some((*palette.get(usize::from(index & 0x7f))?, length))
    }

    fn run_length(&mut self) -> Option<usize> {
        let full_bytes = self.0.iter().position(|&byte| byte != u8::MAX)?;
        Some(self.take(full_bytes + 1)?.iter().map(|&byte| usize::from(byte)).sum::<usize>() + 1)
    }

    /// Reads pixels, which come without their padding.
    fn pixels(&mut self, count: usize) -> Option<impl Iterator<Item = Pixel> + use<'a>> {
        Some(self.take(count * 3)?.as_chunks().0.iter().map(|&[blue, green, red]| [blue, green, red, 0]))
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }
}
