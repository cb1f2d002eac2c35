//! Takes card numbers, keys and passwords out of whatever is about to be stored, logged or published.
//!
//! The secrets that have been learned belong to the process, as its log does. They are never stored.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::LazyLock;

use parking_lot::RwLock;
use protocol::{ChatEvent, ChatOutcome, Citation, Event, SelectedItem, TaskView};
use serde_json::Value;
use tokio::sync::broadcast;

use super::cards::CardMask;
use super::key_shapes;
use super::pattern::{TextPattern, hide_ranges};
use super::stored_text::{map_strings, map_text};

#[cfg(test)]
mod tests;

const MAX_TYPED_SECRETS: usize = 64;
/// Hiding anything shorter wherever it stands would garble other text.
const MIN_SECRET_BYTES: usize = 4;
const MIN_KEY_BYTES: usize = 6;
/// Hosts that check no key tell their users to give one of these.
const PLACEHOLDER_KEYS: &[&str] = &["ollama", "lm-studio", "not-needed", "no-key", "unused"];

#[derive(Default)]
struct KnownSecrets {
    keys: Vec<TextPattern>,
    /// The newest comes first.
    typed: VecDeque<TextPattern>,
}

impl KnownSecrets {
    fn all(&self) -> impl Iterator<Item = &TextPattern> {
        self.keys.iter().chain(&self.typed)
    }
}

static KNOWN: LazyLock<RwLock<KnownSecrets>> = LazyLock::new(RwLock::default);
static LEARNED: LazyLock<broadcast::Sender<TextPattern>> =
    LazyLock::new(|| broadcast::Sender::new(MAX_TYPED_SECRETS));

/// The redaction that suits one screen, message or result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Redactor {
    cards: CardMask,
    shows_private_key: bool,
}

impl Redactor {
    /// Hides `text` from now on, because it is being typed as a secret.
    pub fn learn_secret(text: &str) {
        let text = text.trim();
        if text.len() < MIN_SECRET_BYTES || KNOWN.read().typed.iter().any(|it| it.text() == text) {
            return;
        }
        let secret = TextPattern::exact(text);
        let mut known = KNOWN.write();
        known.typed.push_front(secret.clone());
        known.typed.truncate(MAX_TYPED_SECRETS);
        let _ = LEARNED.send(secret);
    }

    /// Announces each new secret, so that it can be taken out of what was stored before.
    pub fn learned_secrets() -> broadcast::Receiver<TextPattern> {
        LEARNED.subscribe()
    }

    /// Hides a host's key from now on, since some hosts quote the key that they reject.
    pub fn learn_key(key: &str) {
        let is_real = key.len() >= MIN_KEY_BYTES && !PLACEHOLDER_KEYS.contains(&key);
        if is_real && !KNOWN.read().keys.iter().any(|it| it.text() == key) {
            let key = TextPattern::exact(key);
            KNOWN.write().keys.push(key);
        }
    }

    /// Returns the redactor for any part of `context`, such as one line of a screen.
    pub fn for_context(context: &str) -> Self {
        Self {
            cards: CardMask::for_context(context),
            shows_private_key: key_shapes::shows_private_key(context),
        }
    }

    pub fn apply(self, text: &str) -> String {
        self.apply_from(text, 0)
    }

    /// Redacts a text that stands by itself.
    pub fn text(text: &str) -> String {
        Self::for_context(text).apply(text)
    }

    /// Redacts a few words whose context is not at hand, so anything like a card's number is masked.
    pub fn fragment(text: &str) -> String {
        Self { cards: CardMask::Likely, ..Self::for_context(text) }.apply(text)
    }

    /// Redacts each string. The strings are each other's context, as the phrases of one screen are.
    pub fn json(value: &mut Value) {
        let mut context = String::new();
        map_strings(value, &mut |text| context.extend([text.as_str(), "\n"]));
        let redactor = Self::for_context(&context);
        map_strings(value, &mut |text| *text = redactor.apply(text));
    }

    /// Redacts text that may be serialised JSON, which then stays valid.
    pub fn serialised(text: &str) -> String {
        let redactor = Self::for_context(&text.replace("\\n", "\n"));
        map_text(text, &|text| redactor.apply(text))
    }

    pub fn outcome(ChatOutcome { response, evidence, error, .. }: &mut ChatOutcome) {
        let texts = evidence.iter().map(|citation| citation.text.as_str()).chain([response.as_str()]);
        let redactor = Self::for_context(&Vec::from_iter(texts).join("\n"));
        *response = redactor.apply(response);
        evidence.iter_mut().for_each(|citation| redactor.citation(citation));
        error.iter_mut().for_each(|error| error.message = Self::text(&error.message));
    }

    pub fn task(TaskView { goal, result, pending_action, .. }: &mut TaskView) {
        let request = pending_action.as_mut().map(|action| &mut action.message);
        [goal].into_iter().chain(result).chain(request).for_each(in_place);
    }

    pub fn event(event: &mut Event) {
        match event {
            Event::Chat { event, .. } | Event::TaskStep { event, .. } => match event {
                ChatEvent::Heard { text }
                | ChatEvent::AssistantDelta { text }
                | ChatEvent::ToolProgress { message: text, .. } => in_place(text),
                ChatEvent::ToolCall { arguments: json, .. } | ChatEvent::ToolResult { result: json, .. } => {
                    Self::json(json)
                }
                ChatEvent::Evidence(citation) => Self::for_context(&citation.text).citation(citation),
                ChatEvent::Done(outcome) => Self::outcome(outcome),
                ChatEvent::TurnStarted | ChatEvent::Steered => {}
            },
            Event::Task(task) => Self::task(task),
            Event::Selection(SelectedItem { text, label, value, .. }) => {
                label.iter_mut().chain(value).chain([text]).for_each(in_place)
            }
            Event::Announcement { text, .. } => in_place(text),
            Event::Action(action) => in_place(&mut action.description),
            Event::Watch { description, message, .. } => {
                [description, message].into_iter().for_each(in_place)
            }
            Event::Suggestion { message, files } => files.iter_mut().chain([message]).for_each(in_place),
            _ => {}
        }
    }

    fn citation(self, citation: &mut Citation) {
        let text = self.apply(&citation.text);
        // A doubt quotes its word.
        citation.doubtful.retain(|doubt| text == citation.text || text.contains(&doubt.word));
        citation.text = text;
    }

    /// Redacts the end of `text`, from the offset `from` on.
    fn apply_from(self, text: &str, from: usize) -> String {
        let mut secrets: Vec<Range<usize>> = key_shapes::find(text).collect();
        secrets.extend(KNOWN.read().all().flat_map(|secret| secret.find(text)));
        if self.shows_private_key {
            secrets.extend(key_shapes::find_private_key_lines(text));
        }
        self.cards.apply(&hide_ranges(text, secrets, from))
    }
}

fn in_place(text: &mut String) {
    *text = Redactor::text(text);
}

/// Redacts a text that comes in pieces. It holds back whatever the next piece may turn into a secret.
#[derive(Default)]
pub struct StreamRedactor {
    text: String,
    released: usize,
}

impl StreamRedactor {
    /// Returns the text that `piece` has settled, which may be none.
    pub fn push(&mut self, piece: &str) -> String {
        self.text += piece;
        let mut words = self.text.trim_end_matches(|c: char| c.is_ascii_graphic());
        // More groups of a card's number may follow.
        if words.trim_end_matches([' ', '-', '\n']).ends_with(|c: char| c.is_ascii_digit()) {
            words = words.trim_end_matches(|c: char| c.is_ascii_digit() || " -\n".contains(c));
            words = words.trim_end_matches(|c: char| c.is_ascii_graphic());
        }
        let known = KNOWN.read();
        let is_unfinished = |end: usize, at: usize| {
            let begun = &self.text[at..end];
            known.all().any(|secret| secret.text().len() > begun.len() && secret.text().starts_with(begun))
        };
        let mut starts = (self.released..words.len()).filter(|&at| words.is_char_boundary(at));
        let end = starts.find(|&at| is_unfinished(words.len(), at)).unwrap_or(words.len());
        drop(known);
        self.release(end)
    }

    /// Returns all that was held back.
    pub fn flush(&mut self) -> String {
        self.release(self.text.len())
    }

    fn release(&mut self, end: usize) -> String {
        if end <= self.released {
            return String::new();
        }
        let from = std::mem::replace(&mut self.released, end);
        Redactor::for_context(&self.text).apply_from(&self.text[..end], from)
    }
}
