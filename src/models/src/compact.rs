//! Shrinks a prompt that overflowed a host's context, dropping the least useful parts first.
//!
//! We have no tokeniser. Sizes are estimates, scaled to agree with the host's count where it gave one.

use base::text::shorten;

use crate::error::TokenCounts;
use crate::transcript::{IMAGE_PLACEHOLDER, ToolImage, Transcript, TranscriptEntry};

const DEFAULT_TOKENS_PER_BYTE: f64 = 0.3;
const DEFAULT_IMAGE_TOKENS: f64 = 500.0;
const MIN_IMAGE_TOKENS: f64 = 64.0;
/// The overhead that a chat template adds to each message, counted as text.
const FRAMING_BYTES: usize = 16;
/// There is only one retry, so compaction aims below the limit.
const TARGET_FRACTION: f64 = 0.9;
const MIN_RESULT_BYTES: usize = 200;

/// Returns whether the transcript could be made smaller.
pub fn compact(transcript: &mut Transcript, counts: Option<TokenCounts>, max_tokens: u32) -> bool {
    let costs = TokenCosts::estimate(transcript, counts);
    let before = costs.tokens(transcript);
    let target = counts.map_or(before / 2.0, |TokenCounts { context_tokens, .. }| {
        let reply_tokens = max_tokens.min(context_tokens / 4);
        f64::from(context_tokens - reply_tokens).min(before) * TARGET_FRACTION
    });
    let steps: [fn(&mut Transcript) -> bool; 3] =
        [drop_oldest_turn, drop_least_useful_image, shorten_longest_result];
    let mut changed = false;
    for step in steps {
        while costs.tokens(transcript) > target && step(transcript) {
            changed = true;
        }
    }
    changed
}

/// A turn ends where the user speaks after a finished answer. The last turn always stays.
fn drop_oldest_turn(transcript: &mut Transcript) -> bool {
    let is_boundary = |pair: &[TranscriptEntry]| match pair {
        [TranscriptEntry::Assistant { uses, .. }, TranscriptEntry::User(_)] => uses.is_empty(),
        _ => false,
    };
    let Some(last) = transcript.entries.windows(2).position(is_boundary) else { return false };
    transcript.entries.drain(..=last);
    true
}

/// Among images of one kind the last goes first, since tools put their best evidence in front. Captions are
/// cheap, so only long ones are dropped.
fn drop_least_useful_image(transcript: &mut Transcript) -> bool {
    let is_costly = |image: &&mut ToolImage| {
        image.caption.as_ref().is_none_or(|caption| caption.len() > MIN_RESULT_BYTES)
    };
    let images = transcript.uses_mut().flat_map(|tool_use| tool_use.images.iter_mut().rev());
    let Some(least) = images.filter(is_costly).min_by_key(|image| image.original.kind) else {
        return false;
    };
    least.caption = Some(IMAGE_PLACEHOLDER.into());
    true
}

fn shorten_longest_result(transcript: &mut Transcript) -> bool {
    let results = transcript.uses_mut().filter_map(|tool_use| tool_use.result.as_mut());
    let long = results.filter(|result| result.len() > MIN_RESULT_BYTES);
    let Some(longest) = long.max_by_key(|result| result.len()) else { return false };
    shorten(longest, (longest.len() * 7 / 8).max(MIN_RESULT_BYTES));
    true
}

/// The estimated cost in tokens of text and images on one host.
struct TokenCosts {
    per_byte: f64,
    per_image: f64,
}

impl TokenCosts {
    /// An image's cost varies far more between models than a byte's, so the images are charged with whatever
    /// the text does not explain.
    fn estimate(transcript: &Transcript, counts: Option<TokenCounts>) -> Self {
        let Some(counts) = counts else {
            return Self { per_byte: DEFAULT_TOKENS_PER_BYTE, per_image: DEFAULT_IMAGE_TOKENS };
        };
        let tokens = f64::from(counts.prompt_tokens);
        let bytes = text_bytes(transcript).max(1) as f64;
        let images = transcript.image_count() as f64;
        let unexplained = tokens - bytes * DEFAULT_TOKENS_PER_BYTE;
        let per_image = (unexplained / images.max(1.0)).max(MIN_IMAGE_TOKENS);
        Self { per_byte: (tokens - per_image * images).max(0.0) / bytes, per_image }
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
    let uses = transcript.uses().map(|it| it.call.name.len() + it.call.arguments.len() + length(&it.result));
    let images = transcript.uses().flat_map(|tool_use| &tool_use.images);
    let images = images.map(|image| image.original.label.len() + length(&image.caption));
    let parts = tools.chain(entries).chain(uses).chain(images);
    transcript.system.len() + parts.map(|bytes| bytes + FRAMING_BYTES).sum::<usize>()
}
