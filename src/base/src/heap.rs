//! Returns freed heap memory to the system.

use std::time::Duration;

/// Trimming more often would keep faulting in the pages that every frame frees and reuses.
const TRIM_INTERVAL: Duration = Duration::from_secs(5);

/// Trims the heap forever. By itself glibc releases only the end of a heap, and the ring's packets are
/// scattered among the holes that freed frames leave.
pub async fn trim_periodically() {
    loop {
        tokio::time::sleep(TRIM_INTERVAL).await;
        let _ = tokio::task::spawn_blocking(trim).await;
    }
}

fn trim() {
    #[cfg(target_env = "gnu")]
    #[allow(unsafe_code)]
    // SAFETY: `malloc_trim` takes no pointer, and holds each arena's lock while it trims that arena.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}
