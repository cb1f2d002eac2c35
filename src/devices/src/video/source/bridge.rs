//! An HDMI bridge, such as the TC358743. It stays open while its signal comes and goes.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;

use super::{Source, Tally, check_size};
use crate::media::RawFrame;
use crate::video::v4l2::{Layout, Node, Queue, Receiver};
use crate::video::{Fault, FaultKind};

/// Without an interrupt line, the driver looks for changes only once a second. So when frames
/// stop for this long, the signal is asked for.
const SUSPICIOUS: Duration = Duration::from_millis(250);

pub struct Bridge {
    stream: Option<Stream>,
    node: Arc<Node>,
    receiver: Receiver,
    tally: Tally,
    /// The last fault was the signal's, and not the device's.
    awaiting_signal: bool,
}

struct Stream {
    queue: Queue,
    layout: Layout,
    last_frame: Timestamp,
    /// The signal changed then. Only the frames that were complete before are good.
    ended: Option<Timestamp>,
}

impl Bridge {
    pub fn open(node: Node, receiver: Receiver, is_heard: bool) -> Result<Self, Fault> {
        receiver.subscribe().map_err(|error| node.fault("report changes of signal", error))?;
        if receiver.lacks_edid(is_heard) {
            tracing::info!(device = %node.path.display(), "loading the EDID");
            receiver.load_edid(is_heard).map_err(|error| node.fault("take an EDID", error))?;
        }
        Ok(Self {
            stream: None,
            node: Arc::new(node),
            receiver,
            tally: Tally::default(),
            awaiting_signal: false,
        })
    }

    fn start(&mut self) -> Result<Stream, Fault> {
        // A change from before the signal is measured is no news.
        self.receiver.take_change();
        let signal = self.receiver.signal(&self.node).inspect_err(|fault| self.note(fault))?;
        check_size(signal.size)?;
        let layout = self.receiver.tune(&self.node, signal)?;
        let queue = Queue::start(&self.node)?;
        tracing::info!(device = %self.node.path.display(), "capturing {}", layout.offer);
        Ok(Stream { queue, layout, last_frame: Timestamp::now(), ended: None })
    }

    fn read(&mut self, stream: &mut Stream, patience: Duration) -> Result<Option<RawFrame>, Fault> {
        let patience = if stream.ended.is_some() { Duration::ZERO } else { patience };
        let filled = stream.queue.next(patience, Some(&self.receiver.file))?;
        stream.ended = stream.ended.or_else(|| self.receiver.take_change());
        let period = Duration::from_secs(1) / stream.layout.offer.rate;
        if let Some(filled) = filled.filter(|filled| stream.ended.is_none_or(|end| filled.at + period <= end))
        {
            stream.last_frame = Timestamp::now();
            return Ok(self.tally.admit(filled, |filled| filled.into_frame(&stream.layout)));
        }
        if stream.ended.is_none() && stream.last_frame.elapsed() < SUSPICIOUS {
            return Ok(None);
        }
        let signal = self.receiver.signal(&self.node).inspect_err(|fault| self.note(fault))?;
        if stream.ended.is_none() && signal.rate == stream.layout.offer.rate {
            return Ok(None);
        }
        // The driver has switched its output off, even if the same mode is back.
        self.awaiting_signal = true;
        Err(FaultKind::NoSync.because("the signal is changing"))
    }

    fn note(&mut self, fault: &Fault) {
        self.awaiting_signal = fault.kind != FaultKind::NoDevice;
    }
}

impl Source for Bridge {
    fn next_frame(&mut self, patience: Duration) -> Result<Option<RawFrame>, Fault> {
        self.awaiting_signal = false;
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => self.start().inspect_err(|_| self.receiver.wait_for_change(patience))?,
        };
        let frame = self.read(&mut stream, patience)?;
        self.stream = Some(stream);
        Ok(frame)
    }

    fn take_lost(&mut self) -> u64 {
        std::mem::take(&mut self.tally.lost)
    }

    fn take_damaged(&mut self) -> u64 {
        std::mem::take(&mut self.tally.damaged)
    }

    fn outlives_fault(&self) -> bool {
        self.awaiting_signal
    }
}
