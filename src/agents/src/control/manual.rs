//! Sends the owner's own keys, text and clicks. They are logged, but need no observation and no consent.
//!
//! A held or repeated key is meant for a computer that is starting, so it outlasts a link that comes and goes.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::Audience;
use base::privacy::Redactor;
use devices::DeviceState;
use devices::hid::{InputError, KeySequence};
use devices::light::LightSignal;
use protocol::{Seconds, WaitMatch};
use screen::matcher::TextMatcher;
use screen::watch::TextWait;
use tokio::time::sleep;

use super::{Control, ControlError, Gesture, InputAction, Target, TargetError};

/// A press waits this long for the screen to be read. Any longer, and it could miss a firmware's prompt.
const READ_TIMEOUT: Duration = Duration::from_millis(300);
/// The first press waits longer, because it must not be made if the text is there already.
const FIRST_READ_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// Says how keys are repeated until a text appears.
#[derive(Clone)]
pub struct Repeat {
    pub until: String,
    /// The time from the start of one press to the start of the next.
    pub every: Duration,
    pub timeout: Duration,
}

impl Repeat {
    pub const DEFAULT_EVERY: Duration = Duration::from_millis(200);
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
}

pub struct Repeated {
    /// The number of times that the computer took the keys.
    pub presses: u32,
    /// This is `None` after the timeout.
    pub found: Option<WaitMatch>,
}

impl Control {
    /// Presses each chord in turn, with `delay` between them, and keeps each down for `hold`.
    pub async fn press(
        &self,
        chords: &[String],
        hold: Duration,
        delay: Duration,
    ) -> Result<(), ControlError> {
        let keys = self.hid.encode_chords(chords)?;
        self.logged(describe_press(chords, hold), async {
            if hold.is_zero() {
                return Ok(self.hid.send_keys(keys.slowed(delay)).await?);
            }
            for (index, chord) in chords.chunks(1).enumerate() {
                sleep(if index == 0 { Duration::ZERO } else { delay }).await;
                self.hold(self.hid.encode_chords(chord)?, hold).await?;
            }
            Ok(())
        })
        .await
    }

    /// Repeats what [`Self::press`] does until a text appears.
    pub async fn press_until(
        &self,
        chords: &[String],
        hold: Duration,
        delay: Duration,
        repeat: &Repeat,
    ) -> Result<Repeated, ControlError> {
        let keys = self.hid.encode_chords(chords)?.held(hold).slowed(delay);
        TextWait::new(&self.eyes, &TextMatcher::literal(&repeat.until)?, Audience::Owner)?;
        let description =
            format!("{} until {} appears", describe_press(chords, hold), base::text::quote(&repeat.until));
        self.logged(description, self.repeat_until(keys, repeat, Audience::Owner)).await
    }

    pub async fn type_text(
        &self,
        text: String,
        is_secret: bool,
        delay: Duration,
    ) -> Result<(), ControlError> {
        let keys = self.hid.encode_text(&text)?.slowed(delay);
        if is_secret {
            Redactor::learn_secret(&text);
        }
        let description = InputAction::Type { text, is_secret }.to_string();
        self.logged(description, async { Ok(self.hid.send_keys(keys).await?) }).await
    }

    /// Makes a gesture at a point, or at a text that the first screen shows now.
    pub async fn point(&self, gesture: Gesture, at: Target) -> Result<(), ControlError> {
        self.hid.require_back_end().map_err(InputError::Device)?;
        if !self.config.pointer {
            return Err(ControlError::KeyboardOnly);
        }
        let look = self.eyes.look().await?.ok_or(TargetError::NoSignal)?;
        let path = gesture.resolve(&at, &look.view)?;
        self.logged(InputAction::Point { gesture, at }.to_string(), self.move_pointer(&path, &look)).await
    }

    /// Sends `keys` again and again, until the first screen shows a text. If it does already, none is sent.
    /// The caller logs this, and keeps other input out.
    pub(super) async fn repeat_until(
        &self,
        keys: KeySequence,
        repeat: &Repeat,
        audience: Audience,
    ) -> Result<Repeated, ControlError> {
        let matcher = TextMatcher::literal(&repeat.until)?;
        let mut wait = TextWait::new(&self.eyes, &matcher, audience)?;
        let (mut presses, mut failure) = (0, None);
        let repeating = async {
            let mut read_timeout = FIRST_READ_TIMEOUT;
            loop {
                if let Some(found) = wait.check(std::mem::replace(&mut read_timeout, READ_TIMEOUT)).await {
                    return Ok(found);
                }
                let press = async {
                    let period = sleep(repeat.every);
                    match self.hid.send_keys(keys.clone()).await {
                        Ok(()) => presses += 1,
                        Err(error) if may_pass(&error) => failure = Some(error),
                        Err(error) => return Err(error),
                    }
                    period.await;
                    Ok(())
                };
                tokio::select! {
                    found = wait.found() => return Ok(found),
                    pressed = press => pressed?,
                }
            }
        };
        match (tokio::time::timeout(repeat.timeout, repeating).await, failure) {
            (Ok(Ok(found)), _) => Ok(Repeated { presses, found: Some(found) }),
            (Ok(Err(error)), _) => Err(ControlError::Input(error)),
            (Err(_), Some(error)) if presses == 0 => Err(error.into()),
            (Err(_), _) => Ok(Repeated { presses, found: None }),
        }
    }

    /// Keeps `keys` down for `hold` from now, whenever the computer takes them within that time.
    async fn hold(&self, keys: KeySequence, hold: Duration) -> Result<(), InputError> {
        let end = Timestamp::now() + hold;
        loop {
            match self.hid.send_keys(keys.clone().held(end - Timestamp::now())).await {
                Err(error) if may_pass(&error) && Timestamp::now() + RETRY_INTERVAL < end => {
                    sleep(RETRY_INTERVAL).await
                }
                outcome => return outcome,
            }
        }
    }

    async fn logged<T>(
        &self,
        description: String,
        input: impl Future<Output = Result<T, ControlError>>,
    ) -> Result<T, ControlError> {
        self.by_hand(async {
            self.log.record(None, description).await?;
            input.await
        })
        .await
    }

    /// Runs `input` unless other input is being sent, and until it is halted.
    pub(super) async fn by_hand<T>(
        &self,
        input: impl Future<Output = Result<T, ControlError>>,
    ) -> Result<T, ControlError> {
        self.hid.require_back_end().map_err(InputError::Device)?;
        let _lock = self.input_lock.try_lock().map_err(|_| ControlError::Busy)?;
        let _acting = self.light.show(LightSignal::Acting);
        let halt = self.halt.lock().clone();
        halt.run_until_cancelled(input).await.ok_or(ControlError::Halted)?
    }
}

/// Returns whether the error is one that a computer causes while it starts.
fn may_pass(error: &InputError) -> bool {
    use DeviceState::{Failed, HostAsleep, NoDevice, NoHost, Stalled};
    match error {
        InputError::Device(error) => matches!(error.state, NoHost | HostAsleep | Stalled | NoDevice | Failed),
        error => *error == InputError::Interrupted,
    }
}

fn describe_press(chords: &[String], hold: Duration) -> String {
    let press = InputAction::Press(chords.to_vec());
    if hold.is_zero() { press.to_string() } else { format!("{press} for {}", Seconds(hold)) }
}
