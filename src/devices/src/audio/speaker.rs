//! Plays one sound at a time, as it is written.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use super::pcm::{Alsa, Output};
use super::playout::{Playout, Supply};
use super::presence::Presence;
use super::{Idle, Rate, STALL, TICK};
use crate::worker::{Duty, Worker};
use crate::{Fault, Health, State, Status};

const PIECE: Duration = Duration::from_millis(20);
/// Two seconds. A writer that is further ahead waits.
const QUEUED_PIECES: usize = 100;
/// For when the thread is stuck in the driver, and cannot report a stall itself.
const PATIENCE: Duration = STALL.saturating_mul(4);

pub struct Speaker {
    pub(super) health: Health,
    shared: Arc<Shared>,
    turn: tokio::sync::Mutex<()>,
    worker: Option<Worker>,
}

struct Shared {
    next: Mutex<Option<Sound>>,
    volume_percent: AtomicU8,
}

/// The thread's side of a [`Playback`].
struct Sound {
    rate: Rate,
    pieces: mpsc::Receiver<Vec<i16>>,
    progress: watch::Sender<Progress>,
    /// Closed once the playback is dropped.
    wanted: oneshot::Sender<()>,
}

#[derive(Default)]
struct Progress {
    heard: Duration,
    outcome: Option<Result<(), Fault>>,
}

/// One sound on its way out. Dropping it cuts the sound off within a tick.
pub struct Playback<'a> {
    rate: Rate,
    written: usize,
    /// `None` once the sound is complete.
    pieces: Option<mpsc::Sender<Vec<i16>>>,
    progress: watch::Receiver<Progress>,
    _wanted: oneshot::Receiver<()>,
    _turn: tokio::sync::MutexGuard<'a, ()>,
}

/// Follows a [`Playback`] that somebody else is writing.
pub struct Gauge(watch::Receiver<Progress>);

impl Gauge {
    pub fn position(&self) -> Duration {
        self.0.borrow().heard
    }
}

impl Speaker {
    pub(super) fn with<S: Output>(open: Option<impl Fn(Rate) -> Result<S, Fault> + Send + 'static>) -> Self {
        let health = Health::new("speaker");
        let shared = Arc::new(Shared { next: Mutex::default(), volume_percent: 100.into() });
        let worker = open.map(|open| {
            let mut player = Player { shared: Arc::clone(&shared), presence: Presence::new(health.clone()) };
            Worker::spawn("speaker", move |duty| player.run(open, duty))
        });
        if worker.is_none() {
            health.report(Err(Fault::off("speaker")));
        }
        Self { health, shared, turn: tokio::sync::Mutex::default(), worker }
    }

    /// Opens and closes the device, and plays nothing.
    pub fn check(name: Option<&str>) -> Status {
        let name = name.ok_or_else(|| Fault::off("speaker"));
        name.and_then(|name| Alsa::playback(name, Rate::SPEECH)).map(drop).into()
    }

    pub fn play(&self, rate: Rate) -> Result<Playback<'_>, Fault> {
        let worker = self.worker.as_ref().ok_or_else(|| Fault::off("speaker"))?;
        let turn = self.turn.try_lock().map_err(|_| Fault::new(State::Busy, "another sound is playing"))?;
        let (pieces, queued) = mpsc::channel(QUEUED_PIECES);
        let (report, progress) = watch::channel(Progress::default());
        let (wanted, _wanted) = oneshot::channel();
        *self.shared.next.lock() = Some(Sound { rate, pieces: queued, progress: report, wanted });
        worker.wake();
        Ok(Playback { rate, written: 0, pieces: Some(pieces), progress, _wanted, _turn: turn })
    }

    /// From 0 to 100. It applies to a sound that is playing, too.
    pub fn set_volume(&self, percent: u8) {
        self.shared.volume_percent.store(percent.min(100), Ordering::Relaxed);
    }

    pub fn status(&self) -> Status {
        self.health.status()
    }

    pub fn worker(&self) -> Option<&Worker> {
        self.worker.as_ref()
    }
}

impl Playback<'_> {
    /// After a fault, what was queued is lost: stale speech is never played when the device is back.
    pub async fn write(&mut self, samples: &[i16]) -> Result<(), Fault> {
        let pieces = self.pieces.as_ref().expect("nothing is written to a sound after draining it");
        for piece in samples.chunks(self.rate.samples_in(PIECE)) {
            if !matches!(timeout(PATIENCE, pieces.send(piece.to_vec())).await, Ok(Ok(()))) {
                return Err(self.fault());
            }
            self.written += piece.len();
        }
        Ok(())
    }

    /// Ends the sound, and waits until its last sample has been heard.
    pub async fn drain(&mut self) -> Result<(), Fault> {
        self.pieces = None;
        let ended = timeout(PATIENCE, self.progress.wait_for(|progress| progress.outcome.is_some())).await;
        ended.ok().and_then(|progress| progress.ok()?.outcome.clone()).unwrap_or_else(|| Err(stalled()))
    }

    /// How much of what was written has left the speaker.
    pub fn position(&self) -> Duration {
        self.gauge().position().min(self.rate.length_of(self.written))
    }

    pub fn gauge(&self) -> Gauge {
        Gauge(self.progress.clone())
    }

    fn fault(&self) -> Fault {
        self.progress.borrow().outcome.clone().and_then(Result::err).unwrap_or_else(stalled)
    }
}

struct Player {
    shared: Arc<Shared>,
    presence: Presence,
}

impl Player {
    fn run<S: Output>(&mut self, open: impl Fn(Rate) -> Result<S, Fault>, duty: &Duty) {
        while duty.goes_on() {
            let next = self.shared.next.lock().take();
            if let Some(mut sound) = next {
                let outcome = open(sound.rate).and_then(|stream| self.play(stream, &mut sound, duty));
                self.presence.report(outcome.clone());
                if duty.goes_on() {
                    sound.progress.send_modify(|progress| progress.outcome = Some(outcome));
                }
            } else if self.presence.look_is_due() {
                self.presence.report(open(Rate::SPEECH).map(drop));
            } else {
                duty.rest(self.presence.until_next_look());
            }
        }
    }

    fn play(&mut self, stream: impl Output, sound: &mut Sound, duty: &Duty) -> Result<(), Fault> {
        let (mut playout, mut idle) = (Playout::new(stream, sound.rate), Idle::default());
        while duty.goes_on() && !sound.wanted.is_closed() && !playout.is_drained() {
            // Squared, so that equal steps sound about equal.
            let gain = (f32::from(self.shared.volume_percent.load(Ordering::Relaxed)) / 100.0).powi(2);
            let moved = playout.tick(gain, || match sound.pieces.try_recv() {
                Ok(samples) => Supply::Samples(samples),
                Err(TryRecvError::Empty) => Supply::NotYet,
                Err(TryRecvError::Disconnected) => Supply::Ended,
            })?;
            if idle.is_stalled(moved) {
                return Err(stalled());
            } else if !playout.heard().is_zero() {
                self.presence.report(Ok(()));
            }
            sound.progress.send_modify(|progress| progress.heard = playout.heard());
            duty.rest(TICK);
        }
        Ok(())
    }
}

fn stalled() -> Fault {
    Fault::new(State::Stalled, "the speaker takes no samples")
}
