//! Captures from an HDMI bridge, such as the TC358743. The device stays open while the signal comes and goes.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::config::ScreenConfig;

use super::{FrameCounters, FrameSource, check_size};
use crate::media::RawFrame;
use crate::video::v4l2::{BufferQueue, FrameLayout, HdmiReceiver, HdmiSignal, VideoNode};
use crate::video::{FaultKind, ScreenError};

/// Without an interrupt line, the driver polls for changes only once a second. So the signal is queried when
/// frames stop for this long.
const SIGNAL_CHECK_DELAY: Duration = Duration::from_millis(250);

pub struct BridgeSource {
    stream: Option<ActiveStream>,
    node: Arc<VideoNode>,
    receiver: HdmiReceiver,
    counters: FrameCounters,
    /// The last error came from the signal, and not from the device.
    awaiting_signal: bool,
}

struct ActiveStream {
    queue: BufferQueue,
    signal: HdmiSignal,
    layout: FrameLayout,
    last_frame: Timestamp,
    /// The time at which the signal changed. Only frames that were complete before then are good.
    changed_at: Option<Timestamp>,
}

impl BridgeSource {
    pub fn open(node: VideoNode, receiver: HdmiReceiver, screen: &ScreenConfig) -> Result<Self, ScreenError> {
        receiver.subscribe().map_err(|error| node.ioctl_error("report changes of signal", error))?;
        if let Some(edid) = receiver.missing_edid(screen)? {
            tracing::info!(device = %node.path.display(), "loading the EDID");
            receiver.load_edid(edid).map_err(|error| node.ioctl_error("take an EDID", error))?;
        }
        let counters = FrameCounters::default();
        Ok(Self { stream: None, node: Arc::new(node), receiver, counters, awaiting_signal: false })
    }

    fn start(&mut self) -> Result<ActiveStream, ScreenError> {
        // Any change from before the signal is measured is stale.
        self.receiver.take_change();
        let signal = self.query_signal()?;
        check_size(signal.size)?;
        let layout = self.receiver.configure(&self.node, signal)?;
        let queue = BufferQueue::start(&self.node)?;
        tracing::info!(device = %self.node.path.display(), "capturing {}", layout.mode);
        Ok(ActiveStream { queue, signal, layout, last_frame: Timestamp::now(), changed_at: None })
    }

    fn read(
        &mut self,
        stream: &mut ActiveStream,
        timeout: Duration,
    ) -> Result<Option<RawFrame>, ScreenError> {
        let timeout = if stream.changed_at.is_some() { Duration::ZERO } else { timeout };
        let buffer = stream.queue.next(timeout, Some(&self.receiver.file))?;
        stream.changed_at = stream.changed_at.or_else(|| self.receiver.take_change());
        let period = Duration::from_secs(1) / stream.layout.mode.rate;
        let is_good = |at: Timestamp| stream.changed_at.is_none_or(|end| at + period <= end);
        if let Some(buffer) = buffer.filter(|buffer| is_good(buffer.at)) {
            stream.last_frame = Timestamp::now();
            return Ok(self.counters.read_counted(buffer, |buffer| buffer.into_frame(&stream.layout)));
        }
        if stream.changed_at.is_none() && stream.last_frame.elapsed() < SIGNAL_CHECK_DELAY {
            return Ok(None);
        }
        let signal = self.query_signal()?;
        if stream.changed_at.is_none() && signal.has_mode_of(&stream.signal) {
            return Ok(None);
        }
        // The driver has switched its output off, even if the same mode is back.
        self.awaiting_signal = true;
        Err(FaultKind::NoSync.error("the signal is changing"))
    }

    fn query_signal(&mut self) -> Result<HdmiSignal, ScreenError> {
        let signal = self.receiver.query_signal(&self.node);
        signal.inspect_err(|error| self.awaiting_signal = error.kind != FaultKind::NoDevice)
    }
}

impl FrameSource for BridgeSource {
    fn next_frame(&mut self, timeout: Duration) -> Result<Option<RawFrame>, ScreenError> {
        self.awaiting_signal = false;
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => self.start().inspect_err(|_| self.receiver.wait_for_change(timeout))?,
        };
        let frame = self.read(&mut stream, timeout)?;
        self.stream = Some(stream);
        Ok(frame)
    }

    fn counters(&mut self) -> &mut FrameCounters {
        &mut self.counters
    }

    fn survives_error(&self) -> bool {
        self.awaiting_signal
    }
}
