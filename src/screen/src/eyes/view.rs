//! Describes one frame without its pixels, and tells how a later one differs from it.

use std::time::Duration;

use base::clock::Timestamp;
use capture::change::{is_notable, merge_areas};
use capture::{CellLumas, FrameIndex};
use ocr::{OcrPage, Phrase, ReadCost, Word};
use protocol::{Rect, Size};

use super::{clock, countdown};

/// A caret at the end of a word is read as one of these.
const CARET_CHARS: [char; 2] = ['_', '|'];

pub struct ScreenView {
    pub(super) index: FrameIndex,
    pub(super) lumas: CellLumas,
    /// The tiles that never hold still.
    pub animated: Vec<Rect>,
    pub page: OcrPage,
    pub(super) cost: ReadCost,
}

/// What has changed between two views, apart from carets, clocks, countdowns and video.
#[derive(Debug, Default)]
pub struct Difference {
    /// The regions whose picture has changed notably, largest first.
    pub regions: Vec<Rect>,
    /// The phrases that have come, gone, or become or ceased to be selected.
    pub phrases: Vec<Rect>,
}

impl Difference {
    pub fn is_empty(&self) -> bool {
        self.regions.is_empty() && self.phrases.is_empty()
    }
}

impl ScreenView {
    pub fn size(&self) -> Size {
        self.index.mode.size
    }

    pub fn at(&self) -> Timestamp {
        self.index.at
    }

    /// Returns the tiles that are animated in both views. One that moved only before, as in scrolling, is no video.
    pub fn video_until(&self, later: &Self) -> Vec<Rect> {
        self.animated.iter().filter(|tile| later.animated.contains(tile)).copied().collect()
    }

    /// Compares two views of one screen outside the tiles of `video`.
    pub fn difference(&self, later: &Self, video: &[Rect]) -> Difference {
        if self.index.mode != later.index.mode {
            return Difference { regions: vec![later.size().to_rect()], phrases: Vec::new() };
        }
        let ignored = self.changing_by_itself(later, video);
        let areas = self.index.changed_areas(&later.index, [&self.lumas, &later.lumas]).into_iter();
        let mut regions =
            merge_areas(areas.filter(|area| !ignored.iter().any(|it| it.intersects(*area))), self.size());
        regions.retain(is_notable);
        Difference {
            regions,
            phrases: changed_phrases(&self.page, &later.page, later.at() - self.at(), video),
        }
    }

    /// Returns the areas of clocks and countdowns, and the tiles of `video`.
    pub(super) fn changing_by_itself(&self, later: &Self, video: &[Rect]) -> Vec<Rect> {
        let clocks = self.page.phrases().filter(|it| clock::has_time(&it.text)).map(|it| it.area);
        let elapsed = later.at() - self.at();
        // A digit less moves the rest of its line.
        let countdowns = self.page.phrases().filter_map(|old| {
            Some(later.page.phrases().find(|new| has_counted_down(old, new, elapsed))?.area.union(old.area))
        });
        clocks.chain(countdowns).chain(video.iter().copied()).collect()
    }
}

fn changed_phrases(old: &OcrPage, new: &OcrPage, elapsed: Duration, video: &[Rect]) -> Vec<Rect> {
    let [old, new] = [old, new].map(|page| {
        let phrases = page.phrases().filter(|it| !is_mostly_in(it.area, video));
        Vec::from_iter(phrases.map(|it| (it, steady_text(it, video))).filter(|(_, text)| !text.is_empty()))
    });
    let is_kept = |(old, old_text): &(&Phrase, String), (new, new_text): &(&Phrase, String)| {
        old.area.intersects(new.area)
            && old.is_highlighted == new.is_highlighted
            && (old_text == new_text
                || clock::has_ticked(&old.text, &new.text, elapsed)
                || has_counted_down(old, new, elapsed))
    };
    let gone = old.iter().filter(|old| !new.iter().any(|new| is_kept(old, new)));
    let come = new.iter().filter(|new| !old.iter().any(|old| is_kept(old, new)));
    gone.chain(come).map(|(phrase, _)| phrase.area).collect()
}

fn has_counted_down(old: &Phrase, new: &Phrase, elapsed: Duration) -> bool {
    old.area.intersects(new.area) && countdown::has_counted_down(&old.text, &new.text, elapsed)
}

/// Returns the text without its spaces, and without what a caret or a spinner is read as.
fn steady_text(phrase: &Phrase, video: &[Rect]) -> String {
    let is_spinner = |word: &Word| {
        word.text.chars().count() == 1
            && (word.is_doubtful() || !word.text.contains(char::is_alphanumeric))
            && video.iter().any(|tile| tile.intersects(word.area))
    };
    phrase.words.iter().filter(|it| !is_spinner(it)).map(|it| it.text.trim_end_matches(CARET_CHARS)).collect()
}

pub(super) fn is_mostly_in(area: Rect, tiles: &[Rect]) -> bool {
    tiles.iter().map(|tile| area.fraction_inside(*tile)).sum::<f32>() > 0.5
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_character_is_a_change_and_a_caret_a_clock_or_a_video_is_not() {
        let video = [Rect::from_edges(0, 0, 40, 40)];
        for (old, new, has_changed) in [
            ("Format drive D: now?", "Format drive C: now?", true),
            ("The amount is 1.50", "The amount is 150", true),
            ("The amount is 10", "The amount is 1O", true),
            ("Your name: bob_", "Your name: bob", false),
            ("Today 10:41:07", "Today 10:41:08", false),
            ("It boots by itself in 4s.", "It boots by itself in 3s.", false),
            ("/ Checking the disk", "- Checking the disk", false),
            ("Cat", "Dog", false),
        ] {
            let [before, after] = [old, new].map(|it| OcrPage::from_phrases(vec![Phrase::typeset(it, 0, 0)]));
            assert_eq!(
                !changed_phrases(&before, &after, Duration::ZERO, &video).is_empty(),
                has_changed,
                "{new}"
            );
        }
    }
}
