//! Lets a call take over from the warming of a host's cache.

use bytes::Bytes;
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

/// The request that a host was last warmed with, and a token that is cancelled once that has ended.
#[derive(Debug, Default)]
pub struct Warming(Mutex<Option<(Bytes, CancellationToken)>>);

impl Warming {
    /// The warming lasts until the guard is dropped.
    pub fn begin(&self, body: Bytes) -> DropGuard {
        let ended = CancellationToken::new();
        *self.0.lock() = Some((body, ended.clone()));
        ended.drop_guard()
    }

    /// Waits for a running warming whose prompt is mostly the start of this one. Sent any sooner, the call would
    /// find the slot that holds its prompt busy, get another, and have all of it read again.
    pub async fn finish_if_continued_by(&self, body: impl FnOnce() -> Bytes) {
        let Some((warmed, ended)) = self.0.lock().clone().filter(|(_, ended)| !ended.is_cancelled()) else {
            return;
        };
        let shared = std::iter::zip(&warmed, &body()).take_while(|(ours, theirs)| ours == theirs).count();
        if warmed.len() - shared <= shared / 2 {
            ended.cancelled().await;
        }
    }
}
