//! Runs the thread that keeps one screen's source open and reads its frames, as [`Recovery`] directs.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::config;
use base::privacy::{CaptureEpoch, PrivacyPause};
use devices::media::EncoderKind;
use devices::video;
use devices::video::FrameSource;
use devices::vnc::VncClient;
use tokio_util::sync::CancellationToken;

use crate::ingest::Ingest;
use crate::recovery::{Effect, Input, Recovery, RecoveryAction};
use crate::screen::Screen;

/// The thread notices a pause or a shutdown within this time.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// While a frame is being encoded, the thread waits for the encoder and looks at the source this often. If it
/// waited for the source, each packet would reach the ring and its viewers only with the next frame.
const ENCODING_POLL_INTERVAL: Duration = Duration::from_millis(3);

pub struct Recorder {
    pub config: config::ScreenConfig,
    /// Every configured screen, so that two do not take one device.
    pub all_screens: Vec<config::ScreenConfig>,
    /// The client that the keyboard uses too, if this is the first screen and it has one.
    pub vnc: Option<Arc<VncClient>>,
    pub screen: Arc<Screen>,
    pub pause: PrivacyPause,
    pub shutdown: CancellationToken,
}

impl Recorder {
    pub fn run(self) {
        while !self.shutdown.is_cancelled() {
            self.screen.heartbeat.beat();
            let Some(unpaused) = self.pause.epoch() else {
                std::thread::sleep(POLL_INTERVAL);
                continue;
            };
            match self.screen.resume(&unpaused) {
                Some(epoch) => {
                    self.follow(&epoch, Some(Ingest::new(&self.screen, &epoch, EncoderKind::available())))
                }
                None => self.follow(&unpaused, None),
            }
        }
    }

    /// Records until the next pause or suspension, through any number of faults. Without an `ingest` it drops
    /// each frame unseen and only notes the signal, until the suspension ends.
    fn follow(&self, epoch: &CaptureEpoch, mut ingest: Option<Ingest<'_>>) {
        let is_recording = ingest.is_some();
        let mut recovery = Recovery::default();
        let mut source = None;
        while !epoch.is_cancelled()
            && !self.shutdown.is_cancelled()
            && (is_recording || self.screen.is_suspended())
        {
            self.screen.heartbeat.beat();
            ingest.iter_mut().for_each(|ingest| ingest.poll(ENCODING_POLL_INTERVAL));
            let input = match recovery.next_action(Timestamp::now()) {
                RecoveryAction::Open => video::open(&self.config, &self.all_screens, self.vnc.clone())
                    .map_or_else(Input::Broken, |opened| {
                        source = Some(opened);
                        Input::Opened
                    }),
                RecoveryAction::Read => {
                    self.read(source.as_deref_mut().expect("opened before it is read"), ingest.as_mut())
                }
                RecoveryAction::Wait(delay) => {
                    std::thread::sleep(delay.min(POLL_INTERVAL));
                    continue;
                }
            };
            for effect in recovery.handle_input(input, Timestamp::now()) {
                match effect {
                    Effect::Flush => ingest.iter_mut().for_each(Ingest::flush),
                    Effect::Close => source = None,
                    Effect::Report(fault) if is_recording => self.screen.set_fault(epoch, fault),
                    Effect::Report(_) => self.screen.note_signal(None),
                }
            }
        }
    }

    fn read(&self, source: &mut dyn FrameSource, ingest: Option<&mut Ingest<'_>>) -> Input {
        let is_encoding = ingest.as_ref().is_some_and(|ingest| ingest.expects_packet());
        let frame = source.next_frame(if is_encoding { Duration::ZERO } else { POLL_INTERVAL });
        let counters = std::mem::take(source.counters());
        self.screen.count_dropped(counters.lost);
        self.screen.count_damaged(counters.damaged);
        match frame {
            Ok(Some(frame)) => {
                let size = frame.size();
                match ingest {
                    Some(ingest) => match self.screen.orientation.make_upright(frame) {
                        Ok(frame) => ingest.push(frame),
                        Err(_) => self.screen.count_damaged(1),
                    },
                    None => self.screen.note_signal(Some(size)),
                }
                Input::Frame(size)
            }
            Ok(None) => Input::NoFrame,
            Err(fault) if source.survives_error() => Input::Interrupted(fault),
            Err(fault) => Input::Broken(fault),
        }
    }
}
