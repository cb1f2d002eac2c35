//! Cutting a picture into *strips*: runs of letters that stand side by side.
//!
//! This takes a small part of what reading them does, and a strip that has been read before need
//! not be read again, wherever it has moved to.

use std::ops::Range;

use image::{GenericImageView, GrayImage, Luma};

use super::blots::{self, FAINTEST};
use super::{flatten, outline};
use crate::picture::{Rect, Size, crop};

/// Anything lower is a dot, a dash or an accent.
const LEAST_LETTER: u32 = 5;
const TALLEST_LETTER: u32 = 120;
/// Wider than a caret or the border of a table.
const THIN: u32 = 3;
const LEAST_BOX: Size = Size { width: 20, height: 15 };
/// Of a strip, in hundredths. Writing leaves most of its paper blank, and a photograph does not.
const LEAST_BLANK: usize = 30;
/// Bounds the reading of a picture that is all texture.
const MOST_STRIPS: usize = 800;

#[derive(Debug, Clone)]
pub struct Strip {
    pub area: Rect,
    pub colours: Colours,
    /// Black on white, at the same contrast whatever it was on the screen.
    pub print: GrayImage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Colours {
    pub paper: u8,
    pub is_ink_lighter: bool,
}

impl Colours {
    pub fn is_like(self, other: Self) -> bool {
        self.paper.abs_diff(other.paper) < 12 && self.is_ink_lighter == other.is_ink_lighter
    }
}

/// Those in `area` of `screen`, less whatever lies in the areas that are `known`.
pub fn cut(screen: &GrayImage, area: Rect, known: impl Iterator<Item = Rect>) -> Vec<Strip> {
    let picture = &crop(screen, area);
    let known = Vec::from_iter(known.filter(|it| it.touches(area)).map(|it| it.relative_to(area)));
    let mut sheet = Sheet { picture, paper: flatten::background(picture), ink: picture.clone() };
    sheet.ink.iter_mut().zip(sheet.paper.iter()).for_each(|(level, paper)| *level = level.abs_diff(*paper));
    let uprights = sheet.erase_uprights(|rows| {
        let may_go_on =
            rows.start == 0 && area.y > 0 || rows.end == area.height && area.bottom() < screen.height();
        may_go_on || rows.end - rows.start > TALLEST_LETTER
    });
    known.iter().for_each(|&area| sheet.erase(area));
    let mut found = blots::find(&sheet.ink);
    let boxes: Vec<_> = found.iter().copied().filter(|&blot| sheet.is_box(blot)).collect();
    if !boxes.is_empty() {
        boxes.into_iter().for_each(|area| sheet.open_box(area));
        known.iter().for_each(|&area| sheet.erase(area));
        found = blots::find(&sheet.ink);
    }
    found.retain(|&blot| !outline::is_bend(blot, &sheet.paper, &uprights));
    let mut areas = Vec::new();
    for chain in chains(found) {
        let is_rule = chain.rule_test();
        chain.blots.iter().filter(|blot| is_rule(blot)).for_each(|&rule| sheet.erase(rule));
        let parts = chain.blots.split(is_rule).filter(|part| part.iter().any(is_letter));
        areas.extend(parts.map(|part| (part.len(), bounds(part))));
    }
    areas.sort_by_key(|&(blots, _)| std::cmp::Reverse(blots));
    let strips = areas.into_iter().filter_map(|(_, place)| sheet.strip(place)).take(MOST_STRIPS);
    strips.map(|strip| Strip { area: strip.area.placed_in(area), ..strip }).collect()
}

struct Sheet<'a> {
    picture: &'a GrayImage,
    paper: GrayImage,
    /// How far each pixel is from its paper.
    ink: GrayImage,
}

impl Sheet<'_> {
    fn erase(&mut self, area: Rect) {
        for (x, y) in area.points() {
            self.ink[(x, y)] = Luma([0]);
        }
    }

    /// The borders of windows and frames, which would take the letters that touch them along.
    fn erase_uprights(&mut self, is_border: impl Fn(Range<u32>) -> bool) -> Vec<Rect> {
        let width = self.ink.width() as usize;
        let (mut lengths, mut uprights) = (vec![0; width], Vec::new());
        for (y, row) in (0..).zip(self.ink.chunks_exact(width).chain([&vec![0; width][..]])) {
            for (x, (length, &level)) in (0..).zip(lengths.iter_mut().zip(row)) {
                if level <= FAINTEST && *length > 0 && is_border(y - *length..y) {
                    uprights.push(Rect { x, y: y - *length, width: 1, height: *length });
                }
                *length = if level > FAINTEST { *length + 1 } else { 0 };
            }
        }
        uprights.iter().for_each(|&upright| self.erase(upright));
        uprights
    }

    /// A button that is too small to count as background, filled or outlined.
    fn is_box(&self, blot: Rect) -> bool {
        let is_inked = |side: Rect| {
            side.points().filter(|&point| self.ink[point].0[0] > FAINTEST).count() as u64 * 5
                >= side.size().area() * 3
        };
        let (row, column) = (Rect { height: 1, ..blot }, Rect { width: 1, ..blot });
        blot.width >= LEAST_BOX.width
            && (LEAST_BOX.height..TALLEST_LETTER).contains(&blot.height)
            && [row, Rect { y: blot.bottom() - 1, ..row }, column, Rect { x: blot.right() - 1, ..column }]
                .into_iter()
                .all(is_inked)
    }

    /// Makes a box the paper of what is written in it.
    fn open_box(&mut self, area: Rect) {
        let paper = median(area.points().map(|point| self.picture[point].0[0]).collect());
        self.erase(area);
        for point in Rect::between(area.x + 3, area.y + 3, area.right() - 3, area.bottom() - 3).points() {
            self.paper[point] = Luma([paper]);
            self.ink[point] = Luma([self.picture[point].0[0].abs_diff(paper)]);
        }
    }

    fn strip(&self, area: Rect) -> Option<Strip> {
        let (width, height) = self.ink.dimensions();
        // The faint fringe of the letters is part of their shape.
        let area = area.grown(Size { width: 1, height: 1 }, Size { width, height });
        let print = flatten::develop(crop(&self.ink, area));
        let blank = print.iter().filter(|&&level| level > 224).count();
        let mean = |of: &GrayImage| {
            let levels = of.view(area.x, area.y, area.width, area.height);
            (levels.pixels().map(|(.., level)| u64::from(level.0[0])).sum::<u64>() / area.size().area()) as u8
        };
        let paper = mean(&self.paper);
        (blank * 100 >= print.len() * LEAST_BLANK).then(|| Strip {
            area,
            colours: Colours { paper, is_ink_lighter: mean(self.picture) > paper },
            print,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Letter,
    Mark,
}

/// Blots that follow each other along a line.
struct Chain {
    blots: Vec<Rect>,
    /// From the first letter to the last blot, and as high as its usual letters.
    band: Rect,
}

impl Chain {
    /// How far `blot` is off this line, if it can belong to it in that role.
    fn misfit(&self, blot: Rect, role: Role) -> Option<u32> {
        let (band, off) = (self.band, self.band.centre()[1].abs_diff(blot.centre()[1]));
        let gap = blot.x.saturating_sub(band.right()).max(band.x.saturating_sub(blot.right()));
        let (lower, higher) = (band.height.min(blot.height), band.height.max(blot.height));
        let is_level = match role {
            Role::Letter => off * 2 <= higher && higher * 2 <= lower * 5,
            Role::Mark => {
                off <= band.height * 5 / 6 + 1 && blot.height * 2 <= band.height.max(2 * LEAST_LETTER)
            }
        };
        (is_level && gap <= (higher * 3 / 2).max(14)).then_some(off)
    }

    fn add(&mut self, blot: Rect, role: Role) {
        let joined = self.band.union(blot);
        // A pointer, or letters of two lines that touch, must not join those lines.
        let is_usual = role == Role::Letter && joined.height <= self.band.height * 8 / 5 + 1;
        self.band =
            if is_usual { joined } else { Rect { y: self.band.y, height: self.band.height, ..joined } };
        self.blots.push(blot);
    }

    /// A caret or a border is thin, and overtops the letters at both ends.
    fn rule_test(&self) -> impl Fn(&Rect) -> bool + use<> {
        let letters = self.blots.iter().copied().filter(|blot| blot.width > THIN).reduce(Rect::union);
        move |blot| {
            blot.width <= THIN && letters.is_none_or(|it| blot.y + 1 < it.y && blot.bottom() > it.bottom())
        }
    }
}

/// `blots` are in order from left to right, and so are those of each chain.
fn chains(blots: Vec<Rect>) -> Vec<Chain> {
    let (mut open, mut closed, mut strays) = (Vec::<Chain>::new(), Vec::new(), Vec::new());
    for blot in blots.into_iter().filter(|blot| blot.height <= TALLEST_LETTER) {
        closed.extend(open.extract_if(.., |chain| chain.band.right() + 4 * chain.band.height < blot.x));
        if !attach(&mut open, blot, if is_letter(&blot) { Role::Letter } else { Role::Mark }) {
            match is_letter(&blot) {
                true => open.push(Chain { blots: vec![blot], band: blot }),
                false => strays.push(blot),
            }
        }
    }
    // The marks of a headline are as large as small letters.
    let (lone, mut chains): (Vec<_>, Vec<_>) =
        closed.into_iter().chain(open).partition(|it| it.blots.len() == 1);
    for chain in lone.into_iter().take(MOST_STRIPS) {
        if !attach(&mut chains, chain.band, Role::Mark) {
            chains.push(chain);
        }
    }
    // The marks that come before a line's first letter. A dithered picture has more than can be placed.
    for mark in strays.into_iter().rev().take(4 * MOST_STRIPS) {
        attach(&mut chains, mark, Role::Mark);
    }
    chains.iter_mut().for_each(|chain| chain.blots.sort_by_key(|blot| blot.x));
    chains
}

/// Adds `blot` to the chain that it fits best, if it fits any.
fn attach(chains: &mut [Chain], blot: Rect, role: Role) -> bool {
    let fitting = chains.iter_mut().filter_map(|chain| Some((chain.misfit(blot, role)?, chain)));
    fitting.min_by_key(|(misfit, _)| *misfit).map(|(_, chain)| chain.add(blot, role)).is_some()
}

fn is_letter(blot: &Rect) -> bool {
    blot.height >= LEAST_LETTER
}

/// Of a chain's blots, less what sticks far out of its letters.
fn bounds(blots: &[Rect]) -> Rect {
    let all = blots.iter().copied().reduce(Rect::union).unwrap_or_default();
    let letters = || blots.iter().filter(|blot| is_letter(blot));
    let (top, bottom) =
        (median(letters().map(|it| it.y).collect()), median(letters().map(|it| it.bottom()).collect()));
    let height = bottom.saturating_sub(top).max(LEAST_LETTER);
    all.intersection(Rect::between(
        all.x,
        top.saturating_sub(height * 4 / 5),
        all.right(),
        bottom + height * 3 / 5,
    ))
}

fn median<T: Ord + Copy>(mut values: Vec<T>) -> T {
    let middle = values.len() / 2;
    *values.select_nth_unstable(middle).1
}
