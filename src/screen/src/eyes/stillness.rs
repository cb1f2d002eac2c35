//! Follows a screen's frames and lines, to tell since when it has been still.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use capture::stream::{Arrival, Line};
use capture::{MAX_FRAME_GAP, Screen};
use protocol::Rect;

use super::clock;
use super::motion::Motion;
use super::view::is_mostly_in;

/// Frames from this long before the start show which small changes are a spinner's. A longer gap is no stillness.
const LEAD_IN: Duration = Duration::from_secs(2);

pub struct Stillness<'a> {
    screen: &'a Screen,
    length: Duration,
    region: Option<Rect>,
    ignored: &'a [Rect],
    motion: Option<Motion>,
    /// The time of the last frame that was taken.
    reached: Timestamp,
    changed_at: Timestamp,
}

/// The screen has not changed between these two times.
#[derive(Debug, Clone, Copy)]
pub struct StillSpan {
    pub since: Timestamp,
    pub frame: Timestamp,
}

impl<'a> Stillness<'a> {
    /// Stillness counts from `since`, and only within `region` and outside `ignored`.
    pub fn new(
        screen: &'a Screen,
        since: Timestamp,
        length: Duration,
        region: Option<Rect>,
        ignored: &'a [Rect],
    ) -> Self {
        Self {
            screen,
            length,
            region,
            ignored,
            motion: None,
            reached: since.earlier_by(LEAD_IN),
            changed_at: since,
        }
    }

    /// Returns a span for each frame that has been read since the last call.
    pub fn advance(&mut self) -> Vec<StillSpan> {
        let end = self.screen.text.read_until() + Duration::from_nanos(1);
        let Some(pinned) = self.screen.peek(self.reached.elapsed() + MAX_FRAME_GAP) else {
            return Vec::new();
        };
        let transcript = self.screen.text.transcript(&(self.reached.earlier_by(LEAD_IN)..end));
        let (region, ignored) = (self.region, self.ignored);
        let is_watched = |area: Rect| region.is_none_or(|region| region.intersects(area));
        let lines = Vec::from_iter(
            transcript.lines().filter(|it| is_watched(it.area) && !is_mostly_in(it.area, ignored)),
        );
        let mut clocks =
            Vec::from_iter(lines.iter().filter(|it| clock::has_time(&it.text)).map(|it| it.area));
        clocks.dedup();
        let counts =
            |area: Rect| is_watched(area) && !clocks.iter().chain(ignored).any(|it| it.intersects(area));
        let news = lines.iter().filter(|it| it.read_at > self.reached && is_news(it, &lines));
        let mut news = Vec::from_iter(news.map(|line| line.began));
        news.sort_by_key(|&began| std::cmp::Reverse(began));

        let frames = pinned.frames_before(self.reached + Duration::from_nanos(1))..pinned.frames_before(end);
        let spans = frames.map(|number| {
            let frame = &pinned.frame(number).meta;
            let is_continuous = frame.at - std::mem::replace(&mut self.reached, frame.at) <= LEAD_IN;
            let is_active = match self.motion.as_mut().filter(|it| is_continuous && it.mode == frame.mode) {
                Some(motion) => motion.is_active(frame, counts),
                None => {
                    self.motion = Some(Motion::new(&pinned.index(number), self.length));
                    true
                }
            };
            let new_lines = std::iter::from_fn(|| news.pop_if(|began| *began <= frame.at));
            self.changed_at = new_lines.chain(is_active.then_some(frame.at)).fold(self.changed_at, Ord::max);
            StillSpan { since: self.changed_at, frame: frame.at }
        });
        spans.collect()
    }
}

/// Returns whether a line says something new, and is not a clock, an icon or the pointer's work on another line.
fn is_news(line: &Line, lines: &[&Arc<Line>]) -> bool {
    let digits = |line: &Line| String::from_iter(line.text.matches(char::is_numeric));
    let replaced = lines.iter().filter(|it| it.began < line.began && it.area.intersects(line.area));
    let replaced = replaced.max_by_key(|it| it.began);
    let is_tick = |old: &&&Arc<Line>| clock::has_ticked(&old.text, &line.text, line.began - old.began);
    let is_sure = line.doubts.is_empty() && line.arrival != Arrival::Fragment;
    let has_counted = replaced.is_some_and(|old| !digits(line).is_empty() && digits(old) != digits(line));
    let is_word = line.text.matches(char::is_alphanumeric).count() > 1;
    let is_repeat = replaced.is_some_and(|old| old.text == line.text);
    line.arrival != Arrival::AtStart
        && !is_repeat
        && replaced.filter(is_tick).is_none()
        && (is_sure && is_word || has_counted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_news_and_a_clock_is_not() {
        for (old, new, expected) in
            [("41% done", "42% done", true), ("3", "2", true), ("9:59", "10:00", false), ("x", "o", false)]
        {
            let later = Timestamp::default() + Duration::from_secs(1);
            let old = Arc::new(Line::typeset(0, old, Timestamp::default(), Some(later)));
            assert_eq!(is_news(&Line::typeset(0, new, later, None), &[&old]), expected, "{new}");
        }
    }
}
