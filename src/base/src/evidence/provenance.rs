//! Where a result's words came from. The rules on authority and on forgetting rest on this.

use std::ops::RangeInclusive;

use protocol::{TaskId, TaskView, Trust, WallTime};

use crate::clock::Timestamp;

/// Beyond this, the spans that lie closest together are joined.
const MAX_SPANS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Provenance {
    pub trust: Trust,
    /// The spans of the screen that the words may quote. Forgetting any part of one deletes them.
    pub spans: Vec<RangeInclusive<WallTime>>,
    /// The tasks whose goals or reports the words quote. Forgetting a step of one deletes them too.
    pub tasks: Vec<TaskId>,
}

impl Provenance {
    /// The words are the user's or the box's own.
    pub const TRUSTED: Self = Self { trust: Trust::User, spans: Vec::new(), tasks: Vec::new() };
    /// Someone else wrote the words, as with a document or a file's name.
    pub const UNTRUSTED: Self = Self { trust: Trust::Screen, spans: Vec::new(), tasks: Vec::new() };

    pub fn from_screen(spans: impl IntoIterator<Item = RangeInclusive<WallTime>>) -> Self {
        Self { spans: spans.into_iter().collect(), ..Self::UNTRUSTED }
    }

    /// The words were read from the screen between `start` and now.
    pub fn from_screen_since(start: Timestamp) -> Self {
        Self::from_screen([start.wall_time()..=WallTime::now()])
    }

    /// A task has its result and its requests to the user from the screen. Its goal has the user's authority.
    pub fn from_tasks(tasks: &[TaskView]) -> Self {
        let has_report = tasks.iter().any(|task| task.result.is_some() || task.pending_action.is_some());
        let trust = if has_report { Trust::Screen } else { Trust::User };
        Self { trust, spans: Vec::new(), tasks: tasks.iter().map(|task| task.id).collect() }
    }

    /// Returns whether nothing that can be forgotten lies behind the words.
    pub fn has_no_source(&self) -> bool {
        self.spans.is_empty() && self.tasks.is_empty()
    }

    pub fn merge(&mut self, other: Self) {
        self.trust = self.trust.max(other.trust);
        self.inherit(other);
    }

    /// Takes over the sources of words that these words repeat, so that both are forgotten together.
    pub fn inherit(&mut self, Self { spans, tasks, .. }: Self) {
        self.tasks.extend(tasks);
        self.tasks.sort_unstable();
        self.tasks.dedup();
        self.spans.extend(spans);
        self.spans = join_spans(std::mem::take(&mut self.spans));
        while self.spans.len() > MAX_SPANS {
            let gap = |&at: &usize| *self.spans[at].start() - *self.spans[at - 1].end();
            let at = (1..self.spans.len()).min_by_key(gap).expect("there are several spans");
            let later = self.spans.remove(at);
            self.spans[at - 1] = *self.spans[at - 1].start()..=*later.end();
        }
    }
}

impl FromIterator<Self> for Provenance {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::TRUSTED;
        parts.into_iter().for_each(|part| whole.merge(part));
        whole
    }
}

/// Sorts spans, and joins those that overlap.
pub fn join_spans(mut spans: Vec<RangeInclusive<WallTime>>) -> Vec<RangeInclusive<WallTime>> {
    spans.sort_by_key(|span| *span.start());
    spans.dedup_by(|later, earlier| {
        let overlaps = later.start() <= earlier.end();
        if overlaps {
            *earlier = *earlier.start()..=*earlier.end().max(later.end());
        }
        overlaps
    });
    spans
}
