//! Checks whether a code is legible in some images, using the `tesseract` program and not the product's OCR.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use image::GrayImage;
use image::imageops::{self, FilterType};
use parking_lot::Mutex;

use crate::clip::ffmpeg;

/// A larger image is read only at its own size, since reading it upscaled would take many seconds.
const MAX_UPSCALED_PIXELS: usize = 600_000;

/// Tesseract's options for one block of text on one background, and for text scattered over many.
const BLOCK_LAYOUT: &str = "--psm 6";
const SPARSE_LAYOUT: &str = "--psm 11 -c thresholding_method=2";

/// One way to read an image: its scale factor, a mapping of its grey levels, and the layout to expect.
type OcrPass = (u32, fn(u8) -> u8, &'static str);

const OCR_PASSES: [OcrPass; 8] = [
    (2, |level| level, BLOCK_LAYOUT),
    (2, |level| !level, BLOCK_LAYOUT),
    (2, only_white, BLOCK_LAYOUT),
    (2, |level| level, SPARSE_LAYOUT),
    (2, |level| !level, SPARSE_LAYOUT),
    (1, |level| level, SPARSE_LAYOUT),
    (1, |level| !level, SPARSE_LAYOUT),
    (1, only_white, SPARSE_LAYOUT),
];

/// Keeps only near-white pixels, which separates subtitles from video.
fn only_white(level: u8) -> u8 {
    if level > 200 { 0 } else { 255 }
}

/// Returns, for each code, whether any OCR pass reads it in any image.
pub fn legible(images: &[GrayImage], codes: &[&str]) -> Result<Vec<bool>> {
    let jobs = images.iter().flat_map(|image| OCR_PASSES.map(|pass| (image, pass)));
    let mut jobs: Vec<_> =
        jobs.filter(|(image, (scale, ..))| *scale == 1 || image.len() <= MAX_UPSCALED_PIXELS).collect();
    jobs.sort_by_key(|(image, _)| image.len());
    let jobs = Mutex::new(jobs.into_iter());
    let found = Mutex::new(vec![false; codes.len()]);
    let next_job = || found.lock().contains(&false).then(|| jobs.lock().next()).flatten();
    let work = || -> Result<()> {
        while let Some((image, pass)) = next_job() {
            let text = read(image, pass)?;
            found.lock().iter_mut().zip(codes).for_each(|(found, code)| *found |= mentions(&text, code));
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a reader does not panic"))
    })?;
    Ok(found.into_inner())
}

/// Allows one wrong character among a code's ten, since Tesseract errs where a person or a model would not.
pub fn mentions(text: &str, code: &str) -> bool {
    let normalize =
        |text: &str| -> Vec<char> { text.to_lowercase().chars().filter(|c| !c.is_whitespace()).collect() };
    let code = normalize(code);
    normalize(text)
        .windows(code.len())
        .any(|window| window.iter().zip(&code).filter(|(a, b)| a != b).count() <= 1)
}

/// Decodes an image of any format.
pub fn open(path: &Path) -> Result<GrayImage> {
    let png = ffmpeg("-i")
        .arg(path)
        .args("-pix_fmt gray -c:v png -compression_level 0 -f image2pipe -".split(' '))
        .output()?;
    Ok(image::load_from_memory(&png.stdout)
        .with_context(|| format!("decoding {}", path.display()))?
        .into_luma8())
}

fn read(image: &GrayImage, (scale, level, layout): OcrPass) -> Result<String> {
    let (width, height) = (image.width() * scale, image.height() * scale);
    let mut pgm = format!("P5 {width} {height} 255\n").into_bytes();
    pgm.extend(imageops::resize(image, width, height, FilterType::CatmullRom).iter().copied().map(level));
    let mut tesseract = Command::new("tesseract")
        .args(format!("- - {layout} -c tessedit_do_invert=0").split(' '))
        .env("OMP_THREAD_LIMIT", "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("starting tesseract")?;
    let written = tesseract.stdin.take().expect("it was piped").write_all(&pgm);
    let output = tesseract.wait_with_output()?;
    ensure!(output.status.success(), "tesseract failed: {}", String::from_utf8_lossy(&output.stderr));
    written?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
