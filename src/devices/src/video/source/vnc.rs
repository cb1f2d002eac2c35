//! Captures the screen of a VNC server.
//!
//! A server sends only changes, but the ring needs a steady rate. So time is cut into periods, each of which
//! gives one frame: the first change in it, as soon as that comes, or else the last picture again at its end.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;

use super::{FrameCounters, FrameSource, check_size, sleep_until};
use crate::media::{DEFAULT_PERIOD as PERIOD, RawFrame};
use crate::video::{FaultKind, ScreenError};
use crate::vnc::{Viewer, VncClient, VncError, VncFault};

/// A change that comes just after a repeated picture still gets a time of its own in a clip.
const MIN_FRAME_GAP: Duration = Duration::from_millis(2);
/// QEMU is prompted this far into a period. A change that came just after a repeated picture would have to wait
/// for that in the encoder and in the viewer's decoder.
const PROMPT_DELAY: Duration = Duration::from_millis(22);

pub struct VncSource {
    client: Arc<VncClient>,
    viewer: Option<Viewer>,
    /// The start of the next period that has no frame yet.
    period_start: Timestamp,
    has_requested: bool,
    has_prompted: bool,
    last_frame_at: Timestamp,
    counters: FrameCounters,
}

impl VncSource {
    pub fn new(client: Arc<VncClient>) -> Self {
        let now = Timestamp::now();
        let counters = FrameCounters::default();
        Self {
            client,
            viewer: None,
            period_start: now,
            has_requested: false,
            has_prompted: false,
            last_frame_at: now,
            counters,
        }
    }

    fn read(&mut self, deadline: Timestamp) -> Result<Option<RawFrame>, ScreenError> {
        let left = || deadline - Timestamp::now();
        let Some(connection) = self.client.connection(left()) else { return Ok(None) };
        let connection = connection.inspect_err(|_| self.viewer = None)?;
        self.viewer.take_if(|viewer| !Arc::ptr_eq(&viewer.connection, &connection));
        let viewer = self.viewer.get_or_insert_with(|| {
            (self.period_start, self.has_requested) = (Timestamp::now(), false);
            Viewer::new(connection)
        });

        if !sleep_until(self.period_start.max(self.last_frame_at + MIN_FRAME_GAP), left()) {
            return Ok(None);
        }
        if !std::mem::replace(&mut self.has_requested, true) {
            // A failure ends the connection, and the client then says why.
            viewer.request().ok();
        }
        let period_end = self.period_start + PERIOD;
        let prompt_at = self.period_start + PROMPT_DELAY;
        let wait_until =
            |viewer: &mut Viewer, time| viewer.wait_for_change(left().min(time - Timestamp::now()));
        let mut has_changed = wait_until(viewer, prompt_at);
        if (has_changed || Timestamp::now() >= prompt_at) && !std::mem::replace(&mut self.has_prompted, true)
        {
            viewer.prompt().ok();
        }
        has_changed = has_changed || wait_until(viewer, period_end);
        let now = Timestamp::now();
        if !has_changed && now < period_end {
            return Ok(None);
        }

        let missed = (now - period_end).div_duration_f64(PERIOD) as u32;
        self.period_start = period_end + PERIOD * missed;
        (self.has_requested, self.has_prompted) = (false, false);
        check_size(viewer.connection.size())?;
        let Some(picture) = &viewer.shown else { return Ok(None) };
        self.counters.lost += u64::from(missed);
        self.last_frame_at = now;
        Ok(Some(picture.with_timestamp(now)))
    }
}

impl FrameSource for VncSource {
    fn next_frame(&mut self, timeout: Duration) -> Result<Option<RawFrame>, ScreenError> {
        // The client reconnects by itself, so after a fault there is nothing to do but wait.
        self.read(Timestamp::now() + timeout).inspect_err(|_| std::thread::sleep(timeout.min(PERIOD)))
    }

    fn counters(&mut self) -> &mut FrameCounters {
        &mut self.counters
    }

    fn survives_error(&self) -> bool {
        true
    }
}

impl From<VncError> for ScreenError {
    fn from(error: VncError) -> Self {
        let kind = match error.fault {
            VncFault::Refused | VncFault::Unreachable(_) | VncFault::Silent | VncFault::Closed => {
                FaultKind::NoServer
            }
            VncFault::NotVnc | VncFault::Malformed(_) => FaultKind::NotVnc,
            VncFault::NoPassword | VncFault::WrongPassword => FaultKind::WrongPassword,
            VncFault::Rejected(_) | VncFault::UnsupportedSecurity(_) => FaultKind::Denied,
            VncFault::TooLarge(_) | VncFault::Video(_) => FaultKind::UnsupportedMode,
        };
        kind.error(error)
    }
}
