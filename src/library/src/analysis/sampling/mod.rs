//! Choosing which frames of a chunk a model sees, from the change index and the log of actions.
//!
//! After the two ends, three sources take turns: what came and went, as replay selects it; what
//! stayed ([`lasting`]); and the frames around each action. What is left of the budget is spread
//! over the rest of the chunk. Two frames with no change between them count as one, so a still
//! screen costs one picture.

mod lasting;

use std::ops::Range;

use base::config;
use capture::change;
use lasting::Stays;
use protocol::Rect;

use crate::recording::{Deed, Excerpt, Interval, Millis};

const LEAST_FRAMES: usize = 3;
/// Frames nearer than this to a chosen one are not taken just to fill the budget.
const LEAST_SPACING: Millis = Millis(1000);
const NOTABLE_STILLNESS: Millis = Millis(3000);
const MOST_STILLNESSES: usize = 3;

#[derive(Debug, Clone)]
pub struct Pick {
    pub tick: usize,
    /// It was taken only for being near an action.
    pub is_dense: bool,
    pub novelty: Option<Novelty>,
}

/// What a frame was chosen for.
#[derive(Debug, Clone, Copy)]
pub struct Novelty {
    pub during: Interval,
    pub region: Rect,
}

struct Sampler<'a> {
    excerpt: &'a Excerpt,
    /// For each tick, how many up to it changed anything.
    states: Vec<usize>,
    stays: Stays,
    picks: Vec<Pick>,
}

/// Most telling first. Each halving of a chunk halves its budgets, or it would ask no less of the host.
pub fn choose(excerpt: &Excerpt, deeds: &[Deed], config: &config::Analysis, halvings: u32) -> Vec<Pick> {
    let budget = (config.max_frames >> halvings).max(LEAST_FRAMES.min(config.max_frames));
    let (runs, last) = (excerpt.runs(), excerpt.ticks() - 1);
    let states = (0..=last).scan(0, |state, tick| {
        *state += usize::from(!excerpt.changes(tick).is_empty());
        Some(*state)
    });
    let mut sampler =
        Sampler { excerpt, states: states.collect(), stays: Stays::of(&runs), picks: Vec::new() };
    sampler.take(0, None);

    let mut moments = change::choose(&runs, budget).into_iter().peekable();
    while sampler.picks.len() + 1 < budget && (moments.peek().is_some() || sampler.stays.best().is_some()) {
        if let Some(moment) = moments.next() {
            let frames = moment.frames.start as usize..moment.frames.end as usize;
            sampler.take(moment.clearest as usize, Some((frames, moment.region)));
        }
        if let Some(tick) = sampler.stays.best().filter(|_| sampler.picks.len() + 1 < budget) {
            sampler.take(tick, None);
        }
    }
    if sampler.take(last, None) {
        sampler.picks[1..].rotate_right(1);
    }

    let mut dense = sampler.around(deeds, config);
    thin(&mut dense, config.max_dense_action_frames >> halvings);
    let (chosen, total) = (sampler.picks.len(), budget + dense.len());
    for (number, tick) in dense.into_iter().enumerate() {
        let place = (3 + 2 * number).min(chosen + number);
        sampler.picks.insert(place, Pick { tick, is_dense: true, novelty: None });
    }
    while sampler.picks.len() < total && sampler.widest_hole().is_some_and(|tick| sampler.take(tick, None)) {}
    sampler.picks
}

/// The longest stretches in which nothing changed, in order of time. No set of frames could show those.
pub fn stillnesses(excerpt: &Excerpt) -> Vec<Interval> {
    let changes = (1..excerpt.ticks()).filter(|&tick| !excerpt.changes(tick).is_empty());
    let times: Vec<_> =
        [0].into_iter().chain(changes).chain([excerpt.ticks()]).map(|tick| excerpt.time(tick)).collect();
    let mut stills: Vec<_> = times.windows(2).map(|pair| Interval { start: pair[0], end: pair[1] }).collect();
    stills.retain(|still| still.length() >= NOTABLE_STILLNESS);
    stills.sort_by_key(|still| std::cmp::Reverse(still.length()));
    stills.truncate(MOST_STILLNESSES);
    stills.sort();
    stills
}

impl Sampler<'_> {
    /// Gives whether it is a new picture.
    fn take(&mut self, tick: usize, reason: Option<(Range<usize>, Rect)>) -> bool {
        let stay = self.stays.show(tick, reason.as_ref().map(|(ticks, _)| ticks.start));
        let novelty = reason.or(stay).map(|(ticks, region)| {
            let during =
                Interval { start: self.excerpt.time(ticks.start), end: self.excerpt.time(ticks.end) };
            Novelty { during, region }
        });
        let twin = self.picks.iter_mut().find(|pick| self.states[pick.tick] == self.states[tick]);
        let Some(twin) = twin else {
            self.picks.push(Pick { tick, is_dense: false, novelty });
            return true;
        };
        twin.novelty = twin.novelty.or(novelty);
        false
    }

    fn is_new(&self, tick: usize) -> bool {
        self.picks.iter().all(|pick| self.states[pick.tick] != self.states[tick])
    }

    /// In order of time.
    fn around(&self, deeds: &[Deed], config: &config::Analysis) -> Vec<usize> {
        let (window, step) = (Millis::from(config.action_window), 1000 / config.dense_action_fps as usize);
        let Interval { start, end } = self.excerpt.interval;
        let times = (start.0..end.0).step_by(step).map(Millis);
        let near = times
            .filter(|&time| deeds.iter().any(|deed| deed.at - window <= time && time <= deed.at + window));
        let mut ticks: Vec<_> =
            near.map(|time| self.excerpt.tick_at(time)).filter(|&tick| self.is_new(tick)).collect();
        ticks.dedup_by_key(|tick| self.states[*tick]);
        ticks
    }

    /// The middle of the longest stretch between two picks, where that shows something else.
    fn widest_hole(&self) -> Option<usize> {
        let mut times: Vec<_> = self.picks.iter().map(|pick| self.excerpt.time(pick.tick)).collect();
        times.sort();
        let holes = times.windows(2).map(|pair| Interval { start: pair[0], end: pair[1] });
        let holes = holes.filter(|hole| hole.length() >= LEAST_SPACING + LEAST_SPACING);
        let middles = holes.map(|hole| (hole.length(), self.excerpt.tick_at(hole.middle())));
        middles.filter(|&(_, tick)| self.is_new(tick)).max().map(|(_, tick)| tick)
    }
}

/// Keeps `most`, evenly spread.
fn thin(ticks: &mut Vec<usize>, most: usize) {
    if ticks.len() > most {
        *ticks = (0..most).map(|number| ticks[(2 * number + 1) * ticks.len() / (2 * most)]).collect();
    }
}
