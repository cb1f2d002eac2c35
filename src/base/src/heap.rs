//! Keeps the process's memory out of swap, and returns what is freed to the system.

use std::time::Duration;

use protocol::status::SwapGuard;
use rustix::mm::{MlockAllFlags, mlockall, munlockall};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::cgroup;

/// Trimming more often would keep faulting in the pages that every frame frees and reuses.
const TRIM_INTERVAL: Duration = Duration::from_secs(5);

/// Gives each allocation of a frame's size its own mapping, which goes back to the system when it is freed.
/// By itself glibc moves frames into the heap, where their holes make a question take three times the memory.
pub fn map_frames_separately() {
    #[cfg(target_env = "gnu")]
    #[allow(unsafe_code)]
    // SAFETY: `mallopt` takes no pointer, and changes its parameters under the allocator's lock.
    unsafe {
        nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 2_000_000);
        // Fixing one threshold fixes the other too, so low that the heap would shrink after every frame.
        nix::libc::mallopt(nix::libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}

/// Locks every present and future page once it is used, unless the control group forbids swap already.
pub fn keep_out_of_swap() -> SwapGuard {
    if cgroup::forbids_swap() {
        return SwapGuard::Cgroup;
    }
    // Under a finite limit, a lock that succeeded would make later allocations fail. With a limit of zero it
    // succeeds only for a process with `CAP_IPC_LOCK`, to which no limit applies.
    let maximum = getrlimit(Resource::Memlock).maximum;
    let limit = setrlimit(Resource::Memlock, Rlimit { current: maximum.map(|_| 0), maximum });
    if limit.and_then(|()| lock()).is_ok() { SwapGuard::Locked } else { SwapGuard::Absent }
}

/// Returns whether the system has any swap space now. If that cannot be told, it may have.
pub fn has_swap() -> bool {
    std::fs::read_to_string("/proc/swaps").map_or(true, |table| table.lines().count() > 1)
}

/// Trims the heap forever. By itself glibc releases only the end of a heap, and the ring's packets are
/// scattered among the holes that other allocations leave.
pub async fn trim_periodically(guard: SwapGuard) {
    loop {
        tokio::time::sleep(TRIM_INTERVAL).await;
        let _ = tokio::task::spawn_blocking(move || match guard {
            SwapGuard::Cgroup | SwapGuard::Absent => trim(),
            // The kernel does not take locked pages back, and unlocking them is safe only without swap.
            SwapGuard::Locked if has_swap() => {}
            SwapGuard::Locked => {
                if let Err(error) = munlockall().map(|()| trim()).and_then(|()| lock()) {
                    tracing::error!("memory could not be locked again: {error}");
                }
            }
        })
        .await;
    }
}

fn lock() -> rustix::io::Result<()> {
    mlockall(MlockAllFlags::CURRENT | MlockAllFlags::FUTURE | MlockAllFlags::ONFAULT)
}

fn trim() {
    #[cfg(target_env = "gnu")]
    #[allow(unsafe_code)]
    // SAFETY: `malloc_trim` takes no pointer, and holds each arena's lock while it trims that arena.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}
