//! The limit on wrong tokens and codes.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use base::clock::Timestamp;

/// An address may fail this often at once, and once more for each interval that passes.
const BURST: u32 = 10;
const INTERVAL: Duration = Duration::from_secs(6);
/// Beyond this many addresses with recent failures, every new one counts as over its limit.
const MOST_ADDRESSES: usize = 1024;

/// When each address's failures will all have been forgiven.
#[derive(Default)]
pub struct Guessing(HashMap<IpAddr, Timestamp>);

/// For so long.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("too many requests with a wrong token or code")]
pub struct Limited(pub Duration);

impl Guessing {
    pub fn check(&mut self, peer: IpAddr, now: Timestamp) -> Result<(), Limited> {
        self.0.retain(|_, forgiven| *forgiven > now);
        let wait = match self.0.get(&peer) {
            Some(&forgiven) => (forgiven - now).saturating_sub(INTERVAL * (BURST - 1)),
            None if self.0.len() >= MOST_ADDRESSES => INTERVAL,
            None => Duration::ZERO,
        };
        if wait.is_zero() { Ok(()) } else { Err(Limited(wait)) }
    }

    /// A failure that [`check`](Self::check) has let through.
    pub fn count(&mut self, peer: IpAddr, now: Timestamp) {
        let forgiven = self.0.entry(peer).or_insert(now);
        *forgiven = *forgiven + INTERVAL;
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    impl Guessing {
        fn fail(&mut self, host: u32, now: Timestamp) -> Result<(), Limited> {
            let peer = Ipv4Addr::from_bits(0x7f00_0000 + host).into();
            self.check(peer, now).map(|()| self.count(peer, now))
        }
    }

    #[test]
    fn guessing_is_limited_by_address() {
        let (mut guessing, start) = (Guessing::default(), Timestamp::default());
        assert!((0..BURST).all(|_| guessing.fail(2, start).is_ok()));
        assert_eq!(guessing.fail(2, start), Err(Limited(INTERVAL)));
        assert_eq!(guessing.fail(3, start), Ok(()));
        assert_eq!(guessing.fail(2, start + INTERVAL), Ok(()));
        assert_eq!(guessing.fail(2, start + INTERVAL), Err(Limited(INTERVAL)));
    }

    #[test]
    fn many_addresses_cannot_grow_the_table() {
        let mut guessing = Guessing::default();
        (0..2 * MOST_ADDRESSES as u32).for_each(|host| _ = guessing.fail(host, Timestamp::default()));
        assert_eq!(guessing.0.len(), MOST_ADDRESSES);
    }
}
