//! Keeps reasoning out of streamed text, for hosts that leave it in.
//!
//! Reasoning between two tags is easy. But some templates write the opening tag into the prompt, and then nothing
//! marks the reply as reasoning until the closing tag comes. Text of such a model must be held back, and text of
//! any other must not be. So a model's habit is learned, and until then guessed from its name and first words.

const TAGS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];
const REASONING_NAMES: &[&str] = &["think", "thinking", "reasoning", "reasoner", "r1", "qwq"];
/// Models begin to reason with a few stock phrases.
const REASONING_OPENINGS: &[&str] = &[
    "Okay,",
    "Alright,",
    "Hmm",
    "First,",
    "Got it,",
    "So, ",
    "The user",
    "User ",
    "We need",
    "We are",
    "I need",
    "Let me",
    "Let's",
    "Thinking",
    "嗯",
    "好的，",
    "首先",
    "用户",
];

/// Whether a model's replies begin with reasoning that has no opening tag.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reasoning {
    #[default]
    Unknown,
    Likely,
    Unopened,
    /// The model has none, or the host separates it, or it has both its tags.
    Harmless,
}

#[derive(Debug, Default)]
pub struct ThinkingFilter {
    habit: Reasoning,
    /// This is set until the reply's reasoning is over, or while a closing tag can only be a quotation.
    is_past_reasoning: bool,
    /// Text that is held back, an unfinished block, or what may be the start of a tag.
    pending: String,
    answer: String,
}

impl Reasoning {
    pub fn expected_of(model: &str) -> Self {
        let name = model.to_lowercase();
        let mut words = name.split(|c: char| !c.is_alphanumeric());
        if words.any(|word| REASONING_NAMES.contains(&word)) { Self::Likely } else { Self::Unknown }
    }
}

impl ThinkingFilter {
    /// If the request has a closing tag, as a screen may show one, a lone one in the reply is taken as quoted.
    pub fn new(habit: Reasoning, request: &str) -> Self {
        let may_quote = TAGS.iter().any(|(_, close)| request.contains(close));
        let is_past_reasoning = may_quote && matches!(habit, Reasoning::Unknown | Reasoning::Harmless);
        Self { habit, is_past_reasoning, ..Self::default() }
    }

    /// Returns the habit, with what this reply has shown of it.
    pub fn habit(&self) -> Reasoning {
        self.habit
    }

    /// Returns the visible text. That ends what was passed on, but lacks any reasoning that was recognised too late.
    pub fn answer(&self) -> &str {
        &self.answer
    }

    /// Notes that the host sends reasoning in a field of its own.
    pub fn on_separate_reasoning(&mut self) {
        self.habit = Reasoning::Harmless;
    }

    /// Adds text, and returns whatever is now taken to be visible.
    pub fn push(&mut self, piece: &str) -> String {
        self.pending.push_str(piece);
        self.drop_unopened_block();
        let mut visible = String::new();
        while let Some((start, close)) = self.first_block()
            && let Some(length) = self.pending[start..].find(close)
        {
            visible += &self.emit(start);
            self.pending.drain(..length + close.len());
            self.is_past_reasoning = true;
        }
        if self.may_be_reasoning() {
            return visible;
        }
        let certain = self.first_block().map(|(start, _)| start).or_else(|| self.partial_tag());
        visible + &self.emit(certain.unwrap_or(self.pending.len()))
    }

    /// Returns the remaining text. An unclosed tag in the middle of a complete answer is kept as a quotation.
    pub fn finish(&mut self) -> String {
        let opens_reply = |(start, _)| self.pending[..start].trim().is_empty();
        let only_thought = self.answer.is_empty() && self.first_block().is_some_and(opens_reply);
        let rest = self.emit(if only_thought { 0 } else { self.pending.len() });
        // A model that has reasoned once may do so again, whatever its other replies are like.
        if self.habit != Reasoning::Unopened && !self.answer.is_empty() {
            self.habit = Reasoning::Harmless;
        }
        rest
    }

    fn drop_unopened_block(&mut self) {
        let before_block = &self.pending[..self.first_block().map_or(self.pending.len(), |(start, _)| start)];
        let tag = TAGS.iter().filter_map(|(_, close)| Some((before_block.find(close)?, close.len()))).min();
        if let Some((start, length)) = tag.filter(|&(at, _)| !self.is_past_reasoning && !self.is_quoted(at)) {
            self.pending.drain(..start + length);
            self.answer.clear();
            self.habit = Reasoning::Unopened;
            self.is_past_reasoning = true;
        }
    }

    /// A model that has answered without reasoning is speaking of a tag that it puts after a space or a quote.
    fn is_quoted(&self, tag_start: usize) -> bool {
        let before = self.answer.chars().chain(self.pending[..tag_start].chars()).next_back();
        self.habit == Reasoning::Harmless && matches!(before, Some(' ' | '`' | '"' | '\''))
    }

    fn may_be_reasoning(&self) -> bool {
        let start = self.pending.trim_start();
        let opens_as_reasoning = |opening: &&str| start.starts_with(opening) || opening.starts_with(start);
        !self.is_past_reasoning
            && match self.habit {
                Reasoning::Likely | Reasoning::Unopened => true,
                Reasoning::Unknown => {
                    self.answer.is_empty() && REASONING_OPENINGS.iter().any(opens_as_reasoning)
                }
                Reasoning::Harmless => false,
            }
    }

    /// Returns the place of the first opening tag, and the tag that closes it.
    fn first_block(&self) -> Option<(usize, &'static str)> {
        TAGS.iter().filter_map(|&(open, close)| Some((self.pending.find(open)?, close))).min()
    }

    fn partial_tag(&self) -> Option<usize> {
        let begins_tag =
            |rest: &str| TAGS.iter().any(|(open, close)| open.starts_with(rest) || close.starts_with(rest));
        self.pending.match_indices(['<', '[']).map(|(at, _)| at).find(|&at| begins_tag(&self.pending[at..]))
    }

    fn emit(&mut self, length: usize) -> String {
        let text = &self.pending[..length];
        let visible = if self.answer.is_empty() { text.trim_start() } else { text }.to_owned();
        self.pending.drain(..length);
        self.answer += &visible;
        visible
    }
}
