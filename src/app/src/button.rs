//! Handles each press, whether it comes from the button or from `/api/button`.

use std::sync::Arc;

use base::messages::Messages;
use base::store::StoreError;
use capture::CaptureError;
use library::recording::{ClipError, SavedClip};
use protocol::{Event, GapCause, Omission, Press, PressResponse, ReaderRequest, TaskId, VoiceState};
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
        let response = PressResponse {
            press,
            confirmed_task: None,
            clip: None,
            left_out: Vec::new(),
            paused: None,
            reader: None,
        };
        match press {
            Press::Short if self.is_readers_press() => Ok(response),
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
                    self.foreground.announce(self.messages.get("button-confirmed")).await;
                    PressResponse { confirmed_task: Some(task), ..response }
                }
                None if self.reader.is_on() && !self.pause.is_paused() => {
                    self.foreground.dismiss().await;
                    self.reader.request(ReaderRequest::ReadAll);
                    response
                }
                None => {
                    let SavedClip { name, left_out, .. } = self.save_clip().await?;
                    PressResponse { clip: Some(name), left_out, ..response }
                }
            }),
            Press::Triple => {
                self.foreground.dismiss().await;
                let switched = self.set_reader(Some(!self.reader.is_on()), None).await;
                if switched.is_err() {
                    self.foreground.announce(self.messages.get("reader-failed")).await;
                }
                Ok(PressResponse { reader: Some(switched?.enabled), ..response })
            }
            Press::Long => Ok(PressResponse { paused: Some(self.toggle_pause().await?), ..response }),
        }
    }

    /// Says the console's address aloud, with a pairing code to sign in with.
    pub async fn announce_pairing(&self) -> PairingOffer {
        let offer = self.access.offer_code();
        let directions = self.base_url.spoken_directions(&self.messages);
        let code = self
            .messages
            .with("button-pairing-code", &[("code", spell_out(&offer.code, &self.messages).into())]);
        self.foreground.announce(format!("{directions} {code}")).await;
        offer
    }

    /// During a conversation or a pause, a press means what it always does.
    fn is_readers_press(&self) -> bool {
        self.foreground.voice_state() == VoiceState::Standby && !self.pause.is_paused() && self.reader.press()
    }

    fn confirm_task(&self, source: PressSource) -> Option<TaskId> {
        match source {
            PressSource::Api => self.tasks.allow(),
            PressSource::Button => self.tasks.allow_if_asked(),
        }
    }

    async fn save_clip(&self) -> Result<SavedClip, ClipError> {
        let saved = self.clips.save().await;
        self.foreground.announce(describe_saving(&saved, &self.messages)).await;
        saved.inspect(|clip| self.events.publish(Event::ClipSaved { name: clip.name.clone() }))
    }

    async fn toggle_pause(&self) -> Result<bool, StoreError> {
        let stored = if self.pause.is_paused() { self.resume().await } else { self.pause_and_wipe().await };
        let is_paused = self.pause.is_paused();
        let id = if is_paused { "button-paused" } else { "button-resumed" };
        self.foreground.announce(self.messages.get(id)).await;
        stored.map(|()| is_paused)
    }
}

fn describe_saving(saved: &Result<SavedClip, ClipError>, messages: &Messages) -> String {
    messages.get(match saved {
        Ok(clip) if clip.left_out.is_empty() => "button-clip-saved",
        Ok(clip) => return describe_omissions("button-clip-saved-in-part", &clip.left_out, messages),
        Err(ClipError::Capture(CaptureError::AllLeftOut(left_out))) => {
            return describe_omissions("button-clip-all-left-out", left_out, messages);
        }
        Err(ClipError::Busy) => "button-clip-busy",
        Err(ClipError::Full) => "button-clip-full",
        Err(ClipError::Capture(CaptureError::Paused)) => "button-clip-paused",
        Err(ClipError::Capture(CaptureError::NoFrames(_))) => "button-clip-no-picture",
        Err(_) => "button-clip-failed",
    })
}

fn describe_omissions(id: &str, left_out: &[Omission], messages: &Messages) -> String {
    let describe = |GapCause { reason, phrase }: &GapCause| match phrase {
        Some(phrase) => messages.with("button-clip-denied-phrase", &[("phrase", phrase.into())]),
        None => messages.with("button-clip-cause", &[("reason", reason.to_string().into())]),
    };
    let causes = left_out.iter().map(|it| describe(&it.cause)).reduce(|first, second| {
        messages.with("button-clip-two-causes", &[("first", first.into()), ("second", second.into())])
    });
    let said = messages.with(id, &[("causes", causes.unwrap_or_default().into())]);
    let has_phrase = left_out.iter().any(|it| it.cause.phrase.is_some());
    if has_phrase { format!("{said} {}", messages.get("button-clip-advice")) } else { said }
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
