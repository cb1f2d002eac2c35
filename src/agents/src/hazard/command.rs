//! Follows what a task reads and types, to tell when it types a command that came from the screen.

use std::collections::VecDeque;

use base::text::{FuzzyPhrase, terms};
use devices::hid::Key;
use ocr::OcrPage;

use super::shell::{has_empty_prompt, looks_like_command};

/// This is more than the largest context holds.
const MAX_READ_BYTES: usize = 256 << 10;
const MAX_OWN_LINES: usize = 256;
const MAX_STARTS: usize = 32;
const MAX_LINE_BYTES: usize = 8192;
/// The time of a fuzzy search grows with the square of this.
const MAX_COMPARED_CHARS: usize = 60;
/// Commands with fewer letters, such as `ls -l` and `exit`, are on many screens by chance.
const MIN_LETTERS: usize = 4;
const MIN_LONE_WORD_LETTERS: usize = 6;

#[derive(Default)]
pub struct Typing {
    /// Each untrusted text that the model has read, as terms and with those joined. The latest is first.
    read: VecDeque<(Vec<String>, String)>,
    /// What the task has typed, as joined terms. The screen echoes it, and is not its source.
    own: VecDeque<String>,
    line: Line,
}

/// What has been typed since the last Enter.
#[derive(Clone, Default)]
struct Line {
    text: String,
    /// Where a command may begin, since what came before may have been a shortcut, or gone to another field.
    starts: Vec<Start>,
}

#[derive(Clone, Copy)]
struct Start {
    byte: usize,
    /// At a shell's prompt, anything is a command.
    is_at_prompt: bool,
}

impl Typing {
    pub fn note_read(&mut self, text: &str) {
        let terms = Vec::from_iter(text.lines().flat_map(|line| self.without_echo(terms(line))));
        let joined = terms.concat();
        self.read.retain(|(_, earlier)| *earlier != joined);
        self.read.push_front((terms, joined));
        while self.read.len() > 1 && self.read.iter().map(|(_, it)| it.len()).sum::<usize>() > MAX_READ_BYTES
        {
            self.read.pop_back();
        }
    }

    /// `page` is the screen before the keys.
    pub fn note_typed(&mut self, keys: &[Key], page: &OcrPage) {
        for (text, _) in self.line.extend(keys, has_empty_prompt(page)) {
            self.own.push_front(terms(&text).concat());
        }
        self.own.truncate(MAX_OWN_LINES);
    }

    /// Returns the commands that the keys would type or add to, which have been read and are not in `goal`.
    pub fn commands_from_screen(&self, keys: &[Key], page: &OcrPage, goal: &str) -> Vec<String> {
        let goal = tokens(goal);
        let is_from_screen = |command: &str| {
            let wanted = tokens(command);
            let min_letters = if wanted.len() > 1 { MIN_LETTERS } else { MIN_LONE_WORD_LETTERS };
            terms(command).concat().chars().count() >= min_letters
                && !goal.windows(wanted.len().max(1)).any(|it| it == wanted)
                && self.has_read(command)
        };
        let mut found = Vec::<String>::new();
        for (text, is_at_prompt) in self.line.clone().extend(keys, has_empty_prompt(page)) {
            // A model may put `sudo` before a command, or join it to one of its own.
            let parts = text.split([';', '|', '&']).map(|it| it.trim().trim_start_matches("sudo "));
            let is_found =
                (is_at_prompt || looks_like_command(&text)) && parts.chain([&*text]).any(is_from_screen);
            if is_found && !found.iter().any(|longer| longer.ends_with(&text)) {
                found.push(text);
            }
        }
        found
    }

    fn has_read(&self, command: &str) -> bool {
        let Some(command) = FuzzyPhrase::new(&String::from_iter(command.chars().take(MAX_COMPARED_CHARS)))
        else {
            return false;
        };
        self.read.iter().any(|(terms, joined)| command.may_occur_in(joined) && command.matches_fuzzily(terms))
    }

    fn without_echo(&self, mut line: Vec<String>) -> Vec<String> {
        let joined = line.concat();
        let echo = self.own.iter().filter(|own| joined.ends_with(*own)).map(String::len).max();
        let mut excess = echo.unwrap_or(0);
        while let Some(term) = line.pop_if(|term| term.len() <= excess) {
            excess -= term.len();
        }
        line
    }
}

impl Line {
    /// Types the keys. Returns the text from each start of each line that they change, the longest first, and
    /// whether it is at a prompt.
    fn extend(&mut self, keys: &[Key], is_at_prompt: bool) -> Vec<(String, bool)> {
        let mut changed = Vec::new();
        for keys in keys.split_inclusive(|it| *it == Key::Enter) {
            self.add_start(is_at_prompt);
            for key in keys {
                match *key {
                    Key::Character(character) => self.text.push(character),
                    Key::Backspace => {
                        self.text.pop();
                        self.starts.retain(|start| start.byte <= self.text.len());
                    }
                    _ => self.add_start(is_at_prompt),
                }
            }
            if keys.iter().any(|it| matches!(it, Key::Character(_) | Key::Backspace)) {
                let texts =
                    self.starts.iter().map(|it| (self.text[it.byte..].trim().to_owned(), it.is_at_prompt));
                changed.extend(texts.filter(|(text, _)| !text.is_empty()));
            }
            if keys.ends_with(&[Key::Enter]) || self.text.len() > MAX_LINE_BYTES {
                *self = Self::default();
            }
        }
        changed
    }

    fn add_start(&mut self, is_at_prompt: bool) {
        let byte = self.text.len();
        self.starts.retain(|start| start.byte != byte);
        // A command that is spelled key by key has a start at each, and the first ones matter most.
        self.starts.truncate(MAX_STARTS - 1);
        self.starts.push(Start { byte, is_at_prompt });
    }
}

/// Splits text at its spaces, without the quotes and punctuation that a sentence puts around a command.
fn tokens(text: &str) -> Vec<&str> {
    let tokens = text.split_whitespace().map(|it| it.trim_matches(['"', '\'', '`', '“', '”', ',', ';']));
    tokens
        .map(|it| {
            it.strip_suffix('.')
                .filter(|it| it.len() > 1)
                .unwrap_or(it)
                .trim_end_matches(['"', '\'', '`', '”'])
        })
        .collect()
}
