//! What was found in a snapshot, in words. Its pictures are made only when someone fetches them.

use std::sync::Arc;

use base::evidence::DenyCheck;
use base::privacy::CaptureEpoch;
use capture::DecodableFrame;
use protocol::Citation;

use super::image_cache::{ImageCache, LazyImage};
use super::moments::MomentKind;
use super::snapshot::Coverage;
use super::survey::Found;

#[derive(Clone)]
pub struct ReplayFindings {
    pub coverage: Coverage,
    /// The moments are sorted best first. Still screens have none.
    pub moments: Vec<Finding>,
    /// What each screen shows in its last frame, or at the time that was asked for.
    pub screens: Vec<Finding>,
    /// Says why, if some text is missing.
    pub ocr_error: Option<String>,
    pub(super) image_cache: Arc<ImageCache>,
    pub(super) epoch: CaptureEpoch,
}

#[derive(Clone)]
pub struct Finding {
    pub found: Found,
    /// It has no `image_url` until it is [cited](ReplayFindings::cite).
    pub citation: Citation,
    /// It lasted to the snapshot's last frame.
    pub still_showing: bool,
    pub deny_check: DenyCheck,
    /// The place of its screen in the snapshot.
    pub(super) screen: usize,
    pub(super) frame: DecodableFrame,
}

impl Finding {
    pub fn is_whole_screen(&self) -> bool {
        self.found.kind == Some(MomentKind::Screen)
    }
}

impl ReplayFindings {
    /// Returns a citation whose picture is rendered when its URL is fetched.
    pub fn cite(&self, finding: &Finding) -> Citation {
        let image = LazyImage {
            frame: finding.frame.clone(),
            region: (!finding.is_whole_screen()).then_some(finding.citation.region),
        };
        let image_url = self.image_cache.insert_lazy(image, finding.deny_check.clone(), &self.epoch);
        Citation { image_url, ..finding.citation.clone() }
    }

    /// Cites every moment, oldest first.
    pub fn cite_moments(&self) -> Vec<Citation> {
        // The best are cached last, and so evicted last.
        let mut citations = Vec::from_iter(self.moments.iter().rev().map(|it| self.cite(it)));
        citations.sort_by_key(|citation| std::cmp::Reverse(citation.age));
        citations
    }
}
