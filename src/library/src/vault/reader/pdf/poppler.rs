//! Runs poppler's programs, each within limits.

use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::{Command, Stdio};

use image::GrayImage;
use rustix::process::{Pid, Resource, prlimit};

use crate::vault::DocumentError;
use crate::vault::reader::{MAX_TEXT_BYTES, lowered_limit};

pub const PROGRAMS: [&str; 3] = ["pdfinfo", "pdftotext", "pdftoppm"];
/// The limit applies to each run of a program, and stops a stream that expands for ever.
const MAX_CPU_SECONDS: u64 = 20;
const MAX_OUTPUT_BYTES: usize = 2 * MAX_TEXT_BYTES;
const PREVIEW_SIDE: &str = "1400";

pub fn count_pages(file: &Path) -> Result<u32, DocumentError> {
    let info = run(Command::new("pdfinfo").arg(file))?;
    // The last match counts, because the title comes first and may hold anything.
    let info = String::from_utf8_lossy(&info);
    let count = info.lines().rev().find_map(|line| line.strip_prefix("Pages:")?.trim().parse().ok());
    count.ok_or_else(|| DocumentError::damaged("it has no pages"))
}

/// Returns a table of the pages' words and their places. Pages beyond the last are left out.
pub fn words(file: &Path, pages: &RangeInclusive<u32>) -> Result<String, DocumentError> {
    let table = run(page_command("pdftotext", pages).args(["-tsv", "-enc", "UTF-8"]).arg(file).arg("-"))?;
    Ok(String::from_utf8_lossy(&table).into_owned())
}

/// Draws each page with a longer side of `side` pixels, however large the page says it is.
pub fn render(file: &Path, pages: &RangeInclusive<u32>, side: u32) -> Result<Vec<GrayImage>, DocumentError> {
    let output =
        run(page_command("pdftoppm", pages).args(["-gray", "-scale-to", &side.to_string()]).arg(file))?;
    let mut rest = &output[..];
    Ok(std::iter::from_fn(|| next_pgm(&mut rest)).collect())
}

pub fn preview(file: &Path, page: u32) -> Result<Vec<u8>, DocumentError> {
    let options = ["-jpeg", "-jpegopt", "quality=85", "-scale-to", PREVIEW_SIDE];
    run(page_command("pdftoppm", &(page..=page)).args(options).arg(file))
}

/// Takes a picture as pdftoppm writes it: three lines, of which the second is its size, and then its levels.
fn next_pgm(output: &mut &[u8]) -> Option<GrayImage> {
    let mut parts = output.splitn(4, |&byte| byte == b'\n');
    let (width, height) = str::from_utf8(parts.nth(1)?).ok()?.split_once(' ')?;
    let (width, height): (u32, u32) = (width.parse().ok()?, height.parse().ok()?);
    *output = parts.nth(1)?;
    GrayImage::from_raw(width, height, output.split_off(..width as usize * height as usize)?.into())
}

fn page_command(program: &str, pages: &RangeInclusive<u32>) -> Command {
    let mut command = Command::new(program);
    command.args(["-cropbox", "-f", &pages.start().to_string(), "-l", &pages.end().to_string()]);
    command
}

fn run(command: &mut Command) -> Result<Vec<u8>, DocumentError> {
    let program = command.get_program().display().to_string();
    let failed = |error: io::Error| {
        DocumentError::Internal(format!("{program}, of poppler-utils, cannot be run: {error}"))
    };
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    let limited =
        prlimit(Some(Pid::from_child(&child)), Resource::Cpu, lowered_limit(Resource::Cpu, MAX_CPU_SECONDS));
    limited.map_err(|error| failed(error.into()))?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let stderr_reader = std::thread::spawn(|| last_line(stderr));
    let mut output = Vec::new();
    stdout.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut output).map_err(failed)?;
    if output.len() > MAX_OUTPUT_BYTES {
        let _ = child.kill();
    }
    match (child.wait().map_err(failed)?.code(), stderr_reader.join().unwrap_or_default()) {
        _ if output.len() > MAX_OUTPUT_BYTES => Err(DocumentError::TooMuchText),
        (Some(0), _) => Ok(output),
        (None, _) => Err(DocumentError::TooDemanding),
        (_, message) if message.contains("password") || message.contains("security handler") => {
            Err(DocumentError::Encrypted)
        }
        _ => Err(DocumentError::damaged("it cannot be opened as a PDF")),
    }
}

fn last_line(stream: impl Read) -> String {
    let lines = io::BufRead::split(io::BufReader::new(stream), b'\n').map_while(Result::ok);
    String::from_utf8_lossy(&lines.last().unwrap_or_default()).into_owned()
}
