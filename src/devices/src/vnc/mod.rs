//! A VNC client, which gives a screen its frames and carries the keyboard and the pointer.
//!
//! The protocol is RFB (RFC 6143), with three of QEMU's extensions. After the [handshake], the client asks
//! for an update, and the server answers once something has changed, with rectangles of pixels. Rectangles
//! with *pseudo-encodings* carry news instead, such as a new size. Input is never acknowledged.
//!
//! One thread for each server connects, reads, and connects again. Others write to its [`Connection`].
//! The crates for this have no QEMU key events, without which a guest's layout must be QEMU's, and no
//! relative pointer.

mod connection;
mod decoder;
mod error;
mod framebuffer;
#[cfg(any(test, feature = "testing"))]
pub mod fuzz;
mod handshake;
mod painter;
#[cfg(test)]
pub(crate) mod scripted;
mod session;
#[cfg(test)]
mod tests;
mod wire;
mod zrle;

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::config::{Secret, VncAddress};
use parking_lot::{Condvar, Mutex};

pub(crate) use self::connection::{Connection, Viewer};
pub(crate) use self::decoder::PointerMode;
pub(crate) use self::error::{VncError, VncFault};
use self::session::SessionConfig;
pub(crate) use self::wire::{ClientMessage, NO_MOTION};
use crate::worker::{Worker, WorkerContext};

const SILENCE_TIMEOUT: Duration = Duration::from_secs(8);
/// A guest that has just started shows its first screen only briefly.
const RETRY_DELAY: Duration = Duration::from_millis(250);
/// Servers lock out an address that fails to log in too often, and with it the owner's own viewer.
const DENIED_RETRY_DELAY: Duration = Duration::from_secs(30);

pub struct VncClient {
    address: VncAddress,
    link: Arc<Link>,
    _worker: Worker,
}

#[derive(Default)]
struct Link {
    /// The open connection, or why the last one failed. It is `None` during the first attempt.
    state: Mutex<Option<Result<Arc<Connection>, VncFault>>>,
    changed: Condvar,
}

impl VncClient {
    /// Starts to connect, and returns at once.
    pub(crate) fn start(address: &VncAddress, password: Option<&Secret>) -> Arc<Self> {
        Self::with_config(SessionConfig {
            address: address.clone(),
            password: password.cloned(),
            silence_timeout: SILENCE_TIMEOUT,
            always_compresses: false,
        })
    }

    fn with_config(config: SessionConfig) -> Arc<Self> {
        let (address, link) = (config.address.clone(), Arc::<Link>::default());
        let shared = Arc::clone(&link);
        let worker = Worker::spawn("vnc", move |context| shared.stay_connected(&config, context));
        Arc::new(Self { address, link, _worker: worker })
    }

    /// Returns `None` if the very first attempt to connect is still under way after `timeout`.
    pub(crate) fn connection(&self, timeout: Duration) -> Option<Result<Arc<Connection>, VncError>> {
        let mut state = self.link.state.lock();
        self.link.changed.wait_while_for(&mut state, |state| state.is_none(), timeout);
        Some(state.clone()?.map_err(|fault| self.error(fault)))
    }

    pub(crate) fn error(&self, fault: VncFault) -> VncError {
        VncError { address: self.address.clone(), fault }
    }
}

impl Link {
    fn stay_connected(&self, config: &SessionConfig, context: &WorkerContext) {
        let mut retry_at = Timestamp::now();
        while context.keep_running() {
            if Timestamp::now() < retry_at {
                context.sleep_until(retry_at);
                continue;
            }
            let Err(fault) = session::run(config, context, |connection| self.set(Ok(connection)));
            retry_at = Timestamp::now() + if fault.is_denial() { DENIED_RETRY_DELAY } else { RETRY_DELAY };
            self.set(Err(fault));
        }
    }

    fn set(&self, state: Result<Arc<Connection>, VncFault>) {
        *self.state.lock() = Some(state);
        self.changed.notify_all();
    }
}
