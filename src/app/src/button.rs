//! What each press does, whether it comes from the button or from `/api/button`.

use std::sync::Arc;

use base::store::StoreError;
use capture::ReplayError;
use library::recording::ClipError;
use protocol::{Event, Press, Pressed, TaskId};
use tokio::sync::mpsc;

use crate::Parts;
use crate::access::Offer;
use crate::site::spelled;

/// More than a finger can get ahead.
pub(crate) const QUEUED_PRESSES: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum PressError {
    #[error(transparent)]
    Clip(#[from] ClipError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Copy)]
pub enum Presser {
    /// Of the token, who may confirm any task anyway.
    Holder,
    /// They may mean to save a clip, and know nothing of a task's question.
    InPerson,
}

impl Parts {
    /// What came of it is also said aloud.
    pub async fn press(&self, press: Press, presser: Presser) -> Result<Pressed, PressError> {
        self.control.halt();
        self.events.publish(Event::Button { press });
        let pressed = Pressed { press, confirmed_task: None, clip: None, paused: None };
        match press {
            // Whoever can reach the button of a new box is its owner.
            Press::Short if matches!(presser, Presser::InPerson) && self.access.is_unclaimed() => {
                self.introduce().await;
                Ok(pressed)
            }
            Press::Short => {
                self.foreground.wake().await;
                Ok(pressed)
            }
            Press::Double => Ok(match self.allow_task(presser) {
                Some(task) => {
                    self.foreground.announce("Going ahead.").await;
                    Pressed { confirmed_task: Some(task), ..pressed }
                }
                None => Pressed { clip: Some(self.save_clip().await?), ..pressed },
            }),
            Press::Long => Ok(Pressed { paused: Some(self.toggle_pause().await?), ..pressed }),
        }
    }

    /// Says where the console is, and a code to sign in with.
    pub async fn introduce(&self) -> Offer {
        let offer = self.access.offer_code();
        let (place, code) = (self.site.in_words(), spelled(&offer.code));
        self.foreground.announce(format!("{place} The pairing code is {code}. Once more: {code}.")).await;
        offer
    }

    fn allow_task(&self, presser: Presser) -> Option<TaskId> {
        match presser {
            Presser::Holder => self.tasks.allow(),
            Presser::InPerson => self.tasks.allow_if_asked(),
        }
    }

    async fn save_clip(&self) -> Result<String, ClipError> {
        let saved = self.clips.save().await;
        self.foreground
            .announce(match &saved {
                Ok(clip) if clip.is_cut => "Clip saved, without the screens on the deny list.",
                Ok(_) => "Clip saved.",
                Err(ClipError::Replay(ReplayError::Denied)) => {
                    "No clip was saved, because the screen is on the deny list."
                }
                Err(ClipError::Busy) => "I am still saving the last clip.",
                Err(ClipError::Full) => "No clip was saved. Delete some old ones first.",
                Err(ClipError::Replay(ReplayError::Paused)) => "No clip was saved, because I am paused.",
                Err(ClipError::Replay(ReplayError::NoPictures(_))) => {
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
        let stored = if self.pause.is_engaged() {
            self.pause.release().await
        } else {
            self.pause.engage(|| self.replay.wipe()).await
        };
        let is_paused = self.pause.is_engaged();
        let words =
            if is_paused { "Paused. I am neither watching nor listening." } else { "Watching again." };
        self.foreground.announce(words).await;
        stored.map(|()| is_paused)
    }
}

pub(crate) async fn follow(parts: Arc<Parts>, mut presses: mpsc::Receiver<Press>) {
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
