//! Which encoder's turn it is.

use std::time::Duration;

use base::clock::Timestamp;
use devices::media::Route;
use protocol::Size;

/// For how long an encoder that stalled is passed over when a new one is needed.
const DISGRACE: Duration = Duration::from_secs(60);
/// After all have failed, all are tried again this much later.
const RETRY_ALL: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// It would not start. It may well with another feed, or at another size.
    Refused(Size),
    /// It went silent, or broke down at work.
    Stalled,
}

#[derive(Debug, Default)]
pub struct Roster {
    /// Oldest first.
    failures: Vec<(Route, Failure, Timestamp)>,
}

impl Roster {
    /// The first of `routes` that has nothing against it.
    pub fn pick(&mut self, routes: &[Route], size: Size, now: Timestamp) -> Option<Route> {
        self.failures.retain(|&(_, failure, at)| match failure {
            Failure::Refused(refused) => refused == size,
            Failure::Stalled => now - at < DISGRACE,
        });
        let is_barred = |route: &Route| {
            self.failures.iter().any(|(failed, failure, _)| match failure {
                Failure::Refused(_) => failed == route,
                Failure::Stalled => failed.kind == route.kind,
            })
        };
        routes.iter().copied().find(|route| !is_barred(route)).or_else(|| {
            self.failures.last().filter(|(.., at)| now - *at >= RETRY_ALL)?;
            self.failures.clear();
            routes.first().copied()
        })
    }

    pub fn note(&mut self, route: Route, failure: Failure, now: Timestamp) {
        self.failures.push((route, failure, now));
    }
}
