//! Names what a host refuses or limits, and recognises each in the words of a refusal.

use std::fmt;

use protocol::word_enum;

const REFUSING: &[&str] = &[
    "not support",
    "unsupported",
    "only supported",
    "not allowed",
    "not permitted",
    "not enabled",
    "forbidden",
    "unknown",
    "unrecognized",
    "unexpected",
    "requires",
];
const TOO_MANY: &[&str] = &[
    "at most",
    "too many",
    "more than",
    "only one",
    "supports one",
    "multiple image",
    "up to",
    "number of",
    "count",
];
const OUT_OF_TURN: &[&str] = &["after role 'tool'", "must alternate", "after a tool", "after tool"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    NoTools,
    NoVision,
    MaxImages(usize),
    NoSystemRole,
    NoUserAfterTool,
    NoTextWithCalls,
    ShortCallIds,
    NoField(Field),
    MaxReplyTokens(u32),
    /// Prompts are shortened to fit this many tokens before they are sent.
    Context(u32),
}

word_enum! {
    /// A field that a request can do without. `max_completion_tokens` stands in for `max_tokens`.
    pub enum Field { ChatTemplateKwargs, StreamOptions, ResponseFormat, Temperature, TopP, MaxTokens }
}

impl Field {
    const ALL: [Self; 6] = [
        Self::ChatTemplateKwargs,
        Self::StreamOptions,
        Self::ResponseFormat,
        Self::Temperature,
        Self::TopP,
        Self::MaxTokens,
    ];
}

impl Limit {
    /// Returns the limits that an error's message may mean, likeliest first, for a request with this many images.
    pub fn named_by(message: &str, images: usize) -> Vec<Self> {
        let words = message.split(" (HTTP ").next().unwrap_or_default().to_lowercase();
        let mentions = |phrases: &[&str]| has_phrase(&words, phrases);
        let refuses = |phrases: &[&str]| mentions(phrases) && mentions(REFUSING);
        let smallest_number = numbers(&words).min();
        let image_limit =
            match smallest_number.map(|number| number as usize).filter(|&number| number < images) {
                Some(0) => Self::NoVision,
                Some(number) => Self::MaxImages(number),
                None if mentions(&["one image", "multiple image"]) => Self::MaxImages(1),
                None => Self::MaxImages((images / 2).max(1)),
            };
        // Some servers go on to list the fields that they do know.
        let fields = Field::ALL.iter().filter_map(|&field| Some((words.find(&field.to_string())?, field)));
        let field = fields.min_by_key(|(at, _)| *at).map(|(_, field)| field);
        let reply_limit = smallest_number.filter(|&tokens| tokens >= 16 && field == Some(Field::MaxTokens));
        [
            (mentions(&["image"]) && mentions(TOO_MANY)).then_some(image_limit),
            mentions(OUT_OF_TURN).then_some(Self::NoUserAfterTool),
            (mentions(&["tool_calls"]) && mentions(&["not both"])).then_some(Self::NoTextWithCalls),
            mentions(&["tool call id"]).then_some(Self::ShortCallIds),
            (refuses(&["system"]) && mentions(&["role", "message", "prompt", "instruction"])
                || mentions(&["only user and assistant", "must alternate"]))
            .then_some(Self::NoSystemRole),
            reply_limit.map(Self::MaxReplyTokens),
            field.filter(|_| mentions(REFUSING)).map(Self::NoField),
            refuses(&["tools", "tool choice", "tool_choice", "tool call", "tool use", "function call"])
                .then_some(Self::NoTools),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Returns whether keeping to this limit takes nothing from an answer.
    pub fn is_free(self) -> bool {
        matches!(self, Self::NoSystemRole | Self::NoUserAfterTool | Self::ShortCallIds)
    }

    /// Returns whether this limit takes the place of the other.
    pub fn replaces(self, other: Self) -> bool {
        match self {
            Self::NoField(_) => self == other,
            _ => std::mem::discriminant(&self) == std::mem::discriminant(&other),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTools => f.write_str("no tools"),
            Self::NoVision => f.write_str("no pictures"),
            Self::MaxImages(1) => f.write_str("one picture a request"),
            Self::MaxImages(count) => write!(f, "{count} pictures a request"),
            Self::NoSystemRole => f.write_str("no system role"),
            Self::NoUserAfterTool => f.write_str("no user's message right after a tool's result"),
            Self::NoTextWithCalls => f.write_str("no text beside a tool call"),
            Self::ShortCallIds => f.write_str("call ids of nine characters"),
            Self::NoField(field) => write!(f, "no {field} field"),
            Self::MaxReplyTokens(tokens) => write!(f, "replies of {tokens} tokens"),
            Self::Context(tokens) => write!(f, "a context of {tokens} tokens"),
        }
    }
}

/// A phrase counts only from the start of a word, or "encountered" would speak of a count.
pub fn has_phrase(text: &str, phrases: &[&str]) -> bool {
    let mut found = phrases.iter().flat_map(|phrase| text.match_indices(phrase));
    found.any(|(at, _)| !text[..at].ends_with(char::is_alphabetic))
}

/// Returns the whole numbers that stand as words of their own, which leaves out those in a model's name.
pub fn numbers(text: &str) -> impl Iterator<Item = u32> {
    let words = text.split(|c: char| !(c.is_alphanumeric() || matches!(c, '-' | '_' | '.')));
    words.filter_map(|word| word.trim_end_matches('.').trim_end_matches(".0").parse().ok())
}
