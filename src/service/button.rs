//! From the button's thread to what its presses do.

use std::sync::Arc;

use tokio::sync::mpsc;

use crate::api::{Parts, Presser};
use crate::events::Press;

/// More than a finger can get ahead.
pub const QUEUED_PRESSES: usize = 16;

pub async fn follow(parts: Arc<Parts>, mut presses: mpsc::Receiver<Press>) {
    while let Some(press) = presses.recv().await {
        let parts = Arc::clone(&parts);
        // In a task of its own, so that a panic costs one press and not the button.
        let act = tokio::spawn(async move {
            if let Err(error) = parts.press(press, Presser::InPerson).await {
                tracing::warn!(?press, "the press failed: {error}");
            }
        });
        // Saving a clip takes a while, and the next press may be one that asks for silence.
        if press != Press::Double {
            let _ = act.await;
        }
    }
}
