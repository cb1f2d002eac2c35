//! Scores how much an interval, and a group of intervals, deserves to be seen.

use std::ops::Range;

use super::groups::{Group, is_cleared_page};
use super::intervals::{TileInterval, TileIntervals};

/// A tile with this many edges counts as full of text.
const FULL_EDGE_COUNT: f32 = 56.0;
/// A tile without text has this weight, so that a screen going black still counts.
const BLANK_WEIGHT: f32 = 0.03;
/// A line of this many tiles is worth as much as a page.
const FULL_TILES: usize = 8;
/// A person cannot read a whole message in fewer frames than this.
const BRIEF_FRAMES: u32 = 75;

/// In scrolling text, some tiles return to an earlier state by chance. Under a message nearly all do.
const MIN_OVERLAY_SHARE: f32 = 0.6;
/// Text whose backdrop moves may be a subtitle, but is more often text that scrolls slowly.
const MOVING_BACKDROP_FACTOR: f32 = 0.7;
const OUTLIER_FACTOR: f32 = 2.0;
/// Moving text changes the mean luma of a tile by less than this.
const MIN_BOX_LUMA_DELTA: f32 = 32.0;

/// Returns the weight of every interval, which is zero outside `groups`.
pub fn weights(intervals: &TileIntervals, groups: &[Group], window: &Range<u32>) -> Vec<f32> {
    let mut kinds = vec![None; intervals.all.len()];
    for group in groups {
        let kind = GroupKind::classify(group, intervals);
        group.iter().for_each(|&member| kinds[member] = Some(kind));
    }
    let mut weights = vec![0.0; intervals.all.len()];
    for range in &intervals.by_tile {
        let notable = || range.clone().filter_map(|at| Some((at, &intervals.all[at], kinds[at]?)));
        // Text is compared only with other text: the gaps between scrolling lines hold still too.
        let all = TileStats::new(notable().map(|(_, interval, kind)| (interval, kind)));
        let with_text = TileStats::new(
            notable().map(|(_, interval, kind)| (interval, kind)).filter(|(interval, _)| interval.has_text()),
        );
        for (at, interval, kind) in notable() {
            let text_weight = (f32::from(interval.edge_count) / FULL_EDGE_COUNT).min(1.0).powi(2);
            let rarity = if interval.has_text() { &with_text } else { &all }.rarity(interval, kind);
            let steadiness = if interval.backdrop_changes > 0 { MOVING_BACKDROP_FACTOR } else { 1.0 };
            weights[at] =
                (BLANK_WEIGHT + text_weight) * rarity * steadiness * miss_factor(interval, kind, window);
        }
    }
    weights
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum GroupKind {
    Plain,
    /// The group covered the screen for a while, and left it as it was.
    Overlay,
    /// The group is a page as it stood when it was cleared, as a log is at a reset.
    ClearedPage,
}

impl GroupKind {
    fn classify(group: &Group, intervals: &TileIntervals) -> Self {
        let overlays = intervals.members(group).filter(|interval| interval.overlay).count();
        if is_cleared_page(group, intervals) {
            Self::ClearedPage
        } else if overlays as f32 >= MIN_OVERLAY_SHARE * group.len() as f32 {
            Self::Overlay
        } else {
            Self::Plain
        }
    }
}

/// Returns the members that represent a group, so that a large one is not scored by a few outliers.
pub fn heaviest(group: &Group, intervals: &TileIntervals, weights: &[f32]) -> Vec<usize> {
    let mut members: Vec<_> =
        group.iter().copied().filter(|&member| intervals.all[member].has_text()).collect();
    if members.is_empty() {
        members.clone_from(group);
    }
    members.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    members.truncate(FULL_TILES.max(members.len() / 3));
    members
}

/// Marks each interval that far outweighs the heaviest of its group, or whose luma delta is far above the
/// group's mean, as it is in every tile of a box.
pub fn outliers(groups: &[Group], intervals: &TileIntervals, weights: &[f32]) -> Vec<bool> {
    let mut outliers = vec![false; intervals.all.len()];
    for group in groups.iter().filter(|group| group.len() > 3 * FULL_TILES) {
        let threshold = OUTLIER_FACTOR * mean(&heaviest(group, intervals, weights), weights);
        let luma_delta = |member: usize| f32::from(intervals.all[member].luma_delta);
        let mean_delta = group.iter().map(|&member| luma_delta(member)).sum::<f32>() / group.len() as f32;
        let box_delta = MIN_BOX_LUMA_DELTA.max(OUTLIER_FACTOR * mean_delta);
        for &member in group {
            outliers[member] = weights[member] > threshold || luma_delta(member) > box_delta;
        }
    }
    outliers
}

pub fn group_score(heaviest: &[usize], weights: &[f32]) -> f32 {
    mean(heaviest, weights) * (heaviest.len().min(FULL_TILES) as f32 / FULL_TILES as f32).sqrt()
}

fn mean(members: &[usize], weights: &[f32]) -> f32 {
    members.iter().map(|&member| weights[member]).sum::<f32>() / members.len() as f32
}

/// Favours what a person is most likely to have missed.
fn miss_factor(interval: &TileInterval, kind: GroupKind, window: &Range<u32>) -> f32 {
    if interval.is_motion() {
        0.2
    } else if interval.start == window.start {
        0.3
    } else if interval.end == window.end {
        0.7
    } else {
        let brief = match interval.frames() {
            _ if interval.is_flash() => 1.5,
            ..BRIEF_FRAMES => 1.1,
            BRIEF_FRAMES.. => 1.0,
        };
        if kind == GroupKind::Plain { brief } else { 1.5 * brief }
    }
}

/// Histograms of a tile's intervals by length, by time without any change, by luma delta and by edges.
struct TileStats {
    /// For each of the four measures, the number of intervals in each bucket or above.
    at_least: [[u32; BUCKETS]; 4],
    overlays: u32,
}

const BUCKETS: usize = 32;

impl TileStats {
    fn new<'a>(intervals: impl Iterator<Item = (&'a TileInterval, GroupKind)>) -> Self {
        let mut stats = Self { at_least: [[0; BUCKETS]; 4], overlays: 0 };
        for (interval, kind) in intervals {
            for (counts, bucket) in stats.at_least.iter_mut().zip(buckets(interval)) {
                counts[bucket] += 1;
            }
            stats.overlays += u32::from(kind == GroupKind::Overlay);
        }
        for counts in &mut stats.at_least {
            for bucket in (1..BUCKETS).rev() {
                counts[bucket - 1] += counts[bucket];
            }
        }
        stats
    }

    /// Returns one over the number of intervals that come near this one, by its most unusual measure.
    fn rarity(&self, interval: &TileInterval, kind: GroupKind) -> f32 {
        // However many times a screen is cleared, each may be the one that matters.
        if kind == GroupKind::ClearedPage {
            return 1.0;
        }
        let measures = self.at_least.iter().zip(buckets(interval));
        let near = measures.map(|(counts, bucket)| counts[bucket.saturating_sub(1)]);
        let fewest = near.chain((kind == GroupKind::Overlay).then_some(self.overlays)).min();
        1.0 / fewest.unwrap_or(1) as f32
    }
}

/// Each doubling spans two buckets. Values too small to mean anything share the lowest.
fn buckets(interval: &TileInterval) -> [usize; 4] {
    [
        interval.frames(),
        interval.frames() / (1 + u32::from(interval.backdrop_changes)),
        u32::from(interval.luma_delta) / 4,
        u32::from(interval.edge_count) / 16,
    ]
    .map(|value| (u64::from(value.max(1)).pow(2).ilog2() as usize).min(BUCKETS - 1))
}
