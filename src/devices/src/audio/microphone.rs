//! Captures audio on a worker thread, and only while there is a listener.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;

use super::convert::{Resampler, to_i16};
use super::pcm::{AlsaStream, PcmError, PcmInput};
use super::probe::IdleProbe;
use super::{STALL_TIMEOUT, SampleRate, StallDetector, TICK};
use crate::worker::{DeviceHandle, WorkerContext};
use crate::{DeviceError, DeviceState, DeviceStatus};

/// One [`BLOCK_DURATION`] of mono samples at [`SampleRate::INPUT`].
pub type Block = [i16; 160];
pub const BLOCK_DURATION: Duration = Duration::from_millis(10);

/// A listener that is this many blocks behind loses the oldest.
const MAX_BACKLOG_BLOCKS: usize = 512;
const MAX_READ: Duration = Duration::from_millis(100);

pub struct Microphone {
    pub(crate) driver: DeviceHandle,
    blocks: broadcast::Sender<Result<Block, DeviceError>>,
    /// Tells the thread to open the device now, so that a new listener does not wait out the backoff.
    has_new_listener: Arc<AtomicBool>,
}

/// Keeps the microphone recording until it is dropped.
pub struct Listener(broadcast::Receiver<Result<Block, DeviceError>>);

impl Microphone {
    pub(super) fn with_stream<S: PcmInput>(
        open: Option<impl Fn() -> Result<S, DeviceError> + Send + 'static>,
    ) -> Self {
        Self::spawn("microphone", open)
    }

    /// Captures a screen's HDMI audio through the same interface as a microphone.
    pub fn hdmi(name: String) -> Self {
        Self::spawn("HDMI sound", Some(move || AlsaStream::hdmi(&name)))
    }

    fn spawn<S: PcmInput>(
        label: &'static str,
        open: Option<impl Fn() -> Result<S, DeviceError> + Send + 'static>,
    ) -> Self {
        let blocks = broadcast::Sender::new(MAX_BACKLOG_BLOCKS);
        let has_new_listener = Arc::default();
        let (sender, flag) = (blocks.clone(), Arc::clone(&has_new_listener));
        let driver = DeviceHandle::start(label, open, |open, health, context| {
            MicrophoneLoop { blocks: sender, has_new_listener: flag, probe: IdleProbe::new(health) }
                .run(open, context);
        });
        Self { driver, blocks, has_new_listener }
    }

    pub fn status(&self) -> DeviceStatus {
        self.driver.health.status()
    }

    /// Opens and closes the device, and records nothing.
    pub fn check(name: Option<&str>) -> Result<(), DeviceError> {
        name.ok_or_else(|| DeviceError::off("microphone")).and_then(AlsaStream::capture).map(drop)
    }

    pub fn listen(&self) -> Result<Listener, DeviceError> {
        let worker = self.driver.worker.as_ref().ok_or_else(|| DeviceError::off("microphone"))?;
        let listener = Listener(self.blocks.subscribe());
        self.has_new_listener.store(true, Ordering::Release);
        worker.wake();
        Ok(listener)
    }
}

impl Listener {
    /// Returns the next block. An error is not final: blocks resume when the device is back.
    pub async fn next(&mut self) -> Result<Block, DeviceError> {
        loop {
            match tokio::time::timeout(3 * STALL_TIMEOUT, self.0.recv()).await {
                Ok(Ok(result)) => return result,
                Ok(Err(RecvError::Lagged(blocks))) => {
                    tracing::warn!("microphone: a listener lost {blocks} blocks")
                }
                Ok(Err(RecvError::Closed)) | Err(_) => return Err(stall_error()),
            }
        }
    }
}

struct MicrophoneLoop {
    blocks: broadcast::Sender<Result<Block, DeviceError>>,
    has_new_listener: Arc<AtomicBool>,
    probe: IdleProbe,
}

impl MicrophoneLoop {
    fn run<S: PcmInput>(&mut self, open: impl Fn() -> Result<S, DeviceError>, context: &WorkerContext) {
        while context.keep_running() {
            let has_new_listener = self.has_new_listener.swap(false, Ordering::Acquire);
            let due = self.probe.is_due();
            if self.blocks.receiver_count() > 0 && (has_new_listener || due || self.probe.is_healthy()) {
                if let Err(error) = open().and_then(|stream| self.record(stream, context)) {
                    self.has_new_listener.store(false, Ordering::Relaxed); // They get this error.
                    self.probe.report(Err(error.clone()));
                    self.blocks.send(Err(error)).ok();
                }
            } else if due {
                self.probe.report(open().map(drop));
            } else {
                context.sleep(self.probe.time_until_due());
            }
        }
    }

    fn record(&mut self, mut stream: impl PcmInput, context: &WorkerContext) -> Result<(), DeviceError> {
        let format = stream.format();
        let mut resampler = Resampler::new(format.rate, SampleRate::INPUT);
        let mut frames = vec![0; format.rate.samples_in(MAX_READ) * format.frame_bytes()];
        let mut samples = Vec::new();
        let mut stall = StallDetector::default();
        while context.keep_running() && self.blocks.receiver_count() > 0 {
            let count = match stream.read(&mut frames) {
                Ok(count) => count,
                Err(PcmError::Xrun) => stream.restart().map(|()| 0)?,
                Err(PcmError::Device(error)) => return Err(error),
            };
            if stall.is_stalled(count > 0) {
                return Err(stall_error());
            } else if count > 0 {
                self.probe.report(Ok(()));
            }
            let mono = format.decode(&frames[..count * format.frame_bytes()]);
            samples.extend(resampler.push(mono).into_iter().map(to_i16));
            let (blocks, rest) = samples.as_chunks();
            for &block in blocks {
                self.blocks.send(Ok(block)).ok();
            }
            samples = rest.to_vec();
            context.sleep(TICK);
        }
        Ok(())
    }
}

fn stall_error() -> DeviceError {
    DeviceError::new(DeviceState::Stalled, "the sound card gives no samples")
}
