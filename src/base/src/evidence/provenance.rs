//! Where a result's words came from. The rules on authority and on forgetting rest on this.

use std::ops::RangeInclusive;

use protocol::{TaskId, TaskView, Trust, WallTime};

use crate::clock::Timestamp;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Provenance {
    pub trust: Trust,
    /// The spans of the screen that the words may quote. Forgetting any part of one deletes them.
    pub spans: Vec<RangeInclusive<WallTime>>,
    /// The tasks whose reports the words quote. Forgetting a step of one deletes them too.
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

    /// A task has its result and its requests to the user from the screen. Its goal is the user's.
    pub fn from_tasks(tasks: &[TaskView]) -> Self {
        let reporting = tasks.iter().filter(|task| task.result.is_some() || task.pending_action.is_some());
        let tasks: Vec<_> = reporting.map(|task| task.id).collect();
        if tasks.is_empty() { Self::TRUSTED } else { Self { tasks, ..Self::UNTRUSTED } }
    }

    pub fn merge(&mut self, other: Self) {
        self.trust = self.trust.max(other.trust);
        self.spans.extend(other.spans);
        self.tasks.extend(other.tasks);
    }
}
