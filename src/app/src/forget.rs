//! Deletes a span of time, a text or a task from every component that stores something of it.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use agents::traces::Forgettable;
use base::clock::{Timestamp, Zone};
use base::evidence::join_spans;
use base::privacy::{ForgetMode, ForgetRange, TextPattern, stored_text};
use base::time_phrase::{self, ALL_TIME, TimePurpose};
use protocol::{Event, ForgetRequest, ForgetResponse, ForgottenCounts, TaskId, WallTime};

use crate::error::FORGET_TEXT_CHARS;
use crate::system::backup::SetAside;
use crate::{App, AppError};

impl App {
    pub async fn forget(
        self: &Arc<Self>,
        request: ForgetRequest,
        zone: &Zone,
    ) -> Result<ForgetResponse, AppError> {
        let ForgetRequest { when, text, dry_run } = request;
        let now = WallTime::now();
        let span = when.as_deref().map_or(Ok(ALL_TIME), |when| parse_past(when, now, zone))?;
        let (from, until) = (span.start, span.end.min(now));
        let what = match text {
            Some(text) => Forgettable::Text(parse_text(&text)?, span),
            None if when.is_some() => Forgettable::Span(self.forget_range(span)),
            None => return Err(AppError::NothingToForget),
        };
        let mode = if dry_run { ForgetMode::DryRun } else { ForgetMode::Delete };
        Ok(ForgetResponse { from, until, forgotten: self.erase_to_the_end(what, mode).await? })
    }

    pub async fn delete_task(self: &Arc<Self>, id: TaskId) -> Result<ForgottenCounts, AppError> {
        self.erase_to_the_end(Forgettable::Task(id), ForgetMode::Delete).await
    }

    fn forget_range(&self, span: Range<WallTime>) -> ForgetRange {
        ForgetRange { span, ring_span: self.replay.capture.span() }
    }

    /// Erases in a task of its own, so that a client that disconnects cannot leave it half done.
    async fn erase_to_the_end(
        self: &Arc<Self>,
        what: Forgettable,
        mode: ForgetMode,
    ) -> Result<ForgottenCounts, AppError> {
        let app = Arc::clone(self);
        let erasing = tokio::spawn(async move {
            let is_of_screen = !matches!(what, Forgettable::Task(_));
            let counts = app.erase(what, mode).await;
            // Even an attempt that failed may have deleted something.
            if mode == ForgetMode::Delete {
                if is_of_screen {
                    app.erasure.advance();
                }
                app.events.publish(Event::Forgotten);
            }
            counts
        });
        erasing.await.map_err(|_| AppError::Crashed)?
    }

    /// Each step is idempotent, so after a failure it is enough to ask again.
    async fn erase(&self, what: Forgettable, mode: ForgetMode) -> Result<ForgottenCounts, AppError> {
        let traces = self.tasks.forget(what.clone(), mode).await?;
        let mut counts = traces.counts();
        if mode == ForgetMode::Delete {
            self.foreground.forget(traces.requests).await;
        }
        let set_aside = match &what {
            Forgettable::Span(range) => self.backups.find_set_aside(range.span.start, None).await?,
            Forgettable::Text(text, span) => {
                self.backups.find_set_aside(span.start, Some(text.clone())).await?
            }
            Forgettable::Task(_) => SetAside::default(),
        };
        (counts.replaced, counts.damaged) = (set_aside.replaced.len(), set_aside.damaged.len());
        match what {
            Forgettable::Span(ForgetRange { span, .. }) => {
                self.erase_video(vec![span.clone()], &span, mode, &mut counts).await?;
                counts.incidents = self.replay.incidents.forget(&span, None, mode);
                counts.entries = self.timeline.forget(&span, mode).await?;
                counts.firings = self.watches.forget(span, None, mode).await?;
            }
            Forgettable::Text(text, span) => {
                // The timeline knows when the text was showing, so its lines go last.
                let mut shown = self.timeline.forget_text(&text, &span, ForgetMode::DryRun).await?;
                shown.extend(self.shown_in_rings(&text));
                let within =
                    |it: RangeInclusive<WallTime>| span.start.max(*it.start())..span.end.min(it.end().next());
                let shown = join_spans(shown).into_iter().map(within).filter(|it| !it.is_empty());
                self.erase_video(shown.collect(), &span, mode, &mut counts).await?;
                counts.incidents = self.replay.incidents.forget(&span, Some(&text), mode);
                counts.entries = self.timeline.forget_text(&text, &span, mode).await?.len();
                counts.firings = self.watches.forget(span, Some(text.clone()), mode).await?;
                if mode == ForgetMode::Delete {
                    self.store.transact(move |db| stored_text::hide_in_recordings(db, &text)).await?;
                }
            }
            Forgettable::Task(_) => {}
        }
        if mode == ForgetMode::Delete {
            self.store.scrub().await?;
            self.backups.forget(set_aside).await?;
            let ForgottenCounts { entries, clips, segments, steps, turns, memories, goals, .. } = counts;
            tracing::info!(
                entries,
                clips,
                segments,
                steps,
                turns,
                memories,
                goals,
                "something was forgotten"
            );
        }
        Ok(counts)
    }

    /// Returns when `text` was showing, as far back as the rings reach.
    fn shown_in_rings(&self, text: &TextPattern) -> Vec<RangeInclusive<WallTime>> {
        let now = Timestamp::now();
        let mut shown = Vec::new();
        for screen in self.replay.capture.screens() {
            let transcript = screen.text.transcript(&(Timestamp::default()..now));
            let lines = transcript.lines().filter(|line| text.is_in(&line.text));
            shown.extend(lines.map(|line| line.began.wall_time()..=line.ended.unwrap_or(now).wall_time()));
        }
        shown
    }

    /// Erases the recordings and clips of `spans`, and the ring if it reaches into `within`.
    async fn erase_video(
        &self,
        spans: Vec<Range<WallTime>>,
        within: &Range<WallTime>,
        mode: ForgetMode,
        counts: &mut ForgottenCounts,
    ) -> Result<(), AppError> {
        let ranges = Vec::from_iter(spans.iter().map(|span| self.forget_range(span.clone())));
        match mode {
            ForgetMode::DryRun => counts.segments = self.recordings.count_segments(spans).await?,
            ForgetMode::Delete => {
                for span in spans {
                    counts.segments += self.recordings.forget(span).await?;
                }
            }
        }
        // A clip that is saved from here on can no longer get those frames from the ring.
        if mode == ForgetMode::Delete {
            self.eyes.forget(within);
            self.reader.forget();
            self.recordings.forget_text();
        }
        counts.clips = self.clips.forget(&ranges, mode).await?;
        Ok(())
    }
}

fn parse_past(when: &str, now: WallTime, zone: &Zone) -> Result<Range<WallTime>, AppError> {
    let span = time_phrase::parse(when, &zone.now(), TimePurpose::Forget)?;
    if span.start > now {
        return Err(AppError::FutureTime(now));
    }
    // "All" is not clamped, so that it covers what was stored while the clock was ahead.
    Ok(if span == ALL_TIME { span } else { span.start..span.end.min(now.next()) })
}

fn parse_text(text: &str) -> Result<TextPattern, AppError> {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    let is_valid = FORGET_TEXT_CHARS.contains(&text.chars().count()) && text.contains(char::is_alphanumeric);
    is_valid.then(|| TextPattern::loose(&text)).ok_or(AppError::BadForgetText)
}
