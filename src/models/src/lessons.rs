//! Keeps what calls have shown about one model on one host.

use std::time::Duration;

use base::clock::Timestamp;
use protocol::status::PointingSpace;

use crate::capabilities::Capabilities;
use crate::limit::Limit;
use crate::stream::Reasoning;
use crate::tokens::TokenScale;

/// A server may be restarted with other flags between two calls, which nothing shows. Checking costs one refusal.
const LIMIT_LIFETIME: Duration = Duration::from_secs(3600);

/// A limit that a host accepted a request within, after it had refused one without.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    /// The refusal named the limit.
    Named(Limit),
    /// The refusal said nothing useful, and may have had a passing cause.
    Guessed(Limit),
}

#[derive(Debug)]
pub struct Lessons {
    /// What the host said of itself.
    pub stated: Capabilities,
    pub scale: TokenScale,
    pub reasoning: Reasoning,
    /// What the trial of pointing found.
    pub pointing: Option<PointingSpace>,
    limits: Vec<(Limit, Timestamp)>,
    guessed_once: Vec<(Limit, Timestamp)>,
}

impl Lessons {
    pub fn new(stated: Capabilities) -> Self {
        let reasoning = Reasoning::expected_of(&stated.name);
        Self {
            stated,
            scale: TokenScale::TYPICAL,
            reasoning,
            pointing: None,
            limits: Vec::new(),
            guessed_once: Vec::new(),
        }
    }

    pub fn capabilities(&self, now: Timestamp) -> Capabilities {
        let mut capabilities = self.stated.clone();
        let current = self.limits.iter().filter(|(_, expires)| now < *expires);
        current.for_each(|(limit, _)| capabilities.restrict(*limit));
        capabilities
    }

    /// A guess that makes answers worse is kept only when it has helped twice within a limit's lifetime.
    pub fn learn(&mut self, finding: Finding, now: Timestamp) {
        self.guessed_once.retain(|(_, expires)| now < *expires);
        let is_new = |limit| self.guessed_once.iter().all(|(other, _)| *other != limit);
        match finding {
            Finding::Guessed(limit) if !limit.is_free() && is_new(limit) => {
                self.guessed_once.push((limit, now + LIMIT_LIFETIME));
            }
            Finding::Named(limit) | Finding::Guessed(limit) => {
                tracing::info!(model = self.stated.name, "keeping to a limit of its host: {limit}");
                self.limits.retain(|&(other, _)| !limit.replaces(other));
                self.limits.push((limit, now + LIMIT_LIFETIME));
            }
        }
    }
}
