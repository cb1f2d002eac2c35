//! Makes a prompt that overflowed a host's context smaller, giving up the least useful parts first.
//!
//! We have no tokeniser. Sizes are estimates, scaled to agree with the host's count where it gave one.

use base::text::shorten;

use crate::error::TokenCounts;
use crate::transcript::{IMAGE_PLACEHOLDER, ToolImage, Transcript, TranscriptEntry};

const DEFAULT_TOKENS_PER_BYTE: f64 = 0.3;
const DEFAULT_IMAGE_TOKENS: f64 = 500.0;
const MIN_IMAGE_TOKENS: f64 = 64.0;
/// What a template puts around a message, counted as text.
const FRAMING_BYTES: usize = 16;
/// There is only one retry, so aim this far below the limit.
const TARGET_FRACTION: f64 = 0.9;
const MIN_RESULT_BYTES: usize = 200;

/// Returns whether anything could be given up.
pub fn compact(transcript: &mut Transcript, counts: Option<TokenCounts>, max_tokens: u32) -> bool {
    let scale = TokenCosts::estimate(transcript, counts);
    let before = scale.tokens(transcript);
    let target = counts.map_or(before / 2.0, |TokenCounts { context_tokens, .. }| {
        let reply_tokens = max_tokens.min(context_tokens / 4);
        f64::from(context_tokens - reply_tokens).min(before) * TARGET_FRACTION
    });
    let steps: [fn(&mut Transcript) -> bool; 3] =
        [drop_oldest_turn, drop_least_useful_image, shorten_longest_result];
    let mut changed = false;
    for step in steps {
        while scale.tokens(transcript) > target && step(transcript) {
            changed = true;
        }
    }
    changed
}

/// A turn ends where the user speaks after a finished answer. The last turn always stays.
fn drop_oldest_turn(transcript: &mut Transcript) -> bool {
    let is_boundary = |pair: &[TranscriptEntry]| matches!(pair, [TranscriptEntry::Assistant { uses, .. }, TranscriptEntry::User(_)] if uses.is_empty());
    let Some(last) = transcript.entries.windows(2).position(is_boundary) else { return false };
    transcript.entries.drain(..=last);
    true
}

/// Among equals the last goes first, since tools put their best evidence in front. Words in place
/// of a picture are cheap, so of those only long ones go.
fn drop_least_useful_image(transcript: &mut Transcript) -> bool {
    let is_costly =
        |figure: &&mut ToolImage| figure.caption.as_ref().is_none_or(|words| words.len() > MIN_RESULT_BYTES);
    let figures = transcript.uses_mut().flat_map(|used| used.images.iter_mut().rev());
    let Some(least) = figures.filter(is_costly).min_by_key(|figure| figure.image.kind) else {
        return false;
    };
    least.caption = Some(IMAGE_PLACEHOLDER.into());
    true
}

fn shorten_longest_result(transcript: &mut Transcript) -> bool {
    let results = transcript.uses_mut().filter_map(|used| used.result.as_mut());
    let long = results.filter(|result| result.len() > MIN_RESULT_BYTES);
    let Some(longest) = long.max_by_key(|result| result.len()) else { return false };
    shorten(longest, (longest.len() * 7 / 8).max(MIN_RESULT_BYTES));
    true
}

/// What text and pictures cost on this host.
struct TokenCosts {
    per_byte: f64,
    per_image: f64,
}

impl TokenCosts {
    /// A picture's cost varies far more between models than a byte's, so pictures take whatever
    /// the text does not explain.
    fn estimate(transcript: &Transcript, counts: Option<TokenCounts>) -> Self {
        let Some(counts) = counts else {
            return Self { per_byte: DEFAULT_TOKENS_PER_BYTE, per_image: DEFAULT_IMAGE_TOKENS };
        };
        let tokens = f64::from(counts.prompt_tokens);
        let (bytes, pictures) = (text_bytes(transcript).max(1) as f64, transcript.image_count() as f64);
        let unexplained = tokens - bytes * DEFAULT_TOKENS_PER_BYTE;
        let per_image = (unexplained / pictures.max(1.0)).max(MIN_IMAGE_TOKENS);
        Self { per_byte: (tokens - per_image * pictures).max(0.0) / bytes, per_image }
    }

    fn tokens(&self, transcript: &Transcript) -> f64 {
        text_bytes(transcript) as f64 * self.per_byte + transcript.image_count() as f64 * self.per_image
    }
}

fn text_bytes(transcript: &Transcript) -> usize {
    let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
    let tools =
        transcript.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len());
    let entries = transcript.entries.iter().map(|entry| match entry {
        TranscriptEntry::User(text)
        | TranscriptEntry::Assistant { text, .. }
        | TranscriptEntry::ImageQuestion { question: text, .. } => text.len(),
        TranscriptEntry::Media(_) => unreachable!("a viewing is halved, not compacted"),
    });
    let uses =
        transcript.uses().map(|used| used.call.name.len() + used.call.arguments.len() + length(&used.result));
    let figures = transcript.uses().flat_map(|used| &used.images);
    let figures = figures.map(|figure| figure.image.label.len() + length(&figure.caption));
    let parts = tools.chain(entries).chain(uses).chain(figures);
    transcript.system.len() + parts.map(|bytes| bytes + FRAMING_BYTES).sum::<usize>()
}
