//! Restarts the service's long-running tasks after a panic. Otherwise one could stay dead for months, while
//! the status said that all was well.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;

/// The cause of the panic may still be on the screen.
const RESTART_DELAY: Duration = Duration::from_secs(10);

/// Runs `work` on `state`, and again after each panic.
pub fn spawn<T: Send + Sync + 'static, Work: Future<Output = ()> + Send + 'static>(
    name: &'static str,
    state: &Arc<T>,
    work: fn(Arc<T>) -> Work,
) -> JoinHandle<()> {
    let state = Arc::clone(state);
    tokio::spawn(async move {
        while tokio::spawn(work(Arc::clone(&state))).await.is_err_and(|error| error.is_panic()) {
            tracing::error!("{name} crashed, and will start again in {} s", RESTART_DELAY.as_secs());
            tokio::time::sleep(RESTART_DELAY).await;
        }
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn work_that_panics_restarts_after_a_delay_and_work_that_ends_does_not() {
        let runs = Arc::new(AtomicU32::new(0));
        let began = tokio::time::Instant::now();
        let work =
            spawn("a test", &runs, |runs| async move { assert_eq!(runs.fetch_add(1, Ordering::SeqCst), 2) });
        work.await.unwrap();
        assert_eq!(runs.load(Ordering::SeqCst), 3);
        assert!(began.elapsed() >= 2 * RESTART_DELAY);
    }
}
