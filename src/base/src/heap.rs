//! Giving freed memory back to the system.

use std::time::Duration;

/// Pages that are freed and used again with every frame are fetched anew only this often.
const TRIM_INTERVAL: Duration = Duration::from_secs(5);

/// Never returns. By itself glibc gives back only the end of a heap, and the ring's packets lie
/// scattered among the holes that pictures leave.
pub async fn trim_periodically() {
    loop {
        tokio::time::sleep(TRIM_INTERVAL).await;
        let _ = tokio::task::spawn_blocking(trim).await;
    }
}

fn trim() {
    #[cfg(target_env = "gnu")]
    #[allow(unsafe_code)]
    // SAFETY: It takes no pointer, and holds each heap's lock while it works on it.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}
