//! The frames that wait for their packets, and the encoder that owes them.
//!
//! A frame stays here until its packet comes. So when an encoder fails, the next gets its frames.

use std::collections::VecDeque;
use std::thread::JoinHandle;
use std::time::Duration;

use base::clock::Timestamp;
use devices::media::{Encoder, EncoderKind, Feed, Packet, RawFrame, Route};
use devices::video::{Fault, FaultKind};
use tokio_util::sync::CancellationToken;

use super::absorb;
use super::roster::{Failure, Roster};
use crate::ring::FrameMeta;
use crate::screen::Screen;

/// Each holds one of its source's buffers. There is one more place for a signal's last frame.
const MOST_WAITING: usize = 4;
/// How long a frame waits for room before it is dropped. Its source buffers or drops meanwhile.
const ROOM_PATIENCE: Duration = Duration::from_millis(400);
/// An encoder that holds frames and says nothing for this long is replaced by the next kind.
pub(super) const STALL: Duration = Duration::from_secs(5);
/// More for its first packet, since its plugin has to be loaded.
const START_ALLOWANCE: Duration = Duration::from_secs(5);
/// Encoders round the times that they are given.
const TIME_SLACK: Duration = Duration::from_micros(200);

pub struct Encoding<'a> {
    screen: &'a Screen,
    period: &'a CancellationToken,
    kinds: Vec<EncoderKind>,
    roster: Roster,
    working: Option<Working>,
    /// Encoders that are shutting down, and since when.
    closing: Vec<(EncoderKind, JoinHandle<()>, Timestamp)>,
    waiting: VecDeque<(RawFrame, FrameMeta)>,
    /// Frames that got no packet, as one.
    lost: Option<FrameMeta>,
    last_fault: Option<Fault>,
    /// No frame is to follow, so the ring's last one must not hold a device's buffer.
    settled: bool,
}

struct Working {
    encoder: Encoder,
    /// How many of the waiting frames it has.
    holds: usize,
    silent_since: Timestamp,
    has_delivered: bool,
}

impl<'a> Encoding<'a> {
    pub fn new(screen: &'a Screen, period: &'a CancellationToken, kinds: Vec<EncoderKind>) -> Self {
        Self {
            screen,
            period,
            kinds,
            roster: Roster::default(),
            working: None,
            closing: Vec::new(),
            waiting: VecDeque::new(),
            lost: None,
            last_fault: None,
            settled: false,
        }
    }

    pub fn kind(&self) -> Option<EncoderKind> {
        self.working.as_ref().map(|working| working.encoder.route.kind)
    }

    /// Whether a frame may be pushed, after a short wait at most.
    pub fn make_room(&mut self) -> bool {
        self.work_down_to(MOST_WAITING - 1);
        self.waiting.len() < MOST_WAITING
    }

    pub fn has_spare_room(&self) -> bool {
        self.waiting.len() <= MOST_WAITING
    }

    pub fn push(&mut self, frame: RawFrame, capture: FrameMeta) {
        self.settled = false;
        self.waiting.push_back((frame, capture));
        self.submit();
    }

    pub fn attend(&mut self) {
        self.work_down_to(usize::MAX);
    }

    /// Waits a little for the last packets. [`Self::attend`] picks up any that take longer.
    pub fn settle(&mut self) {
        self.work_down_to(0);
        self.settled = true;
        self.screen.detach_last();
    }

    /// Takes what the encoder has ready, and waits a while for more if over `most` frames wait.
    fn work_down_to(&mut self, most: usize) {
        loop {
            self.submit();
            let Some(working) = &mut self.working else { return };
            let patience = if self.waiting.len() > most { ROOM_PATIENCE } else { Duration::ZERO };
            let limit = if working.has_delivered { STALL } else { STALL + START_ALLOWANCE };
            match working.encoder.collect(patience) {
                Ok(Some((at, packet))) => self.deliver(at, packet),
                Ok(None) if working.holds > 0 && working.silent_since.elapsed() > limit => {
                    self.replace(Failure::Stalled, format!("it gave nothing for {} s", limit.as_secs()));
                }
                Ok(None) => return,
                Err(error) => {
                    let first = self.waiting.front().filter(|_| !working.has_delivered);
                    self.replace(
                        first.map_or(Failure::Stalled, |(frame, _)| Failure::Refused(frame.size())),
                        error,
                    );
                }
            }
        }
    }

    /// Hands on the waiting frames. One of a new format waits until the old encoder is empty.
    fn submit(&mut self) {
        while let Some((frame, _)) =
            self.waiting.get(self.working.as_ref().map_or(0, |working| working.holds))
        {
            match &mut self.working {
                Some(working) if working.encoder.accepts(frame) => {
                    if working.holds == 0 {
                        working.silent_since = Timestamp::now();
                    }
                    working.encoder.submit(frame);
                    working.holds += 1;
                }
                Some(working) if working.holds > 0 => return,
                Some(_) => self.close(),
                None => self.open(&frame.clone()),
            }
        }
    }

    /// Starts an encoder, or rules one out, or drops the first waiting frame for want of any.
    fn open(&mut self, first: &RawFrame) {
        let now = Timestamp::now();
        self.closing.retain(|(_, thread, _)| !thread.is_finished());
        // Each new try at a kind that cannot even shut down would leave another thread hanging.
        let hangs =
            |kind| self.closing.iter().any(|(closing, _, since)| *closing == kind && now - *since > STALL);
        let routes: Vec<_> =
            self.kinds.iter().filter(|kind| !hangs(**kind)).flat_map(|kind| kind.routes(first)).collect();
        let Some(route) = self.roster.pick(&routes, first.size(), now) else {
            let none = || FaultKind::NoEncoder.because("GStreamer has no H.264 encoder");
            self.screen.set_fault(self.period, self.last_fault.clone().unwrap_or_else(none));
            return self.lose_first();
        };
        match Encoder::start(route, first) {
            Ok(encoder) => {
                tracing::info!(screen = self.screen.name, "starting {route}");
                self.screen.set_encoder(route.kind);
                self.working = Some(Working { encoder, holds: 0, silent_since: now, has_delivered: false });
            }
            Err(error) => self.blame(route, Failure::Refused(first.size()), error),
        }
    }

    fn deliver(&mut self, at: Timestamp, packet: Packet) {
        while let Some(working) = self.working.as_mut().filter(|working| working.holds > 0) {
            (working.silent_since, working.has_delivered) = (Timestamp::now(), true);
            working.holds -= 1;
            if working.holds > 0 && self.waiting[0].1.at + TIME_SLACK < at {
                self.lose_first();
                continue;
            }
            let (frame, capture) = self.waiting.pop_front().expect("the encoder holds only waiting frames");
            let frame = if self.settled { frame.detached() } else { frame };
            return self.screen.record(self.period, frame, absorb(capture, self.lost.take()), packet);
        }
    }

    fn lose_first(&mut self) {
        if let Some((_, capture)) = self.waiting.pop_front() {
            self.screen.count_dropped(1);
            self.lost = Some(absorb(capture, self.lost.take()));
        }
    }

    fn close(&mut self) {
        if let Some(Working { encoder, .. }) = self.working.take() {
            self.closing.push((encoder.route.kind, encoder.close(), Timestamp::now()));
        }
    }

    fn replace(&mut self, failure: Failure, cause: impl std::fmt::Display) {
        if let Some(working) = &self.working {
            self.blame(working.encoder.route, failure, cause);
        }
        self.close();
    }

    fn blame(&mut self, route: Route, failure: Failure, cause: impl std::fmt::Display) {
        self.roster.note(route, failure, Timestamp::now());
        let fault = FaultKind::EncoderStalled.because(format!("{}: {cause}", route.kind.name()));
        match (failure, route.feed) {
            (Failure::Refused(_), Feed::Dmabuf) => tracing::info!("frames will be copied: {fault}"),
            (Failure::Refused(size), Feed::Copy) => tracing::warn!("at {size}, {fault}"),
            (Failure::Stalled, _) => self.screen.set_fault(self.period, fault.clone()),
        }
        self.last_fault = Some(fault);
    }
}
