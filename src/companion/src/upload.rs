//! Long-polls the box for file requests, and uploads each file or sends the reason for refusing it.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fs::File;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use protocol::companion::FileRequest;

use crate::client::{Backoff, Client, ClientError};
use crate::selection::{self, FileRequestError, Selection, name_of};
use crate::terminal::{Keyboard, Terminal, pluralize};
use crate::watch::SharedState;

/// This is shorter than the minute for which the box waits for an upload to begin.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(50);
/// This prevents a busy loop if the box answers each poll at once.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Uploader {
    client: Arc<Client>,
    shared: Arc<SharedState>,
    terminal: Terminal,
    /// The user's input, if uploads must be confirmed on this terminal too.
    keyboard: Option<Keyboard>,
    decision: Option<Decision>,
}

/// The user's answer, which covers each file of the selection once. A repeated request is confirmed again.
struct Decision {
    selection_id: String,
    outcome: Result<(), FileRequestError>,
    used_indices: BTreeSet<usize>,
}

impl Uploader {
    pub fn new(
        client: Arc<Client>,
        shared: Arc<SharedState>,
        terminal: Terminal,
        confirm_here: bool,
    ) -> Self {
        Self { client, shared, terminal, keyboard: confirm_here.then(Keyboard::listen), decision: None }
    }

    pub fn run(mut self) -> anyhow::Result<Infallible> {
        let mut backoff = Backoff::default();
        loop {
            let began = Instant::now();
            let polled = self.client.poll_file_request();
            match polled.and_then(|request| request.map_or(Ok(()), |it| self.handle_request(&it))) {
                Ok(()) => backoff = Backoff::default(),
                Err(error) if error.is_fatal() => return Err(error.into()),
                // The reporter already tells the user when the box is unreachable.
                Err(_) => backoff.wait(),
            }
            sleep(MIN_POLL_INTERVAL.saturating_sub(began.elapsed()));
        }
    }

    fn handle_request(&mut self, request: &FileRequest) -> Result<(), ClientError> {
        let (name, file, length) = match self.open_requested(request) {
            Ok(opened) => opened,
            Err(refusal) => {
                self.terminal.log(&format!("Refused the box a file: {refusal}"));
                return self.client.refuse(request, &refusal);
            }
        };
        let outcome = self.client.upload(request, file, length);
        self.terminal.log(&match &outcome {
            Ok(()) => format!("Handed over {name} ({})", pluralize(length, "byte")),
            Err(error) => format!("Sent {name}, but it was not taken: {error}"),
        });
        outcome
    }

    fn open_requested(&mut self, request: &FileRequest) -> Result<(String, File, u64), FileRequestError> {
        let selection = self.available_selection(request)?;
        let path = selection.paths.get(request.index).ok_or(FileRequestError::NoSuchIndex)?;
        self.confirm(&selection, request.index)?;
        // The selection may have changed, or the screen locked, while the user was answering.
        self.available_selection(request)?;
        let (file, length) = selection::open(path)?;
        Ok((name_of(path), file, length))
    }

    fn available_selection(&self, request: &FileRequest) -> Result<Selection, FileRequestError> {
        self.shared.state.lock().available_selection(&request.selection, Instant::now())
    }

    fn confirm(&mut self, selection: &Selection, index: usize) -> Result<(), FileRequestError> {
        let Some(keyboard) = &self.keyboard else { return Ok(()) };
        if let Some(decision) = &mut self.decision
            && decision.selection_id == selection.id
            && decision.used_indices.insert(index)
        {
            return decision.outcome;
        }
        for path in &selection.paths {
            self.terminal.log(&format!("  {}", path.display()));
        }
        let question = format!("Hand {} to the box?", pluralize(selection.paths.len(), "file"));
        let outcome = match self.terminal.confirm(&question, keyboard, CONFIRM_TIMEOUT) {
            Some(true) => Ok(()),
            Some(false) => Err(FileRequestError::Declined),
            None => Err(FileRequestError::Unconfirmed),
        };
        self.decision =
            Some(Decision { selection_id: selection.id.clone(), outcome, used_indices: [index].into() });
        outcome
    }
}
