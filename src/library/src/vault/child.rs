//! Running a [`reader`](super::reader), and ending it when its time is up or nobody waits for it.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use base::picture;
use base::picture::Encoded;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Lines, Take};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::{Instant, timeout_at};

use super::reader::{self, Format, MOST_TEXT_BYTES, Order, Report};
use super::{Flaw, VaultError};

/// By the clock, at low priority on a busy board.
const DOCUMENT_PATIENCE: Duration = Duration::from_secs(3600);
const PAGE_PATIENCE: Duration = Duration::from_secs(300);
const DRAWING_PATIENCE: Duration = Duration::from_secs(20);
/// JSON at most doubles the text.
const MOST_OUTPUT_BYTES: u64 = 2 * MOST_TEXT_BYTES as u64 + (1 << 20);
const MOST_PROGRESS_LINES: u32 = 100;

pub struct Reading {
    pub format: Format,
    pub pages: u32,
    /// Each with its page. There is at least one.
    pub passages: Vec<(u32, String)>,
}

pub async fn read(
    file: &Path,
    name: &str,
    languages: &[String],
    report: impl Fn(&str),
) -> Result<Reading, VaultError> {
    let order =
        Order::Read { file: std::path::absolute(file)?, name: name.into(), languages: languages.into() };
    let mut reader = Reader::start(&order, DOCUMENT_PATIENCE)?;
    let Report::Opened { format, pages } = reader.next().await? else { return Err(out_of_turn()) };
    let mut passages = Vec::new();
    for page in 1..=pages {
        if page % pages.div_ceil(MOST_PROGRESS_LINES) == 0 {
            report(&format!("page {page} of {pages}"));
        }
        let Report::Page(texts) = reader.next().await? else { return Err(out_of_turn()) };
        passages.extend(texts.into_iter().map(|text| (page, text)));
    }
    if passages.is_empty() { Err(Flaw::NoText.into()) } else { Ok(Reading { format, pages, passages }) }
}

pub async fn draw(file: PathBuf, format: Format, page: u32) -> Result<Encoded, VaultError> {
    let order = Order::Draw { file: std::path::absolute(file)?, format, page };
    let mut reader = Reader::start(&order, DRAWING_PATIENCE)?;
    let Report::Jpeg(jpeg) = reader.next().await? else { return Err(out_of_turn()) };
    let bytes = BASE64_STANDARD.decode(jpeg).map_err(|_| out_of_turn())?.into();
    Ok(Encoded { format: picture::Format::Jpeg, bytes })
}

fn out_of_turn() -> VaultError {
    Flaw::unequipped("its reader gave a wrong reply").into()
}

struct Reader {
    process: Child,
    reports: Lines<BufReader<Take<ChildStdout>>>,
    deadline: Instant,
}

impl Reader {
    fn start(order: &Order, patience: Duration) -> Result<Self, Flaw> {
        // By this path it is the running release, even after an upgrade has replaced the file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(reader::NAME).arg(serde_json::to_string(order).map_err(Flaw::unequipped)?);
        // The settings among them may be tokens and keys.
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AFTERIMAGE_"))
        {
            command.env_remove(name);
        }
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process =
            command.spawn().map_err(|error| Flaw::Unequipped(format!("no reader starts: {error}")))?;
        let output = process.stdout.take().expect("it is piped").take(MOST_OUTPUT_BYTES);
        Ok(Self { process, reports: BufReader::new(output).lines(), deadline: Instant::now() + patience })
    }

    /// A reader that says nothing more has met one of its limits.
    async fn next(&mut self) -> Result<Report, Flaw> {
        let line =
            timeout_at(self.deadline.min(Instant::now() + PAGE_PATIENCE), self.reports.next_line()).await;
        let Ok(Ok(Some(line))) = line else { return Err(Flaw::TooDemanding) };
        serde_json::from_str(&line).unwrap_or(Err(Flaw::TooDemanding))
    }
}

impl Drop for Reader {
    /// With whatever it has started. It has not been waited for, so the id is still its own.
    fn drop(&mut self) {
        if let Some(group) = self.process.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
