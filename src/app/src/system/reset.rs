//! The factory reset: hold the button at power-on, through a warning, and let go when told to.
//!
//! Letting go is part of it, so that a jammed button or a shorted wire never erases anything.
//! This only leaves a mark and restarts. `board/image/mount-data` erases, before anything uses the data.

use std::io;
use std::path::Path;
use std::time::Duration;

use base::config::{Audio, Config};
use base::disk;
use devices::audio::{Card, Rate};
use devices::light::{Light, Signal};
use devices::{State, Switch};
use speech::Tts;
use tokio::time::{sleep, timeout};

const MARK: &str = "/data/factory-reset";
const WARNING: &str =
    "Factory reset. This erases every setting, memory and recording. To cancel, let go now.";
const LAST_CALL: &str = "To erase everything, let go now.";
const CANCELLED: &str = "Cancelled. Nothing was erased.";
const ERASING: &str = "Erasing. The box will start again.";

/// After the warning has been said.
const HOLD_FOR: Duration = Duration::from_secs(10);
const LET_GO_WITHIN: Duration = Duration::from_secs(20);
/// A USB sound card appears some seconds after the board's own devices.
const SPEAKER_PATIENCE: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(50);

#[derive(Debug, PartialEq, Eq)]
pub enum Choice {
    Keep,
    Erase,
}

/// What the dialogue needs of the box.
trait Panel {
    fn is_held(&self) -> bool;
    async fn say(&self, words: &str);
    /// Lasts until what it gives is dropped.
    fn show(&self, signal: Signal) -> impl Sized;
}

/// Returns at once unless the button is held. After `Erase`, the board must be restarted.
pub async fn offer(config: &Config) -> io::Result<Choice> {
    let switch = config.button.as_ref().and_then(|line| Switch::open(line).ok());
    // The pull-up has only just been turned on, and a long wire takes a moment to follow.
    sleep(LOOK_EVERY).await;
    let Some(switch) = switch.filter(|switch| switch.is_closed() == Ok(true)) else {
        return Ok(Choice::Keep);
    };

    let audio = Audio { capture: None, ..config.audio.clone() };
    let board = Board { switch, card: Card::start(&audio), light: Light::start(config.light.clone()) };
    let speaker_is_settled = || matches!(board.card.speaker.status().state, State::Ready | State::Off);
    let _ = timeout(SPEAKER_PATIENCE, until(|| speaker_is_settled() || !board.is_held())).await;

    let choice = ask(&board).await;
    if choice == Choice::Erase {
        disk::write_private(Path::new(MARK), b"")?;
    }
    board.say(if choice == Choice::Erase { ERASING } else { CANCELLED }).await;
    Ok(choice)
}

async fn ask(panel: &impl Panel) -> Choice {
    if lets_go(panel, WARNING, Signal::Fault, HOLD_FOR).await {
        return Choice::Keep;
    }
    if lets_go(panel, LAST_CALL, Signal::Listening, LET_GO_WITHIN).await {
        Choice::Erase
    } else {
        Choice::Keep
    }
}

/// Whether the button comes up while these words are said, or within `then` of their end.
async fn lets_go(panel: &impl Panel, words: &str, signal: Signal, then: Duration) -> bool {
    let _showing = panel.show(signal);
    let over = async {
        panel.say(words).await;
        sleep(then).await;
    };
    tokio::select! {
        () = until(|| !panel.is_held()) => true,
        () = over => !panel.is_held(),
    }
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        sleep(LOOK_EVERY).await;
    }
}

struct Board {
    switch: Switch,
    card: Card,
    light: Light,
}

impl Panel for Board {
    /// A line that cannot be read counts as jammed, which erases nothing.
    fn is_held(&self) -> bool {
        self.switch.is_closed().unwrap_or(true)
    }

    /// A box without a speaker can be reset too, by its light.
    async fn say(&self, words: &str) {
        eprintln!("{words}");
        let spoken = async {
            let sound = Tts::by_espeak(words).await?;
            let mut playback = self.card.speaker.play(Rate::VOICE)?;
            playback.write(&sound).await?;
            anyhow::Ok(playback.drain().await?)
        };
        if let Err(error) = spoken.await {
            eprintln!("that could not be said: {error}");
        }
    }

    fn show(&self, signal: Signal) -> impl Sized {
        self.light.show(signal)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use tokio::time::Instant;

    use super::*;

    const SAYING_TAKES: Duration = Duration::from_secs(5);

    struct Finger {
        lifts_at: Instant,
        heard: RefCell<Vec<String>>,
    }

    impl Panel for Finger {
        fn is_held(&self) -> bool {
            Instant::now() < self.lifts_at
        }

        async fn say(&self, words: &str) {
            sleep(SAYING_TAKES).await;
            self.heard.borrow_mut().push(words.into());
        }

        fn show(&self, _: Signal) -> impl Sized {}
    }

    #[tokio::test(start_paused = true)]
    async fn only_letting_go_at_the_last_call_erases_and_the_whole_warning_comes_first() {
        let opens = SAYING_TAKES + HOLD_FOR;
        let closes = opens + SAYING_TAKES + LET_GO_WITHIN;
        for held in (0..300).map(|step| Duration::from_millis(7 + 210 * step)) {
            let finger = Finger { lifts_at: Instant::now() + held, heard: RefCell::default() };
            let erases = ask(&finger).await == Choice::Erase;
            assert_eq!(erases, (opens..closes).contains(&held), "held for {held:?}");
            assert!(!erases || finger.heard.borrow()[0] == WARNING);
        }
    }
}
