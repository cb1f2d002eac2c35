//! Tests what compaction drops from a prompt that does not fit, and in which order.

use ModelImageKind::{Crop, Endpoint, Frame, Mosaic};
use proptest::prelude::*;
use protocol::status::ServerKind;

use super::rendering::render;
use super::*;
use crate::Capabilities;
use crate::error::{CallError, TokenCounts};
use crate::negotiation::Negotiation;
use crate::tokens::TokenScale;
use crate::transcript::Transcript;

const REPLY_TOKENS: u32 = 100;

/// Counts tokens like a host whose tokeniser differs from our estimates.
fn tokens(request: &Value) -> u32 {
    let text = |message: &Value| message["content"].as_str().map_or(40, str::len) / 4 + 5;
    (messages(request).iter().map(text).sum::<usize>() + image_names(request).len() * 900) as u32
}

/// Returns whether the transcript is worth sending again after an overflow.
fn compact(transcript: &mut Transcript, prompt_tokens: Option<u32>, context_tokens: Option<u32>) -> bool {
    let host = Capabilities::assumed("m".into(), ServerKind::Other);
    let overflow =
        CallError::Overflow { message: String::new(), counts: TokenCounts { prompt_tokens, context_tokens } };
    Negotiation::new(host, TokenScale::TYPICAL, REPLY_TOKENS).concede(&overflow, transcript)
}

fn compacted(messages: Vec<Message>, context_tokens: u32) -> Value {
    let mut transcript = Transcript::from_prompt(&prompt(messages));
    let prompt_tokens = tokens(&render(&transcript, json!({})));
    if prompt_tokens > context_tokens {
        compact(&mut transcript, Some(prompt_tokens), Some(context_tokens));
    }
    render(&transcript, json!({}))
}

fn history() -> Vec<Message> {
    let images = [("crop", Crop), ("mosaic", Mosaic), ("end", Endpoint), ("frame", Frame)];
    vec![
        Message::System("Rules.".into()),
        user("oldest"),
        answer(&"o".repeat(8000)),
        user("older"),
        answer(&"p".repeat(4000)),
        user("current"),
        calls(&["a"]),
        result("a", &"é".repeat(2000), images.map(|(name, kind)| image(name, kind)).into()),
    ]
}

#[test]
fn old_turns_go_first_and_no_more_than_needed() {
    let request = compacted(history(), 7000);
    assert!(!mentions(&request, "oldest") && mentions(&request, "older") && mentions(&request, "Rules."));
    assert_eq!(image_names(&request).len(), 4);
}

#[test]
fn the_least_useful_images_go_next() {
    let request = compacted(history(), 3500);
    assert!(!mentions(&request, "older") && !mentions(&request, "[shortened]"));
    assert_eq!(image_names(&request), ["crop", "end"]);
}

#[test]
fn results_are_shortened_last() {
    let request = compacted(history(), 800);
    assert!(image_names(&request).is_empty());
    assert!(mentions(&request, "é [shortened]") && mentions(&request, "current"));
}

#[test]
fn without_token_counts_about_half_goes() {
    let mut transcript = Transcript::from_prompt(&prompt(history()));
    assert!(compact(&mut transcript, None, None));
    let request = render(&transcript, json!({}));
    assert!(!mentions(&request, "older") && !image_names(&request).is_empty());
}

#[test]
fn the_question_itself_is_never_touched() {
    let mut transcript = Transcript::from_prompt(&prompt(vec![user(&"x".repeat(9000))]));
    assert!(!compact(&mut transcript, None, None));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_left_fits_and_is_paired(
        turns in prop::collection::vec(prop::collection::vec((0..6000usize, 0..4usize), 1..4), 1..5),
        context_tokens in 1024..12_000u32,
    ) {
        let mut history = Vec::new();
        for (turn, steps) in turns.iter().enumerate() {
            history.push(user(&format!("question {turn}")));
            for (step, &(bytes, images)) in steps.iter().enumerate() {
                let id = format!("{turn}.{step}");
                history.extend([calls(&[&id]), result(&id, &"r".repeat(bytes), vec![image("f", Frame); images])]);
            }
            history.push(answer("Done."));
        }
        history.pop();
        let request = compacted(history, context_tokens);
        let last_question = format!("question {}", turns.len() - 1);
        prop_assert!(is_paired(&request) && roles(&request)[0] == "user" && mentions(&request, &last_question));
        prop_assert!(tokens(&request) <= context_tokens, "{} tokens", tokens(&request));
    }
}
