//! Parses a file into passages, in a separate process.
//!
//! The service never parses a document itself. It starts this program again as [`PROCESS_NAME`] with a
//! [`ReaderCommand`] and a number of bytes, and reads one [`ReaderReply`] or [`DocumentError`] from each line
//! of its output. So a hostile file can only disrupt a process that has the lowest priority and that much
//! memory.

mod docx;
mod format;
#[cfg(feature = "testing")]
pub mod fuzz;
mod html;
mod passages;
mod pdf;
mod picture;
mod plain_text;
mod png_rows;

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

use super::DocumentError;

pub(super) const PROCESS_NAME: &str = "afterimage-reader";
pub(super) const MAX_MEMORY_BYTES: usize = 384 << 20;
pub(super) const MAX_TEXT_BYTES: usize = 16 << 20;
pub(super) const MAX_PAGES: usize = 5000;
pub(super) const MAX_PIXELS: u64 = 65_000_000;
const PAGE_BREAK: char = '\x0c';

#[derive(Serialize, Deserialize)]
pub(super) enum ReaderCommand {
    /// The reader replies with `Opened`, and then with one `Page` for each page.
    Read {
        file: PathBuf,
        name: String,
        languages: Vec<String>,
    },
    Render {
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
    /// The passages of one page.
    Page(Vec<String>),
    /// A JPEG in Base64.
    Jpeg(String),
}

/// Runs the reader, or returns `None` at once if this process was not started as one.
pub fn run() -> Option<ExitCode> {
    let mut arguments = std::env::args_os();
    arguments.next().filter(|name| name == PROCESS_NAME)?;
    let command = serde_json::from_slice(arguments.next()?.as_encoded_bytes()).ok()?;
    let max_bytes = arguments.next()?.to_str()?.parse().ok()?;
    let done = limit_resources(max_bytes).map_err(DocumentError::internal).and_then(|()| match command {
        ReaderCommand::Read { file, name, languages } => read(&file, &name, &mut DocumentOcr::new(languages)),
        ReaderCommand::Render { file, format, page } => {
            let is_pdf = format == DocumentFormat::Pdf;
            let jpeg = if is_pdf { pdf::preview(&file, page) } else { picture::preview(&file) };
            send(Ok(ReaderReply::Jpeg(BASE64_STANDARD.encode(jpeg?))))
        }
    });
    Some(if done.or_else(|error| send(Err(error))).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The programs that a reader starts inherit these limits.
fn limit_resources(max_bytes: u64) -> rustix::io::Result<()> {
    let _ = nice(19);
    // If the box still runs out of memory, the kernel should kill a reader and not the service.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    setrlimit(Resource::Core, lowered_limit(Resource::Core, 0))?;
    setrlimit(Resource::Data, lowered_limit(Resource::Data, max_bytes))
}

/// Caps `max` at the current hard limit, which cannot be raised.
fn lowered_limit(resource: Resource, max: u64) -> Rlimit {
    let max = Some(getrlimit(resource).maximum.map_or(max, |current| current.min(max)));
    Rlimit { current: max, maximum: max }
}

fn read(file: &Path, name: &str, ocr: &mut DocumentOcr) -> Result<(), DocumentError> {
    let send_text = |format, text: String| {
        let pages = text.trim_end().split(PAGE_BREAK);
        send_pages(format, pages.clone().count(), pages.map(|page| Ok(page.into())))
    };
    match DocumentFormat::detect_binary(file, name)? {
        Some(DocumentFormat::Pdf) => {
            let pages = pdf::PdfPages::open(file, ocr)?;
            send_pages(DocumentFormat::Pdf, pages.count as usize, pages)
        }
        Some(DocumentFormat::Docx) => send_text(DocumentFormat::Docx, docx::read(file)?),
        Some(format) => send_pages(format, 1, std::iter::once_with(|| picture::read(file, ocr))),
        None => {
            let text = plain_text::read(&std::fs::read(file).map_err(DocumentError::internal)?);
            let kind = "of an unknown kind, or text that must first be saved as UTF-8";
            let text = text.ok_or_else(|| DocumentError::Unsupported(kind.into()))?;
            match DocumentFormat::detect_text(&text, name) {
                DocumentFormat::Html => send_text(DocumentFormat::Html, html::read(&text)),
                format => send_text(format, text),
            }
        }
    }
}

fn send_pages(
    format: DocumentFormat,
    count: usize,
    pages: impl Iterator<Item = Result<String, DocumentError>>,
) -> Result<(), DocumentError> {
    if count > MAX_PAGES {
        return Err(DocumentError::TooManyPages);
    }
    send(Ok(ReaderReply::Opened { format, pages: count as u32 }))?;
    let mut bytes_left = MAX_TEXT_BYTES;
    for page in pages {
        let page = page?;
        bytes_left = bytes_left.checked_sub(page.len()).ok_or(DocumentError::TooMuchText)?;
        send(Ok(ReaderReply::Page(passages::split(&page))))?;
    }
    Ok(())
}

/// Fails once the service has gone, which ends the reader.
fn send(reply: Result<ReaderReply, DocumentError>) -> Result<(), DocumentError> {
    let line = serde_json::to_string(&reply).map_err(DocumentError::internal)?;
    writeln!(std::io::stdout(), "{line}").map_err(DocumentError::internal)
}
