//! The loops that last as long as the service. One that had panicked would stay dead for months,
//! while the status said that all was well.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;

/// The cause may still be on the screen.
const RESTART_DELAY: Duration = Duration::from_secs(10);

/// Runs `work` on `part`, and again after each panic.
pub fn spawn<T: Send + Sync + 'static, Work: Future<Output = ()> + Send + 'static>(
    name: &'static str,
    part: &Arc<T>,
    work: fn(Arc<T>) -> Work,
) -> JoinHandle<()> {
    let part = Arc::clone(part);
    tokio::spawn(async move {
        while tokio::spawn(work(Arc::clone(&part))).await.is_err_and(|ending| ending.is_panic()) {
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
    async fn work_that_panics_starts_again_after_a_rest_and_work_that_ends_does_not() {
        let (runs, began) = (Arc::new(AtomicU32::new(0)), tokio::time::Instant::now());
        let work =
            spawn("a test", &runs, |runs| async move { assert_eq!(runs.fetch_add(1, Ordering::SeqCst), 2) });
        work.await.unwrap();
        assert_eq!(runs.load(Ordering::SeqCst), 3);
        assert!(began.elapsed() >= 2 * RESTART_DELAY);
    }
}
