//! Fetches a selected file from the companion, which only ever connects outward.
//!
//! The box names a file by its index in a selection that the companion reported, never by a path. The
//! companion long-polls for a request, and responds with the file or with why it refuses.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use protocol::companion::FileRequest;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

/// This is long because the companion may be asking its user.
const TRANSFER_START_TIMEOUT: Duration = Duration::from_secs(60);
/// This is less than proxies allow a silent connection.
const LONG_POLL_TIMEOUT: Duration = Duration::from_secs(25);

pub type FileStream = BoxStream<'static, std::io::Result<Bytes>>;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileTransferError {
    #[error("the companion did not hand it over within {} s", TRANSFER_START_TIMEOUT.as_secs())]
    TimedOut,
    #[error("the companion did not hand it over: {0}")]
    Refused(String),
    #[error("another file is being handed over")]
    Busy,
    #[error("the box is not waiting for that file")]
    NotRequested,
}

pub enum FileResponse {
    File(FileStream),
    Refused(String),
}

#[derive(Default)]
pub struct FileTransfer {
    pending: watch::Sender<Option<(FileRequest, oneshot::Sender<FileResponse>)>>,
    busy: tokio::sync::Mutex<()>,
}

impl FileTransfer {
    /// Requests a file and waits for it to begin. Dropping the future withdraws the request.
    pub async fn fetch(&self, selection: &str, index: usize) -> Result<FileStream, FileTransferError> {
        let _busy = self.busy.try_lock().map_err(|_| FileTransferError::Busy)?;
        let request = FileRequest { id: Uuid::new_v4(), selection: selection.into(), index };
        let (sender, response) = oneshot::channel();
        self.pending.send_replace(Some((request, sender)));
        match timeout(TRANSFER_START_TIMEOUT, response).await {
            Ok(Ok(FileResponse::File(contents))) => Ok(contents),
            Ok(Ok(FileResponse::Refused(reason))) => Err(FileTransferError::Refused(reason)),
            Ok(Err(_)) | Err(_) => Err(FileTransferError::TimedOut),
        }
    }

    /// Waits for a request, or returns `None` when the long poll times out.
    pub async fn next_request(&self) -> Option<FileRequest> {
        let mut requests = self.pending.subscribe();
        let open = requests.wait_for(|it| it.as_ref().is_some_and(|(_, sender)| !sender.is_closed()));
        timeout(LONG_POLL_TIMEOUT, open).await.ok()?.ok()?.as_ref().map(|(request, _)| request.clone())
    }

    /// Responds to a request. For a file, returns when it has been read to its end or abandoned.
    pub async fn respond(&self, id: Uuid, response: FileResponse) -> Result<(), FileTransferError> {
        let mut taken = None;
        self.pending.send_modify(|open| taken = open.take_if(|(request, _)| request.id == id));
        let (_, sender) = taken.ok_or(FileTransferError::NotRequested)?;
        let read = CancellationToken::new();
        let response = match response {
            FileResponse::File(contents) => {
                let next = async |(mut contents, guard): (FileStream, _)| {
                    Some((contents.next().await?, (contents, guard)))
                };
                FileResponse::File(stream::unfold((contents, read.clone().drop_guard()), next).boxed())
            }
            refusal => {
                read.cancel();
                refusal
            }
        };
        sender.send(response).map_err(|_| FileTransferError::NotRequested)?;
        read.cancelled().await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, TryStreamExt};

    use super::*;

    fn file() -> FileResponse {
        FileResponse::File(stream::iter([Ok(Bytes::from("lease"))]).boxed())
    }

    #[tokio::test(start_paused = true)]
    async fn a_file_is_accepted_once_and_only_while_it_is_requested() {
        let transfer = FileTransfer::default();
        assert!(transfer.next_request().await.is_none());
        let fetch = async { transfer.fetch("s", 2).await.unwrap().try_collect::<Vec<_>>().await.unwrap() };
        let companion = async {
            let FileRequest { id, index, .. } = transfer.next_request().await.unwrap();
            assert_eq!(transfer.fetch("s", 0).await.err(), Some(FileTransferError::Busy));
            assert_eq!(transfer.respond(Uuid::new_v4(), file()).await, Err(FileTransferError::NotRequested));
            assert_eq!((transfer.respond(id, file()).await, index), (Ok(()), 2));
            assert_eq!(transfer.respond(id, file()).await, Err(FileTransferError::NotRequested));
        };
        assert_eq!(tokio::join!(fetch, companion).0, ["lease"]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_that_was_dropped_or_never_answered_is_withdrawn() {
        let transfer = FileTransfer::default();
        assert!(transfer.fetch("s", 0).now_or_never().is_none());
        assert!(transfer.next_request().await.is_none());
        assert_eq!(transfer.fetch("s", 0).await.err(), Some(FileTransferError::TimedOut));
        assert!(transfer.next_request().await.is_none());
    }
}
