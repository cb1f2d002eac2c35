//! Makes moments of a screen's lines, and ranks them for a question. No IO happens here.
//!
//! 1. [`sighting`] drops scraps, joins the copies of a line, and marks counters and the backdrop.
//! 2. [`group`] joins the lines that came and went together, and those that scrolled, into moments.
//! 3. [`salience`] says how much each is like a message, whatever is asked.
//! 4. [`rank`] adds what bears on the [`question`]: its words, and an error's [`severity`].
//! 5. [`excerpt`] puts a moment into rows, and cuts a long one to those that matter.

mod excerpt;
mod group;
mod question;
mod rank;
mod salience;
mod severity;
mod sighting;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use capture::stream::Line;
pub use excerpt::Excerpt;
pub use question::{AskedTime, HeldFrame, Question};
pub use rank::{Bearing, RankedMoment, rank};
use salience::Activity;
use sighting::Sighting;

/// Two events that are closer than this are in the same frame, or in the next.
const INSTANT: Duration = Duration::from_millis(50);
/// A person cannot read a message in less time than this.
const FLASH: Duration = Duration::from_millis(500);
/// More lines than this are a page, and not a message.
const MAX_MESSAGE_LINES: usize = 12;

/// What is known of one screen's frames, apart from their text.
#[derive(Debug, Clone, Default)]
pub struct Window {
    pub span: Range<Timestamp>,
    /// Each loss of signal and change of mode, from the frame before it to the frame after.
    pub breaks: Vec<Range<Timestamp>>,
    /// The first frame of each mode, and its width.
    pub widths: Vec<(Timestamp, u32)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MomentKind {
    /// A few lines that came and went by themselves.
    Message,
    /// A page, a large dialog, or a log with all that scrolled past.
    Page,
    /// All that one frame shows.
    Screen,
}

#[derive(Debug, Clone)]
pub struct Moment {
    pub kind: MomentKind,
    pub span: Range<Timestamp>,
    /// How likely a person is to have missed it and to want it, from 0 to 1.
    salience: f32,
    /// The screen went blank, lost its signal or changed its mode as this ended.
    ends_in_reset: bool,
    /// The lines are in the order of reading, and there is at least one.
    lines: Vec<Sighting>,
}

impl Window {
    fn clamp(&self, line: &Line) -> Range<Timestamp> {
        line.began.max(self.span.start)..line.ended.map_or(self.span.end, |ended| ended.min(self.span.end))
    }

    fn width_at(&self, time: Timestamp) -> Option<u32> {
        self.widths.iter().rfind(|(since, _)| *since <= time).or(self.widths.first()).map(|mode| mode.1)
    }
}

impl Moment {
    pub fn denied_phrase(&self) -> Option<&str> {
        self.lines.iter().find_map(|it| it.line.denied_phrase.as_deref())
    }

    /// Returns whether this stands out as a message does.
    pub fn is_salient(&self) -> bool {
        self.salience >= salience::SALIENT
    }
}

/// Returns all that came or went, and last what the screen showed `at` that time, if it showed any text.
pub fn find(lines: &[Arc<Line>], window: &Window, at: Timestamp) -> Vec<Moment> {
    let sightings = sighting::collect(lines, window);
    let activity = Activity::new(&sightings, window);
    let has_changed = |it: &&Sighting| it.span != window.span || it.line.blinked_at > Some(window.span.start);
    let changing = Vec::from_iter(sightings.iter().filter(has_changed).cloned());
    let groups = group::find(changing, |time| activity.is_reset(time));
    let mut moments = salience::judge(groups, &activity);

    let shown = lines.iter().map(|line| Sighting::new(line, window)).filter(|it| it.span.contains(&at));
    let lines = Vec::from_iter(shown.filter(|it| !it.is_scrap()));
    moments.extend((!lines.is_empty()).then(|| Moment {
        kind: MomentKind::Screen,
        span: at..at + Duration::from_nanos(1),
        salience: 0.0,
        ends_in_reset: activity.is_reset(at),
        lines,
    }));
    moments
}

fn length(span: &Range<Timestamp>) -> Duration {
    span.end - span.start
}

fn distance(one: Timestamp, other: Timestamp) -> Duration {
    one.max(other) - one.min(other)
}
