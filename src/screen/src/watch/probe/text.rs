//! Follows the stream for a text. It sees every page, and fetches from the transcript what it was not there for.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::Audience;
use base::privacy::Redactor;
use capture::Screen;
use capture::deny_list::SharedDenyList;
use capture::stream::{Follower, Line, ShownText, Update};
use protocol::{Rect, Sighting};

use super::finding::Finding;
use super::presence::{Presence, Showing, recount};
use crate::matcher::{Piece, TextMatch, TextMatcher};
use crate::withholding::{Withholding, was_judged};

pub struct TextProbe<'a> {
    screen: &'a Screen,
    follower: Follower<'a>,
    deny_list: &'a SharedDenyList,
    audience: Audience,
    matcher: &'a TextMatcher,
    region: Option<Rect>,
    since: Timestamp,
    presence: Presence,
    /// The time of the last frame that was taken, and the end of the last unread span.
    reached: Timestamp,
    unread_until: Timestamp,
}

impl<'a> TextProbe<'a> {
    pub fn new(
        screen: &'a Screen,
        deny_list: &'a SharedDenyList,
        audience: Audience,
        matcher: &'a TextMatcher,
        region: Option<Rect>,
        since: Timestamp,
    ) -> Self {
        let (reached, unread_until, presence) = Default::default();
        Self {
            screen,
            follower: screen.text.follow(),
            deny_list,
            audience,
            matcher,
            region,
            since,
            presence,
            reached,
            unread_until,
        }
    }

    pub async fn next(&mut self, timeout: Duration) -> Vec<Finding> {
        // If no update comes after this, the page has stayed the same up to here.
        let read_until = self.screen.text.read_until();
        let update = tokio::time::timeout(timeout, self.follower.next()).await.ok();
        let at = update.as_ref().map_or(read_until, |update| update.at);
        let unread = update.as_ref().and_then(|update| update.unread.clone());
        let missed_from =
            if self.reached <= self.since { Some(self.since) } else { unread.as_ref().map(|_| self.reached) };
        let mut findings =
            missed_from.filter(|from| *from < at).map_or(Vec::new(), |from| self.look_back(&(from..at)));
        self.reached = self.reached.max(at);
        self.unread_until = self.unread_until.max(unread.map_or(self.unread_until, |span| span.end));
        if let Some(update) = update {
            let reading = self.read(&update);
            self.presence.observe(reading);
        }
        let is_all_read = at >= self.unread_until;
        findings.extend(self.presence.finding(self.since, at).filter(|it| it.is_present || is_all_read));
        findings
    }

    /// Returns the time of the last frame that has been taken from the stream.
    pub fn reached(&self) -> Timestamp {
        self.reached
    }

    fn hides_denied(&self) -> bool {
        self.deny_list.current().hides_from(self.audience)
    }

    fn read(&self, update: &Update) -> Presence {
        let is_visible = |it: &&ShownText| it.verdict.denied_phrase().is_none() || !self.hides_denied();
        let Some(ShownText { page, lines, .. }) = update.shown.as_deref().filter(is_visible) else {
            return Presence::Unknown;
        };
        let mut has_better_reading = false;
        let mut rest = lines.iter();
        for block in page.blocks() {
            let phrases = Vec::from_iter(block.iter().flatten());
            let lines = Vec::from_iter(rest.by_ref().take(phrases.len()));
            let pieces = Vec::from_iter(phrases.iter().map(|&phrase| Piece::from(phrase)));
            if let Some(found) = self.matcher.find(&pieces, self.region).first() {
                let matched = || found.pieces.iter().filter_map(|&at| lines.get(at));
                let text = Vec::from_iter(found.pieces.iter().map(|&at| phrases[at].text.as_str())).join(" ");
                let redactor = matched().next().map_or(Redactor::for_context(&text), |line| line.redactor);
                let began = matched().map(|line| line.began).max().unwrap_or(update.at);
                return Presence::Shown { began, sighting: sighting(found, redactor.apply(&text)) };
            }
            // A line keeps its best reading while the pointer or a spinner spoils this frame's.
            if phrases.iter().zip(&lines).any(|(phrase, line)| phrase.text != line.text) {
                let best =
                    phrases.iter().zip(&lines).map(|(phrase, line)| Piece::estimate(&line.text, phrase.area));
                has_better_reading |= !self.matcher.find(&Vec::from_iter(best), self.region).is_empty();
            }
        }
        if has_better_reading || self.matcher.may_be_misread_on(page, self.region) {
            return Presence::Unknown;
        }
        let is_match = |line: &&Arc<Line>| {
            !self.matcher.find(&[Piece::estimate(&line.text, line.area)], None).is_empty()
        };
        let ended = update
            .changed
            .iter()
            .filter(|it| it.ended.is_some())
            .filter(is_match)
            .filter_map(|it| it.ended)
            .max();
        Presence::Missing { since: ended.unwrap_or(update.at) }
    }

    fn look_back(&self, span: &Range<Timestamp>) -> Vec<Finding> {
        let transcript = self.screen.text.transcript(span);
        let (list, pinned) = (self.deny_list.current(), self.screen.peek(span.start.elapsed()));
        let was_judged = |line: &Line| pinned.as_ref().is_some_and(|pinned| was_judged(line, pinned, &list));
        let withholding = Withholding::new(&transcript, &list, self.audience, was_judged);
        drop(pinned);
        let (hidden, lines): (Vec<_>, Vec<_>) =
            transcript.lines().partition(|it| withholding.phrase_for(it).is_some());
        let hidden = hidden.iter().map(|line| line.began..line.ended.unwrap_or(span.end));
        let unknown = Vec::from_iter(hidden.chain(transcript.unread().iter().cloned()));
        let showings = lines.chunk_by(|a, b| a.block == b.block).flat_map(|block| {
            let pieces = Vec::from_iter(block.iter().map(|line| Piece::estimate(&line.text, line.area)));
            self.matcher.find(&pieces, self.region).into_iter().filter_map(move |found| {
                let matched = || found.pieces.iter().map(|&at| block[at]);
                let text = Vec::from_iter(matched().map(|line| line.text.as_str())).join(" ");
                Some(Showing {
                    began: matched().map(|line| line.began).max()?,
                    ended: matched().filter_map(|line| line.ended).min(),
                    sighting: sighting(&found, matched().next()?.redactor.apply(&text)),
                })
            })
        });
        recount(showings.collect(), span, &unknown)
    }
}

fn sighting(found: &TextMatch, text: String) -> Sighting {
    Sighting { text: Some(text), region: Some(found.area) }
}
