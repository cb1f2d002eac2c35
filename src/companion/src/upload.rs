//! Long-polls the box for file requests, and uploads each file or sends the reason for refusing it.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use protocol::companion::FileRequest;

use crate::client::{Client, ClientError, retry_delays};
use crate::device;
use crate::selection::{FileRequestError, Selection, name_of};
use crate::terminal::{Keyboard, Terminal, pluralize};
use crate::watch::SharedState;

/// This is shorter than the minute for which the box waits for an upload to begin.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(50);
/// This prevents a busy loop if the box answers each poll at once.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_FILE_BYTES: u64 = 100 << 20;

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
        let mut backoff = retry_delays();
        loop {
            let began = Instant::now();
            let polled = self.client.poll_file_request();
            match polled.and_then(|request| request.map_or(Ok(()), |it| self.handle_request(&it))) {
                Ok(()) => backoff = retry_delays(),
                Err(error) if error.is_fatal() => return Err(error.into()),
                // The reporter already tells the user when the box is unreachable.
                Err(_) => sleep(backoff.next().expect("the delays never end")),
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
        let (file, length) = open(path)?;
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

/// Opens a selected file, and returns it with its length.
fn open(path: &Path) -> Result<(File, u64), FileRequestError> {
    let unreadable = |error: io::Error| FileRequestError::Unreadable(error.kind());
    if !path.symlink_metadata().map_err(unreadable)?.is_file() {
        return Err(FileRequestError::NotRegular);
    }
    let file = device::open_selected(path).map_err(unreadable)?;
    match file.metadata().map_err(unreadable)? {
        metadata if !metadata.is_file() => Err(FileRequestError::NotRegular),
        metadata if metadata.len() > MAX_FILE_BYTES => Err(FileRequestError::TooLarge),
        metadata => Ok((file, metadata.len())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_regular_file_of_at_most_100_mib_opens() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lease.pdf");
        let length = |path: &Path| open(path).map(|(_, length)| length);

        assert_eq!(length(&path), Err(FileRequestError::Unreadable(io::ErrorKind::NotFound)));
        assert_eq!(length(folder.path()), Err(FileRequestError::NotRegular));
        let file = File::create(&path).unwrap();
        file.set_len(MAX_FILE_BYTES).unwrap();
        assert_eq!(length(&path), Ok(MAX_FILE_BYTES));
        file.set_len(MAX_FILE_BYTES + 1).unwrap();
        assert_eq!(length(&path), Err(FileRequestError::TooLarge));
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let secret = folder.path().join("secret");
        let link = folder.path().join("lease.pdf");
        File::create(&secret).unwrap();
        std::os::unix::fs::symlink(&secret, &link).unwrap();

        assert_eq!(open(&link).unwrap_err(), FileRequestError::NotRegular);
        assert!(device::open_selected(&link).is_err(), "nor if it appears after the first check");
    }
}
