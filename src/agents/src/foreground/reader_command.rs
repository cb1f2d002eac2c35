//! Orders for the screen reader, which are recognised without a model, in any language that has messages.

use base::config::{SPEECH_RATES, Settings};
use base::messages::{Messages, WordList, Wording};

use super::intent::is_about_past;
use crate::tools::Caller;

static NAME: WordList = WordList::new("reader-name-words");
static FILLERS: WordList = WordList::new("reader-filler-words");
static ORDERS: [(WordList, ReaderCommand); 4] = [
    (WordList::new("reader-on-words"), ReaderCommand::On),
    (WordList::new("reader-off-words"), ReaderCommand::Off),
    (WordList::new("reader-faster-words"), ReaderCommand::Faster),
    (WordList::new("reader-slower-words"), ReaderCommand::Slower),
];
static SELECTION: WordList = WordList::new("reader-selection-words");
/// One order changes the rate by this factor.
const RATE_STEP: f32 = 1.25;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReaderCommand {
    On,
    Off,
    Faster,
    Slower,
}

impl ReaderCommand {
    /// Takes only a message that says nothing else.
    pub fn parse(message: &str) -> Option<Self> {
        let order = Some(Wording::in_any_language(message))
            .filter(|it| it.has(&NAME))?
            .without(&NAME)
            .without(&FILLERS);
        ORDERS.iter().find(|(words, _)| order.is(words)).map(|(_, command)| *command)
    }

    /// Carries it out, and returns the reply.
    pub async fn run(self, caller: &Caller, settings: &Settings, messages: &Messages) -> String {
        let config = settings.config();
        let scaled = |factor: f32| {
            let rate = ((f32::from(config.speech.rate) * factor / 5.0).round() as u16 * 5)
                .clamp(*SPEECH_RATES.start(), *SPEECH_RATES.end());
            ("speech.rate", rate.into(), messages.with("reader-rate", &[("rate", rate.into())]))
        };
        let (key, value, reply) = match self {
            Self::On | Self::Off => {
                ("reader.enabled", (self == Self::On).into(), messages.get("reader-done"))
            }
            Self::Faster => scaled(RATE_STEP),
            Self::Slower => scaled(RATE_STEP.recip()),
        };
        let is_done = config.eyes.enabled
            && caller.check_may_act().is_ok()
            && settings.change([(key, value)]).await.is_ok();
        if is_done { reply } else { messages.get("reader-failed") }
    }
}

/// Only the replay knows what was selected earlier.
pub fn asks_for_selection(message: &str) -> bool {
    Wording::in_any_language(message).has(&SELECTION) && !is_about_past(message)
}

#[cfg(test)]
mod tests {
    use super::ReaderCommand::{Faster, Off, On, Slower};
    use super::*;

    #[test]
    fn only_a_question_about_the_present_gets_the_selection() {
        for message in ["What is selected?", "Was ist ausgewählt?", "Où suis-je ?", "¿Qué está seleccionado?"]
        {
            assert!(asks_for_selection(message), "{message}");
        }
        for message in ["What was highlighted 10 seconds ago?", "Was war vorhin markiert?"] {
            assert!(!asks_for_selection(message), "{message}");
        }
    }

    #[test]
    fn an_order_is_known_in_each_language_and_a_sentence_about_the_reader_is_none() {
        for (message, command) in [
            ("Screen reader on.", Some(On)),
            ("Please turn off the screen reader", Some(Off)),
            ("/reader on", Some(On)),
            ("Schalte den Screenreader ein", Some(On)),
            ("Lecteur d’écran plus vite", Some(Faster)),
            ("lector de pantalla, más despacio", Some(Slower)),
            ("Is the screen reader on?", None),
            ("Start the PDF reader", None),
            ("turn on", None),
        ] {
            assert_eq!(ReaderCommand::parse(message), command, "{message}");
        }
    }
}
