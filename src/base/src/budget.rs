//! Shares one amount of memory among everything that takes much of it.
//!
//! Work [reserves](MemoryBudget::reserve) its memory first, and so may wait or be refused. Capture cannot
//! wait, so it [charges](MemoryBudget::charge) what it has taken, which may overdraw the budget. Whatever
//! holds memory that it can do without gives it up at a [shortage](MemoryBudget::shortage).

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

pub const MIB: usize = 1 << 20;
/// Most documents can be read within this much.
pub const DOCUMENT_BYTES: usize = 128 * MIB;
/// Work that a person waits for waits this long for memory.
pub const INTERACTIVE_WAIT: Duration = Duration::from_secs(5);
pub const BACKGROUND_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, thiserror::Error)]
pub enum OutOfMemoryError {
    #[error("that needs {} MiB of memory, and other work has left {}; try again", needed.div_ceil(MIB), free / MIB)]
    Busy { needed: usize, free: usize },
    #[error(
        "that needs {} MiB of memory, and the screens leave {}; lower `replay.max_megabytes`, capture fewer \
         screens or raise `memory.max_megabytes`",
        needed.div_ceil(MIB), spare / MIB
    )]
    TooLarge { needed: usize, spare: usize },
}

/// A handle to the budget. Clones share it.
#[derive(Debug, Clone)]
pub struct MemoryBudget(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    total: usize,
    used: watch::Sender<usize>,
    shortage: Notify,
}

/// A part of the budget, which is given back when this is dropped.
#[derive(Debug)]
#[must_use]
pub struct Reservation {
    budget: MemoryBudget,
    bytes: usize,
}

impl MemoryBudget {
    pub fn new(total: usize) -> Self {
        Self(Arc::new(Inner { total, used: watch::Sender::new(0), shortage: Notify::new() }))
    }

    pub fn free(&self) -> usize {
        self.0.total.saturating_sub(*self.0.used.borrow())
    }

    pub async fn reserve(&self, bytes: usize, wait: Duration) -> Result<Reservation, OutOfMemoryError> {
        self.reserve_within(bytes..=bytes, 0, wait).await
    }

    /// Reserves the least of `bytes`, and as much more as leaves `margin` free.
    pub async fn reserve_within(
        &self,
        bytes: RangeInclusive<usize>,
        margin: usize,
        wait: Duration,
    ) -> Result<Reservation, OutOfMemoryError> {
        let (needed, wanted) = bytes.into_inner();
        if needed > self.0.total {
            return Err(OutOfMemoryError::TooLarge { needed, spare: self.0.total });
        }
        let mut changes = self.0.used.subscribe();
        let mut take = async || loop {
            let mut bytes = 0;
            if self.0.used.send_if_modified(|used| {
                let Some(spare) = self.0.total.checked_sub(*used + needed) else { return false };
                bytes = wanted.min(needed + spare.saturating_sub(margin));
                *used += bytes;
                true
            }) {
                return Reservation { budget: self.clone(), bytes };
            }
            let _ = changes.changed().await;
        };
        // Most waits are for work that ends by itself, and are no reason to take anything away.
        if let Ok(reservation) = timeout(wait / 2, take()).await {
            return Ok(reservation);
        }
        self.0.shortage.notify_waiters();
        timeout(wait / 2, take()).await.map_err(|_| OutOfMemoryError::Busy { needed, free: self.free() })
    }

    /// Accounts for memory that has been taken already.
    pub fn charge(&self, bytes: usize) -> Reservation {
        let mut reservation = Reservation { budget: self.clone(), bytes: 0 };
        reservation.resize(bytes);
        reservation
    }

    /// Waits until a charge overdraws the budget, or work has waited for half of its time.
    pub async fn shortage(&self) {
        self.0.shortage.notified().await;
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Never waits, so growing may overdraw the budget.
    pub fn resize(&mut self, bytes: usize) {
        let Inner { total, used, shortage } = &*self.budget.0;
        if bytes != self.bytes {
            used.send_modify(|used| *used = *used - self.bytes + bytes);
        }
        if bytes > self.bytes && *used.borrow() > *total {
            shortage.notify_waiters();
        }
        self.bytes = bytes;
    }

    /// Returns `data`, which stays accounted for until its last clone or slice is dropped.
    pub fn attach(mut self, data: Vec<u8>) -> Bytes {
        struct Owner {
            data: Vec<u8>,
            _memory: Reservation,
        }
        impl AsRef<[u8]> for Owner {
            fn as_ref(&self) -> &[u8] {
                &self.data
            }
        }
        self.resize(data.len());
        Bytes::from_owner(Owner { data, _memory: self })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const BRIEFLY: Duration = Duration::from_millis(10);

    #[tokio::test]
    async fn work_is_refused_while_the_memory_is_taken_and_for_good_if_it_can_never_fit() {
        let budget = MemoryBudget::new(100);
        let data = budget.reserve(90, BRIEFLY).await.unwrap().attach(vec![0; 70]).slice(..1);
        let refused = budget.reserve(31, BRIEFLY).await;
        assert!(matches!(refused, Err(OutOfMemoryError::Busy { needed: 31, free: 30 })));
        let refused = budget.reserve(101, BACKGROUND_WAIT).now_or_never();
        assert!(matches!(refused, Some(Err(OutOfMemoryError::TooLarge { .. }))));
        let (granted, ()) = tokio::join!(budget.reserve(100, BACKGROUND_WAIT), async { drop(data) });
        assert_eq!((granted.unwrap().bytes(), budget.free()), (100, 0));
    }

    #[tokio::test]
    async fn only_the_least_of_a_range_may_come_out_of_the_margin() {
        let budget = MemoryBudget::new(100);
        for (range, granted) in [(10..=50, 50), (10..=95, 80), (90..=95, 90)] {
            assert_eq!(budget.reserve_within(range, 20, BRIEFLY).await.unwrap().bytes(), granted);
        }
    }

    #[tokio::test]
    async fn an_overdraft_and_a_long_wait_are_shortages() {
        let budget = MemoryBudget::new(100);
        let mut shortage = Box::pin(budget.shortage());
        let mut held = budget.charge(100);
        assert!((&mut shortage).now_or_never().is_none());
        held.resize(101);
        assert!(shortage.now_or_never().is_some());

        let give_up = budget.shortage().map(|()| drop(held));
        assert!(tokio::join!(give_up, budget.reserve(50, BRIEFLY)).1.is_ok());
    }
}
