//! Keeps a page denied while the pointer hides its phrase, and after the phrase has scrolled out of view.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ocr::{OcrPage, Phrase};
use protocol::Rect;

use super::DenyList;

/// If this share of a denied phrase's line is still in place, the rest counts as hidden by the pointer.
const MIN_VISIBLE_SHARE: f32 = 0.8;
/// OCR may place the same line this many pixels apart.
const JITTER: u32 = 2;
/// This many lines must move alike for a scroll.
const MIN_SCROLLED_LINES: usize = 2;
/// A denial ends this many heights of the scrolling text past its phrase. A terminal is one endless page, so
/// it gets a shorter limit. It is known by scrolling only in whole rows.
const MAX_PAGE_HEIGHTS: u64 = 50;
const MAX_TERMINAL_HEIGHTS: u64 = 3;

/// The place of each line whose text is on the page only once, by the hash of that text.
type Places = HashMap<u64, Rect>;

/// Checks the successive pages of one screen against the deny list.
#[derive(Default)]
pub struct DenyMatcher {
    denied: Option<DeniedPage>,
}

#[derive(Default)]
struct DeniedPage {
    phrase: String,
    /// The line that last had the phrase, until it is gone.
    line: Option<Phrase>,
    /// That line stayed put while others scrolled, so it cannot scroll out of view.
    is_line_fixed: bool,
    places: Places,
    /// The lines that moved or came with the last scroll. A taskbar or a menu is never among them.
    body: HashSet<u64>,
    body_height: u32,
    /// The pixels scrolled since the phrase was last seen.
    distance: i64,
    scrolls_by_pixels: bool,
}

impl DenyMatcher {
    /// Returns the phrase for which the page is denied, if it is.
    pub fn check(&mut self, list: &DenyList, page: &OcrPage) -> Option<String> {
        if let Some(phrase) = list.find_on(page) {
            let mut denied = self.denied.take().filter(|it| it.phrase == phrase).unwrap_or_default();
            let line = page.all_phrases().find(|line| list.search.find(&[&[*line]]).is_some());
            denied.see_phrase(phrase, line, places(page));
            return Some(self.denied.insert(denied).phrase.clone());
        }
        self.denied
            .take_if(|it| !(list.phrases().any(|listed| listed == it.phrase) && it.is_still_shown(page)));
        self.denied.as_ref().map(|denied| denied.phrase.clone())
    }
}

impl DeniedPage {
    fn see_phrase(&mut self, phrase: &str, line: Option<&Phrase>, mut places: Places) {
        let has_stayed =
            self.line.as_ref().zip(line).is_some_and(|(old, new)| is_in_place(old.area, new.area));
        if self.follow_scroll(&places) {
            self.is_line_fixed = has_stayed;
        } else if !self.has_body(&places) {
            // The old places are kept, so that a slow scroll adds up.
            for (text, place) in &mut places {
                *place =
                    self.places.get(text).copied().filter(|old| is_in_place(*old, *place)).unwrap_or(*place);
            }
            *self = Self { places, line: self.line.take(), ..Self::default() };
        }
        if !has_stayed {
            self.line = line.cloned();
        }
        phrase.clone_into(&mut self.phrase);
        self.distance = 0;
    }

    fn is_still_shown(&mut self, page: &OcrPage) -> bool {
        self.line.take_if(|line| {
            let fragments = page.all_phrases().filter(|part| part.is_fragment_of(line));
            let left = fragments.map(|part| part.area).reduce(|one, other| one.union(other));
            left.is_none_or(|left| line.area.fraction_inside(left) < MIN_VISIBLE_SHARE)
        });
        if self.line.is_some() || self.is_line_fixed {
            return self.line.is_some();
        }
        let places = places(page);
        let is_same_page = self.follow_scroll(&places) || self.has_body(&places);
        let heights = if self.scrolls_by_pixels { MAX_PAGE_HEIGHTS } else { MAX_TERMINAL_HEIGHTS };
        is_same_page && self.distance.unsigned_abs() <= heights * u64::from(self.body_height)
    }

    fn has_body(&self, places: &Places) -> bool {
        self.body.iter().filter(|text| places.contains_key(*text)).count() * 2 > self.body.len()
    }

    /// Returns whether the page has scrolled to these places, and if so takes them on.
    fn follow_scroll(&mut self, places: &Places) -> bool {
        let known = places.iter().filter_map(|(text, new)| Some((*self.places.get(text)?, *new)));
        let moved = known.filter(|(old, new)| old.x.abs_diff(new.x) <= JITTER && !is_in_place(*old, *new));
        let mut moves =
            Vec::from_iter(moved.map(|(old, new)| (i64::from(new.y) - i64::from(old.y), old, new)));
        moves.sort_by_key(|(offset, ..)| *offset);
        let Some(&(offset, ..)) = moves.get(moves.len() / 2) else { return false };
        moves.retain(|(other, ..)| other.abs_diff(offset) <= u64::from(JITTER));
        if moves.len() < MIN_SCROLLED_LINES {
            return false;
        }
        // In a terminal, the lines land on rows that had a line before.
        let is_on_a_row =
            |new: &Rect| self.places.values().any(|old| middle(*old).abs_diff(middle(*new)) <= 2 * JITTER);
        let on_rows = moves.iter().filter(|(.., new)| is_on_a_row(new)).count();
        self.scrolls_by_pixels |= on_rows * 2 < moves.len();

        let has_stayed =
            |text: &u64| self.places.get(text).is_some_and(|old| is_in_place(*old, places[text]));
        self.body = places.keys().copied().filter(|text| !has_stayed(text)).collect();
        let extent = moves.iter().map(|(_, old, new)| old.union(*new)).reduce(Rect::union);
        self.body_height = self.body_height.max(extent.unwrap_or_default().height);
        self.distance += offset;
        self.places.clone_from(places);
        true
    }
}

fn places(page: &OcrPage) -> Places {
    let mut places = HashMap::new();
    for line in page.all_phrases() {
        let text = BuildHasherDefault::<DefaultHasher>::default().hash_one(&line.text);
        places.entry(text).and_modify(|place| *place = None).or_insert(Some(line.area));
    }
    places.into_iter().filter_map(|(text, place)| Some((text, place?))).collect()
}

fn is_in_place(old: Rect, new: Rect) -> bool {
    old.x.abs_diff(new.x) <= JITTER && old.y.abs_diff(new.y) <= JITTER
}

fn middle(area: Rect) -> u32 {
    area.centre()[1]
}
