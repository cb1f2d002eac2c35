//! Offers to add a newly selected PDF to the vault, if the user has asked for such offers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use protocol::{Event, VoiceState};

use crate::App;

/// Someone who is only passing over a file with the arrow keys has moved on by then.
const MIN_SELECTION_TIME: Duration = Duration::from_secs(2);
const MIN_OFFER_INTERVAL: Duration = Duration::from_secs(60);
const MAX_REMEMBERED_FILES: usize = 500;

/// Decides when to make an offer. Each file is offered once.
#[derive(Default)]
struct OfferLimiter {
    /// The selected PDFs that have not been offered yet.
    candidates: Vec<String>,
    candidates_since: Timestamp,
    offered: VecDeque<String>,
    last_offer: Option<Timestamp>,
}

/// Makes offers for as long as the service runs.
pub async fn run(app: Arc<App>) {
    let mut reports = app.companion.subscribe();
    let mut limiter = OfferLimiter::default();
    while reports.changed().await.is_ok() {
        let has_task = !app.tasks.outstanding().is_empty();
        let may_offer = app.companion.suggests_vault()
            && app.foreground.voice_state() == VoiceState::Standby
            && !has_task;
        let report = app.companion.report().ok();
        // The task may be adding those very files.
        if let Some(report) = report.as_ref().filter(|_| has_task) {
            limiter.remember(report.selected());
        }
        let report = report.filter(|_| may_offer);
        let selected = report.as_deref().map_or(&[][..], |report| report.selected());
        if let Some(files) = limiter.offer(selected, Timestamp::now()) {
            let message = match &files[..] {
                [file] => app.messages.with("answer-offer-file", &[("file", file.into())]),
                _ => app.messages.with("answer-offer-files", &[("count", files.len().into())]),
            };
            app.events.publish(Event::Suggestion { message: message.clone(), files });
            app.foreground.announce(message).await;
        }
    }
}

impl OfferLimiter {
    fn offer(&mut self, selected: &[String], now: Timestamp) -> Option<Vec<String>> {
        let is_candidate =
            |file: &&String| file.to_lowercase().ends_with(".pdf") && !self.offered.contains(file);
        let candidates: Vec<_> = selected.iter().filter(is_candidate).cloned().collect();
        if candidates != self.candidates {
            self.candidates = candidates;
            self.candidates_since = now;
        }
        let is_too_soon = now - self.candidates_since < MIN_SELECTION_TIME
            || self.last_offer.is_some_and(|last| now - last < MIN_OFFER_INTERVAL);
        if self.candidates.is_empty() || is_too_soon {
            return None;
        }
        self.last_offer = Some(now);
        let files = std::mem::take(&mut self.candidates);
        self.remember(&files);
        Some(files)
    }

    fn remember(&mut self, files: &[String]) {
        self.offered.retain(|file| !files.contains(file));
        self.offered.extend(files.iter().cloned());
        self.offered.drain(..self.offered.len().saturating_sub(MAX_REMEMBERED_FILES));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pdf_that_stays_selected_is_offered_once_and_offers_are_a_minute_apart() {
        let mut limiter = OfferLimiter::default();
        for (second, selected, offered) in [
            (0, "a.pdf", ""),
            (1, "b.PDF notes.txt", ""),
            (3, "b.PDF notes.txt", "b.PDF"),
            (4, "b.PDF c.pdf", ""),
            (62, "b.PDF c.pdf", ""),
            (63, "b.PDF c.pdf", "c.pdf"),
            (200, "b.PDF notes.txt", ""),
            (300, "b.PDF notes.txt", ""),
        ] {
            let selected = Vec::from_iter(selected.split(' ').map(String::from));
            let offer = limiter.offer(&selected, Timestamp::default() + Duration::from_secs(second));
            assert_eq!(offer.unwrap_or_default().join(" "), offered, "at {second} s");
        }
    }
}
