//! Shrinks a prompt that does not fit a host's context, dropping the least useful parts first.

use base::text::shorten;

use crate::tokens::{PromptSize, TokenScale};
use crate::transcript::{IMAGE_PLACEHOLDER, ToolImage, Transcript, TranscriptEntry};

const MIN_RESULT_BYTES: usize = 200;

/// Shrinks the transcript to `target` tokens, or as far as it can. Returns whether it changed.
pub fn compact(transcript: &mut Transcript, scale: TokenScale, target: u32) -> bool {
    let steps: [fn(&mut Transcript) -> bool; 3] =
        [drop_oldest_turn, drop_least_useful_image, shorten_longest_result];
    let mut changed = false;
    for step in steps {
        while PromptSize::of(transcript).tokens(scale) > target && step(transcript) {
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
