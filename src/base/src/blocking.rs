//! Runs blocking and CPU-heavy work off the async threads.

use std::panic::AssertUnwindSafe;
use std::thread;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;

#[derive(Debug, thiserror::Error)]
#[error("a worker thread failed")]
pub struct WorkerLostError;

/// Runs `work` on Tokio's blocking pool. It finishes even if the future is dropped.
pub async fn run_blocking<T: Send + 'static, E: From<WorkerLostError> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    tokio::task::spawn_blocking(work).await.map_err(|_| WorkerLostError)?
}

/// Awaits one step of a long-lived loop, so that a panic fails that step and not the loop.
pub async fn catch_panic<T>(work: impl Future<Output = T>) -> Result<T, WorkerLostError> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|_| WorkerLostError)
}

/// Runs `work` on its own thread, at a priority low enough not to disturb capture.
pub async fn run_low_priority<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, WorkerLostError> {
    let (done, result) = oneshot::channel();
    let thread = thread::Builder::new().name("worker".into()).spawn(move || {
        lower_priority();
        let _ = done.send(work());
    });
    thread.map_err(|_| WorkerLostError)?;
    result.await.map_err(|_| WorkerLostError)
}

/// Like [`run_low_priority`], for a caller that blocks and must keep its own priority.
pub fn block_on_low_priority<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, WorkerLostError> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().name("worker".into()).spawn_scoped(scope, || {
            lower_priority();
            work()
        });
        thread.ok().and_then(|thread| thread.join().ok()).ok_or(WorkerLostError)
    })
}

/// On Linux this affects only the calling thread. A refusal is harmless.
pub fn lower_priority() {
    let _ = rustix::process::nice(10);
}

/// Maps `items` on this thread and a second, which inherits its priority. The results keep their order.
///
/// Two threads leave half of a Pi's cores to capture and speech, and bound the memory that images take.
pub fn parallel_map<T: Send, R: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Mutex::new(items.enumerate());
    let results = Mutex::new(Vec::new());
    let next = || items.lock().next();
    let drain = || {
        while let Some((index, item)) = next() {
            let result = work(item);
            results.lock().push((index, result));
        }
    };
    thread::scope(|scope| {
        // If the second thread cannot be spawned, this one does all the work.
        let _ = thread::Builder::new().name("worker".into()).spawn_scoped(scope, drain);
        drain();
    });
    let mut results = results.into_inner();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn two_items_are_worked_on_at_once_and_results_keep_their_order() {
        let both = Barrier::new(2);
        let doubled = parallel_map(0..100, |number| {
            both.wait();
            2 * number
        });
        assert_eq!(doubled, Vec::from_iter((0..200).step_by(2)));
    }
}
