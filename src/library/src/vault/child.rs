//! Runs a [`reader`](super::reader) process, and kills it on a timeout or when its caller goes away.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use base::budget::{BACKGROUND_WAIT, DOCUMENT_BYTES, INTERACTIVE_WAIT, MIB, MemoryBudget, Reservation};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use picture::EncodedImage;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Lines, Take};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::{Instant, timeout_at};

use super::reader::{self, DocumentFormat, MAX_MEMORY_BYTES, MAX_TEXT_BYTES, ReaderCommand, ReaderReply};
use super::{DocumentError, VaultError};

/// This is wall time, and has to allow for a low-priority process on a busy board.
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(3600);
const PAGE_TIMEOUT: Duration = Duration::from_secs(300);
const RENDER_TIMEOUT: Duration = Duration::from_secs(20);
/// JSON at most doubles the text.
const MAX_OUTPUT_BYTES: u64 = 2 * MAX_TEXT_BYTES as u64 + (1 << 20);
const MAX_PROGRESS_LINES: u32 = 100;
/// Most pages can be rendered within this much.
const MIN_RENDER_BYTES: usize = 96 * MIB;
/// A reader that can do with less leaves this much, which is enough for a question about four screens.
const MARGIN_BYTES: usize = 72 * MIB;

pub struct ParsedDocument {
    pub format: DocumentFormat,
    pub pages: u32,
    /// Each passage with its page number. There is at least one.
    pub passages: Vec<(u32, String)>,
}

pub async fn read(
    budget: &MemoryBudget,
    file: &Path,
    name: &str,
    languages: &[String],
    report: impl Fn(&str),
) -> Result<ParsedDocument, VaultError> {
    let file = std::path::absolute(file)?;
    let request = ReaderCommand::Read { file, name: name.into(), languages: languages.into() };
    let attempt = |memory| read_pages(&request, memory, &report);
    with_memory(budget, DOCUMENT_BYTES, BACKGROUND_WAIT, attempt).await
}

async fn read_pages(
    request: &ReaderCommand,
    memory: Reservation,
    report: &impl Fn(&str),
) -> Result<ParsedDocument, VaultError> {
    let mut reader = ReaderProcess::start(request, memory, DOCUMENT_TIMEOUT)?;
    let ReaderReply::Opened { format, pages } = reader.next().await? else { return Err(unexpected_reply()) };
    let mut passages = Vec::new();
    for page in 1..=pages {
        if page % pages.div_ceil(MAX_PROGRESS_LINES) == 0 {
            report(&format!("page {page} of {pages}"));
        }
        let ReaderReply::Page(texts) = reader.next().await? else { return Err(unexpected_reply()) };
        passages.extend(texts.into_iter().map(|text| (page, text)));
    }
    if passages.is_empty() {
        Err(DocumentError::NoText.into())
    } else {
        Ok(ParsedDocument { format, pages, passages })
    }
}

pub async fn render(
    budget: &MemoryBudget,
    file: &Path,
    format: DocumentFormat,
    page: u32,
) -> Result<EncodedImage, VaultError> {
    let request = ReaderCommand::Render { file: std::path::absolute(file)?, format, page };
    with_memory(budget, MIN_RENDER_BYTES, INTERACTIVE_WAIT, |memory| render_page(&request, memory)).await
}

async fn render_page(request: &ReaderCommand, memory: Reservation) -> Result<EncodedImage, VaultError> {
    let mut reader = ReaderProcess::start(request, memory, RENDER_TIMEOUT)?;
    let ReaderReply::Jpeg(jpeg) = reader.next().await? else { return Err(unexpected_reply()) };
    let bytes = BASE64_STANDARD.decode(jpeg).map_err(|_| unexpected_reply())?.into();
    Ok(EncodedImage { format: picture::ImageFormat::Jpeg, bytes })
}

/// Makes an attempt with the memory that is free. If that was too little, waits for a reader's full amount.
async fn with_memory<T, F: Future<Output = Result<T, VaultError>>>(
    budget: &MemoryBudget,
    min_bytes: usize,
    wait: Duration,
    attempt: impl Fn(Reservation) -> F,
) -> Result<T, VaultError> {
    let memory = budget.reserve_within(min_bytes..=MAX_MEMORY_BYTES, MARGIN_BYTES, wait).await?;
    let is_reduced = memory.bytes() < MAX_MEMORY_BYTES;
    match attempt(memory).await {
        Err(VaultError::Unreadable(DocumentError::TooDemanding)) if is_reduced => {}
        outcome => return outcome,
    }
    attempt(budget.reserve(MAX_MEMORY_BYTES, wait).await?).await
}

fn unexpected_reply() -> VaultError {
    DocumentError::internal("its reader gave a wrong reply").into()
}

struct ReaderProcess {
    process: Child,
    replies: Lines<BufReader<Take<ChildStdout>>>,
    deadline: Instant,
    _memory: Reservation,
}

impl ReaderProcess {
    fn start(request: &ReaderCommand, memory: Reservation, timeout: Duration) -> Result<Self, DocumentError> {
        // This path names the running release, even after an upgrade has replaced the file.
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0(reader::PROCESS_NAME)
            .arg(serde_json::to_string(request).map_err(DocumentError::internal)?)
            .arg(memory.bytes().to_string());
        // The service's own environment variables may hold tokens and keys.
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AFTERIMAGE_"))
        {
            command.env_remove(name);
        }
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process =
            command.spawn().map_err(|error| DocumentError::Internal(format!("no reader starts: {error}")))?;
        let output = process.stdout.take().expect("it is piped").take(MAX_OUTPUT_BYTES);
        Ok(Self {
            process,
            replies: BufReader::new(output).lines(),
            deadline: Instant::now() + timeout,
            _memory: memory,
        })
    }

    /// A reader that stops replying has hit one of its resource limits.
    async fn next(&mut self) -> Result<ReaderReply, DocumentError> {
        loop {
            let line =
                timeout_at(self.deadline.min(Instant::now() + PAGE_TIMEOUT), self.replies.next_line()).await;
            let Ok(Ok(Some(line))) = line else { return Err(DocumentError::TooDemanding) };
            match serde_json::from_str(&line).unwrap_or(Err(DocumentError::TooDemanding)) {
                Ok(ReaderReply::Working) => {}
                reply => return reply,
            }
        }
    }
}

impl Drop for ReaderProcess {
    /// Kills the reader and its children. It has not been reaped, so its id cannot have been reused.
    fn drop(&mut self) {
        if let Some(group) = self.process.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
