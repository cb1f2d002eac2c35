//! Getting news of tasks to the user: queued, claimed, delivering, and then delivered or queued again.

use std::time::Duration;

use base::clock::Timestamp;
use protocol::TaskView;

use super::Board;
use crate::tasks::task::{Delivery, Task};

/// Each piece of news starts it again, so tasks that end together are told of together.
pub const WINDOW: Duration = Duration::from_millis(500);
const MOST_AT_ONCE: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct News {
    pub due: Timestamp,
    /// Rises with each result, and is zero if there is none. The box wakes once for each rise, at most.
    pub batch: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Bulletin {
    /// Results, and what tasks need the user to do.
    Updates(Vec<TaskView>),
    /// To be said word for word, since no model may soften it.
    Question(String),
}

impl Board {
    pub fn news(&self) -> Option<News> {
        let queued = self.tasks.values().filter(|task| task.news == Some(Delivery::Queued));
        let batch = queued.map(|task| if task.is_worth_waking_for() { self.batch } else { 0 }).max()?;
        Some(News { due: self.latest_news + WINDOW, batch })
    }

    pub fn claim(&mut self) {
        self.move_news(Delivery::Queued, Delivery::Claimed);
    }

    /// Of what was claimed, gives that which still holds. What does not fit is queued again.
    pub fn begin_delivery(&mut self) -> Option<Bulletin> {
        let claimed = self.tasks.values_mut().filter(|task| task.news == Some(Delivery::Claimed));
        let (asking, others): (Vec<_>, Vec<_>) = claimed.partition(|task| task.question().is_some());
        let question = asking.first().and_then(|task| task.question()).map(|question| question.words.clone());
        let deliver = |task: &mut Task| {
            task.news = Some(Delivery::Delivering);
            task.view()
        };
        let told = if asking.is_empty() { others } else { asking };
        let updates: Vec<_> = told.into_iter().take(MOST_AT_ONCE).map(deliver).collect();
        if self.tasks.values().any(|task| task.news == Some(Delivery::Claimed)) {
            self.move_news(Delivery::Claimed, Delivery::Queued);
            self.batch += 1;
        }
        question.map(Bulletin::Question).or((!updates.is_empty()).then_some(Bulletin::Updates(updates)))
    }

    pub fn delivered(&mut self) {
        for task in self.tasks.values_mut().filter(|task| task.news == Some(Delivery::Delivering)) {
            task.news = None;
            self.changed.insert(task.id);
        }
    }

    /// The delivery was cut short, or never began.
    pub fn release(&mut self) {
        self.move_news(Delivery::Claimed, Delivery::Queued);
        self.move_news(Delivery::Delivering, Delivery::Queued);
    }

    fn move_news(&mut self, from: Delivery, to: Delivery) {
        self.tasks.values_mut().filter(|task| task.news == Some(from)).for_each(|task| task.news = Some(to));
    }
}
