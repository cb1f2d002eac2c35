//! Decides which scrub sessions are kept. The ring moves on, so in time each costs as much memory as a ring.
//!
//! So there are few. One ends when its viewer goes live, when it is idle, at a pause, when memory runs short, or
//! when a new one takes its place. Only the owner's takes the place of an owner's, and not while that is renewed.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::Audience;

const MAX_HOLDS: usize = 2;
/// A browser may run a hidden tab's timers only once a minute.
const RENEWAL_LASTS: Duration = Duration::from_secs(90);

pub struct Hold<T> {
    pub session: T,
    audience: Audience,
    renewed_until: Timestamp,
}

/// The oldest comes first.
pub struct Holds<T>(pub Vec<Hold<T>>);

impl<T> Hold<T> {
    pub fn renew(&mut self, now: Timestamp) {
        self.renewed_until = now + RENEWAL_LASTS;
    }

    pub fn may_be_ended_by(&self, audience: Audience) -> bool {
        audience == Audience::Owner || self.audience != Audience::Owner
    }
}

impl<T> Default for Holds<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Holds<T> {
    /// Returns `false` if there is no room, and none may be made.
    pub fn add(&mut self, session: T, audience: Audience, now: Timestamp) -> bool {
        if self.0.len() == MAX_HOLDS {
            let may_go = |(_, it): &(_, &Hold<T>)| it.may_be_ended_by(audience) && it.renewed_until <= now;
            let candidates = self.0.iter().enumerate().filter(may_go);
            let Some((at, _)) = candidates.min_by_key(|(_, it)| it.audience == Audience::Owner) else {
                return false;
            };
            self.0.remove(at);
        }
        self.0.push(Hold { session, audience, renewed_until: now });
        true
    }
}

#[cfg(test)]
mod tests {
    use Audience::{Other, Owner};

    use super::*;

    #[test]
    fn only_an_owner_displaces_an_owner_and_nobody_one_who_is_still_looking() {
        let (mut holds, start) = (Holds::default(), Timestamp::default());
        let add = |holds: &mut Holds<char>, name, audience, now| {
            holds.add(name, audience, now).then(|| String::from_iter(holds.0.iter().map(|it| it.session)))
        };
        add(&mut holds, 'A', Owner, start);
        add(&mut holds, 'b', Other, start);
        assert_eq!(add(&mut holds, 'c', Other, start).unwrap(), "Ac");
        assert_eq!(add(&mut holds, 'D', Owner, start).unwrap(), "AD");
        assert_eq!(add(&mut holds, 'e', Other, start), None);
        holds.0[0].renew(start);
        assert_eq!(add(&mut holds, 'F', Owner, start).unwrap(), "AF");
        holds.0[1].renew(start);
        assert_eq!(add(&mut holds, 'G', Owner, start), None);
        assert_eq!(add(&mut holds, 'H', Owner, start + RENEWAL_LASTS).unwrap(), "FH");
    }
}
