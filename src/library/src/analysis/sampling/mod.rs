//! Chooses which frames of a chunk a model sees, from the change index and the log of actions.
//!
//! After the first and last frames, three sources take turns: transient content, as replay selects it;
//! [`stable_regions`]; and the frames around each action. The rest of the budget is spread evenly over the
//! chunk. Two frames with no change between them count as one, so a still screen costs one image.

mod stable_regions;

use std::ops::Range;

use base::config;
use capture::change;
use protocol::{Millis, Rect};
use stable_regions::StableRegions;

use crate::recording::{Interval, LoggedAction, RecordingReader};

const MIN_FRAMES: usize = 3;
/// Frames nearer than this to a chosen one are not picked just to fill the budget.
const MIN_SPACING: Millis = Millis(1000);
const MIN_STILL_LENGTH: Millis = Millis(3000);
const MAX_STILL_INTERVALS: usize = 3;

#[derive(Debug, Clone)]
pub struct FramePick {
    pub tick: usize,
    /// The frame was picked only for being near an action.
    pub is_dense: bool,
    pub new_content: Option<NewContent>,
}

/// The content for which a frame was picked.
#[derive(Debug, Clone, Copy)]
pub struct NewContent {
    pub during: Interval,
    pub region: Rect,
}

struct Sampler<'a> {
    reader: &'a RecordingReader,
    /// For each tick, the number of ticks up to it that changed anything.
    versions: Vec<usize>,
    stable: StableRegions,
    picks: Vec<FramePick>,
}

/// Returns the most informative frames first. Each split of a chunk halves its budgets, or the split would
/// not make the request any smaller.
pub fn choose(
    reader: &RecordingReader,
    actions: &[LoggedAction],
    config: &config::AnalysisConfig,
    split_depth: u32,
) -> Vec<FramePick> {
    let budget = (config.max_frames >> split_depth).max(MIN_FRAMES.min(config.max_frames));
    let spans = reader.mode_spans();
    let last = reader.ticks() - 1;
    let versions = (0..=last).scan(0, |version, tick| {
        *version += usize::from(!reader.changes(tick).is_empty());
        Some(*version)
    });
    let stable = StableRegions::from_spans(&spans);
    let mut sampler = Sampler { reader, versions: versions.collect(), stable, picks: Vec::new() };
    sampler.pick(0, None);

    let mut moments = change::select_moments(&spans, budget).into_iter().peekable();
    while sampler.picks.len() + 1 < budget
        && (moments.peek().is_some() || sampler.stable.best_frame().is_some())
    {
        if let Some(moment) = moments.next() {
            let frames = moment.frames.start as usize..moment.frames.end as usize;
            sampler.pick(moment.clearest as usize, Some((frames, moment.region)));
        }
        if let Some(tick) = sampler.stable.best_frame().filter(|_| sampler.picks.len() + 1 < budget) {
            sampler.pick(tick, None);
        }
    }
    if sampler.pick(last, None) {
        sampler.picks[1..].rotate_right(1);
    }

    let mut dense = sampler.ticks_near_actions(actions, config);
    subsample(&mut dense, config.max_dense_action_frames >> split_depth);
    let chosen = sampler.picks.len();
    let total = budget + dense.len();
    for (number, tick) in dense.into_iter().enumerate() {
        let index = (3 + 2 * number).min(chosen + number);
        sampler.picks.insert(index, FramePick { tick, is_dense: true, new_content: None });
    }
    while sampler.picks.len() < total
        && sampler.middle_of_widest_gap().is_some_and(|tick| sampler.pick(tick, None))
    {}
    sampler.picks
}

/// Returns the longest intervals without a change, in order of time. No set of frames could show those.
pub fn still_intervals(reader: &RecordingReader) -> Vec<Interval> {
    let changes = (1..reader.ticks()).filter(|&tick| !reader.changes(tick).is_empty());
    let times: Vec<_> =
        [0].into_iter().chain(changes).chain([reader.ticks()]).map(|tick| reader.time(tick)).collect();
    let mut stills: Vec<_> = times.windows(2).map(|pair| Interval { start: pair[0], end: pair[1] }).collect();
    stills.retain(|still| still.length() >= MIN_STILL_LENGTH);
    stills.sort_by_key(|still| std::cmp::Reverse(still.length()));
    stills.truncate(MAX_STILL_INTERVALS);
    stills.sort();
    stills
}

impl Sampler<'_> {
    /// Picks a frame unless an identical one is picked already, and returns whether it did.
    fn pick(&mut self, tick: usize, reason: Option<(Range<usize>, Rect)>) -> bool {
        let stable = self.stable.mark_chosen(tick, reason.as_ref().map(|(ticks, _)| ticks.start));
        let new_content = reason.or(stable).map(|(ticks, region)| {
            let during = Interval { start: self.reader.time(ticks.start), end: self.reader.time(ticks.end) };
            NewContent { during, region }
        });
        let duplicate = self.picks.iter_mut().find(|pick| self.versions[pick.tick] == self.versions[tick]);
        let Some(duplicate) = duplicate else {
            self.picks.push(FramePick { tick, is_dense: false, new_content });
            return true;
        };
        duplicate.new_content = duplicate.new_content.or(new_content);
        false
    }

    fn is_new(&self, tick: usize) -> bool {
        self.picks.iter().all(|pick| self.versions[pick.tick] != self.versions[tick])
    }

    /// Returns the ticks in order of time.
    fn ticks_near_actions(&self, actions: &[LoggedAction], config: &config::AnalysisConfig) -> Vec<usize> {
        let window = Millis::from(config.action_window);
        let step = 1000 / config.dense_action_fps as usize;
        let Interval { start, end } = self.reader.interval;
        let times = (start.0..end.0).step_by(step).map(Millis);
        let near = times.filter(|&time| {
            actions.iter().any(|action| action.at - window <= time && time <= action.at + window)
        });
        let mut ticks: Vec<_> =
            near.map(|time| self.reader.tick_at(time)).filter(|&tick| self.is_new(tick)).collect();
        ticks.dedup_by_key(|tick| self.versions[*tick]);
        ticks
    }

    /// Returns the middle of the longest interval between two picks whose middle shows something new.
    fn middle_of_widest_gap(&self) -> Option<usize> {
        let mut times: Vec<_> = self.picks.iter().map(|pick| self.reader.time(pick.tick)).collect();
        times.sort();
        let gaps = times.windows(2).map(|pair| Interval { start: pair[0], end: pair[1] });
        let gaps = gaps.filter(|gap| gap.length() >= MIN_SPACING + MIN_SPACING);
        let middles = gaps.map(|gap| (gap.length(), self.reader.tick_at(gap.middle())));
        middles.filter(|&(_, tick)| self.is_new(tick)).max().map(|(_, tick)| tick)
    }
}

/// Keeps at most `max` ticks, evenly spread.
fn subsample(ticks: &mut Vec<usize>, max: usize) {
    if ticks.len() > max {
        *ticks = (0..max).map(|number| ticks[(2 * number + 1) * ticks.len() / (2 * max)]).collect();
    }
}
