//! Keeps the text and a few frames from before each loss of signal, reset or stop screen, in RAM.
//!
//! The [`worker`] gives each screen's stream of text to a [`detector`], which knows stop screens by their
//! [`signs`] and follows each [`boot`]. What it finds goes into the [`history`], and the worker then copies a
//! frame of each page out of the ring.

mod boot;
mod detector;
mod history;
mod likeness;
mod occurrence;
mod page;
mod signs;
mod summary;
#[cfg(test)]
mod tests;
mod worker;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use base::clock::Timestamp;
use base::config::INCIDENT_BYTES;
use base::evidence::{Audience, Denial};
use base::messages::Messages;
use base::privacy::{ForgetMode, TextPattern};
use capture::deny_list::DenyList;
use capture::screen_text::ScreenText;
use history::{Entry, History};
use page::Page;
use parking_lot::Mutex;
use picture::EncodedImage;
use protocol::{Incident, IncidentList, ScreenName, Seconds, WallTime};
pub use summary::IncidentSummary;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub struct Incidents {
    text: Arc<ScreenText>,
    inner: Mutex<Inner>,
    has_new_pages: Notify,
}

#[derive(Default)]
struct Inner {
    history: History,
    /// The frame of each page, by its screen and time. It is `None` if it could not be had, or made way.
    pictures: HashMap<(ScreenName, Timestamp), Option<PagePicture>>,
    /// Whatever erases cancels these tokens, so that no detector brings back a page that it still holds.
    sessions: HashMap<ScreenName, CancellationToken>,
}

struct PagePicture {
    id: Uuid,
    image: EncodedImage,
    /// The verdict on the frame itself, when it was copied.
    denial: Option<Denial>,
}

impl Incidents {
    pub fn new(text: Arc<ScreenText>) -> Self {
        Self { text, inner: Mutex::default(), has_new_pages: Notify::new() }
    }

    pub fn list(&self, audience: Audience) -> IncidentList {
        let list = self.text.deny_list.current();
        let inner = self.inner.lock();
        let (entries, withheld): (Vec<_>, Vec<_>) = inner.visible(&list, audience).unzip();
        IncidentList {
            summary: inner.summarize(&entries, &list).map(|summary| summary.text(&Messages::default())),
            incidents: entries
                .iter()
                .zip(withheld)
                .map(|(entry, withheld)| inner.view(entry, withheld))
                .collect(),
        }
    }

    /// Returns one sentence on the incident that matters most, among those of these screens or else of all.
    pub fn summary(&self, screens: &[String], audience: Audience) -> Option<IncidentSummary> {
        let list = self.text.deny_list.current();
        let inner = self.inner.lock();
        let mut entries = Vec::from_iter(inner.visible(&list, audience).map(|(entry, _)| entry));
        entries.retain(|entry| screens.is_empty() || screens.iter().any(|name| entry.screen == **name));
        inner.summarize(&entries, &list)
    }

    pub fn picture(&self, id: Uuid, audience: Audience) -> Result<Option<EncodedImage>, Denial> {
        let list = self.text.deny_list.current();
        let inner = self.inner.lock();
        let found = inner.pages().find_map(|(screen, page)| {
            Some((screen, page, inner.picture_of(screen, page).filter(|picture| picture.id == id)?))
        });
        let Some((screen, page, picture)) = found else { return Ok(None) };
        inner.denial(screen, page, &list, audience).map_or(Ok(Some(picture.image.clone())), Err)
    }

    /// Deletes the incidents that reach into `span`, or only those that hold `text`. Returns their number.
    pub fn forget(&self, span: &Range<WallTime>, text: Option<&TextPattern>, mode: ForgetMode) -> usize {
        let is_unwanted = |entry: &Entry| {
            let shown = entry.last.span();
            entry.first_at.wall_time().min(*shown.start()) < span.end
                && *shown.end() >= span.start
                && text.is_none_or(|text| entry.last.pages.iter().any(|page| text.is_in(&page.text())))
        };
        let mut inner = self.inner.lock();
        let count = inner.history.list().iter().filter(|entry| is_unwanted(entry)).count();
        if mode == ForgetMode::Delete {
            inner.erase(None, is_unwanted);
        }
        count
    }

    /// Drops what a screen showed from that time on, for a suspension.
    pub fn truncate_from(&self, screen: &str, since: Timestamp) {
        self.inner.lock().erase(Some(screen), |entry| entry.last.last_shown() >= since);
    }

    /// Drops everything, for the privacy pause.
    pub fn wipe(&self) {
        self.inner.lock().erase(None, |_| true);
    }
}

impl Inner {
    fn pages(&self) -> impl Iterator<Item = (&ScreenName, &Page)> {
        self.history.held().flat_map(|entry| entry.last.pages.iter().map(|page| (&entry.screen, page)))
    }

    fn picture_of(&self, screen: &ScreenName, page: &Page) -> Option<&PagePicture> {
        self.pictures.get(&(screen.clone(), page.at))?.as_ref()
    }

    /// Judges a page by the list that is in force now, which may have gained or lost phrases since.
    fn denial(
        &self,
        screen: &ScreenName,
        page: &Page,
        list: &DenyList,
        audience: Audience,
    ) -> Option<Denial> {
        if !list.hides_from(audience) {
            return None;
        }
        let of_frame = self.picture_of(screen, page).and_then(|picture| picture.denial.clone());
        let stands =
            |denial: &Denial| denial.phrase().is_none_or(|phrase| list.phrases().any(|it| it == phrase));
        let earlier = page.denied_phrase.clone().map(Denial::Phrase).into_iter().chain(of_frame).find(stands);
        earlier.or_else(|| list.phrase_in(&page.text()).map(|phrase| Denial::Phrase(phrase.into())))
    }

    /// Returns each incident with only the pages that `audience` may see, and whether it has others.
    fn visible(&self, list: &DenyList, audience: Audience) -> impl Iterator<Item = (Entry, bool)> {
        self.history.list().into_iter().map(move |mut entry| {
            let all = entry.last.pages.len();
            entry.last.pages.retain(|page| self.denial(&entry.screen, page, list, audience).is_none());
            let withheld = entry.last.pages.len() < all;
            (entry, withheld)
        })
    }

    fn summarize(&self, entries: &[Entry], list: &DenyList) -> Option<IncidentSummary> {
        summary::summarize(entries, Timestamp::now(), |screen, page| {
            self.denial(screen, page, list, Audience::Other)
        })
    }

    fn view(
        &self,
        Entry { screen, first_at, count, restarts, last, .. }: &Entry,
        withheld: bool,
    ) -> Incident {
        let url =
            |page: &Page| Some(format!("/api/incidents/pictures/{}", self.picture_of(screen, page)?.id));
        let pictures = Vec::from_iter(last.pages.iter().filter_map(url));
        let mut seen = HashSet::new();
        let rows = last
            .pages
            .iter()
            .flat_map(|page| page.rows.iter())
            .filter(|row| seen.insert((row.id, &row.text)));
        let headline = last.headline();
        Incident {
            screen: screen.clone(),
            cause: last.cause,
            time: last.at.wall_time(),
            age: Seconds(last.at.elapsed()),
            first_time: first_at.wall_time(),
            count: *count,
            restarts: *restarts,
            headline: headline.map(|(_, row)| row.redactor.apply(row.message())).unwrap_or_default(),
            text: Vec::from_iter(rows.map(|row| row.redactor.apply(&row.text))).join("\n"),
            picture: headline.and_then(|(page, _)| url(page)).or_else(|| pictures.last().cloned()),
            pictures,
            withheld,
        }
    }

    fn erase(&mut self, screen: Option<&str>, is_unwanted: impl Fn(&Entry) -> bool) {
        let is_meant = |name: &ScreenName| screen.is_none_or(|screen| *name == *screen);
        self.sessions.extract_if(|name, _| is_meant(name)).for_each(|(_, session)| session.cancel());
        self.history.remove(|entry| is_meant(&entry.screen) && is_unwanted(entry));
        self.trim();
    }

    /// Drops the pictures of pages that are gone, and then others until all fits. Those that show a headline go
    /// last, and the oldest first.
    fn trim(&mut self) {
        let mut ranks = HashMap::new();
        for Entry { screen, last, .. } in self.history.held() {
            let main = last.headline().map(|(page, _)| page.at);
            let rank = |page: &Page| (!last.is_routine(), main == Some(page.at), page.at);
            ranks.extend(last.pages.iter().map(|page| ((screen.clone(), page.at), rank(page))));
        }
        self.pictures.retain(|key, _| ranks.contains_key(key));
        let mut bytes: usize = self.pages().map(|(_, page)| page.bytes()).sum();
        let mut pictures = Vec::from_iter(&mut self.pictures);
        pictures.sort_by_key(|(key, _)| ranks[*key]);
        for (_, picture) in pictures.into_iter().rev() {
            bytes += picture.as_ref().map_or(0, |picture| picture.image.bytes.len());
            picture.take_if(|_| bytes > INCIDENT_BYTES);
        }
    }
}
