//! Making a file into passages, in a process of its own.
//!
//! The service never parses a document. It starts this program again under another [`PROCESS_NAME`], with an
//! [`ReaderCommand`], and takes one [`ReaderReply`] or [`ReadError`] from each line of its output. Whatever a file does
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
pub use format::DocumentFormat;
use ocr::DocumentOcr;
pub use pdf::PROGRAMS;
use rustix::process::{Resource, Rlimit, getrlimit, nice, setrlimit};
use serde::{Deserialize, Serialize};

use super::ReadError;

pub(super) const PROCESS_NAME: &str = "afterimage-reader";
pub(super) const MAX_MEMORY_BYTES: u64 = 384 << 20;
pub(super) const MAX_TEXT_BYTES: usize = 16 << 20;
pub(super) const MAX_PAGES: usize = 5000;
pub(super) const MAX_PIXELS: u64 = 65_000_000;
const PAGE_BREAK: char = '\x0c';

#[derive(Serialize, Deserialize)]
pub(super) enum ReaderCommand {
    /// Answered by `Opened`, and then by a `Page` for each.
    Read {
        file: PathBuf,
        name: String,
        languages: Vec<String>,
    },
    Draw {
        file: PathBuf,
        format: DocumentFormat,
        page: u32,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) enum ReaderReply {
    Opened {
        format: DocumentFormat,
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
    arguments.next().filter(|name| name == PROCESS_NAME)?;
    let order = serde_json::from_slice(arguments.next()?.as_encoded_bytes()).ok()?;
    let done = limit_resources().map_err(ReadError::internal).and_then(|()| match order {
        ReaderCommand::Read { file, name, languages } => read(&file, &name, &mut DocumentOcr::new(languages)),
        ReaderCommand::Draw { file, format, page } => {
            let jpeg = if format == DocumentFormat::Pdf {
                pdf::preview(&file, page)
            } else {
                picture::preview(&file)
            };
            send(Ok(ReaderReply::Jpeg(BASE64_STANDARD.encode(jpeg?))))
        }
    });
    Some(if done.or_else(|flaw| send(Err(flaw))).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The programs that a reader starts inherit all this.
fn limit_resources() -> rustix::io::Result<()> {
    let _ = nice(19);
    // If the box runs out of memory all the same, the kernel is to end a reader and not the service.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    setrlimit(Resource::Core, lowered_limit(Resource::Core, 0))?;
    setrlimit(Resource::Data, lowered_limit(Resource::Data, MAX_MEMORY_BYTES))
}

/// A limit can only be lowered.
fn lowered_limit(resource: Resource, most: u64) -> Rlimit {
    let most = Some(getrlimit(resource).maximum.map_or(most, |present| present.min(most)));
    Rlimit { current: most, maximum: most }
}

fn read(file: &Path, name: &str, ocr: &mut DocumentOcr) -> Result<(), ReadError> {
    let whole = |format, text: String| {
        let pages = text.trim_end().split(PAGE_BREAK);
        send_pages(format, pages.clone().count(), pages.map(|page| Ok(page.into())))
    };
    match DocumentFormat::detect_binary(file, name)? {
        Some(DocumentFormat::Pdf) => {
            let pages = pdf::PdfPages::open(file, ocr)?;
            send_pages(DocumentFormat::Pdf, pages.count as usize, pages)
        }
        Some(DocumentFormat::Docx) => whole(DocumentFormat::Docx, docx::read(file)?),
        Some(format) => send_pages(format, 1, std::iter::once_with(|| picture::read(file, ocr))),
        None => {
            let text = encoding::decode(&std::fs::read(file).map_err(ReadError::internal)?);
            let text = text.ok_or_else(|| ReadError::Unsupported("of an unknown kind".into()))?;
            match DocumentFormat::detect_text(&text, name) {
                DocumentFormat::Html => whole(DocumentFormat::Html, html::read(&text)),
                format => whole(format, text),
            }
        }
    }
}

fn send_pages(
    format: DocumentFormat,
    count: usize,
    pages: impl Iterator<Item = Result<String, ReadError>>,
) -> Result<(), ReadError> {
    if count > MAX_PAGES {
        return Err(ReadError::TooManyPages);
    }
    send(Ok(ReaderReply::Opened { format, pages: count as u32 }))?;
    let mut room = MAX_TEXT_BYTES;
    for page in pages {
        let page = page?;
        room = room.checked_sub(page.len()).ok_or(ReadError::TooMuchText)?;
        send(Ok(ReaderReply::Page(passages::split(&page))))?;
    }
    Ok(())
}

/// Fails once the service has gone, which ends the reading.
fn send(report: Result<ReaderReply, ReadError>) -> Result<(), ReadError> {
    let line = serde_json::to_string(&report).map_err(ReadError::internal)?;
    writeln!(std::io::stdout(), "{line}").map_err(ReadError::internal)
}
