//! The thread that keeps one screen's source open and its pictures moving, as [`Recovery`] says.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::config;
use base::privacy::Pause;
use devices::media::EncoderKind;
use devices::video;
use devices::video::Source;
use tokio_util::sync::CancellationToken;

use crate::ingest::Intake;
use crate::recovery::{Effect, Input, Recovery, Step};
use crate::screen::Screen;

/// The longest that the thread goes without noticing a pause or a shutdown.
const TICK: Duration = Duration::from_millis(100);

pub struct Recorder {
    pub config: config::Screen,
    /// Every configured screen, so that two do not take one device.
    pub all: Vec<config::Screen>,
    pub screen: Arc<Screen>,
    pub pause: Pause,
    pub shutdown: CancellationToken,
}

impl Recorder {
    pub fn run(self) {
        while !self.shutdown.is_cancelled() {
            self.screen.pulse.beat();
            match self.pause.period().and_then(|period| self.screen.resume(&period)) {
                Some(period) => self.record(&period),
                None => std::thread::sleep(TICK),
            }
        }
    }

    /// Records until the next pause or veil, through any number of faults.
    fn record(&self, period: &CancellationToken) {
        let mut intake = Intake::new(&self.screen, period, EncoderKind::available());
        let (mut recovery, mut source) = (Recovery::default(), None);
        while !period.is_cancelled() && !self.shutdown.is_cancelled() {
            self.screen.pulse.beat();
            intake.attend();
            let input = match recovery.step(Timestamp::now()) {
                Step::Open => video::open(&self.config, &self.all).map_or_else(Input::Broken, |opened| {
                    source = Some(opened);
                    Input::Opened
                }),
                Step::Read => {
                    self.read(source.as_deref_mut().expect("opened before it is read"), &mut intake)
                }
                Step::Rest(rest) => {
                    std::thread::sleep(rest.min(TICK));
                    continue;
                }
            };
            for effect in recovery.observe(input, Timestamp::now()) {
                match effect {
                    Effect::Settle => intake.settle(),
                    Effect::Close => source = None,
                    Effect::Report(fault) => self.screen.set_fault(period, fault),
                }
            }
        }
    }

    fn read(&self, source: &mut dyn Source, intake: &mut Intake<'_>) -> Input {
        let frame = source.next_frame(TICK);
        self.screen.count_dropped(source.take_lost());
        self.screen.count_damaged(source.take_damaged());
        match frame {
            Ok(Some(frame)) => {
                let size = frame.size();
                intake.take(frame);
                Input::Picture(size)
            }
            Ok(None) => Input::Nothing,
            Err(fault) if source.outlives_fault() => Input::Interrupted(fault),
            Err(fault) => Input::Broken(fault),
        }
    }
}
