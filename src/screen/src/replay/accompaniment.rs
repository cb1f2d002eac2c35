//! Decides whether a change of pixels only accompanies text, and so needs no picture of its own.

use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use capture::change::CROP_MARGIN;
use capture::stream::Line;
use protocol::{Rect, Size};

/// The change index and the stream date a fade this differently.
const MAX_TIME_OFFSET: Duration = Duration::from_millis(400);
const ANY_SCREEN: Size = Size { width: u32::MAX, height: u32::MAX };

pub struct Change {
    pub span: Range<Timestamp>,
    pub region: Rect,
}

impl Change {
    /// `now` stands for the end of the lines that are still shown.
    pub fn accompanies<'a>(&self, lines: impl Iterator<Item = &'a Line> + Clone, now: Timestamp) -> bool {
        lines.clone().any(|line| self.brings_or_takes(line)) || self.comes_and_goes_with(lines, now)
    }

    fn duration(&self) -> Duration {
        self.span.end - self.span.start
    }

    fn brings_or_takes(&self, line: &Line) -> bool {
        let is_edge = |time| is_near(time, self.span.start) || is_near(time, self.span.end);
        // A flash on top of scrolling text has lines coming and going all around it.
        let is_flash_on_scroll = line.has_scrolled && self.duration() < MAX_TIME_OFFSET;
        line.area.intersects(self.region)
            && !is_flash_on_scroll
            && (is_edge(line.began) || line.ended.is_some_and(is_edge))
    }

    /// Returns whether it stands among lines that last as long as it does, as the icons of a window do.
    fn comes_and_goes_with<'a>(&self, lines: impl Iterator<Item = &'a Line>, now: Timestamp) -> bool {
        let lasts_as_long = |line: &&Line| {
            is_near(line.began, self.span.start) && is_near(line.ended.unwrap_or(now), self.span.end)
        };
        let areas = lines.filter(|line| !line.has_scrolled).filter(lasts_as_long).map(|line| line.area);
        let is_around = |area: Rect| area.expanded(CROP_MARGIN, ANY_SCREEN).intersects(self.region);
        // Any two counters would last as long as a flash, to within the offset.
        self.duration() > 2 * MAX_TIME_OFFSET && areas.reduce(Rect::union).is_some_and(is_around)
    }
}

fn is_near(one: Timestamp, other: Timestamp) -> bool {
    (one - other).max(other - one) <= MAX_TIME_OFFSET
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: f32) -> Timestamp {
        Timestamp::default() + Duration::from_secs_f32(seconds)
    }

    fn line(row: u64, seconds: Range<f32>) -> Line {
        Line::typeset(row, "The copy has finished", at(seconds.start), Some(at(seconds.end)))
    }

    fn accompanies(lines: &[Line], y: u32, seconds: Range<f32>) -> bool {
        let region = Rect { x: 40, y, width: 120, height: 40 };
        Change { span: at(seconds.start)..at(seconds.end), region }.accompanies(lines.iter(), at(60.0))
    }

    #[test]
    fn a_box_accompanies_its_message_but_a_flash_on_a_scroll_or_between_counters_stands_alone() {
        assert!(accompanies(&[line(5, 10.0..10.07)], 100, 10.0..10.07));
        assert!(!accompanies(&[Line { has_scrolled: true, ..line(5, 10.1..14.0) }], 100, 10.0..10.07));
        assert!(!accompanies(&[line(1, 9.8..10.3), line(30, 9.9..10.4)], 300, 10.0..10.07));
    }

    #[test]
    fn the_icons_of_a_window_accompany_its_text_but_what_flashes_in_it_stands_alone() {
        let window = [line(1, 10.0..15.0), line(30, 10.0..15.0)];
        assert!(accompanies(&window, 300, 10.0..15.0));
        assert!(!accompanies(&window, 300, 10.0..10.07));
        assert!(!accompanies(&window, 300, 12.0..15.0));
        assert!(!accompanies(&window, 800, 10.0..15.0));
    }
}
