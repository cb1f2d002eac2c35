//! Reads a PDF with poppler's programs, and uses OCR for scanned pages.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::{Command, Stdio};

use ocr::DocumentOcr;
use rustix::process::{Pid, Resource, prlimit};

use super::format::contains_bytes;
use super::{MAX_TEXT_BYTES, PAGE_BREAK, lowered_limit, picture};
use crate::vault::DocumentError;

pub const PROGRAMS: [&str; 4] = ["pdfinfo", "pdftotext", "pdfimages", "pdftoppm"];
/// The limit applies to each run of a program, and stops a stream that expands for ever.
const MAX_CPU_SECONDS: u64 = 20;
const PAGES_PER_RUN: u32 = 20;
/// With fewer letters than this, a page's text may be only the stamp on a scan.
const MIN_TEXT_PAGE_LETTERS: usize = 200;
/// A smaller image is taken for a logo.
const MIN_SCAN_PIXELS: u64 = 250_000;
/// A page's longer side in pixels, however large the page says it is. For OCR, that is 256 dpi on A4.
const OCR_SIDE: &str = "3000";
const PREVIEW_SIDE: &str = "1400";
const TAIL_BYTES: u64 = 64 << 10;

/// An iterator over the text of each page.
pub struct PdfPages<'a> {
    pub count: u32,
    file: &'a Path,
    ocr: &'a mut DocumentOcr,
    number: u32,
    /// The text layers of the pages after `number` that have been extracted already.
    layers: VecDeque<String>,
    scanned_pages: HashSet<u32>,
}

impl<'a> PdfPages<'a> {
    pub fn open(file: &'a Path, ocr: &'a mut DocumentOcr) -> Result<Self, DocumentError> {
        // Poppler would read a truncated file and silently leave out the rest.
        if !has_eof_marker(file).map_err(DocumentError::internal)? {
            return Err(DocumentError::damaged("it is cut short"));
        }
        let info = run_to_string(Command::new("pdfinfo").arg(file))?;
        // The last match counts, because the title comes first and may hold anything.
        let count = info.lines().rev().find_map(|line| line.strip_prefix("Pages:")?.trim().parse().ok());
        let count = count.ok_or_else(|| DocumentError::damaged("it has no pages"))?;
        Ok(Self { count, file, ocr, number: 0, layers: VecDeque::new(), scanned_pages: HashSet::new() })
    }

    fn read_page(&mut self) -> Result<String, DocumentError> {
        if self.layers.is_empty() {
            let run = self.number..=self.count.min(self.number + PAGES_PER_RUN - 1);
            self.layers = text_layers(self.file, run.clone())?.into();
            if self.layers.iter().any(|layer| (1..MIN_TEXT_PAGE_LETTERS).contains(&count_letters(layer))) {
                self.scanned_pages = scanned_pages(self.file, run)?;
            }
        }
        let layer = self.layers.pop_front().unwrap_or_default();
        let is_scan = match count_letters(&layer) {
            0 => true,
            1..MIN_TEXT_PAGE_LETTERS => self.scanned_pages.contains(&self.number),
            _ => false,
        };
        if !is_scan {
            return Ok(layer);
        }
        let jpeg =
            render(self.file, self.number, &["-gray", "-jpegopt", "quality=95", "-scale-to", OCR_SIDE])?;
        let scanned = picture::read_scan(Cursor::new(jpeg), self.ocr)?;
        // The text layer is exact, so its lines are kept where OCR read them differently.
        let missed = layer.lines().filter(|line| !scanned.contains(line));
        Ok(missed.chain([&*scanned]).collect::<Vec<_>>().join("\n"))
    }
}

impl Iterator for PdfPages<'_> {
    type Item = Result<String, DocumentError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.number += 1;
        (self.number <= self.count).then(|| self.read_page())
    }
}

pub fn preview(file: &Path, page: u32) -> Result<Vec<u8>, DocumentError> {
    render(file, page, &["-jpegopt", "quality=85", "-scale-to", PREVIEW_SIDE])
}

fn render(file: &Path, page: u32, options: &[&str]) -> Result<Vec<u8>, DocumentError> {
    run(page_command("pdftoppm", &(page..=page)).args(["-jpeg", "-cropbox"]).args(options).arg(file))
}

fn text_layers(file: &Path, pages: RangeInclusive<u32>) -> Result<Vec<String>, DocumentError> {
    let text = run_to_string(page_command("pdftotext", &pages).args(["-enc", "UTF-8"]).arg(file).arg("-"))?;
    match (text.split_terminator(PAGE_BREAK), pages.clone().count()) {
        (layers, count) if layers.clone().count() == count => Ok(layers.map(String::from).collect()),
        (_, 1) => Ok(vec![text]),
        // A page has an extra page break or none, so later pages would be cited with wrong numbers.
        _ => pages.map(|page| Ok(text_layers(file, page..=page)?.concat())).collect(),
    }
}

fn scanned_pages(file: &Path, pages: RangeInclusive<u32>) -> Result<HashSet<u32>, DocumentError> {
    let page_of_scan = |row: &str| {
        let [page, _, _, width, height, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let pixels = width.parse::<u64>().ok()?.saturating_mul(height.parse().ok()?);
        page.parse().ok().filter(|_| pixels >= MIN_SCAN_PIXELS)
    };
    let list = run_to_string(page_command("pdfimages", &pages).arg("-list").arg(file))?;
    Ok(list.lines().filter_map(page_of_scan).collect())
}

fn has_eof_marker(file: &Path) -> io::Result<bool> {
    let mut file = File::open(file)?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut tail)?;
    Ok(contains_bytes(&tail, b"%%EOF"))
}

fn count_letters(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphanumeric()).count()
}

fn page_command(program: &str, pages: &RangeInclusive<u32>) -> Command {
    let mut command = Command::new(program);
    command.args(["-q", "-f", &pages.start().to_string(), "-l", &pages.end().to_string()]);
    command
}

fn run_to_string(command: &mut Command) -> Result<String, DocumentError> {
    Ok(String::from_utf8_lossy(&run(command)?).into_owned())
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
    stdout.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut output).map_err(failed)?;
    if output.len() > MAX_TEXT_BYTES {
        let _ = child.kill();
    }
    match (child.wait().map_err(failed)?.code(), stderr_reader.join().unwrap_or_default()) {
        _ if output.len() > MAX_TEXT_BYTES => Err(DocumentError::TooMuchText),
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
