//! Records only while somebody listens.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{self};

use super::convert::{Resampler, to_i16};
use super::pcm::{Alsa, Input, Trouble};
use super::presence::Presence;
use super::{Idle, Rate, STALL, TICK};
use crate::worker::{Duty, Worker};
use crate::{Fault, Health, State, Status};

/// [`BLOCK`] of sound at [`Rate::SPEECH`].
pub type Block = [i16; 160];
pub const BLOCK: Duration = Duration::from_millis(10);

/// A listener that is this many blocks behind loses the oldest.
const BACKLOG: usize = 512;
const LONGEST_READ: Duration = Duration::from_millis(100);

pub struct Microphone {
    pub(super) health: Health,
    heard: broadcast::Sender<Result<Block, Fault>>,
    /// A new listener does not wait for the next retry.
    joined: Arc<AtomicBool>,
    worker: Option<Worker>,
}

/// Keeps the microphone recording until it is dropped.
pub struct Listener(broadcast::Receiver<Result<Block, Fault>>);

impl Microphone {
    pub(super) fn with<S: Input>(open: Option<impl Fn() -> Result<S, Fault> + Send + 'static>) -> Self {
        Self::called("microphone", open)
    }

    /// No microphone, but heard in the same way: the sound that comes with a screen.
    pub fn hdmi(name: String) -> Self {
        Self::called("HDMI sound", Some(move || Alsa::hdmi(&name)))
    }

    fn called<S: Input>(
        what: &'static str,
        open: Option<impl Fn() -> Result<S, Fault> + Send + 'static>,
    ) -> Self {
        let (health, heard) = (Health::new(what), broadcast::Sender::new(BACKLOG));
        let joined = Arc::default();
        let Some(open) = open else {
            health.report(Err(Fault::off(what)));
            return Self { health, heard, joined, worker: None };
        };
        let mut recorder = Recorder {
            heard: heard.clone(),
            joined: Arc::clone(&joined),
            presence: Presence::new(health.clone()),
        };
        let worker = Worker::spawn(what, move |duty| recorder.run(open, duty));
        Self { health, heard, joined, worker: Some(worker) }
    }

    /// Opens and closes the device, and records nothing.
    pub fn check(name: Option<&str>) -> Status {
        name.ok_or_else(|| Fault::off("microphone")).and_then(Alsa::capture).map(drop).into()
    }

    pub fn listen(&self) -> Result<Listener, Fault> {
        let worker = self.worker.as_ref().ok_or_else(|| Fault::off("microphone"))?;
        let listener = Listener(self.heard.subscribe());
        self.joined.store(true, Ordering::Release);
        worker.wake();
        Ok(listener)
    }

    pub fn status(&self) -> Status {
        self.health.status()
    }

    pub fn worker(&self) -> Option<&Worker> {
        self.worker.as_ref()
    }
}

impl Listener {
    /// A fault is not the end: blocks resume when the device is back.
    pub async fn next(&mut self) -> Result<Block, Fault> {
        loop {
            match tokio::time::timeout(3 * STALL, self.0.recv()).await {
                Ok(Ok(heard)) => return heard,
                Ok(Err(RecvError::Lagged(blocks))) => {
                    tracing::warn!("microphone: a listener lost {blocks} blocks")
                }
                Ok(Err(RecvError::Closed)) | Err(_) => return Err(stalled()),
            }
        }
    }
}

struct Recorder {
    heard: broadcast::Sender<Result<Block, Fault>>,
    joined: Arc<AtomicBool>,
    presence: Presence,
}

impl Recorder {
    fn run<S: Input>(&mut self, open: impl Fn() -> Result<S, Fault>, duty: &Duty) {
        while duty.goes_on() {
            let joined = self.joined.swap(false, Ordering::Acquire);
            let due = self.presence.look_is_due();
            if self.heard.receiver_count() > 0 && (joined || due || self.presence.works()) {
                if let Err(fault) = open().and_then(|stream| self.record(stream, duty)) {
                    self.joined.store(false, Ordering::Relaxed); // They are about to be told.
                    self.presence.report(Err(fault.clone()));
                    self.heard.send(Err(fault)).ok();
                }
            } else if due {
                self.presence.report(open().map(drop));
            } else {
                duty.rest(self.presence.until_next_look());
            }
        }
    }

    fn record(&mut self, mut stream: impl Input, duty: &Duty) -> Result<(), Fault> {
        let format = stream.format();
        let mut resampler = Resampler::new(format.rate, Rate::SPEECH);
        let mut frames = vec![0; format.rate.samples_in(LONGEST_READ) * format.frame_bytes()];
        let (mut samples, mut idle) = (Vec::new(), Idle::default());
        while duty.goes_on() && self.heard.receiver_count() > 0 {
            let count = match stream.read(&mut frames) {
                Ok(count) => count,
                Err(Trouble::Xrun) => stream.restart().map(|()| 0)?,
                Err(Trouble::Fault(fault)) => return Err(fault),
            };
            if idle.is_stalled(count > 0) {
                return Err(stalled());
            } else if count > 0 {
                self.presence.report(Ok(()));
            }
            let mono = format.decode(&frames[..count * format.frame_bytes()]);
            samples.extend(resampler.push(mono).into_iter().map(to_i16));
            let (blocks, rest) = samples.as_chunks();
            for &block in blocks {
                self.heard.send(Ok(block)).ok();
            }
            samples = rest.to_vec();
            duty.rest(TICK);
        }
        Ok(())
    }
}

fn stalled() -> Fault {
    Fault::new(State::Stalled, "the sound card gives no samples")
}
