//! Making a file into passages, in a process of its own.
//!
//! The service never parses a document. It starts this program again under another [`NAME`], with an
//! [`Order`], and takes one [`Report`] or [`Flaw`] from each line of its output. Whatever a file does
//! to a parser, it does to a process that has the lowest priority and a bound on its memory.

mod docx;
mod encoding;
mod format;
#[cfg(feature = "testing")]
pub mod fuzz;
mod html;
mod passages;
mod pdf;
mod picture;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
pub use format::Format;
use ocr::Scanner;
pub use pdf::PROGRAMS;
use rustix::process::{Resource, Rlimit, getrlimit, nice, setrlimit};
use serde::{Deserialize, Serialize};

use super::Flaw;

pub(super) const NAME: &str = "afterimage-reader";
pub(super) const MOST_MEMORY_BYTES: u64 = 384 << 20;
pub(super) const MOST_TEXT_BYTES: usize = 16 << 20;
pub(super) const MOST_PAGES: usize = 5000;
pub(super) const MOST_PIXELS: u64 = 65_000_000;
const PAGE_BREAK: char = '\x0c';

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// Answered by `Opened`, and then by a `Page` for each.
    Read {
        file: PathBuf,
        name: String,
        languages: Vec<String>,
    },
    Draw {
        file: PathBuf,
        format: Format,
        page: u32,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Opened {
        format: Format,
        pages: u32,
    },
    /// Its passages.
    Page(Vec<String>),
    /// In Base64.
    Jpeg(String),
}

/// `None` at once, unless this process was started as a reader.
pub fn run() -> Option<ExitCode> {
    let mut arguments = std::env::args_os();
    arguments.next().filter(|name| name == NAME)?;
    let order = serde_json::from_slice(arguments.next()?.as_encoded_bytes()).ok()?;
    let done = confine().map_err(Flaw::unequipped).and_then(|()| match order {
        Order::Read { file, name, languages } => read(&file, &name, &mut Scanner::new(languages)),
        Order::Draw { file, format, page } => {
            let jpeg = if format == Format::Pdf { pdf::draw(&file, page) } else { picture::draw(&file) };
            tell(Ok(Report::Jpeg(BASE64_STANDARD.encode(jpeg?))))
        }
    });
    Some(if done.or_else(|flaw| tell(Err(flaw))).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The programs that a reader starts inherit all this.
fn confine() -> rustix::io::Result<()> {
    let _ = nice(19);
    // If the box runs out of memory all the same, the kernel is to end a reader and not the service.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    setrlimit(Resource::Core, at_most(Resource::Core, 0))?;
    setrlimit(Resource::Data, at_most(Resource::Data, MOST_MEMORY_BYTES))
}

/// A limit can only be lowered.
fn at_most(resource: Resource, most: u64) -> Rlimit {
    let most = Some(getrlimit(resource).maximum.map_or(most, |present| present.min(most)));
    Rlimit { current: most, maximum: most }
}

fn read(file: &Path, name: &str, scanner: &mut Scanner) -> Result<(), Flaw> {
    let whole = |format, text: String| {
        let pages = text.trim_end().split(PAGE_BREAK);
        tell_pages(format, pages.clone().count(), pages.map(|page| Ok(page.into())))
    };
    match Format::of_binary(file, name)? {
        Some(Format::Pdf) => {
            let pages = pdf::Pages::open(file, scanner)?;
            tell_pages(Format::Pdf, pages.count as usize, pages)
        }
        Some(Format::Docx) => whole(Format::Docx, docx::read(file)?),
        Some(format) => tell_pages(format, 1, std::iter::once_with(|| picture::read(file, scanner))),
        None => {
            let text = encoding::decode(&std::fs::read(file).map_err(Flaw::unequipped)?);
            let text = text.ok_or_else(|| Flaw::Unsupported("of an unknown kind".into()))?;
            match Format::of_text(&text, name) {
                Format::Html => whole(Format::Html, html::read(&text)),
                format => whole(format, text),
            }
        }
    }
}

fn tell_pages(
    format: Format,
    count: usize,
    pages: impl Iterator<Item = Result<String, Flaw>>,
) -> Result<(), Flaw> {
    if count > MOST_PAGES {
        return Err(Flaw::TooManyPages);
    }
    tell(Ok(Report::Opened { format, pages: count as u32 }))?;
    let mut room = MOST_TEXT_BYTES;
    for page in pages {
        let page = page?;
        room = room.checked_sub(page.len()).ok_or(Flaw::TooMuchText)?;
        tell(Ok(Report::Page(passages::split(&page))))?;
    }
    Ok(())
}

/// Fails once the service has gone, which ends the reading.
fn tell(report: Result<Report, Flaw>) -> Result<(), Flaw> {
    let line = serde_json::to_string(&report).map_err(Flaw::unequipped)?;
    writeln!(std::io::stdout(), "{line}").map_err(Flaw::unequipped)
}
