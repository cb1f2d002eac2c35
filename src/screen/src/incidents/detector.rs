//! Finds the incidents in one screen's pages. No IO happens here.
//!
//! A stop screen or a loss of signal opens an occurrence at once, since nothing may ever follow. If the next
//! scene starts a boot, that same occurrence becomes a restart.

use std::time::Duration;

use base::clock::Timestamp;
use protocol::{IncidentCause, Size};

use super::boot::{Boot, Scene, is_firmware_mode};
use super::occurrence::Occurrence;
use super::page::Page;
use super::signs;

/// An earlier page belongs to an occurrence if it went this shortly before the last.
const LEAD_UP: Duration = Duration::from_secs(10);
/// A page is read a little after it comes, so the one before is certain only up to this long before.
const READ_DELAY: Duration = Duration::from_secs(1);
/// A banner comes, and a stop screen is complete, this soon after its scene begins.
const SETTLE_TIME: Duration = Duration::from_secs(30);
/// A computer that had no signal for longer was switched off, and did not restart.
const MAX_RESTART_GAP: Duration = Duration::from_secs(300);
/// HDMI drops for up to this long at each change of mode in a boot.
const MAX_MODE_GAP: Duration = Duration::from_secs(10);
const MIN_FULL_ROWS: usize = 8;
const MAX_PAGES: usize = 4;

pub enum Input {
    Page(Page),
    SignalLost(Timestamp),
}

#[derive(Debug)]
pub enum Effect {
    /// This replaces the last occurrence, if that has the same time.
    Record(Occurrence),
    /// The occurrence of this time was only a step of a boot.
    Withdraw(Timestamp),
}

#[derive(Default)]
pub struct Detector {
    boot: Boot,
    scene: Option<Scene>,
    /// The last page with text, the last of the scene before, and the last that lost a row about a problem.
    last: Option<Page>,
    previous_scene: Option<Page>,
    trouble: Option<Page>,
    /// The pages that led up to this scene. There are none if a boot in it would be no restart.
    lead_up: Vec<Page>,
    dark: Option<Darkness>,
    /// The occurrence that this scene or the next may still add to.
    open: Option<Occurrence>,
    effects: Vec<Effect>,
}

/// What has happened since the last page with text.
#[derive(Default, Clone, Copy)]
struct Darkness {
    lost_at: Option<Timestamp>,
    had_firmware_mode: bool,
}

impl Detector {
    pub fn handle(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::SignalLost(at) => self.lose_signal(at),
            Input::Page(page) if page.is_blank() => self.darken(page.at, Some(page.size)),
            Input::Page(page) => self.show(page),
        }
        std::mem::take(&mut self.effects)
    }

    fn darken(&mut self, at: Timestamp, size: Option<Size>) {
        self.note_shown_until(at);
        self.dark.get_or_insert_default().had_firmware_mode |= size.is_some_and(is_firmware_mode);
    }

    /// Moves the last page's time up, since the frame in which a still page came may have left the ring.
    fn note_shown_until(&mut self, at: Timestamp) {
        if let Some(last) = self.last.as_mut().filter(|_| self.dark.is_none()) {
            last.at = last.at.max(at.earlier_by(READ_DELAY));
        }
    }

    fn lose_signal(&mut self, at: Timestamp) {
        self.darken(at, None);
        self.dark.get_or_insert_default().lost_at.get_or_insert(at);
        if self.last.is_some() && self.open.as_ref().is_none_or(|open| open.is_over) {
            self.record(Occurrence::new(IncidentCause::SignalLost, at, self.recent_pages()));
        }
    }

    fn show(&mut self, page: Page) {
        if self.last.as_ref().is_some_and(|last| last.size != page.size) {
            self.darken(page.at, Some(page.size));
        }
        self.note_shown_until(page.at);
        let dark = self.dark.take();
        let stop = signs::stop_screen(&page).map(|(cause, row)| (cause, row.began));
        let is_new_scene = self.last.as_ref().is_none_or(|last| match dark {
            Some(_) => !last.is_kept_in(&page),
            None => last.is_replaced_by(&page) && !self.is_stop_scrolling(last, &page),
        });
        if is_new_scene {
            self.begin_scene(&page, dark);
        } else if let Some(last) = &self.last
            && last.rows_gone_in(&page).any(signs::is_trouble)
        {
            self.trouble = Some(last.clone());
        }
        if let Some(lost_at) = dark.and_then(|dark| dark.lost_at) {
            self.regain_signal(lost_at, page.at, is_new_scene);
        }
        let has_changed = self.last.as_ref().is_none_or(|last| page.rows_gone_in(last).next().is_some());
        self.last = Some(page.clone());
        match (self.open.clone().filter(|open| open.is_stop() && !open.is_over), stop) {
            (Some(open), _) if has_changed => self.continue_stop(open, page, stop.is_some()),
            (Some(_), _) => {}
            (None, Some((cause, began))) => {
                self.boot.finish();
                self.record(Occurrence::new(cause, began, self.recent_pages()));
            }
            (None, None) => self.look_for_boot(&page),
        }
    }

    /// A long trace can replace the whole page from one frame to the next.
    fn is_stop_scrolling(&self, last: &Page, page: &Page) -> bool {
        self.open
            .as_ref()
            .is_some_and(|open| open.is_stop() && !open.is_over && page.at - open.at < READ_DELAY)
            && [last, page]
                .iter()
                .all(|it| it.rows.len() >= MIN_FULL_ROWS && it.rows.iter().any(|row| row.is_kernel_log()))
    }

    fn begin_scene(&mut self, page: &Page, dark: Option<Darkness>) {
        self.lead_up = self.recent_pages();
        let last = self.last.as_ref();
        let was_firmware_mode = last.is_none_or(|last| is_firmware_mode(last.size));
        let has_mode_risen = last.is_some() && was_firmware_mode && !is_firmware_mode(page.size);
        self.scene = Some(Scene {
            first: page.clone(),
            was_dark: dark.is_some() || last.is_none(),
            may_be_opening: dark.is_some()
                || last.is_none_or(|last| last.rows.len() >= MIN_FULL_ROWS)
                || self.open.is_some(),
            has_mode_fallen: !was_firmware_mode && dark.is_some_and(|dark| dark.had_firmware_mode),
            has_mode_risen,
            is_placed: false,
        });
        self.previous_scene = self.last.take();
        self.open.take_if(|open| open.is_over);
        let Some(open) = self.open.take_if(|open| open.is_stop()) else { return };
        // A computer that has stopped leaves a dark screen only by a restart.
        if dark.is_some() {
            self.boot.start(page.at);
            self.lead_up.clear();
        }
        self.record(Occurrence { is_over: true, restarted_at: dark.map(|_| page.at), ..open });
    }

    fn regain_signal(&mut self, lost_at: Timestamp, now: Timestamp, is_new_scene: bool) {
        let is_loss = |open: &mut Occurrence| open.cause == IncidentCause::SignalLost;
        let Some(loss) = self.open.take_if(is_loss) else { return };
        if now - lost_at < MAX_MODE_GAP && is_new_scene && self.boot.is_under_way(now) {
            return self.effects.push(Effect::Withdraw(loss.at));
        }
        self.record(Occurrence { is_over: true, ..loss });
        if !is_new_scene || now - lost_at > MAX_RESTART_GAP {
            self.open = None;
            self.lead_up.clear();
        }
    }

    /// Keeps the page that names the fault, and the one on which the screen came to rest.
    fn continue_stop(&mut self, mut open: Occurrence, page: Page, is_stop_screen: bool) {
        if page.at - open.at > SETTLE_TIME {
            if !is_stop_screen {
                self.record(Occurrence { is_over: true, ..open });
                self.open = None;
            }
            return;
        }
        open.pages.pop_if(|last| is_stop_screen || signs::stop_screen(last).is_none());
        open.pages.push(page);
        open.pages.drain(..open.pages.len().saturating_sub(MAX_PAGES));
        self.record(open);
    }

    fn look_for_boot(&mut self, page: &Page) {
        let Some(scene) = self.scene.as_mut().filter(|scene| page.at - scene.first.at < SETTLE_TIME) else {
            return;
        };
        let at = scene.first.at;
        if !self.boot.observe(scene, page) || self.lead_up.is_empty() {
            return;
        }
        let pages = std::mem::take(&mut self.lead_up);
        let mut restart =
            self.open.take().unwrap_or_else(|| Occurrence::new(IncidentCause::Reset, at, pages));
        restart.cause = if restart.is_stop() { restart.cause } else { IncidentCause::Reset };
        self.record(Occurrence { is_over: true, restarted_at: Some(at), ..restart });
    }

    fn recent_pages(&self) -> Vec<Page> {
        let Some(last) = &self.last else { return Vec::new() };
        let earlier = [&self.trouble, &self.previous_scene].into_iter().flatten();
        let mut pages =
            Vec::from_iter(earlier.filter(|page| last.at - page.at < LEAD_UP).chain([last]).cloned());
        pages.sort_by_key(|page| page.at);
        pages
    }

    fn record(&mut self, occurrence: Occurrence) {
        if occurrence.restarted_at.is_some() {
            (self.previous_scene, self.trouble) = (None, None);
        }
        self.open = occurrence.restarted_at.is_none().then(|| occurrence.clone());
        self.effects.push(Effect::Record(occurrence));
    }
}
