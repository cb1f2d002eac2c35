//! The box's side of the optional program on the watched computer.
//!
//! It sends a [`Report`] on each change and every few seconds, and answers the box's requests for
//! the files that the user has selected ([`handover`]).
//!
//! Invariants:
//! - A report is used only while it is fresh. Then it is as if there were no companion.
//! - While a fresh one says that the computer is locked, or that a denied window is in front, its
//!   screens are not captured, and nothing of the report is told.

mod handover;
mod log;
mod report;

use std::sync::Arc;

use base::clock::Timestamp;
use base::config;
use base::config::Settings;
use base::events::Events;
pub use handover::{Answer, Handover, HandoverError, Wanted};
use log::Log;
use parking_lot::Mutex;
use protocol::{Event, Seconds};
pub use report::{Report, Window};
use serde::Serialize;
use tokio::sync::watch;
use utoipa::ToSchema;

use crate::replay::Replay;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unreported {
    #[error("the companion is not running on the computer")]
    Absent,
    #[error("the computer is locked")]
    Locked,
    #[error("a window that the deny list names is in front")]
    Denied,
    #[error("the box is paused")]
    Paused,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct CompanionStatus {
    /// `connected`, `locked`, `denied`, `absent`, or `off` while none is paired or has reported.
    state: &'static str,
    paired: bool,
    /// Seconds since the last report.
    #[serde(skip_serializing_if = "Option::is_none")]
    age: Option<Seconds>,
}

pub struct Companion {
    pub handover: Handover,
    config: Mutex<config::Companion>,
    replay: Arc<Replay>,
    events: Events,
    log: watch::Sender<Log>,
}

impl Companion {
    pub fn new(settings: &Settings, replay: Arc<Replay>, events: Events) -> Arc<Self> {
        let (config, handover, log) =
            (settings.config().companion.into(), Handover::default(), Default::default());
        let this = Arc::new(Self { handover, config, replay, events, log });
        let follower = Arc::downgrade(&this);
        settings.follow(&["companion"], move |config| {
            follower.upgrade().inspect(|this| this.config.lock().clone_from(&config.companion));
        });
        this
    }

    /// When this returns, capture has stopped if it has to.
    pub fn receive(&self, report: Report) {
        let mut report = report.vetted(&self.replay.text.censor.list());
        if self.replay.capture.is_paused() {
            report = report.and(Err(Unreported::Paused));
        }
        self.change(|log| log.note(report.map(Arc::new), Timestamp::now()));
    }

    /// Lets each report go stale. Never returns.
    pub async fn watch(&self) {
        let mut reports = self.log.subscribe();
        loop {
            let stale_at = reports.borrow_and_update().stale_at();
            match stale_at {
                Some(due) => {
                    tokio::time::sleep(due - Timestamp::now()).await;
                    self.change(|log| log.expire(Timestamp::now()));
                }
                None => drop(reports.changed().await),
            }
        }
    }

    pub fn report(&self) -> Result<Arc<Report>, Unreported> {
        if self.replay.capture.is_paused() {
            return Err(Unreported::Paused);
        }
        self.log.borrow().fresh(Timestamp::now())
    }

    /// If that screen is the reporting computer's.
    pub fn report_on(&self, screen: &str) -> Option<Arc<Report>> {
        self.report().ok().filter(|_| self.covers(screen))
    }

    /// What was in front on that screen, not long ago.
    pub fn window_at(&self, screen: &str, time: Timestamp) -> Option<Window> {
        self.log.borrow().window_at(time).filter(|_| self.covers(screen))
    }

    pub fn earlier_windows(&self) -> Vec<Window> {
        self.log.borrow().earlier_windows(Timestamp::now())
    }

    /// Changes with each report.
    pub fn reports(&self) -> watch::Receiver<impl Send + Sync + use<>> {
        self.log.subscribe()
    }

    pub fn suggests_vault(&self) -> bool {
        self.config.lock().suggest_vault
    }

    pub fn is_in_use(&self) -> bool {
        self.status().state != "off"
    }

    pub fn forget(&self) {
        self.log.send_modify(Log::forget_the_past);
    }

    pub fn status(&self) -> CompanionStatus {
        let (log, paired) = (self.log.borrow(), self.config.lock().token.is_some());
        let age = log.heard_at().map(|time| Seconds(time.elapsed()));
        CompanionStatus { state: if paired || age.is_some() { state(&log) } else { "off" }, paired, age }
    }

    fn covers(&self, screen: &str) -> bool {
        let config = self.config.lock();
        config.screens.is_empty() || config.screens.iter().any(|name| name == screen)
    }

    fn change(&self, change: impl FnOnce(&mut Log)) {
        self.log.send_modify(|log| {
            let before = state(log);
            change(log);
            let veil =
                log.latest().err().filter(|why| matches!(why, Unreported::Locked | Unreported::Denied));
            for screen in self.replay.capture.screen_names() {
                self.replay.veil(screen, veil.filter(|_| self.covers(screen)).map(|why| why.to_string()));
            }
            if state(log) != before {
                tracing::info!("companion: {}", state(log));
                self.events.publish(Event::Companion { state: state(log) });
            }
        });
    }
}

fn state(log: &Log) -> &'static str {
    match log.latest() {
        Ok(_) | Err(Unreported::Paused) => "connected",
        Err(Unreported::Locked) => "locked",
        Err(Unreported::Denied) => "denied",
        Err(Unreported::Absent) => "absent",
    }
}
