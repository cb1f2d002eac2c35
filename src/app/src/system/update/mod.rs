//! Updates the image.
//!
//! The service has no privileges, so it only streams a bundle into a socket. For each connection systemd
//! starts the [`installer`] as root, which stores the bundle where the service cannot touch it, and has RAUC
//! check and install it. Nothing else crosses the socket but one line in reply.
//!
//! The service holds no state of its own: [`status`] reads what the installer and the boot scripts left.

pub mod health;
pub mod installer;
mod rauc;
mod status;

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::time::timeout;

pub use self::status::{UpdateState, UpdateStatus, is_on_trial, status};

const SOCKET: &str = "/run/afterimage-update.socket";
/// This is twice the size of a slot.
pub const MAX_BUNDLE_BYTES: u64 = 2 << 30;
/// The time allowed for the whole upload and the check of its signature.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);
/// The time allowed for the installer to exit after it has rejected a bundle.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: u64 = 64 << 10;

/// The reason why a bundle was not accepted. The box is unchanged.
#[derive(Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum UpdateError {
    #[error("only the Afterimage image takes update bundles; here, install a newer package instead")]
    Unsupported,
    #[error("another update is under way")]
    Busy,
    #[error(
        "the last update is still on trial, and the only slot to fall back to must stay; try again in a minute"
    )]
    OnTrial,
    #[error("a bundle holds {} GiB at most", MAX_BUNDLE_BYTES >> 30)]
    TooLarge,
    #[error("the bundle was refused: {0}")]
    BadBundle(String),
    #[error("the update could not begin: {0}")]
    Failed(String),
}

impl From<io::Error> for UpdateError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Returns once the bundle's signature is verified. The installation and the reboot follow by themselves.
pub async fn submit(bundle: impl Stream<Item = io::Result<Bytes>>) -> Result<(), UpdateError> {
    status().state.ensure_can_begin()?;
    let sent = timeout(UPLOAD_TIMEOUT, send_bundle(bundle, UnixStream::connect(SOCKET).await?)).await;
    sent.map_err(|_| UpdateError::Failed("the upload took more than an hour".into()))?
}

async fn send_bundle(
    bundle: impl Stream<Item = io::Result<Bytes>>,
    mut installer: impl AsyncRead + AsyncWrite + Unpin,
) -> Result<(), UpdateError> {
    let mut bundle = std::pin::pin!(bundle);
    while let Some(chunk) = bundle.next().await {
        let chunk = chunk.map_err(|error| UpdateError::BadBundle(error.to_string()))?;
        if installer.write_all(&chunk).await.is_err() {
            break; // It has stopped reading, and its reply says why.
        }
    }
    let _ = installer.shutdown().await;
    let mut installer = BufReader::new(installer.take(MAX_REPLY_BYTES));
    let mut reply = String::new();
    let _ = installer.read_line(&mut reply).await;
    // systemd closes a second concurrent connection without a reply.
    if reply.is_empty() && status().state.ensure_can_begin() == Err(UpdateError::Busy) {
        return Err(UpdateError::Busy);
    }
    let no_reply =
        || UpdateError::Failed("the installer stopped; see `journalctl -u afterimage-update@*`".into());
    let outcome: Result<(), UpdateError> = serde_json::from_str(&reply).unwrap_or_else(|_| Err(no_reply()));
    if outcome.is_err() {
        // Until systemd has closed this connection, it would refuse the next attempt.
        let _ = timeout(CLOSE_TIMEOUT, installer.read_to_end(&mut Vec::new())).await;
    }
    outcome
}

#[cfg(test)]
mod tests {
    use futures_util::stream;
    use tokio::time::{Instant, sleep};

    use super::*;

    fn refusal() -> Vec<u8> {
        (serde_json::to_string(&Err::<(), _>(UpdateError::TooLarge)).unwrap() + "\n").into()
    }

    #[tokio::test]
    async fn a_refusal_in_the_middle_of_an_endless_upload_gets_through() {
        let (ours, mut installer) = UnixStream::pair().unwrap();
        tokio::spawn(async move {
            installer.read_exact(&mut [0; 10_000]).await.unwrap();
            installer.write_all(&refusal()).await.unwrap();
        });
        let endless = stream::repeat_with(|| Ok(Bytes::from_static(&[0; 4096])));
        assert_eq!(send_bundle(endless, ours).await, Err(UpdateError::TooLarge));
    }

    #[tokio::test(start_paused = true)]
    async fn a_refusal_waits_for_the_installer_to_go_but_not_for_long() {
        for open_for in [CLOSE_TIMEOUT / 2, UPLOAD_TIMEOUT] {
            let (ours, mut installer) = tokio::io::duplex(1024);
            let began = Instant::now();
            tokio::spawn(async move {
                installer.write_all(&refusal()).await.unwrap();
                sleep(open_for).await;
            });
            assert_eq!(send_bundle(stream::empty(), ours).await, Err(UpdateError::TooLarge));
            assert_eq!(began.elapsed().as_secs(), open_for.min(CLOSE_TIMEOUT).as_secs());
        }
    }
}
