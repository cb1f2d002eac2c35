//! Gives the text that was shown, from a screen's stream, the timeline or a recording.

use std::time::Duration;

use base::clock::{Timestamp, Zone};
use base::evidence::Audience;
use base::time_phrase::{self, TimePurpose};
use library::recording::Interval;
use protocol::{Millis, Scrollback, ScrollbackLine, Seconds, TextSpan, WallTime};
use screen::scrollback::{self, RowTranscript};

use crate::{App, AppError};

impl App {
    /// Returns the text of the last `span`, or of all that the ring keeps. The timeline gives what is older.
    pub async fn recent_text(
        &self,
        screen: Option<&str>,
        span: Option<Duration>,
        after: Option<i64>,
        audience: Audience,
    ) -> Result<Scrollback, AppError> {
        let capture = &self.replay.capture;
        let screen = capture.named_or_first(screen)?;
        let span = span.unwrap_or(capture.span());
        let mut older = Scrollback::default();
        if span > capture.span() && self.timeline.is_allowed && self.timeline.is_in_use() {
            let now = WallTime::now();
            let kept_from = screen.times().map_or(now, |(first, _)| first.wall_time());
            let from = now - span.min(now - WallTime::UNIX_EPOCH);
            older = self.timeline.text(&screen.name, from..kept_from, after).await?;
            let is_older = |line: &ScrollbackLine| {
                line.span.from.is_some_and(|it| it + line.span.duration.0 < kept_from)
            };
            older.lines.retain(is_older);
            if older.next.is_some() {
                return Ok(older);
            }
        }
        let mut recent = scrollback::recent(&self.replay.text, screen, span, audience).await?;
        recent.lines.splice(..0, older.lines);
        Ok(recent)
    }

    /// Returns a page of the timeline.
    pub async fn text_of_time(
        &self,
        screen: Option<&str>,
        when: &str,
        zone: &Zone,
        after: Option<i64>,
    ) -> Result<Scrollback, AppError> {
        if !self.timeline.is_allowed {
            return Err(AppError::TimelineDisabled);
        }
        let span = time_phrase::parse(when, &zone.now(), TimePurpose::Search)?;
        Ok(self.timeline.text(self.replay.capture.resolve_name(screen)?, span, after).await?)
    }

    /// Returns a page of a recording's text.
    pub async fn text_of_recording(
        &self,
        which: &str,
        Interval { start, end }: Interval,
        after: Option<i64>,
        audience: Audience,
    ) -> Result<Scrollback, AppError> {
        let recording = self.recordings.find(which).await?;
        // A later page begins with the last frame of the page before, whose lines it leaves out.
        let after = after.map(|after| Millis(after).clamp(Millis::ZERO, Millis::NEVER));
        let interval =
            recording.clamp_interval(after.map_or(start, |after| start.max(after - Millis(1))), end)?;
        let text = self.unless_stopping(self.recordings.text(&recording.id, interval)).await??;
        let list = self.replay.text.deny_list.current();
        let mut rows =
            RowTranscript::new(&text.transcript, &list, audience, |_| true, |at| text.width_at(at));
        let position = |time: Timestamp| Millis::from(time.seconds());
        rows.rows.retain(|row| after.is_none_or(|after| position(row.began) >= after));
        let describe = |began, ended: Option<Timestamp>| TextSpan {
            ago: Seconds((recording.sealed_until - position(began)).duration()),
            duration: Seconds((ended.map_or(text.until, position) - position(began)).duration()),
            from: None,
            at: Some(began.seconds()),
        };
        Ok(Scrollback {
            next: (text.until < interval.end).then_some(text.until.0),
            ..rows.into_scrollback(describe)
        })
    }
}
