//! Makes a prompt that overflowed a host's context smaller, giving up the least useful parts first.
//!
//! We have no tokeniser. Sizes are estimates, scaled to agree with the host's count where it gave one.

use base::text::shorten;

use crate::error::Excess;
use crate::transcript::{Entry, Figure, LEFT_OUT, Transcript};

const USUAL_TOKENS_PER_BYTE: f64 = 0.3;
const USUAL_PICTURE_TOKENS: f64 = 500.0;
const LEAST_PICTURE_TOKENS: f64 = 64.0;
/// What a template puts around a message, counted as text.
const FRAMING_BYTES: usize = 16;
/// There is only one retry, so aim this far below the limit.
const MARGIN: f64 = 0.9;
const SHORTEST_RESULT_BYTES: usize = 200;

/// Returns whether anything could be given up.
pub fn compact(transcript: &mut Transcript, excess: Option<Excess>, max_tokens: u32) -> bool {
    let scale = Scale::fitted(transcript, excess);
    let before = scale.tokens(transcript);
    let target = excess.map_or(before / 2.0, |Excess { context_tokens, .. }| {
        let reply_tokens = max_tokens.min(context_tokens / 4);
        f64::from(context_tokens - reply_tokens).min(before) * MARGIN
    });
    let steps: [fn(&mut Transcript) -> bool; 3] =
        [drop_oldest_turn, drop_least_figure, shorten_longest_result];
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
    let is_boundary =
        |pair: &[Entry]| matches!(pair, [Entry::Assistant { uses, .. }, Entry::User(_)] if uses.is_empty());
    let Some(last) = transcript.entries.windows(2).position(is_boundary) else { return false };
    transcript.entries.drain(..=last);
    true
}

/// Among equals the last goes first, since tools put their best evidence in front. Words in place
/// of a picture are cheap, so of those only long ones go.
fn drop_least_figure(transcript: &mut Transcript) -> bool {
    let is_costly = |figure: &&mut Figure| {
        figure.stand_in.as_ref().is_none_or(|words| words.len() > SHORTEST_RESULT_BYTES)
    };
    let figures = transcript.uses_mut().flat_map(|used| used.figures.iter_mut().rev());
    let Some(least) = figures.filter(is_costly).min_by_key(|figure| figure.exhibit.kind) else {
        return false;
    };
    least.stand_in = Some(LEFT_OUT.into());
    true
}

fn shorten_longest_result(transcript: &mut Transcript) -> bool {
    let results = transcript.uses_mut().filter_map(|used| used.result.as_mut());
    let long = results.filter(|result| result.len() > SHORTEST_RESULT_BYTES);
    let Some(longest) = long.max_by_key(|result| result.len()) else { return false };
    shorten(longest, (longest.len() * 7 / 8).max(SHORTEST_RESULT_BYTES));
    true
}

/// What text and pictures cost on this host.
struct Scale {
    per_byte: f64,
    per_picture: f64,
}

impl Scale {
    /// A picture's cost varies far more between models than a byte's, so pictures take whatever
    /// the text does not explain.
    fn fitted(transcript: &Transcript, excess: Option<Excess>) -> Self {
        let Some(excess) = excess else {
            return Self { per_byte: USUAL_TOKENS_PER_BYTE, per_picture: USUAL_PICTURE_TOKENS };
        };
        let tokens = f64::from(excess.prompt_tokens);
        let (bytes, pictures) = (text_bytes(transcript).max(1) as f64, transcript.pictures() as f64);
        let unexplained = tokens - bytes * USUAL_TOKENS_PER_BYTE;
        let per_picture = (unexplained / pictures.max(1.0)).max(LEAST_PICTURE_TOKENS);
        Self { per_byte: (tokens - per_picture * pictures).max(0.0) / bytes, per_picture }
    }

    fn tokens(&self, transcript: &Transcript) -> f64 {
        text_bytes(transcript) as f64 * self.per_byte + transcript.pictures() as f64 * self.per_picture
    }
}

fn text_bytes(transcript: &Transcript) -> usize {
    let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
    let tools =
        transcript.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len());
    let entries = transcript.entries.iter().map(|entry| match entry {
        Entry::User(text) | Entry::Assistant { text, .. } | Entry::Picture { question: text, .. } => {
            text.len()
        }
        Entry::Viewing(_) => unreachable!("a viewing is halved, not compacted"),
    });
    let uses =
        transcript.uses().map(|used| used.call.name.len() + used.call.arguments.len() + length(&used.result));
    let figures = transcript.uses().flat_map(|used| &used.figures);
    let figures = figures.map(|figure| figure.exhibit.label.len() + length(&figure.stand_in));
    let parts = tools.chain(entries).chain(uses).chain(figures);
    transcript.system.len() + parts.map(|bytes| bytes + FRAMING_BYTES).sum::<usize>()
}
