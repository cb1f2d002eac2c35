//! The box's end of the link to the companion, an optional program on the watched computer.
//!
//! The companion sends a [`CompanionReport`] on each change and every few seconds, and answers the box's
//! requests for the files that the user has selected ([`file_transfer`]).
//!
//! Invariants:
//! - A report is used only while it is fresh. After that it is as if there were no companion.
//! - While the last report says that the computer is locked, or that a denied window is in front, its
//!   screens are not captured, and nothing of the report is passed on. If the companion then falls silent,
//!   that lasts until the signal changes or the owner resumes.

mod file_transfer;
mod report;
mod report_log;

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::config;
use base::config::Settings;
use base::events::EventBus;
pub use file_transfer::{FileResponse, FileTransfer, FileTransferError};
use parking_lot::Mutex;
pub use protocol::companion::{CompanionReport, Window};
use protocol::status::{CompanionState, CompanionStatus};
use protocol::{Event, Seconds};
use report_log::ReportLog;
use tokio::sync::watch;

use crate::replay::Replay;

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NoReportError {
    #[error("the companion is not running on the computer")]
    Absent,
    #[error("the computer is locked")]
    Locked,
    #[error(
        "the window in front matches {0:?} on the deny list; `afterimage eyes deny --remove {0:?}` allows it"
    )]
    Denied(String),
    #[error("the box is paused")]
    Paused,
}

pub struct Companion {
    pub file_transfer: FileTransfer,
    config: Mutex<config::CompanionConfig>,
    replay: Arc<Replay>,
    events: EventBus,
    log: watch::Sender<ReportLog>,
}

impl Companion {
    pub fn new(settings: &Settings, replay: Arc<Replay>, events: EventBus) -> Arc<Self> {
        let config = settings.config().companion.into();
        let log = watch::Sender::default();
        let this = Arc::new(Self { file_transfer: FileTransfer::default(), config, replay, events, log });
        let weak = Arc::downgrade(&this);
        settings.subscribe(&["companion"], move |config| {
            weak.upgrade().inspect(|this| this.config.lock().clone_from(&config.companion));
        });
        this
    }

    /// Records a report. If it calls for a suspension, capture has stopped when this returns.
    pub fn receive(&self, report: CompanionReport) {
        let mut report = report::sanitize(report, &self.replay.text.deny_list.current());
        if self.replay.capture.is_paused() {
            report = report.and(Err(NoReportError::Paused));
        }
        self.update_log(|log| log.record(report.map(Arc::new), Timestamp::now()));
    }

    /// Expires each report when it goes stale. Never returns.
    pub async fn expire_reports(&self) {
        let mut reports = self.log.subscribe();
        loop {
            let stale_at = reports.borrow_and_update().stale_at();
            match stale_at {
                Some(due) => {
                    tokio::time::sleep(due - Timestamp::now()).await;
                    self.update_log(|log| log.expire(Timestamp::now()));
                }
                None if self.stop_reason().is_some() => {
                    tokio::time::sleep(SIGNAL_POLL_INTERVAL).await;
                    if self.has_signal_changed() {
                        self.resume();
                    }
                }
                None => drop(reports.changed().await),
            }
        }
    }

    /// Returns why the computer's screens are not captured, if they are not.
    pub fn stop_reason(&self) -> Option<NoReportError> {
        self.log.borrow().stop_reason().cloned()
    }

    /// Lets capture go on, if a companion that has since fallen silent stopped it.
    pub fn resume(&self) {
        self.update_log(ReportLog::release);
    }

    /// A computer that restarts or crashes changes its signal, and its lock is then gone.
    fn has_signal_changed(&self) -> bool {
        let heard_at = self.log.borrow().heard_at();
        let mut screens = self.replay.capture.screens();
        screens.any(|screen| self.covers(&screen.name) && screen.signal_changed_at() > heard_at)
    }

    pub fn report(&self) -> Result<Arc<CompanionReport>, NoReportError> {
        if self.replay.capture.is_paused() {
            return Err(NoReportError::Paused);
        }
        self.log.borrow().fresh(Timestamp::now())
    }

    /// Returns the fresh report, if `screen` belongs to the reporting computer.
    pub fn report_on(&self, screen: &str) -> Option<Arc<CompanionReport>> {
        self.report().ok().filter(|_| self.covers(screen))
    }

    /// Returns the window that was in front on `screen` at a recent time.
    pub fn window_at(&self, screen: &str, time: Timestamp) -> Option<Window> {
        self.log.borrow().window_at(time).filter(|_| self.covers(screen))
    }

    pub fn earlier_windows(&self) -> Vec<Window> {
        self.log.borrow().earlier_windows(Timestamp::now())
    }

    /// Returns a receiver that is notified of each report.
    pub fn subscribe(&self) -> watch::Receiver<impl Send + Sync + use<>> {
        self.log.subscribe()
    }

    pub fn suggests_vault(&self) -> bool {
        self.config.lock().suggest_vault
    }

    pub fn is_in_use(&self) -> bool {
        self.status().state != CompanionState::Off
    }

    pub fn forget(&self) {
        self.log.send_modify(ReportLog::clear_history);
    }

    pub fn status(&self) -> CompanionStatus {
        let log = self.log.borrow();
        let paired = self.config.lock().token.is_some();
        let age = log.heard_at().map(|time| Seconds(time.elapsed()));
        let state = if paired || age.is_some() { state_of(&log) } else { CompanionState::Off };
        CompanionStatus { state, paired, age }
    }

    fn covers(&self, screen: &str) -> bool {
        let config = self.config.lock();
        config.screens.is_empty() || config.screens.iter().any(|name| name == screen)
    }

    fn update_log(&self, change: impl FnOnce(&mut ReportLog)) {
        self.log.send_modify(|log| {
            let before = state_of(log);
            change(log);
            let suspension = log.stop_reason().map(|reason| match log.stale_at() {
                Some(_) => reason.to_string(),
                None => format!(
                    "the companion has fallen silent, and `afterimage resume` starts capture again; by its last \
                     report, {reason}"
                ),
            });
            for screen in self.replay.capture.screen_names() {
                let reason = suspension.clone().filter(|_| self.covers(screen));
                self.replay.set_suspension(screen, reason);
            }
            if state_of(log) != before {
                tracing::info!("companion: {}", state_of(log));
                self.events.publish(Event::Companion { state: state_of(log) });
            }
        });
    }
}

fn state_of(log: &ReportLog) -> CompanionState {
    match log.latest() {
        Ok(_) | Err(NoReportError::Paused) => CompanionState::Connected,
        Err(NoReportError::Locked) => CompanionState::Locked,
        Err(NoReportError::Denied(_)) => CompanionState::Denied,
        Err(NoReportError::Absent) => CompanionState::Absent,
    }
}
