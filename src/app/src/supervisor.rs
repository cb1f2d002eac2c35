//! Restarts the service's long-running tasks after a panic. Otherwise one could stay dead for months, while
//! the status said that all was well.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

/// The delay doubles with each panic, since the cause may still be there.
const MIN_DELAY: Duration = Duration::from_secs(1);
/// After a run that lasted this long, the delay starts over.
const MAX_DELAY: Duration = Duration::from_secs(60);

/// Runs `work` on `state`, and again after each panic.
pub fn spawn<T: Send + Sync + 'static, Work: Future<Output = ()> + Send + 'static>(
    name: &'static str,
    state: &Arc<T>,
    work: fn(Arc<T>) -> Work,
) -> JoinHandle<()> {
    let state = Arc::clone(state);
    tokio::spawn(async move {
        let mut delay = MIN_DELAY;
        let mut began = Instant::now();
        while tokio::spawn(work(Arc::clone(&state))).await.is_err_and(|error| error.is_panic()) {
            if began.elapsed() >= MAX_DELAY {
                delay = MIN_DELAY;
            }
            tracing::error!("{name} crashed, and will start again in {} s", delay.as_secs());
            sleep(delay).await;
            delay = MAX_DELAY.min(2 * delay);
            began = Instant::now();
        }
    })
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn restarts_back_off_until_a_run_lasts_and_work_that_ends_is_not_restarted() {
        let starts = Arc::new(Mutex::new(Vec::new()));
        let work = spawn("a test", &starts, |starts| async move {
            starts.lock().push(Instant::now());
            let run = starts.lock().len();
            sleep(Duration::from_secs(if run == 9 { 100 } else { 0 })).await;
            assert_eq!(run, 10);
        });
        work.await.unwrap();
        let gaps = Vec::from_iter(starts.lock().windows(2).map(|pair| (pair[1] - pair[0]).as_secs()));
        assert_eq!(gaps, [1, 2, 4, 8, 16, 32, 60, 60, 101]);
    }
}
