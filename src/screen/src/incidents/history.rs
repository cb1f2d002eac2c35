//! Keeps the last incidents, and counts their repeats. No IO happens here.

use std::collections::BTreeMap;

use base::clock::Timestamp;
use protocol::ScreenName;

use super::detector::Effect;
use super::occurrence::Occurrence;

pub const MAX_INCIDENTS: usize = 8;

#[derive(Debug, Clone)]
pub struct Entry {
    pub screen: ScreenName,
    pub first_at: Timestamp,
    pub count: u32,
    pub restarts: u32,
    /// The latest restart, which may have followed an earlier occurrence than the last.
    pub restarted_at: Option<Timestamp>,
    pub last: Occurrence,
}

#[derive(Default)]
pub struct History {
    /// Oldest first.
    filed: Vec<Entry>,
    /// Each screen's newest occurrence may still change, so it pushes nothing out until the next one comes.
    newest: BTreeMap<ScreenName, Entry>,
}

impl History {
    pub fn apply(&mut self, screen: &ScreenName, effect: Effect) {
        let newest = self.newest.remove(screen);
        let (is_replaced, next) = match effect {
            Effect::Withdraw(at) => (newest.as_ref().is_some_and(|it| it.last.at == at), None),
            Effect::Record(next) => (newest.as_ref().is_some_and(|it| is_same(&it.last, &next)), Some(next)),
        };
        if let Some(mut entry) = newest.filter(|_| !is_replaced) {
            entry.last.is_over = true;
            file(&mut self.filed, entry);
        }
        self.newest.extend(next.map(|last| {
            let (restarts, restarted_at) = (last.restarted_at.is_some().into(), last.restarted_at);
            (
                screen.clone(),
                Entry { screen: screen.clone(), first_at: last.at, count: 1, restarts, restarted_at, last },
            )
        }));
    }

    /// Returns the incidents, newest first.
    pub fn list(&self) -> Vec<Entry> {
        let mut entries = self.filed.clone();
        self.newest.values().for_each(|entry| file(&mut entries, entry.clone()));
        entries.reverse();
        entries
    }

    /// Returns all that is held, which includes what [`Self::list`] merges or leaves out.
    pub fn held(&self) -> impl Iterator<Item = &Entry> {
        self.filed.iter().chain(self.newest.values())
    }

    pub fn remove(&mut self, is_unwanted: impl Fn(&Entry) -> bool) {
        self.filed.retain(|entry| !is_unwanted(entry));
        self.newest.retain(|_, entry| !is_unwanted(entry));
    }
}

/// After a forget, a stop screen that is still there is found anew.
fn is_same(old: &Occurrence, new: &Occurrence) -> bool {
    old.at == new.at || old.is_stop() && !old.is_over && new.repeats(old)
}

fn file(entries: &mut Vec<Entry>, mut entry: Entry) {
    if let Some(at) = entries.iter().position(|it| it.screen == entry.screen && entry.last.repeats(&it.last))
    {
        let earlier = entries.remove(at);
        entry.first_at = earlier.first_at;
        entry.count += earlier.count;
        entry.restarts += earlier.restarts;
        entry.restarted_at = entry.restarted_at.max(earlier.restarted_at);
    }
    entries.insert(entries.partition_point(|it| it.last.at <= entry.last.at), entry);
    if entries.len() > MAX_INCIDENTS {
        entries.remove(entries.iter().position(|it| it.last.is_routine()).unwrap_or(0));
    }
}
