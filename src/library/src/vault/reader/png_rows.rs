//! Reduces a large PNG while it is decoded, so that it is never in memory whole.

use std::io::{BufRead, Seek};

use image::{DynamicImage, ImageFormat, RgbaImage};
use png::{Decoder, Transformations};
use protocol::Size;

use crate::vault::DocumentError;

/// Averages the picture down to `size`. An interlaced one has no rows to go by, and keeps its own size.
pub fn decode_reduced(mut encoded: impl BufRead + Seek, size: Size) -> Result<DynamicImage, DocumentError> {
    encoded.rewind().map_err(DocumentError::internal)?;
    let mut decoder = Decoder::new(&mut encoded);
    decoder.set_transformations(Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(DocumentError::damaged)?;
    if reader.info().interlaced {
        drop(reader);
        encoded.rewind().map_err(DocumentError::internal)?;
        return image::load(encoded, ImageFormat::Png).map_err(DocumentError::damaged);
    }
    let (width, height) = reader.info().size();
    let samples = reader.output_color_type().0.samples();
    let columns = Vec::from_iter(run_lengths(width, size.width));
    let mut pixels = Vec::with_capacity(4 * size.area() as usize);
    for rows in run_lengths(height, size.height) {
        let mut sums = vec![0; width as usize * samples];
        for _ in 0..rows {
            let row = reader.next_row().map_err(DocumentError::damaged)?;
            let row = row.ok_or_else(|| DocumentError::damaged("it is cut short"))?;
            sums.iter_mut().zip(row.data()).for_each(|(sum, level)| *sum += usize::from(*level));
        }
        let mut rest = &sums[..];
        for &count in &columns {
            let block = rest.split_off(..count * samples).expect("the runs add up to the width");
            let mean = |sample: usize| {
                (block[sample..].iter().step_by(samples).sum::<usize>() / (count * rows)) as u8
            };
            let [red, green, blue] = if samples < 3 { [mean(0); 3] } else { [0, 1, 2].map(mean) };
            pixels.extend([
                red,
                green,
                blue,
                if samples.is_multiple_of(2) { mean(samples - 1) } else { u8::MAX },
            ]);
        }
    }
    Ok(RgbaImage::from_raw(size.width, size.height, pixels).expect("four bytes for each pixel").into())
}

/// Divides `length` into `parts` runs that differ by one at most.
fn run_lengths(length: u32, parts: u32) -> impl Iterator<Item = usize> {
    let edge = move |part: u32| u64::from(part) * u64::from(length) / u64::from(parts);
    (0..parts).map(move |part| (edge(part + 1) - edge(part)) as usize)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use image::GrayImage;

    use super::*;

    #[test]
    fn every_kind_of_pixel_is_averaged_alike() {
        let grey = DynamicImage::from(GrayImage::from_fn(5, 2, |x, y| [(20 * x + 100 * y) as u8].into()));
        for picture in [grey.to_luma_alpha8().into(), grey.to_rgb16().into(), grey.to_rgba8().into(), grey] {
            let mut png = Cursor::new(Vec::new());
            picture.write_to(&mut png, ImageFormat::Png).unwrap();
            let reduced = decode_reduced(png, Size { width: 2, height: 1 }).unwrap();
            assert_eq!(reduced.as_bytes(), [60, 60, 60, 255, 110, 110, 110, 255]);
        }
    }
}
