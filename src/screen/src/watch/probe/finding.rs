//! Defines what a probe reports.

use base::clock::Timestamp;
use protocol::{Sighting, WaitMatch};

/// What is known of a condition's subject. While nothing is known, there is no finding.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub is_present: bool,
    /// The times of the first and of the latest frame that are known to have been so.
    pub at: Timestamp,
    pub until: Timestamp,
    pub sighting: Sighting,
}

impl Finding {
    pub fn new(is_present: bool, at: Timestamp, until: Timestamp) -> Self {
        Self { is_present, at, until, sighting: Sighting::default() }
    }
}

impl From<Finding> for WaitMatch {
    fn from(found: Finding) -> Self {
        Self { at: found.at.seconds(), time: found.at.wall_time(), sighting: found.sighting }
    }
}
