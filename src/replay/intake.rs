//! A frame's way into the ring: indexed, encoded, and joined with its index again.

use std::collections::VecDeque;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::index::Indexer;
use super::ring::{Capture, Mode};
use super::screen::Screen;
use crate::clock::Timestamp;
use crate::device::video::{Encoder, EncoderKind, Fault, FaultKind, Packet, RawFrame, VideoError};

/// Frames inside the encoder. Each holds one of its source's buffers.
const MOST_IN_FLIGHT: usize = 4;
/// How long a frame waits for room before it is dropped. Its source buffers or drops meanwhile.
const ROOM_PATIENCE: Duration = Duration::from_millis(400);
/// An encoder that holds frames and says nothing for this long is replaced by the next kind.
const STALL: Duration = Duration::from_secs(5);
/// After every kind has failed, all are tried again this much later.
const RETRY_ALL: Duration = Duration::from_secs(5);
/// Encoders round the times that they are given.
const TIME_SLACK: Duration = Duration::from_micros(200);

pub struct Intake<'a> {
    screen: &'a Screen,
    period: &'a CancellationToken,
    /// The kinds that have not failed, the one in use first.
    kinds: VecDeque<EncoderKind>,
    retry_all_at: Timestamp,
    encoder: Option<Encoder>,
    indexer: Option<(Mode, Indexer)>,
    in_flight: VecDeque<(RawFrame, Capture)>,
    /// Frames that the encoder lost, as one. Their changes pass to the next frame that arrives.
    lost: Option<Capture>,
    waiting_since: Timestamp,
}

impl<'a> Intake<'a> {
    pub fn new(screen: &'a Screen, period: &'a CancellationToken) -> Self {
        Self {
            screen,
            period,
            kinds: VecDeque::new(),
            retry_all_at: Timestamp::default(),
            encoder: None,
            indexer: None,
            in_flight: VecDeque::new(),
            lost: None,
            waiting_since: Timestamp::now(),
        }
    }

    pub fn take(&mut self, frame: RawFrame) {
        if self.encoder.as_ref().is_some_and(|encoder| !encoder.accepts(&frame)) {
            self.settle();
            self.close_encoder();
        }
        match self.encode(frame) {
            Ok(true) => {}
            Ok(false) => self.screen.count_dropped(1),
            Err(error) => self.give_up_on_encoder(&error),
        }
    }

    /// Waits for the frames in flight: the last ones before a signal is lost matter most.
    pub fn settle(&mut self) {
        if let Err(error) = self.collect_down_to(0) {
            self.give_up_on_encoder(&error);
        }
    }

    /// Whether the frame was taken.
    fn encode(&mut self, frame: RawFrame) -> Result<bool, Fault> {
        self.collect_down_to(MOST_IN_FLIGHT - 1)?;
        if self.encoder.is_none() {
            self.open_encoder(&frame)?;
        }
        let Some(encoder) = self.encoder.as_mut().filter(|_| self.in_flight.len() < MOST_IN_FLIGHT) else {
            return Ok(false);
        };
        encoder.submit(&frame).map_err(stalled)?;
        if self.in_flight.is_empty() {
            self.waiting_since = Timestamp::now();
        }
        let capture = self.index(&frame).map_err(stalled)?;
        self.in_flight.push_back((frame, capture));
        Ok(true)
    }

    fn index(&mut self, frame: &RawFrame) -> Result<Capture, VideoError> {
        let size = frame.size();
        let serial = self.indexer.as_ref().map_or(0, |(mode, _)| mode.serial.wrapping_add(1));
        self.indexer.take_if(|(mode, _)| mode.size != size);
        let (mode, indexer) = self.indexer.get_or_insert_with(|| {
            (Mode { size, serial }, Indexer::new(size.width as usize, size.height as usize))
        });
        let changes = frame.read_luma(|luma| indexer.index(luma))?;
        Ok(Capture { at: frame.at, period: frame.period(), mode: *mode, changes })
    }

    /// Takes what the encoder has ready, and waits a while for more if over `most` frames are in flight.
    fn collect_down_to(&mut self, most: usize) -> Result<(), Fault> {
        while let Some(encoder) = &mut self.encoder {
            let patience = if self.in_flight.len() > most { ROOM_PATIENCE } else { Duration::ZERO };
            let Some((at, packet)) = encoder.collect(patience).map_err(stalled)? else { break };
            self.waiting_since = Timestamp::now();
            self.deliver(at, packet);
        }
        if !self.in_flight.is_empty() && self.waiting_since.elapsed() > STALL {
            return Err(stalled(format!("it gave nothing for {} s", STALL.as_secs())));
        }
        Ok(())
    }

    fn deliver(&mut self, at: Timestamp, packet: Packet) {
        while let Some((raw, capture)) = self.in_flight.pop_front() {
            let skipped = capture.at + TIME_SLACK < at && !self.in_flight.is_empty();
            if skipped {
                self.lose(capture);
            } else {
                let capture = self.with_lost_changes(capture);
                return self.screen.record(self.period, raw, capture, packet);
            }
        }
    }

    fn lose(&mut self, capture: Capture) {
        self.screen.count_dropped(1);
        self.lost = Some(self.with_lost_changes(capture));
    }

    /// Keeps each tile's latest change.
    fn with_lost_changes(&mut self, mut capture: Capture) -> Capture {
        if let Some(lost) = self.lost.take().filter(|lost| lost.mode == capture.mode) {
            capture.changes.extend(lost.changes);
            capture.changes.sort_by_key(|change| change.tile);
            capture.changes.dedup_by_key(|change| change.tile);
        }
        capture
    }

    fn open_encoder(&mut self, first: &RawFrame) -> Result<(), Fault> {
        if self.kinds.is_empty() && Timestamp::now() >= self.retry_all_at {
            self.kinds = EncoderKind::available().into();
            if self.kinds.is_empty() {
                return Err(FaultKind::NoEncoder.because("GStreamer has no H.264 encoder"));
            }
        }
        if let Some(&kind) = self.kinds.front() {
            self.encoder = Some(Encoder::start(kind, first).map_err(stalled)?);
            self.screen.set_encoder(kind);
        }
        Ok(())
    }

    fn close_encoder(&mut self) {
        self.encoder = None;
        while let Some((_, capture)) = self.in_flight.pop_front() {
            self.lose(capture);
        }
    }

    fn give_up_on_encoder(&mut self, fault: &Fault) {
        self.close_encoder();
        self.retry_all_at = Timestamp::now() + RETRY_ALL;
        let named =
            self.kinds.pop_front().map(|kind| fault.kind.because(format!("{}: {fault}", kind.name())));
        self.screen.set_fault(self.period, named.unwrap_or_else(|| fault.clone()));
    }
}

fn stalled(cause: impl ToString) -> Fault {
    FaultKind::EncoderStalled.because(cause)
}
