//! Getting a selected file from a program that only ever connects outward.
//!
//! The box names a file by its place in a selection that the companion reported, never by a path.
//! The companion asks what is wanted, and answers with the file or with why it will not.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use serde::Serialize;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;
use uuid::Uuid;

/// For a file to begin. The companion may be asking its user.
const TRANSFER_START_TIMEOUT: Duration = Duration::from_secs(60);
/// Less than proxies allow a silent connection.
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

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct FileRequest {
    id: Uuid,
    selection: String,
    /// Into the report's `selected`.
    index: usize,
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
    /// Dropping it withdraws the request.
    pub async fn fetch(&self, selection: &str, index: usize) -> Result<FileStream, FileTransferError> {
        let _busy = self.busy.try_lock().map_err(|_| FileTransferError::Busy)?;
        let (wanted, (answer, answered)) =
            (FileRequest { id: Uuid::new_v4(), selection: selection.into(), index }, oneshot::channel());
        self.pending.send_replace(Some((wanted, answer)));
        match timeout(TRANSFER_START_TIMEOUT, answered).await {
            Ok(Ok(FileResponse::File(contents))) => Ok(contents),
            Ok(Ok(FileResponse::Refused(reason))) => Err(FileTransferError::Refused(reason)),
            Ok(Err(_)) | Err(_) => Err(FileTransferError::TimedOut),
        }
    }

    /// Waits a while for something to be wanted.
    pub async fn next_request(&self) -> Option<FileRequest> {
        let mut requests = self.pending.subscribe();
        let open = requests.wait_for(|it| it.as_ref().is_some_and(|(_, answer)| !answer.is_closed()));
        timeout(LONG_POLL_TIMEOUT, open).await.ok()?.ok()?.as_ref().map(|(wanted, _)| wanted.clone())
    }

    /// Returns when a file has been read to its end, or given up.
    pub async fn respond(&self, id: Uuid, answer: FileResponse) -> Result<(), FileTransferError> {
        let mut request = None;
        self.pending.send_modify(|open| request = open.take_if(|(wanted, _)| wanted.id == id));
        let (_, asker) = request.ok_or(FileTransferError::NotRequested)?;
        let read = CancellationToken::new();
        let answer = match answer {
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
        asker.send(answer).map_err(|_| FileTransferError::NotRequested)?;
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
    async fn a_file_is_taken_once_and_only_while_it_is_wanted() {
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
    async fn a_request_that_was_dropped_or_never_answered_is_no_longer_told() {
        let transfer = FileTransfer::default();
        assert!(transfer.fetch("s", 0).now_or_never().is_none());
        assert!(transfer.next_request().await.is_none());
        assert_eq!(transfer.fetch("s", 0).await.err(), Some(FileTransferError::TimedOut));
        assert!(transfer.next_request().await.is_none());
    }
}
