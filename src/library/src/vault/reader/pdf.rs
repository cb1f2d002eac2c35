//! A PDF, by poppler's programs, with OCR for the pages that are scans.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::{Command, Stdio};

use ocr::Scanner;
use rustix::process::{Pid, Resource, prlimit};

use super::format::holds;
use super::{MOST_TEXT_BYTES, PAGE_BREAK, at_most, picture};
use crate::vault::Flaw;

pub const PROGRAMS: [&str; 4] = ["pdfinfo", "pdftotext", "pdfimages", "pdftoppm"];
/// Of the processor, for each run of one. This ends a stream that expands for ever.
const MOST_SECONDS: u64 = 20;
const PAGES_PER_RUN: u32 = 20;
/// With fewer letters than this, a page's text may be only the stamp on a scan.
const STAMP_LETTERS: usize = 200;
/// A smaller picture is a logo.
const SCAN_PIXELS: u64 = 250_000;
/// A page's longer side in pixels, however large the page says it is. The first is 256 dpi of A4.
const READ_SIDE: &str = "3000";
const SHOWN_SIDE: &str = "1400";
const TAIL_BYTES: u64 = 64 << 10;

/// The text of each, in order.
pub struct Pages<'a> {
    pub count: u32,
    file: &'a Path,
    scanner: &'a mut Scanner,
    number: u32,
    /// Of the pages after that one.
    layers: VecDeque<String>,
    with_scans: HashSet<u32>,
}

impl<'a> Pages<'a> {
    pub fn open(file: &'a Path, scanner: &'a mut Scanner) -> Result<Self, Flaw> {
        // Poppler would read what is there, and the rest would be missing without a word.
        if !has_its_end(file).map_err(Flaw::unequipped)? {
            return Err(Flaw::damaged("it is cut short"));
        }
        let facts = text_of(Command::new("pdfinfo").arg(file))?;
        // The last, because the title comes first and may hold anything.
        let count = facts.lines().rev().find_map(|line| line.strip_prefix("Pages:")?.trim().parse().ok());
        let count = count.ok_or_else(|| Flaw::damaged("it has no pages"))?;
        Ok(Self { count, file, scanner, number: 0, layers: VecDeque::new(), with_scans: HashSet::new() })
    }

    fn read_page(&mut self) -> Result<String, Flaw> {
        if self.layers.is_empty() {
            let run = self.number..=self.count.min(self.number + PAGES_PER_RUN - 1);
            self.layers = text_layers(self.file, run.clone())?.into();
            if self.layers.iter().any(|layer| (1..STAMP_LETTERS).contains(&letters(layer))) {
                self.with_scans = with_scans(self.file, run)?;
            }
        }
        let layer = self.layers.pop_front().unwrap_or_default();
        let is_scan = match letters(&layer) {
            0 => true,
            1..STAMP_LETTERS => self.with_scans.contains(&self.number),
            _ => false,
        };
        if !is_scan {
            return Ok(layer);
        }
        let jpeg =
            render(self.file, self.number, &["-gray", "-jpegopt", "quality=95", "-scale-to", READ_SIDE])?;
        let scanned = picture::scan(Cursor::new(jpeg), self.scanner)?;
        // The layer is exact, so it is kept where OCR has read it otherwise.
        let missed = layer.lines().filter(|line| !scanned.contains(line));
        Ok(missed.chain([&*scanned]).collect::<Vec<_>>().join("\n"))
    }
}

impl Iterator for Pages<'_> {
    type Item = Result<String, Flaw>;

    fn next(&mut self) -> Option<Self::Item> {
        self.number += 1;
        (self.number <= self.count).then(|| self.read_page())
    }
}

pub fn draw(file: &Path, page: u32) -> Result<Vec<u8>, Flaw> {
    render(file, page, &["-jpegopt", "quality=85", "-scale-to", SHOWN_SIDE])
}

fn render(file: &Path, page: u32, options: &[&str]) -> Result<Vec<u8>, Flaw> {
    run(on_pages("pdftoppm", &(page..=page)).args(["-jpeg", "-cropbox"]).args(options).arg(file))
}

fn text_layers(file: &Path, pages: RangeInclusive<u32>) -> Result<Vec<String>, Flaw> {
    let text = text_of(on_pages("pdftotext", &pages).args(["-enc", "UTF-8"]).arg(file).arg("-"))?;
    match (text.split_terminator(PAGE_BREAK), pages.clone().count()) {
        (layers, count) if layers.clone().count() == count => Ok(layers.map(String::from).collect()),
        (_, 1) => Ok(vec![text]),
        // A page has a break in its text, or lacks its own. Later ones would be cited wrongly.
        _ => pages.map(|page| Ok(text_layers(file, page..=page)?.concat())).collect(),
    }
}

fn with_scans(file: &Path, pages: RangeInclusive<u32>) -> Result<HashSet<u32>, Flaw> {
    let page_of_scan = |row: &str| {
        let [page, _, _, width, height, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let pixels = width.parse::<u64>().ok()?.saturating_mul(height.parse().ok()?);
        page.parse().ok().filter(|_| pixels >= SCAN_PIXELS)
    };
    Ok(text_of(on_pages("pdfimages", &pages).arg("-list").arg(file))?
        .lines()
        .filter_map(page_of_scan)
        .collect())
}

fn has_its_end(file: &Path) -> io::Result<bool> {
    let (mut file, mut tail) = (File::open(file)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut tail)?;
    Ok(holds(&tail, b"%%EOF"))
}

fn letters(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphanumeric()).count()
}

fn on_pages(program: &str, pages: &RangeInclusive<u32>) -> Command {
    let mut command = Command::new(program);
    command.args(["-q", "-f", &pages.start().to_string(), "-l", &pages.end().to_string()]);
    command
}

fn text_of(command: &mut Command) -> Result<String, Flaw> {
    Ok(String::from_utf8_lossy(&run(command)?).into_owned())
}

fn run(command: &mut Command) -> Result<Vec<u8>, Flaw> {
    let program = command.get_program().display().to_string();
    let failed =
        |error: io::Error| Flaw::Unequipped(format!("{program}, of poppler-utils, cannot be run: {error}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    let limited = prlimit(Some(Pid::from_child(&child)), Resource::Cpu, at_most(Resource::Cpu, MOST_SECONDS));
    limited.map_err(|error| failed(error.into()))?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let complaints = std::thread::spawn(|| last_line(stderr));
    let mut output = Vec::new();
    stdout.take(MOST_TEXT_BYTES as u64 + 1).read_to_end(&mut output).map_err(failed)?;
    if output.len() > MOST_TEXT_BYTES {
        let _ = child.kill();
    }
    match (child.wait().map_err(failed)?.code(), complaints.join().unwrap_or_default()) {
        _ if output.len() > MOST_TEXT_BYTES => Err(Flaw::TooMuchText),
        (Some(0), _) => Ok(output),
        (None, _) => Err(Flaw::TooDemanding),
        (_, complaint) if complaint.contains("password") || complaint.contains("security handler") => {
            Err(Flaw::Encrypted)
        }
        _ => Err(Flaw::damaged("it cannot be opened as a PDF")),
    }
}

fn last_line(complaints: impl Read) -> String {
    let lines = io::BufRead::split(io::BufReader::new(complaints), b'\n').map_while(Result::ok);
    String::from_utf8_lossy(&lines.last().unwrap_or_default()).into_owned()
}
