//! Limits how often an address may try a wrong token or pairing code.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use base::clock::Timestamp;

/// An address may fail this often at once, and once more for each `REFILL_INTERVAL` that passes.
const BURST: u32 = 10;
const REFILL_INTERVAL: Duration = Duration::from_secs(6);
/// Beyond this many addresses with recent failures, every new one counts as over its limit.
const MAX_ADDRESSES: usize = 1024;

/// A token bucket for each address, stored as the time at which it will be full again.
#[derive(Default)]
pub struct RateLimiter(HashMap<IpAddr, Timestamp>);

/// The address must wait this long before it tries again.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("too many requests with a wrong token or code")]
pub struct RateLimitError(pub Duration);

impl RateLimiter {
    pub fn check(&mut self, peer: IpAddr, now: Timestamp) -> Result<(), RateLimitError> {
        self.0.retain(|_, refilled_at| *refilled_at > now);
        let wait = match self.0.get(&peer) {
            Some(&refilled_at) => (refilled_at - now).saturating_sub(REFILL_INTERVAL * (BURST - 1)),
            None if self.0.len() >= MAX_ADDRESSES => REFILL_INTERVAL,
            None => Duration::ZERO,
        };
        if wait.is_zero() { Ok(()) } else { Err(RateLimitError(wait)) }
    }

    /// Counts a failed attempt that [`check`](Self::check) has let through.
    pub fn record_failure(&mut self, peer: IpAddr, now: Timestamp) {
        let refilled_at = self.0.entry(peer).or_insert(now);
        *refilled_at = *refilled_at + REFILL_INTERVAL;
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    impl RateLimiter {
        fn fail(&mut self, host: u32, now: Timestamp) -> Result<(), RateLimitError> {
            let peer = Ipv4Addr::from_bits(0x7f00_0000 + host).into();
            self.check(peer, now).map(|()| self.record_failure(peer, now))
        }
    }

    #[test]
    fn failures_are_limited_by_address() {
        let mut limiter = RateLimiter::default();
        let start = Timestamp::default();
        assert!((0..BURST).all(|_| limiter.fail(2, start).is_ok()));
        assert_eq!(limiter.fail(2, start), Err(RateLimitError(REFILL_INTERVAL)));
        assert_eq!(limiter.fail(3, start), Ok(()));
        assert_eq!(limiter.fail(2, start + REFILL_INTERVAL), Ok(()));
        assert_eq!(limiter.fail(2, start + REFILL_INTERVAL), Err(RateLimitError(REFILL_INTERVAL)));
    }

    #[test]
    fn many_addresses_cannot_grow_the_table() {
        let mut limiter = RateLimiter::default();
        (0..2 * MAX_ADDRESSES as u32).for_each(|host| _ = limiter.fail(host, Timestamp::default()));
        assert_eq!(limiter.0.len(), MAX_ADDRESSES);
    }
}
