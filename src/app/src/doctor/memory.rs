//! Checks that the settings fit the memory, that its limit is in force, and that the screen stays out of swap.

use base::budget::MIB;
use base::config::Config;
use base::{cgroup, heap};
use protocol::status::{MemoryStatus, SwapGuard};

use super::Check;

/// Only a running service knows whether its memory is locked.
pub fn check(config: &Config, service: Option<&MemoryStatus>) -> Vec<Check> {
    let plan = config.memory_plan();
    let (ring_bytes, misfit) =
        service.map_or((plan.ring_bytes, plan.misfit()), |it| (it.ring_bytes, it.error.clone()));
    let fit = match misfit {
        Some(misfit) => Check::warning("memory", misfit, "Lower the first setting, or raise the second."),
        None => Check::ok("memory", format!("each screen's last minute may take {} MiB", ring_bytes / MIB)),
    };
    let swap = service.map(|status| evaluate_swap(status.swap_guard, heap::has_swap()));
    [fit].into_iter().chain(evaluate_controller(cgroup::has_memory_controller())).chain(swap).collect()
}

fn evaluate_controller(is_present: bool) -> Option<Check> {
    (!is_present).then(|| {
        Check::warning(
            "memory limit",
            "the kernel has no memory controller, so the unit's MemoryMax and MemorySwapMax do nothing",
            "Add `cgroup_enable=memory` to the kernel's command line (/boot/firmware/cmdline.txt), and reboot.",
        )
    })
}

fn evaluate_swap(guard: SwapGuard, has_swap: bool) -> Check {
    match guard {
        SwapGuard::Cgroup => Check::ok("swap", "the service's control group forbids it"),
        SwapGuard::Locked => Check::ok("swap", "the service's memory is locked"),
        SwapGuard::Absent if !has_swap => Check::ok("swap", "the system has none"),
        SwapGuard::Absent => Check::warning(
            "swap",
            "the service could not lock its memory, so the screen's last minute may be swapped to the disk",
            "Run it as the systemd unit or with `ulimit -l unlimited`, or turn swap off.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::CheckVerdict::{Ok, Warning};

    #[test]
    fn a_failed_lock_is_named_only_where_there_is_swap_and_a_missing_controller_always() {
        let cases = [(SwapGuard::Absent, true), (SwapGuard::Absent, false), (SwapGuard::Locked, true)];
        assert_eq!(cases.map(|(guard, has_swap)| evaluate_swap(guard, has_swap).verdict), [Warning, Ok, Ok]);
        assert_eq!(
            [false, true].map(|it| evaluate_controller(it).map(|it| it.verdict)),
            [Some(Warning), None]
        );
    }
}
