//! Choosing which frames of a chunk a model sees, from the change index and the log of actions.
//!
//! After the two ends, three sources take turns: what came and went, as replay selects it; what
//! stayed ([`stable_regions`]); and the frames around each action. What is left of the budget is spread
//! over the rest of the chunk. Two frames with no change between them count as one, so a still
//! screen costs one picture.

mod stable_regions;

use std::ops::Range;

use base::config;
use capture::change;
use protocol::Rect;
use stable_regions::StableRegions;

use crate::recording::{Interval, LoggedAction, Millis, RecordingReader};

const MIN_FRAMES: usize = 3;
/// Frames nearer than this to a chosen one are not taken just to fill the budget.
const MIN_SPACING: Millis = Millis(1000);
const MIN_STILL_LENGTH: Millis = Millis(3000);
const MAX_STILL_INTERVALS: usize = 3;

#[derive(Debug, Clone)]
pub struct FramePick {
    pub tick: usize,
    /// It was taken only for being near an action.
    pub is_dense: bool,
    pub new_content: Option<NewContent>,
}

/// What a frame was chosen for.
#[derive(Debug, Clone, Copy)]
pub struct NewContent {
    pub during: Interval,
    pub region: Rect,
}

struct Sampler<'a> {
    reader: &'a RecordingReader,
    /// For each tick, how many up to it changed anything.
    versions: Vec<usize>,
    stable: StableRegions,
    picks: Vec<FramePick>,
}

/// Most telling first. Each halving of a chunk halves its budgets, or it would ask no less of the host.
pub fn choose(
    reader: &RecordingReader,
    actions: &[LoggedAction],
    config: &config::AnalysisConfig,
    split_depth: u32,
) -> Vec<FramePick> {
    let budget = (config.max_frames >> split_depth).max(MIN_FRAMES.min(config.max_frames));
    let (runs, last) = (reader.mode_spans(), reader.ticks() - 1);
    let states = (0..=last).scan(0, |state, tick| {
        *state += usize::from(!reader.changes(tick).is_empty());
        Some(*state)
    });
    let mut sampler = Sampler {
        reader,
        versions: states.collect(),
        stable: StableRegions::from_spans(&runs),
        picks: Vec::new(),
    };
    sampler.pick(0, None);

    let mut moments = change::select_moments(&runs, budget).into_iter().peekable();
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
    let (chosen, total) = (sampler.picks.len(), budget + dense.len());
    for (number, tick) in dense.into_iter().enumerate() {
        let place = (3 + 2 * number).min(chosen + number);
        sampler.picks.insert(place, FramePick { tick, is_dense: true, new_content: None });
    }
    while sampler.picks.len() < total
        && sampler.middle_of_widest_gap().is_some_and(|tick| sampler.pick(tick, None))
    {}
    sampler.picks
}

/// The longest stretches in which nothing changed, in order of time. No set of frames could show those.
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
    /// Gives whether it is a new picture.
    fn pick(&mut self, tick: usize, reason: Option<(Range<usize>, Rect)>) -> bool {
        let stay = self.stable.mark_chosen(tick, reason.as_ref().map(|(ticks, _)| ticks.start));
        let new_content = reason.or(stay).map(|(ticks, region)| {
            let during = Interval { start: self.reader.time(ticks.start), end: self.reader.time(ticks.end) };
            NewContent { during, region }
        });
        let twin = self.picks.iter_mut().find(|pick| self.versions[pick.tick] == self.versions[tick]);
        let Some(twin) = twin else {
            self.picks.push(FramePick { tick, is_dense: false, new_content });
            return true;
        };
        twin.new_content = twin.new_content.or(new_content);
        false
    }

    fn is_new(&self, tick: usize) -> bool {
        self.picks.iter().all(|pick| self.versions[pick.tick] != self.versions[tick])
    }

    /// In order of time.
    fn ticks_near_actions(&self, actions: &[LoggedAction], config: &config::AnalysisConfig) -> Vec<usize> {
        let (window, step) = (Millis::from(config.action_window), 1000 / config.dense_action_fps as usize);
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

    /// The middle of the longest stretch between two picks, where that shows something else.
    fn middle_of_widest_gap(&self) -> Option<usize> {
        let mut times: Vec<_> = self.picks.iter().map(|pick| self.reader.time(pick.tick)).collect();
        times.sort();
        let holes = times.windows(2).map(|pair| Interval { start: pair[0], end: pair[1] });
        let holes = holes.filter(|hole| hole.length() >= MIN_SPACING + MIN_SPACING);
        let middles = holes.map(|hole| (hole.length(), self.reader.tick_at(hole.middle())));
        middles.filter(|&(_, tick)| self.is_new(tick)).max().map(|(_, tick)| tick)
    }
}

/// Keeps `most`, evenly spread.
fn subsample(ticks: &mut Vec<usize>, most: usize) {
    if ticks.len() > most {
        *ticks = (0..most).map(|number| ticks[(2 * number + 1) * ticks.len() / (2 * most)]).collect();
    }
}
