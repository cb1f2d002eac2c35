//! Recognises a countdown and a progress bar. Both ask for a key, and so must not keep one from being sent.

use std::sync::LazyLock;
use std::time::Duration;

use base::clock::Timestamp;
use capture::FrameMeta;
use protocol::Rect;
use regex::Regex;

use super::clock::MAX_LATENESS;

/// A switch or a focus ring slides for less time than this.
const MIN_PROGRESS_TIME: Duration = Duration::from_millis(400);
const MAX_BAR_HEIGHT: u32 = 48;
const MIN_BAR_CHARS: usize = 4;

/// A bare number may name a disk or an amount, so its unit or the words before it must make it a time.
static SECONDS_LEFT: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\b([0-9]{1,3}) ?(?:s|secs?|seconds?|secondes?|sek|sekunden?|seg|segundos?)\b(?:\([sn]\))?",
        r"\b(?:in|dans|en) ([0-9]{1,3})[ .…]*$",
        r"\b(?:seconds|sekunden|secondes|segundos|autoboot|timeout)\b[^:0-9]*: ?([0-9]{1,3})$",
        r"\b(?:in|dans|en) ([0-9]{1,2}:[0-5][0-9])\b",
        r"\b([0-9]{1,2}:[0-5][0-9]) (?:remaining|left)\b",
    ];
    Regex::new(&format!("(?i){}", forms.join("|"))).expect("it is a valid regex")
});

/// Returns whether the texts differ only in a time that has fallen by no more than `elapsed` explains.
pub fn has_counted_down(old: &str, new: &str, elapsed: Duration) -> bool {
    let Some(((then, old_rest), (now, new_rest))) = split(old).zip(split(new)) else { return false };
    old_rest == new_rest && now < then && then - now <= elapsed.as_secs() + MAX_LATENESS
}

/// Returns the seconds that are left, and the rest of the text. A unit goes too, since it loses its plural.
fn split(text: &str) -> Option<(u64, String)> {
    let text = text.trim_end_matches(['_', '|', ' ']);
    let found = SECONDS_LEFT.captures(text)?;
    let time = found.iter().skip(1).flatten().next()?;
    let seconds = time.as_str().split(':').try_fold(0, |sum, it| Some(sum * 60 + it.parse::<u64>().ok()?))?;
    let rest = [&text[..time.start()], &text[found.get_match().end()..]].concat();
    Some((seconds, rest.replace(' ', "")))
}

/// Returns whether a text is nearly all one character. A bar is drawn so in text mode, and its blocks may be read so.
pub fn is_bar(text: &str) -> bool {
    let text = text.replace(' ', "");
    let commonest = text.chars().map(|it| text.matches(it).count()).max().unwrap_or(0);
    commonest >= MIN_BAR_CHARS && 4 * commonest >= 3 * text.chars().count()
}

/// Returns whether all that changed in `region` after `since` is a bar that grows to the right. `frames` may begin
/// earlier, since it takes two steps to tell.
pub fn is_progress(region: Rect, since: Timestamp, frames: &[FrameMeta]) -> bool {
    let steps = frames.iter().filter_map(|frame| {
        let areas = frame.changes.iter().map(|it| it.mask.area(it.tile, frame.mode.size));
        let in_band = areas.filter(|it| it.y < region.bottom() && region.y < it.bottom());
        Some((frame.at, in_band.reduce(Rect::union)?))
    });
    region.height <= MAX_BAR_HEIGHT && has_grown(&Vec::from_iter(steps), since)
}

fn has_grown(steps: &[(Timestamp, Rect)], since: Timestamp) -> bool {
    let mut runs = steps.chunk_by(|(_, a), (_, b)| a.x <= b.x && a.right() <= b.right());
    let Some(run @ [(began, first), .., (ended, last)]) = runs.next_back() else { return false };
    let is_all_since = steps[..steps.len() - run.len()].iter().all(|(at, _)| *at <= since);
    is_all_since && first.right() < last.right() && *ended - *began >= MIN_PROGRESS_TIME
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_time_that_falls_with_the_clock_is_a_countdown() {
        for (old, new, is_countdown) in [
            ("It will be executed automatically in 10s.", "It will be executed automatically in 7s.", true),
            ("Press ESC in 2 seconds to skip", "Press ESC in 1 second to skip", true),
            ("Automatischer Start in 5 Sekunden", "Automatischer Start in 4 Sekunden", true),
            ("Hit any key to stop autoboot: 3", "Hit any key to stop autoboot: 1 _", true),
            ("Booting in 5...", "Booting in 4...", true),
            ("Restart in 1:00", "Restart in 0:58", true),
            ("Restart in 60 seconds?", "Restart in 6 seconds?", false),
            ("Booting in 4s", "Booting in 5s", false),
            ("Erasing sdb in 5s", "Erasing sda in 4s", false),
            ("Erasing disk 2 in 5s", "Erasing disk 1 in 4s", false),
            ("Erase disk 2?", "Erase disk 1?", false),
            ("Pay in 3 parts", "Pay in 2 parts", false),
            ("Send 100 EUR?", "Send 99 EUR?", false),
        ] {
            assert_eq!(has_counted_down(old, new, Duration::from_secs(3)), is_countdown, "{new}");
        }
    }

    #[test]
    fn a_bar_may_be_read_as_text_but_says_nothing() {
        assert_eq!(
            ["m###### ####s", "[########]", "42% ####", "1000", "Loading...."].map(is_bar),
            [true, true, false, false, false]
        );
    }

    #[test]
    fn a_bar_grows_to_the_right_for_some_time() {
        let at = |millis| Timestamp::default() + Duration::from_millis(millis);
        for (steps, is_bar) in [
            (&[(0, 0, 800), (500, 0, 80), (1500, 80, 160)][..], true),
            (&[(1100, 0, 80), (1600, 0, 160), (2100, 0, 240)], true),
            (&[(0, 0, 800), (1500, 80, 160)], false),
            (&[(1100, 0, 80), (1200, 80, 160)], false),
            (&[(1100, 0, 80), (1900, 0, 80)], false),
            (&[(1100, 400, 800), (1200, 0, 80), (1900, 80, 160)], false),
        ] {
            let step = |&(millis, left, right)| (at(millis), Rect::from_edges(left, 0, right, 16));
            assert_eq!(has_grown(&Vec::from_iter(steps.iter().map(step)), at(1000)), is_bar, "{steps:?}");
        }
    }
}
