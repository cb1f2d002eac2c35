//! Plays one sound at a time, as it is written.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use super::pcm::{AlsaStream, PcmOutput};
use super::playout::{Playout, SourcePoll};
use super::probe::IdleProbe;
use super::{STALL_TIMEOUT, SampleRate, StallDetector, TICK};
use crate::worker::{DeviceHandle, WorkerContext};
use crate::{DeviceError, DeviceState, DeviceStatus};

const CHUNK_DURATION: Duration = Duration::from_millis(20);
/// Two seconds of chunks. A writer that is further ahead waits.
const MAX_QUEUED_CHUNKS: usize = 100;
/// This timeout covers a thread that is stuck in the driver, and so cannot report a stall itself.
const THREAD_TIMEOUT: Duration = STALL_TIMEOUT.saturating_mul(4);

pub struct Speaker {
    pub(crate) driver: DeviceHandle,
    shared: Arc<Shared>,
    in_use: tokio::sync::Mutex<()>,
}

struct Shared {
    next: Mutex<Option<Sound>>,
    volume_percent: AtomicU8,
}

/// The thread's side of a [`Playback`].
struct Sound {
    rate: SampleRate,
    chunks: mpsc::Receiver<Vec<i16>>,
    progress: watch::Sender<Progress>,
    /// This channel closes when the playback is dropped.
    alive: oneshot::Sender<()>,
}

#[derive(Default)]
struct Progress {
    played: Duration,
    outcome: Option<Result<(), DeviceError>>,
}

/// A sound that is being played. Dropping it cuts the sound off within a tick.
pub struct Playback<'a> {
    rate: SampleRate,
    written: usize,
    /// The queue to the thread, which is dropped to mark the end of the sound.
    chunks: Option<mpsc::Sender<Vec<i16>>>,
    progress: watch::Receiver<Progress>,
    _alive: oneshot::Receiver<()>,
    _in_use: tokio::sync::MutexGuard<'a, ()>,
}

/// Reads the position of a [`Playback`] that another task is writing.
pub struct PlaybackClock(watch::Receiver<Progress>);

impl PlaybackClock {
    pub fn position(&self) -> Duration {
        self.0.borrow().played
    }
}

impl Speaker {
    pub(super) fn with_stream<S: PcmOutput>(
        open: Option<impl Fn(SampleRate) -> Result<S, DeviceError> + Send + 'static>,
    ) -> Self {
        let shared = Arc::new(Shared { next: Mutex::default(), volume_percent: 100.into() });
        let for_player = Arc::clone(&shared);
        let driver = DeviceHandle::start("speaker", open, |open, health, context| {
            Player { shared: for_player, probe: IdleProbe::new(health) }.run(open, context);
        });
        Self { driver, shared, in_use: tokio::sync::Mutex::default() }
    }

    pub fn status(&self) -> DeviceStatus {
        self.driver.health.status()
    }

    /// Opens and closes the device, and plays nothing.
    pub fn check(name: Option<&str>) -> Result<(), DeviceError> {
        let name = name.ok_or_else(|| DeviceError::off("speaker"));
        name.and_then(|name| AlsaStream::playback(name, SampleRate::INPUT)).map(drop)
    }

    pub fn play(&self, rate: SampleRate) -> Result<Playback<'_>, DeviceError> {
        let worker = self.driver.worker.as_ref().ok_or_else(|| DeviceError::off("speaker"))?;
        let busy = |_| DeviceError::new(DeviceState::Busy, "another sound is playing");
        let _in_use = self.in_use.try_lock().map_err(busy)?;
        let (chunks, queued) = mpsc::channel(MAX_QUEUED_CHUNKS);
        let (report, progress) = watch::channel(Progress::default());
        let (alive, _alive) = oneshot::channel();
        *self.shared.next.lock() = Some(Sound { rate, chunks: queued, progress: report, alive });
        worker.wake();
        Ok(Playback { rate, written: 0, chunks: Some(chunks), progress, _alive, _in_use })
    }

    /// Sets the volume, from 0 to 100. It also applies to a sound that is already playing.
    pub fn set_volume(&self, percent: u8) {
        self.shared.volume_percent.store(percent.min(100), Ordering::Relaxed);
    }
}

impl Playback<'_> {
    /// Queues samples. An error discards the queue, so that stale speech never plays when the device is back.
    pub async fn write(&mut self, samples: &[i16]) -> Result<(), DeviceError> {
        let chunks = self.chunks.as_ref().expect("nothing is written to a sound after draining it");
        for chunk in samples.chunks(self.rate.samples_in(CHUNK_DURATION)) {
            if !matches!(timeout(THREAD_TIMEOUT, chunks.send(chunk.to_vec())).await, Ok(Ok(()))) {
                return Err(self.error());
            }
            self.written += chunk.len();
        }
        Ok(())
    }

    /// Ends the sound, and waits until its last sample has been heard.
    pub async fn drain(&mut self) -> Result<(), DeviceError> {
        self.chunks = None;
        let ended =
            timeout(THREAD_TIMEOUT, self.progress.wait_for(|progress| progress.outcome.is_some())).await;
        ended.ok().and_then(|progress| progress.ok()?.outcome.clone()).unwrap_or_else(|| Err(stall_error()))
    }

    /// Returns how much of the written sound has left the speaker.
    pub fn position(&self) -> Duration {
        self.clock().position().min(self.rate.duration_of(self.written))
    }

    pub fn clock(&self) -> PlaybackClock {
        PlaybackClock(self.progress.clone())
    }

    fn error(&self) -> DeviceError {
        self.progress.borrow().outcome.clone().and_then(Result::err).unwrap_or_else(stall_error)
    }
}

struct Player {
    shared: Arc<Shared>,
    probe: IdleProbe,
}

impl Player {
    fn run<S: PcmOutput>(
        &mut self,
        open: impl Fn(SampleRate) -> Result<S, DeviceError>,
        context: &WorkerContext,
    ) {
        while context.keep_running() {
            let next = self.shared.next.lock().take();
            if let Some(mut sound) = next {
                let outcome = open(sound.rate).and_then(|stream| self.play(stream, &mut sound, context));
                self.probe.report(outcome.clone());
                if context.keep_running() {
                    sound.progress.send_modify(|progress| progress.outcome = Some(outcome));
                }
            } else if self.probe.is_due() {
                self.probe.report(open(SampleRate::INPUT).map(drop));
            } else {
                context.sleep(self.probe.time_until_due());
            }
        }
    }

    fn play(
        &mut self,
        stream: impl PcmOutput,
        sound: &mut Sound,
        context: &WorkerContext,
    ) -> Result<(), DeviceError> {
        let mut playout = Playout::new(stream, sound.rate);
        let mut stall = StallDetector::default();
        while context.keep_running() && !sound.alive.is_closed() && !playout.is_drained() {
            // The gain is squared, so that equal volume steps sound about equal.
            let gain = (f32::from(self.shared.volume_percent.load(Ordering::Relaxed)) / 100.0).powi(2);
            let moved = playout.tick(gain, || match sound.chunks.try_recv() {
                Ok(samples) => SourcePoll::Samples(samples),
                Err(TryRecvError::Empty) => SourcePoll::Pending,
                Err(TryRecvError::Disconnected) => SourcePoll::Ended,
            })?;
            if stall.is_stalled(moved) {
                return Err(stall_error());
            } else if !playout.played().is_zero() {
                self.probe.report(Ok(()));
            }
            sound.progress.send_modify(|progress| progress.played = playout.played());
            context.sleep(TICK);
        }
        Ok(())
    }
}

fn stall_error() -> DeviceError {
    DeviceError::new(DeviceState::Stalled, "the speaker takes no samples")
}
