//! Handles each press, whether it comes from the button or from `/api/button`.

use std::sync::Arc;

use base::store::StoreError;
use capture::CaptureError;
use library::recording::ClipError;
use protocol::{Event, Press, PressResponse, TaskId};
use tokio::sync::mpsc;

use crate::access::PairingOffer;
use crate::base_url::spell_out;
use crate::{App, AppError};

/// This is more presses than a finger can make while one is handled.
pub(crate) const MAX_QUEUED_PRESSES: usize = 16;

#[derive(Clone, Copy)]
pub enum PressSource {
    /// The caller has the token, and so may confirm any task anyway.
    Api,
    /// The person may mean to save a clip, and may not know that a task awaits confirmation.
    Button,
}

impl App {
    /// Acts on a press, and says the result aloud.
    pub async fn press(&self, press: Press, source: PressSource) -> Result<PressResponse, AppError> {
        self.control.halt();
        self.events.publish(Event::Button { press });
        let response = PressResponse { press, confirmed_task: None, clip: None, paused: None };
        match press {
            // Whoever can reach the button of a new box is its owner.
            Press::Short if matches!(source, PressSource::Button) && self.access.is_unclaimed() => {
                self.announce_pairing().await;
                Ok(response)
            }
            Press::Short => {
                self.foreground.wake().await;
                Ok(response)
            }
            Press::Double => Ok(match self.confirm_task(source) {
                Some(task) => {
                    self.foreground.announce("Going ahead.").await;
                    PressResponse { confirmed_task: Some(task), ..response }
                }
                None => PressResponse { clip: Some(self.save_clip().await?), ..response },
            }),
            Press::Long => Ok(PressResponse { paused: Some(self.toggle_pause().await?), ..response }),
        }
    }

    /// Says the console's address aloud, with a pairing code to sign in with.
    pub async fn announce_pairing(&self) -> PairingOffer {
        let offer = self.access.offer_code();
        let directions = self.base_url.spoken_directions();
        let code = spell_out(&offer.code);
        self.foreground
            .announce(format!("{directions} The pairing code is {code}. Once more: {code}."))
            .await;
        offer
    }

    fn confirm_task(&self, source: PressSource) -> Option<TaskId> {
        match source {
            PressSource::Api => self.tasks.allow(),
            PressSource::Button => self.tasks.allow_if_asked(),
        }
    }

    async fn save_clip(&self) -> Result<String, ClipError> {
        let saved = self.clips.save().await;
        self.foreground
            .announce(match &saved {
                Ok(clip) if clip.is_cut => "Clip saved, without the screens on the deny list.",
                Ok(_) => "Clip saved.",
                Err(ClipError::Capture(CaptureError::Denied)) => {
                    "No clip was saved, because the screen is on the deny list."
                }
                Err(ClipError::Busy) => "I am still saving the last clip.",
                Err(ClipError::Full) => "No clip was saved. Delete some old ones first.",
                Err(ClipError::Capture(CaptureError::Paused)) => "No clip was saved, because I am paused.",
                Err(ClipError::Capture(CaptureError::NoFrames(_))) => {
                    "No clip was saved, because I have seen no picture."
                }
                Err(_) => "The clip could not be saved.",
            })
            .await;
        saved
            .map(|clip| clip.name)
            .inspect(|name| self.events.publish(Event::ClipSaved { name: name.clone() }))
    }

    async fn toggle_pause(&self) -> Result<bool, StoreError> {
        let stored =
            if self.pause.is_paused() { self.pause.release().await } else { self.pause_and_wipe().await };
        let is_paused = self.pause.is_paused();
        let words =
            if is_paused { "Paused. I am neither watching nor listening." } else { "Watching again." };
        self.foreground.announce(words).await;
        stored.map(|()| is_paused)
    }
}

pub(crate) async fn run(app: Arc<App>, mut presses: mpsc::Receiver<Press>) {
    while let Some(press) = presses.recv().await {
        let app = Arc::clone(&app);
        // Each press gets its own task, so that a panic loses only that press.
        let task = tokio::spawn(async move {
            if let Err(error) = app.press(press, PressSource::Button).await {
                tracing::warn!(?press, "the press failed: {error}");
            }
        });
        // Saving a clip is slow, and the next press may be one that asks for silence, so it is not awaited.
        if press != Press::Double {
            let _ = task.await;
        }
    }
}
