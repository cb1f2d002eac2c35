//! Gives the keyboard and pointer to one person at the console, and keeps tasks and tools out meanwhile.
//!
//! The person who took over last has them, so that a forgotten tab locks nobody out. Only the taking over is
//! logged, and never a key: people type their passwords there.

use std::sync::Arc;

use base::clock::Timestamp;
use devices::hid::{Buttons, InputError, LiveEvent, Motion};
use tokio::sync::SetOnce;

use super::pointer::absolute_motion;
use super::{Control, ControlError};

const TAKE_OVER_DESCRIPTION: &str = "take over the keyboard and mouse at the console";

/// The reason why a person no longer has the keyboard and pointer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum LiveEnd {
    #[error("the box's button was pressed")]
    Button,
    #[error("someone else has taken over")]
    Replaced,
}

/// This is set when the person's turn is ended for them.
pub(super) type Person = Arc<SetOnce<LiveEnd>>;

/// One person's hold on the keyboard and pointer. Dropping it releases every key and button.
pub struct LiveInput {
    control: Arc<Control>,
    person: Person,
}

impl Control {
    /// Stops all other input, and makes each task ask before it sends more.
    pub async fn take_over(self: &Arc<Self>) -> Result<LiveInput, ControlError> {
        self.hid.require_back_end().map_err(InputError::Device)?;
        self.log.record(None, TAKE_OVER_DESCRIPTION.into()).await?;
        let person = Person::default();
        self.replace_person(Some(person.clone()), LiveEnd::Replaced);
        self.tasks.withdraw_all_consent();
        Ok(LiveInput { control: self.clone(), person })
    }

    pub fn is_taken_over(&self) -> bool {
        self.person.lock().is_some()
    }

    /// Stops whatever input is being sent, and gives the keyboard and pointer to `next`.
    pub(super) fn replace_person(&self, next: Option<Person>, why: LiveEnd) {
        let mut person = self.person.lock();
        if let Some(earlier) = std::mem::replace(&mut *person, next) {
            earlier.set(why).ok();
        }
        self.hid.cancel_live();
        std::mem::take(&mut *self.halt.lock()).cancel();
    }
}

impl LiveInput {
    /// Never blocks, and does nothing once this has [ended](Self::ended).
    pub fn send(&self, event: LiveEvent) {
        let _unchanged = self.control.person.lock();
        if !self.person.initialized() {
            self.control.hid.send_live(event);
        }
    }

    /// Points at a place on the first screen, given as fractions of its sides.
    pub fn point(&self, [x, y]: [f32; 2], buttons: Buttons) {
        let capture = &self.control.eyes.replay.capture;
        let size = capture.screens().next().and_then(|screen| screen.size_at(Timestamp::now()));
        let Some(size) = size else {
            // Without a picture there is no place to point at, but no button may stay down.
            return self
                .send(LiveEvent::Pointer(Motion::By { right: 0, down: 0, wheel: 0 }, Buttons::default()));
        };
        let pixel = [(x, size.width), (y, size.height)]
            .map(|(part, side)| ((part * side as f32) as u32).min(side - 1));
        self.send(LiveEvent::Pointer(absolute_motion(pixel, size, self.control.config.desktop), buttons));
    }

    /// Types a text that the person has pasted. Like their keys, it is not logged.
    pub async fn type_text(&self, text: &str) -> Result<(), ControlError> {
        let typing = async {
            if self.person.initialized() {
                return Err(ControlError::Halted);
            }
            Ok(self.control.hid.type_text(text).await?)
        };
        self.control.by_hand(typing).await
    }

    /// Waits until the keyboard and pointer are taken away. Everything has then been released.
    pub async fn ended(&self) -> LiveEnd {
        *self.person.wait().await
    }
}

impl Drop for LiveInput {
    fn drop(&mut self) {
        let mut person = self.control.person.lock();
        if person.take_if(|_| !self.person.initialized()).is_some() {
            self.control.hid.send_live(LiveEvent::ReleaseAll);
        }
    }
}
