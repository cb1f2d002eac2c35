//! The thread that keeps one screen's source open and its pictures moving.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::intake::Intake;
use super::screen::Screen;
use crate::clock::Timestamp;
use crate::config;
use crate::device::video::{self, Fault, FaultKind};
use crate::privacy::Pause;

/// The longest that the thread goes without noticing a pause or a shutdown.
const TICK: Duration = Duration::from_millis(100);
const SILENCE_IS_NO_SIGNAL: Duration = Duration::from_secs(2);
/// A rebooting computer shows its first screen only briefly, so a source is tried again soon.
const RETRY_DELAY: Duration = Duration::from_millis(500);

pub struct Recorder {
    pub config: config::Screen,
    pub screen: Arc<Screen>,
    pub pause: Pause,
    pub shutdown: CancellationToken,
}

impl Recorder {
    pub fn run(self) {
        while !self.shutdown.is_cancelled() {
            match self.pause.period() {
                Some(period) => self.record(&period),
                None => self.rest(TICK),
            }
        }
    }

    /// Records until the next pause, through any number of faults.
    fn record(&self, period: &CancellationToken) {
        let mut intake = Intake::new(&self.screen, period);
        while let Err(fault) = self.capture(&mut intake, period) {
            intake.settle();
            self.screen.set_fault(period, fault);
            self.rest(RETRY_DELAY);
            if self.is_over(period) {
                break;
            }
        }
    }

    fn capture(&self, intake: &mut Intake<'_>, period: &CancellationToken) -> Result<(), Fault> {
        let mut source = video::open(&self.config)?;
        let mut last_picture = Timestamp::now();
        while !self.is_over(period) {
            self.screen.pulse.beat();
            if let Some(frame) = source.next_frame(TICK)? {
                last_picture = Timestamp::now();
                intake.take(frame);
            } else if last_picture.elapsed() > SILENCE_IS_NO_SIGNAL {
                intake.settle();
                self.screen.set_fault(
                    period,
                    FaultKind::NoSignal.because("the source has stopped sending pictures"),
                );
            }
            self.screen.count_dropped(source.take_lost());
        }
        Ok(())
    }

    fn is_over(&self, period: &CancellationToken) -> bool {
        period.is_cancelled() || self.shutdown.is_cancelled()
    }

    fn rest(&self, delay: Duration) {
        let until = Timestamp::now() + delay;
        while Timestamp::now() < until && !self.shutdown.is_cancelled() {
            self.screen.pulse.beat();
            std::thread::sleep(TICK);
        }
    }
}
