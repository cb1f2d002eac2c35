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
const PATIENCE: Duration = Duration::from_secs(60);
/// Less than proxies allow a silent connection.
const POLL: Duration = Duration::from_secs(25);

pub type Contents = BoxStream<'static, std::io::Result<Bytes>>;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HandoverError {
    #[error("the companion did not hand it over within {} s", PATIENCE.as_secs())]
    Silent,
    #[error("the companion did not hand it over: {0}")]
    Refused(String),
    #[error("another file is being handed over")]
    Busy,
    #[error("the box is not waiting for that file")]
    Unwanted,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Wanted {
    id: Uuid,
    selection: String,
    /// Into the report's `selected`.
    index: usize,
}

pub enum Answer {
    File(Contents),
    Refusal(String),
}

#[derive(Default)]
pub struct Handover {
    request: watch::Sender<Option<(Wanted, oneshot::Sender<Answer>)>>,
    turn: tokio::sync::Mutex<()>,
}

impl Handover {
    /// Dropping it withdraws the request.
    pub async fn fetch(&self, selection: &str, index: usize) -> Result<Contents, HandoverError> {
        let _turn = self.turn.try_lock().map_err(|_| HandoverError::Busy)?;
        let (wanted, (answer, answered)) =
            (Wanted { id: Uuid::new_v4(), selection: selection.into(), index }, oneshot::channel());
        self.request.send_replace(Some((wanted, answer)));
        match timeout(PATIENCE, answered).await {
            Ok(Ok(Answer::File(contents))) => Ok(contents),
            Ok(Ok(Answer::Refusal(why))) => Err(HandoverError::Refused(why)),
            Ok(Err(_)) | Err(_) => Err(HandoverError::Silent),
        }
    }

    /// Waits a while for something to be wanted.
    pub async fn wanted(&self) -> Option<Wanted> {
        let mut requests = self.request.subscribe();
        let open = requests.wait_for(|it| it.as_ref().is_some_and(|(_, answer)| !answer.is_closed()));
        timeout(POLL, open).await.ok()?.ok()?.as_ref().map(|(wanted, _)| wanted.clone())
    }

    /// Returns when a file has been read to its end, or given up.
    pub async fn answer(&self, id: Uuid, answer: Answer) -> Result<(), HandoverError> {
        let mut request = None;
        self.request.send_modify(|open| request = open.take_if(|(wanted, _)| wanted.id == id));
        let (_, asker) = request.ok_or(HandoverError::Unwanted)?;
        let read = CancellationToken::new();
        let answer = match answer {
            Answer::File(contents) => {
                let next = async |(mut contents, guard): (Contents, _)| {
                    Some((contents.next().await?, (contents, guard)))
                };
                Answer::File(stream::unfold((contents, read.clone().drop_guard()), next).boxed())
            }
            refusal => {
                read.cancel();
                refusal
            }
        };
        asker.send(answer).map_err(|_| HandoverError::Unwanted)?;
        read.cancelled().await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, TryStreamExt};

    use super::*;

    fn file() -> Answer {
        Answer::File(stream::iter([Ok(Bytes::from("lease"))]).boxed())
    }

    #[tokio::test(start_paused = true)]
    async fn a_file_is_taken_once_and_only_while_it_is_wanted() {
        let handover = Handover::default();
        assert!(handover.wanted().await.is_none());
        let fetch = async { handover.fetch("s", 2).await.unwrap().try_collect::<Vec<_>>().await.unwrap() };
        let companion = async {
            let Wanted { id, index, .. } = handover.wanted().await.unwrap();
            assert_eq!(handover.fetch("s", 0).await.err(), Some(HandoverError::Busy));
            assert_eq!(handover.answer(Uuid::new_v4(), file()).await, Err(HandoverError::Unwanted));
            assert_eq!((handover.answer(id, file()).await, index), (Ok(()), 2));
            assert_eq!(handover.answer(id, file()).await, Err(HandoverError::Unwanted));
        };
        assert_eq!(tokio::join!(fetch, companion).0, ["lease"]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_that_was_dropped_or_never_answered_is_no_longer_told() {
        let handover = Handover::default();
        assert!(handover.fetch("s", 0).now_or_never().is_none());
        assert!(handover.wanted().await.is_none());
        assert_eq!(handover.fetch("s", 0).await.err(), Some(HandoverError::Silent));
        assert!(handover.wanted().await.is_none());
    }
}
