//! What was found in a snapshot, in words. Its pictures are made only when someone fetches them.

use std::sync::Arc;

use base::evidence::DenyCheck;
use base::privacy::CaptureEpoch;
use capture::{DecodableFrame, SignalBreak};
use protocol::Citation;
use protocol::status::ScreenState;

use super::image_cache::{ImageCache, LazyImage};
use super::moments::{MomentKind, Question};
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

    /// Returns whether it has the question's words, or an error where one is asked about.
    pub fn answers(&self, question: &Question) -> bool {
        self.found.bearing.has_words || question.is_about_error && self.found.bearing.has_error
    }

    /// Says when it was shown, and for how long.
    pub fn timing(&self) -> String {
        let Citation { age, duration, .. } = &self.citation;
        let timing = match self.found.frames.len() {
            _ if self.is_whole_screen() && self.still_showing => "That is in the last picture".into(),
            _ if self.is_whole_screen() => format!("That was on the screen {age} ago"),
            _ if self.still_showing => format!("Shown since {age} ago"),
            _ if self.found.frames.start == 0 => format!("Shown at least {age} ago, for {duration} or more"),
            1 => format!("Shown {age} ago, for 1 frame ({duration})"),
            frames @ ..10 => format!("Shown {age} ago, for {frames} frames ({duration})"),
            _ => format!("Shown {age} ago, for {duration}"),
        };
        if self.found.times > 1 { format!("{timing}, {} times in all", self.found.times) } else { timing }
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

    /// Returns " on NAME" if there are several screens, and otherwise nothing.
    pub fn on_screen(&self, screen: &str) -> String {
        if self.coverage.screens.len() > 1 { format!(" on {screen}") } else { String::new() }
    }

    /// Says what limits an answer, or what else happened to the picture.
    pub fn caveats(&self) -> Vec<String> {
        let Coverage { screens, signal, withheld, .. } = &self.coverage;
        let mut lines = Vec::from_iter(signal.last().map(|latest| {
            let on = self.on_screen(&latest.screen);
            match latest.what {
                SignalBreak::Gap { duration, .. } => format!("The signal{on} was lost for {duration}."),
                SignalBreak::ModeChange { to, .. } => format!("The picture{on} changed to {to}."),
            }
        }));
        for screen in screens {
            let since = screen.last_picture_age.map(|age| format!("; its last picture is {age} old"));
            let state = screen.state.predicate();
            let state = format!("Screen '{}' {state}{}.", screen.name, since.unwrap_or_default());
            lines.extend((screen.state != ScreenState::Live).then_some(state));
            lines.extend(screen.shortened.iter().map(|why| format!("On screen '{}', {why}.", screen.name)));
        }
        lines.extend(withheld.iter().map(|denial| format!("Some is left out, because {denial}.")));
        lines.extend(self.ocr_error.iter().map(|error| format!("Text may be missing: {error}.")));
        lines
    }

    /// Cites every moment, oldest first.
    pub fn cite_moments(&self) -> Vec<Citation> {
        // The best are cached last, and so evicted last.
        let mut citations = Vec::from_iter(self.moments.iter().rev().map(|it| self.cite(it)));
        citations.sort_by_key(|citation| std::cmp::Reverse(citation.age));
        citations
    }
}
