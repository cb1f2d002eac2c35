//! Sets up the service's memory, and reports on it.

use base::budget::MemoryBudget;
use base::config::{Config, MemoryPlan};
use base::heap;
use protocol::status::{MemoryState, MemoryStatus, SwapGuard};

pub struct Ram {
    pub budget: MemoryBudget,
    max_bytes: usize,
    plan: MemoryPlan,
    swap_guard: SwapGuard,
}

impl Ram {
    /// This must come before the first frame is captured.
    pub fn start(config: &Config) -> Self {
        heap::map_frames_separately();
        let swap_guard = heap::keep_out_of_swap();
        tokio::spawn(heap::trim_periodically(swap_guard));
        let plan = config.memory_plan();
        if let Some(misfit) = plan.misfit() {
            tracing::warn!("{misfit}");
        }
        Self {
            budget: MemoryBudget::new(plan.work_bytes),
            max_bytes: config.memory.max_bytes,
            plan,
            swap_guard,
        }
    }

    pub fn status(&self) -> MemoryStatus {
        let error = self.plan.misfit();
        MemoryStatus {
            state: if error.is_some() { MemoryState::Reduced } else { MemoryState::Ready },
            max_bytes: self.max_bytes,
            ring_bytes: self.plan.ring_bytes,
            free_bytes: self.budget.free(),
            swap_guard: self.swap_guard,
            error,
        }
    }
}
