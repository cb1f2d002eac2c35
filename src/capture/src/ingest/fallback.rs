//! Chooses which encoder to try next, from the record of their failures.

use std::time::Duration;

use base::clock::Timestamp;
use devices::media::EncoderRoute;
use protocol::Size;

/// An encoder that stalled is skipped for this long when a new one is needed.
const STALL_COOLDOWN: Duration = Duration::from_secs(60);
/// After every encoder has failed, all are tried again this much later.
const RETRY_ALL_DELAY: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EncoderFailure {
    /// The encoder would not start. It still may with another feed, or at another size.
    Refused(Size),
    /// The encoder went silent, or failed while it was running.
    Stalled,
}

#[derive(Debug, Default)]
pub struct EncoderFallback {
    /// The failures, oldest first.
    failures: Vec<(EncoderRoute, EncoderFailure, Timestamp)>,
}

impl EncoderFallback {
    /// Returns the first of `routes` that no failure rules out.
    pub fn pick(&mut self, routes: &[EncoderRoute], size: Size, now: Timestamp) -> Option<EncoderRoute> {
        self.failures.retain(|&(_, failure, at)| match failure {
            EncoderFailure::Refused(refused) => refused == size,
            EncoderFailure::Stalled => now - at < STALL_COOLDOWN,
        });
        let is_barred = |route: &EncoderRoute| {
            self.failures.iter().any(|(failed, failure, _)| match failure {
                EncoderFailure::Refused(_) => failed == route,
                EncoderFailure::Stalled => failed.kind == route.kind,
            })
        };
        routes.iter().copied().find(|route| !is_barred(route)).or_else(|| {
            self.failures.last().filter(|(.., at)| now - *at >= RETRY_ALL_DELAY)?;
            self.failures.clear();
            routes.first().copied()
        })
    }

    pub fn record_failure(&mut self, route: EncoderRoute, failure: EncoderFailure, now: Timestamp) {
        self.failures.push((route, failure, now));
    }
}
