//! Tests that reasoning stays out of answers, and that other replies still stream.

use super::server::{MockHost, MockResponse};
use super::*;
use crate::stream::{Reasoning, StreamDecoder, ThinkingFilter};

/// Returns what is passed on before the reply ends, the whole answer, and the habit afterwards.
fn filter(habit: Reasoning, request: &str, reply: &str) -> (String, String, Reasoning) {
    let mut filter = ThinkingFilter::new(habit, request);
    let early = reply.chars().map(|character| filter.push(&character.to_string())).collect();
    filter.finish();
    (early, filter.answer().into(), filter.habit())
}

#[test]
fn reasoning_without_its_opening_tag_is_held_back_where_it_is_expected() {
    for (habit, reply) in [
        (Reasoning::Unopened, "Port 22?</think>\n\nUse 8443."),
        (Reasoning::expected_of("Qwen3-VL-8B-Thinking"), "Port 22?</think>Use 8443."),
        (Reasoning::expected_of("deepseek-r1:8b"), "Port 22?[/THINK]Use 8443."),
        (Reasoning::expected_of("mine"), "\nOkay, maybe 22.\n</think>\n\nUse 8443."),
    ] {
        assert_eq!(filter(habit, "", reply), ("Use 8443.".into(), "Use 8443.".into(), Reasoning::Unopened));
    }
}

#[test]
fn a_model_that_does_not_reason_streams_and_a_false_suspicion_costs_one_reply() {
    let reply = "The error was [5] < 6.";
    assert_eq!(filter(Reasoning::Unknown, "", reply), (reply.into(), reply.into(), Reasoning::Harmless));
    let reply = "Okay, it is done.";
    assert_eq!(filter(Reasoning::Unknown, "", reply), (String::new(), reply.into(), Reasoning::Harmless));
    assert_eq!(filter(Reasoning::Harmless, "", reply).0, reply);
    assert_eq!(filter(Reasoning::Unopened, "", reply), (String::new(), reply.into(), Reasoning::Unopened));
}

#[test]
fn each_familys_tags_are_known() {
    for reply in [
        "[THINK]22?[/THINK]8443",
        "<thinking>22?</thinking>8443",
        "<|channel>thought\n22?<channel|>8443",
        "<|channel|>analysis<|message|>22?<|end|><|start|>assistant<|channel|>final<|message|>8443",
    ] {
        assert_eq!(
            filter(Reasoning::Unknown, "", reply),
            ("8443".into(), "8443".into(), Reasoning::Harmless)
        );
    }
}

#[test]
fn a_closing_tag_from_the_screen_can_be_quoted() {
    let reply = "Line 3 has </think> in it.";
    let quoted = filter(Reasoning::Unknown, "The screen says </think>", reply);
    assert_eq!(quoted, (reply.into(), reply.into(), Reasoning::Harmless));
}

#[test]
fn a_model_that_does_not_reason_can_name_a_closing_tag() {
    for reply in ["It ends with </think> in Qwen.", "Look for `[/THINK]`."] {
        assert_eq!(filter(Reasoning::Harmless, "", reply), (reply.into(), reply.into(), Reasoning::Harmless));
    }
    assert_eq!(filter(Reasoning::Harmless, "", "Or 22?\n</think>8443").2, Reasoning::Unopened);
}

#[test]
fn reasoning_that_arrives_together_with_its_closing_tag_is_not_passed_on() {
    let pieces = ["Port 22, or no. ", "</think>", "Use 8443."].map(|piece| event(json!({"content": piece})));
    let mut streamed = String::new();
    StreamDecoder::default().feed(pieces.concat().as_bytes(), &mut |text| streamed += text).unwrap();
    assert_eq!(streamed, "Use 8443.");
}

#[tokio::test]
async fn reasoning_that_nothing_announced_is_left_out_of_the_reply_and_never_streamed_again() {
    let pieces = ["Port 22, or no. ", "</think>", "Use 8443."].map(|piece| event(json!({"content": piece})));
    let server = MockHost::answering([MockResponse::Stream(pieces.concat() + &final_events("stop"))]);
    let models = models(server.host(), None, None);
    assert_eq!(greet(&models).await.unwrap(), "Use 8443.");
    assert_eq!(chat(&models, vec![user("Which?")]).await.1, "Use 8443.");
    assert_eq!(models.status().hosts[0].limits, ["no streaming until its reasoning ends"]);
}
