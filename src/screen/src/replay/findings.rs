//! What was found in a snapshot, in words. Its pictures are made only when someone fetches them.

use std::sync::Arc;

use base::evidence::DenyCheck;
use base::messages::Messages;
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
    pub fn timing(&self, messages: &Messages) -> String {
        let frames = self.found.frames.len();
        let id = match frames {
            _ if self.is_whole_screen() && self.still_showing => "answer-shown-now",
            _ if self.is_whole_screen() => "answer-shown-then",
            _ if self.still_showing => "answer-shown-since",
            _ if self.found.frames.start == 0 => "answer-shown-at-least",
            ..10 => "answer-shown-for-frames",
            _ => "answer-shown-for",
        };
        let [age, duration] = [self.citation.age, self.citation.duration].map(|it| messages.seconds(it));
        let shown = messages
            .with(id, &[("age", age.into()), ("duration", duration.into()), ("frames", frames.into())]);
        match self.found.times {
            ..=1 => shown,
            times => messages.with("answer-shown-often", &[("shown", shown.into()), ("times", times.into())]),
        }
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
    pub fn on_screen(&self, screen: &str, messages: &Messages) -> String {
        let on = || format!(" {}", messages.with("answer-on-screen", &[("screen", screen.into())]));
        if self.coverage.screens.len() > 1 { on() } else { String::new() }
    }

    /// Says what limits an answer, or what else happened to the picture.
    pub fn caveats(&self, messages: &Messages) -> Vec<String> {
        let Coverage { screens, signal, withheld, .. } = &self.coverage;
        let mut lines = Vec::from_iter(signal.last().map(|latest| {
            let on = ("on", self.on_screen(&latest.screen, messages).into());
            match latest.what {
                SignalBreak::Gap { duration, .. } => messages
                    .with("answer-signal-lost", &[on, ("duration", messages.seconds(duration).into())]),
                SignalBreak::ModeChange { to, .. } => {
                    messages.with("answer-mode-changed", &[on, ("size", to.to_string().into())])
                }
            }
        }));
        for screen in screens {
            let name = || ("screen", screen.name.to_string().into());
            if screen.state != ScreenState::Live {
                let state = messages.with(
                    "answer-screen-state",
                    &[
                        name(),
                        ("state", screen.state.to_string().into()),
                        ("english", screen.state.predicate().into()),
                    ],
                );
                let since =
                    |age| messages.with("answer-last-picture", &[("age", messages.seconds(age).into())]);
                let clauses = Vec::from_iter([state].into_iter().chain(screen.last_picture_age.map(since)));
                lines.push(clauses.join("; ") + ".");
            }
            lines.extend(
                screen
                    .shortened
                    .iter()
                    .map(|why| messages.with("answer-shortened", &[name(), ("cause", why.into())])),
            );
        }
        lines.extend(
            withheld
                .iter()
                .map(|it| messages.with("answer-left-out", &[("cause", it.describe(messages).into())])),
        );
        lines.extend(
            self.ocr_error.iter().map(|it| messages.with("answer-text-missing", &[("cause", it.into())])),
        );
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
