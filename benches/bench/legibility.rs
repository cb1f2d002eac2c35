//! Whether a code can be read in some pictures. The judge is the `tesseract` program, not the product's OCR.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use image::GrayImage;
use image::imageops::{self, FilterType};
use parking_lot::Mutex;

use crate::clip::ffmpeg;

/// Past this size a picture is read only as it is: enlarged, it would take many seconds.
const LARGE_PIXELS: usize = 600_000;

/// Tesseract's options for one block of text on one background, and for text scattered over many.
const BLOCK: &str = "--psm 6";
const SCATTERED: &str = "--psm 11 -c thresholding_method=2";

/// One way to read a picture: its enlargement, a map of its levels, and the layout to expect.
type Treatment = (u32, fn(u8) -> u8, &'static str);

const TREATMENTS: [Treatment; 8] = [
    (2, |level| level, BLOCK),
    (2, |level| !level, BLOCK),
    (2, only_white, BLOCK),
    (2, |level| level, SCATTERED),
    (2, |level| !level, SCATTERED),
    (1, |level| level, SCATTERED),
    (1, |level| !level, SCATTERED),
    (1, only_white, SCATTERED),
];

/// Picks subtitles out of video.
fn only_white(level: u8) -> u8 {
    if level > 200 { 0 } else { 255 }
}

/// For each code, whether any picture shows it under any treatment.
pub fn legible(pictures: &[GrayImage], codes: &[&str]) -> Result<Vec<bool>> {
    let jobs = pictures.iter().flat_map(|picture| TREATMENTS.map(|treatment| (picture, treatment)));
    let mut jobs: Vec<_> =
        jobs.filter(|(picture, (scale, ..))| *scale == 1 || picture.len() <= LARGE_PIXELS).collect();
    jobs.sort_by_key(|(picture, _)| picture.len());
    let (jobs, found) = (Mutex::new(jobs.into_iter()), Mutex::new(vec![false; codes.len()]));
    let next_job = || found.lock().contains(&false).then(|| jobs.lock().next()).flatten();
    let work = || -> Result<()> {
        while let Some((picture, treatment)) = next_job() {
            let text = read(picture, treatment)?;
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

/// Allows one wrong character in the ten, as Tesseract errs where a person or a model would not.
pub fn mentions(text: &str, code: &str) -> bool {
    let squeezed =
        |text: &str| -> Vec<char> { text.to_lowercase().chars().filter(|c| !c.is_whitespace()).collect() };
    let code = squeezed(code);
    squeezed(text)
        .windows(code.len())
        .any(|window| window.iter().zip(&code).filter(|(a, b)| a != b).count() <= 1)
}

/// Decodes a picture of any format.
pub fn open(path: &Path) -> Result<GrayImage> {
    let png = ffmpeg("-i")
        .arg(path)
        .args("-pix_fmt gray -c:v png -compression_level 0 -f image2pipe -".split(' '))
        .output()?;
    Ok(image::load_from_memory(&png.stdout)
        .with_context(|| format!("decoding {}", path.display()))?
        .into_luma8())
}

fn read(picture: &GrayImage, (scale, level, layout): Treatment) -> Result<String> {
    let (width, height) = (picture.width() * scale, picture.height() * scale);
    let mut pgm = format!("P5 {width} {height} 255\n").into_bytes();
    pgm.extend(imageops::resize(picture, width, height, FilterType::CatmullRom).iter().copied().map(level));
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
