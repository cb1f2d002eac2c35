//! Gives a viewer the ring's packets as they enter it.
//!
//! A viewer holds nothing but the time of the last frame that it got, so a slow one costs no memory and keeps
//! nobody waiting. Whatever it has not fetched when the next keyframe comes is skipped.

use std::sync::Arc;

use base::clock::Timestamp;
use tokio::sync::watch;

use crate::ring::Frame;
use crate::screen::{CaptureState, Screen};

pub enum LiveUpdate {
    /// A frame that can be decoded after those that came before it.
    Frame(Arc<Frame>),
    /// Capture has stopped, or has another reason than before.
    NoPicture,
}

pub struct LiveFeed<'a> {
    screen: &'a Screen,
    changes: watch::Receiver<()>,
    last_frame: Option<Timestamp>,
    last_state: CaptureState,
}

impl<'a> LiveFeed<'a> {
    pub fn new(screen: &'a Screen) -> Self {
        Self { screen, changes: screen.changes(), last_frame: None, last_state: CaptureState::Live }
    }

    /// This is cancel-safe. The frames have not been checked against the deny list.
    pub async fn next(&mut self) -> LiveUpdate {
        loop {
            match self.screen.next_to_show(self.last_frame) {
                Ok(Some(frame)) => {
                    self.last_frame = Some(frame.meta.at);
                    self.last_state = CaptureState::Live;
                    return LiveUpdate::Frame(frame);
                }
                Err(state) if state != self.last_state => {
                    self.last_state = state;
                    return LiveUpdate::NoPicture;
                }
                _ => self.changes.changed().await.expect("the screen outlives its feed"),
            }
        }
    }
}
