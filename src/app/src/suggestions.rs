//! Offering the vault for a PDF that the user has just selected, if they have asked for such offers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use protocol::{Event, Posture};

use crate::Parts;

/// Someone who is only passing over a file with the arrow keys has moved on by then.
const DWELL: Duration = Duration::from_secs(2);
const BETWEEN_OFFERS: Duration = Duration::from_secs(60);
const MOST_REMEMBERED: usize = 500;

/// Decides when to speak. Each file is offered once.
#[derive(Default)]
struct Tact {
    /// The selected PDFs that have not been offered, and since when.
    fresh: (Vec<String>, Timestamp),
    offered: VecDeque<String>,
    last_offer: Option<Timestamp>,
}

/// Never returns.
pub async fn follow(parts: Arc<Parts>) {
    let (mut reports, mut tact) = (parts.companion.reports(), Tact::default());
    while reports.changed().await.is_ok() {
        let has_task = !parts.tasks.outstanding().is_empty();
        let is_welcome =
            parts.companion.suggests_vault() && parts.foreground.posture() == Posture::Standby && !has_task;
        let report = parts.companion.report().ok();
        // The task may be adding those very files.
        if let Some(report) = report.as_ref().filter(|_| has_task) {
            tact.remember(report.selected());
        }
        let report = report.filter(|_| is_welcome);
        if let Some(files) = tact.offer(report.as_deref().map_or(&[], |it| it.selected()), Timestamp::now()) {
            let message = match &files[..] {
                [file] => format!("To keep {file}, ask me to add this file to the vault."),
                _ => format!("To keep those {} PDFs, ask me to add these files to the vault.", files.len()),
            };
            parts.events.publish(Event::Suggestion { message: message.clone(), files });
            parts.foreground.announce(message).await;
        }
    }
}

impl Tact {
    fn offer(&mut self, selected: &[String], now: Timestamp) -> Option<Vec<String>> {
        let is_fresh = |file: &&String| file.to_lowercase().ends_with(".pdf") && !self.offered.contains(file);
        let fresh: Vec<_> = selected.iter().filter(is_fresh).cloned().collect();
        if fresh != self.fresh.0 {
            self.fresh = (fresh, now);
        }
        let is_too_soon =
            now - self.fresh.1 < DWELL || self.last_offer.is_some_and(|last| now - last < BETWEEN_OFFERS);
        if self.fresh.0.is_empty() || is_too_soon {
            return None;
        }
        self.last_offer = Some(now);
        let files = std::mem::take(&mut self.fresh.0);
        self.remember(&files);
        Some(files)
    }

    fn remember(&mut self, files: &[String]) {
        self.offered.retain(|file| !files.contains(file));
        self.offered.extend(files.iter().cloned());
        self.offered.drain(..self.offered.len().saturating_sub(MOST_REMEMBERED));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pdf_that_stays_selected_is_offered_once_and_offers_are_a_minute_apart() {
        let mut tact = Tact::default();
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
            let offer = tact.offer(&selected, Timestamp::default() + Duration::from_secs(second));
            assert_eq!(offer.unwrap_or_default().join(" "), offered, "at {second} s");
        }
    }
}
