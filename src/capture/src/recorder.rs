//! Runs the thread that keeps one screen's source open and reads its frames, as [`Recovery`] directs.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::config;
use base::privacy::{CaptureEpoch, PrivacyPause};
use devices::media::EncoderKind;
use devices::video;
use devices::video::FrameSource;
use tokio_util::sync::CancellationToken;

use crate::ingest::Ingest;
use crate::recovery::{Effect, Input, Recovery, RecoveryAction};
use crate::screen::Screen;

/// The thread notices a pause or a shutdown within this time.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Recorder {
    pub config: config::ScreenConfig,
    /// Every configured screen, so that two do not take one device.
    pub all_screens: Vec<config::ScreenConfig>,
    pub screen: Arc<Screen>,
    pub pause: PrivacyPause,
    pub shutdown: CancellationToken,
}

impl Recorder {
    pub fn run(self) {
        while !self.shutdown.is_cancelled() {
            self.screen.heartbeat.beat();
            match self.pause.epoch().and_then(|epoch| self.screen.resume(&epoch)) {
                Some(epoch) => self.record(&epoch),
                None => std::thread::sleep(POLL_INTERVAL),
            }
        }
    }

    /// Records until the next pause or suspension, through any number of faults.
    fn record(&self, epoch: &CaptureEpoch) {
        let mut ingest = Ingest::new(&self.screen, epoch, EncoderKind::available());
        let mut recovery = Recovery::default();
        let mut source = None;
        while !epoch.is_cancelled() && !self.shutdown.is_cancelled() {
            self.screen.heartbeat.beat();
            ingest.poll();
            let input = match recovery.next_action(Timestamp::now()) {
                RecoveryAction::Open => {
                    video::open(&self.config, &self.all_screens).map_or_else(Input::Broken, |opened| {
                        source = Some(opened);
                        Input::Opened
                    })
                }
                RecoveryAction::Read => {
                    self.read(source.as_deref_mut().expect("opened before it is read"), &mut ingest)
                }
                RecoveryAction::Wait(delay) => {
                    std::thread::sleep(delay.min(POLL_INTERVAL));
                    continue;
                }
            };
            for effect in recovery.handle_input(input, Timestamp::now()) {
                match effect {
                    Effect::Flush => ingest.flush(),
                    Effect::Close => source = None,
                    Effect::Report(fault) => self.screen.set_fault(epoch, fault),
                }
            }
        }
    }

    fn read(&self, source: &mut dyn FrameSource, ingest: &mut Ingest<'_>) -> Input {
        let frame = source.next_frame(POLL_INTERVAL);
        let counters = std::mem::take(source.counters());
        self.screen.count_dropped(counters.lost);
        self.screen.count_damaged(counters.damaged);
        match frame {
            Ok(Some(frame)) => {
                let size = frame.size();
                ingest.push(frame);
                Input::Frame(size)
            }
            Ok(None) => Input::NoFrame,
            Err(fault) if source.survives_error() => Input::Interrupted(fault),
            Err(fault) => Input::Broken(fault),
        }
    }
}
