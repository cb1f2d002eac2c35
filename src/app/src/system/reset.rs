//! The factory reset: the user holds the button at power-on and through a warning, then releases it on cue.
//!
//! The release is required, so that a jammed button or a shorted wire never erases anything. This module
//! writes a marker file. After the reboot, `board/image/mount-data` erases the data before any use.

use std::io;
use std::path::Path;
use std::time::Duration;

use base::config::{AudioConfig, Config};
use base::disk;
use devices::audio::{SampleRate, SoundCard};
use devices::light::{Light, LightSignal};
use devices::{DeviceState, Switch};
use protocol::status::DataPartition;
use speech::Tts;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

const MARKER_FILE: &str = "/data/factory-reset";
const MOUNT_DATA: &str = "/usr/libexec/afterimage/mount-data";
const WARNING: &str = "button-reset-warning";
const RELEASE_PROMPT: &str = "button-reset-release";
const CANCELLED: &str = "button-reset-cancelled";
const ERASING: &str = "button-reset-erasing";

/// The button must stay down for this long after the warning has been spoken.
const MIN_HOLD_TIME: Duration = Duration::from_secs(10);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(20);
/// A USB sound card appears some seconds after the board's own devices.
const SPEAKER_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, PartialEq, Eq)]
pub enum ResetChoice {
    Keep,
    Erase,
}

/// The button, speaker and light, as a trait so that tests can simulate them.
trait Panel {
    fn is_held(&self) -> bool;
    async fn say(&self, message_id: &str);
    /// Shows the signal until the returned guard is dropped.
    fn show(&self, signal: LightSignal) -> impl Sized;
}

/// Returns at once unless the button is held. After `Erase`, the board must be restarted.
pub async fn offer(config: &Config, partition: DataPartition) -> io::Result<ResetChoice> {
    let switch = config.button.as_ref().and_then(|line| Switch::open(line).ok());
    // The pull-up has only just been turned on, and a long wire takes a moment to follow.
    sleep(POLL_INTERVAL).await;
    let Some(switch) = switch.filter(|switch| switch.is_closed() == Ok(true)) else {
        return Ok(ResetChoice::Keep);
    };

    let audio = AudioConfig { capture: None, ..config.audio.clone() };
    let panel = GpioPanel {
        switch,
        tts: Tts::new(None, config.language.as_ref()),
        card: SoundCard::start(&audio),
        light: Light::start(config.light.clone()),
    };
    let speaker_is_settled =
        || matches!(panel.card.speaker.status().state, DeviceState::Ready | DeviceState::Off);
    let _ = timeout(SPEAKER_TIMEOUT, poll_until(|| speaker_is_settled() || !panel.is_held())).await;

    let choice = ask(&panel).await;
    if choice == ResetChoice::Erase {
        erase(partition).await?;
    }
    panel.say(if choice == ResetChoice::Erase { ERASING } else { CANCELLED }).await;
    Ok(choice)
}

async fn erase(partition: DataPartition) -> io::Result<()> {
    if partition != DataPartition::Volatile {
        return disk::write_private(Path::new(MARKER_FILE), b"").map(drop);
    }
    // A marker in RAM would not outlast the reboot. Nothing uses the partition, so it can be erased now.
    let is_erased = Command::new(MOUNT_DATA).arg("erase").status().await?.success();
    is_erased.then_some(()).ok_or_else(|| io::Error::other("the card cannot be written; replace it"))
}

async fn ask(panel: &impl Panel) -> ResetChoice {
    if is_released_during(panel, WARNING, LightSignal::Fault, MIN_HOLD_TIME).await {
        return ResetChoice::Keep;
    }
    let is_confirmed =
        is_released_during(panel, RELEASE_PROMPT, LightSignal::Listening, RELEASE_TIMEOUT).await;
    if is_confirmed { ResetChoice::Erase } else { ResetChoice::Keep }
}

/// Returns whether the button is released while a message is spoken, or within `then` of its end.
async fn is_released_during(panel: &impl Panel, id: &str, signal: LightSignal, then: Duration) -> bool {
    let _showing = panel.show(signal);
    let prompt = async {
        panel.say(id).await;
        sleep(then).await;
    };
    tokio::select! {
        () = poll_until(|| !panel.is_held()) => true,
        () = prompt => !panel.is_held(),
    }
}

async fn poll_until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(POLL_INTERVAL).await;
    }
}

struct GpioPanel {
    switch: Switch,
    tts: Tts,
    card: SoundCard,
    light: Light,
}

impl Panel for GpioPanel {
    /// A GPIO line that cannot be read counts as jammed, which erases nothing.
    fn is_held(&self) -> bool {
        self.switch.is_closed().unwrap_or(true)
    }

    /// A failure is only printed, so that a box without a speaker can be reset by its light.
    async fn say(&self, message_id: &str) {
        let words = self.tts.messages().get(message_id);
        eprintln!("{words}");
        let spoken = async {
            let sound = self.tts.speak_on_box(&words).await?;
            let mut playback = self.card.speaker.play(SampleRate::OUTPUT)?;
            playback.write(&sound).await?;
            anyhow::Ok(playback.drain().await?)
        };
        if let Err(error) = spoken.await {
            eprintln!("that could not be said: {error}");
        }
    }

    fn show(&self, signal: LightSignal) -> impl Sized {
        self.light.show(signal)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use tokio::time::Instant;

    use super::*;

    const SPEECH_DURATION: Duration = Duration::from_secs(5);

    struct FakePanel {
        released_at: Instant,
        spoken: RefCell<Vec<String>>,
    }

    impl Panel for FakePanel {
        fn is_held(&self) -> bool {
            Instant::now() < self.released_at
        }

        async fn say(&self, message_id: &str) {
            sleep(SPEECH_DURATION).await;
            self.spoken.borrow_mut().push(message_id.into());
        }

        fn show(&self, _: LightSignal) -> impl Sized {}
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_release_at_the_prompt_erases_and_the_whole_warning_comes_first() {
        let opens = SPEECH_DURATION + MIN_HOLD_TIME;
        let closes = opens + SPEECH_DURATION + RELEASE_TIMEOUT;
        for held in (0..300).map(|step| Duration::from_millis(7 + 210 * step)) {
            let panel = FakePanel { released_at: Instant::now() + held, spoken: RefCell::default() };
            let erases = ask(&panel).await == ResetChoice::Erase;
            assert_eq!(erases, (opens..closes).contains(&held), "held for {held:?}");
            assert!(!erases || panel.spoken.borrow()[0] == WARNING);
        }
    }
}
