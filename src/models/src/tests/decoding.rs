//! Tests the decoding of recorded replies, other hosts' variations, and broken replies.

use proptest::prelude::*;
use protocol::status::ServerKind;

use super::*;
use crate::discovery::parse;
use crate::error::{CallError, TokenCounts};
use crate::error_reply::classify;
use crate::stream::StreamDecoder;

fn decode_pieces<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Reply, CallError> {
    let mut streamed = String::new();
    let mut on_text = |text: &str| streamed.push_str(text);
    let mut decoder = StreamDecoder::default();
    pieces.into_iter().try_for_each(|piece| decoder.feed(piece, &mut on_text))?;
    let reply = decoder.finish("closed", &mut on_text)?;
    assert_eq!(streamed, reply.text);
    Ok(reply)
}

/// Also checks that the outcome is the same wherever the network splits the stream.
fn decode(stream: &str) -> Result<Reply, CallError> {
    let bytes = stream.as_bytes();
    let whole = decode_pieces([bytes]);
    assert_eq!(decode_pieces(bytes.chunks(1)), whole, "byte by byte");
    for at in 0..bytes.len() {
        assert_eq!(decode_pieces([&bytes[..at], &bytes[at..]]), whole, "split at {at}");
    }
    whole
}

fn visible_text<S: AsRef<str>>(pieces: impl IntoIterator<Item = S>) -> String {
    let events: String = pieces.into_iter().map(|piece| event(json!({"content": piece.as_ref()}))).collect();
    decode_pieces([(events + &final_events("stop")).as_bytes()]).unwrap().text
}

fn names_and_arguments(reply: &Reply) -> Vec<(&str, &str)> {
    reply.calls.iter().map(|call| (call.name.as_str(), call.arguments.as_str())).collect()
}

#[test]
fn recorded_text() {
    let reply = decode(&recorded("text-reply.sse")).unwrap();
    assert_eq!(reply, Reply { text: "The capital of France is Paris.".into(), calls: vec![] });
}

#[test]
fn recorded_calls() {
    let reply = decode(&recorded("tool-call-parallel.sse")).unwrap();
    assert_eq!(
        names_and_arguments(&reply),
        [("get_weather", r#"{"city": "Paris"}"#), ("get_weather", r#"{"city": "Tokyo"}"#)]
    );
    assert_eq!(reply.calls[1].id, "lePpqC4RGhO8RHqsIgLr1sFgLiWQlZMf");
    let reply = decode(&recorded("tool-call-noargs.sse")).unwrap();
    assert_eq!(names_and_arguments(&reply), [("get_current_time", "{}")]);
}

#[test]
fn a_call_cut_off_by_the_token_limit_is_not_returned() {
    assert_eq!(decode(&recorded("tool-call-truncated.sse")), Err(CallError::CutOff));
}

#[test]
fn a_stream_that_ends_anywhere_before_the_model_finished_is_an_error() {
    let stream = recorded("tool-call-noargs.sse");
    let finish = stream.find(r#""finish_reason":"tool_calls""#).unwrap();
    let finished = finish + stream[finish..].find('\n').unwrap();
    for length in 0..stream.len() {
        let expected = if length < finished { Err(CallError::Interrupted("closed".into())) } else { Ok(1) };
        let outcome = decode_pieces([&stream.as_bytes()[..length]]);
        assert_eq!(outcome.map(|reply| reply.calls.len()), expected, "after {length} bytes");
    }
}

#[test]
fn framing_may_vary() {
    let plain = event(json!({"content": "磁盘已满。🙂"})) + &final_events("stop");
    let commented = format!(":\n\nevent: message\nid: 1\n{plain}");
    let variants = [
        plain.replace('\n', "\r\n"),
        plain.replace("data: ", "data:"),
        format!("\u{feff}{plain}"),
        commented,
    ];
    for stream in variants {
        assert_eq!(decode(&stream).unwrap().text, "磁盘已满。🙂", "{stream:?}");
    }
}

#[test]
fn a_reply_that_is_not_streamed_is_read_too() {
    let call = |name| json!({"id": "", "function": {"name": name, "arguments": {"n": 1}}});
    let message = json!({"content": "Whole.", "tool_calls": [call("a"), call("b")]});
    let body = json!({"choices": [{"message": message, "finish_reason": "stop"}]});
    let reply = decode(&format!("{body:#}\n")).unwrap();
    assert_eq!(reply.text, "Whole.");
    assert_eq!(names_and_arguments(&reply), [("a", r#"{"n":1}"#), ("b", r#"{"n":1}"#)]);
}

#[test]
fn fragments_are_joined_by_index_and_separated_by_id() {
    let stream = |fragments: &[Value]| {
        fragments.iter().map(|part| event(json!({"tool_calls": [part]}))).collect::<String>()
            + &final_events("tool_calls")
    };
    let interleaved = stream(&[
        json!({"index": 0, "function": {"name": "a", "arguments": "{"}}),
        json!({"index": 1, "id": "y", "function": {"name": "b"}}),
        json!({"index": 0, "id": "x", "function": {"name": null, "arguments": "}"}}),
    ]);
    let same_index = stream(&[
        json!({"index": 0, "id": "x", "function": {"name": "a", "arguments": "{"}}),
        json!({"index": 0, "id": "x", "function": {"name": "a", "arguments": "}"}}),
        json!({"index": 0, "id": "y", "function": {"name": "b", "arguments": ""}}),
    ]);
    for reply in [decode(&interleaved).unwrap(), decode(&same_index).unwrap()] {
        assert_eq!(names_and_arguments(&reply), [("a", "{}"), ("b", "{}")]);
        assert_eq!([&reply.calls[0].id, &reply.calls[1].id], ["x", "y"]);
    }
    assert!(matches!(decode(&stream(&[json!({"index": 0})])), Err(CallError::Malformed(_))));
}

#[test]
fn reasoning_is_never_text() {
    let fields =
        event(json!({"reasoning_content": "hm"})) + &event(json!({"reasoning": "hm", "content": "Yes."}));
    assert_eq!(decode(&(fields + &final_events("stop"))).unwrap().text, "Yes.");
    assert_eq!(visible_text(["\n<thi", "nk>a < b</th", "ink>\n\nYes."]), "Yes.");
    assert_eq!(visible_text(["<think>never closed"]), "");
    assert_eq!(visible_text(["It says <think> and a <", " b <th"]), "It says <think> and a < b <th");
}

#[test]
fn an_empty_reply_is_a_reply() {
    assert_eq!(decode(&final_events("stop")), Ok(Reply::default()));
}

#[test]
fn an_error_in_the_stream_is_reported_in_the_hosts_words() {
    let start = event(json!({"content": "It"}));
    for error in
        [r#"data: {"error":{"code":500,"message":"out of memory"}}"#, r#"error: {"message":"out of memory"}"#]
    {
        assert_eq!(
            decode(&format!("{start}{error}\n\n")),
            Err(CallError::Failed("out of memory (HTTP 500)".into()))
        );
    }
    assert!(matches!(decode(&format!("{start}data: {{oops\n\n")), Err(CallError::Malformed(_))));
    assert!(matches!(decode(&(start + &final_events("abort"))), Err(CallError::Interrupted(_))));
}

#[test]
fn a_reply_has_bounds() {
    let endless_line = "x".repeat(2 << 20);
    let endless_text = event(json!({"content": "x".repeat(1000)})).repeat(300);
    let call = |index| event(json!({"tool_calls": [{"index": index, "function": {"name": "a"}}]}));
    for stream in [endless_line, endless_text, (0..100).map(call).collect()] {
        assert!(matches!(decode_pieces([stream.as_bytes()]), Err(CallError::Oversized(_))));
    }
}

#[test]
fn recorded_error_replies() {
    let classified = |status, name| classify(status, recorded(name).as_bytes(), None);
    assert!(matches!(classified(503, "error-503-loading.json"), CallError::Unavailable { .. }));
    assert!(matches!(classified(400, "error-bad-image.json"), CallError::Rejected(_)));
    assert_eq!(classified(500, "error-image-to-text-model.json"), CallError::NoVision);
    let CallError::Overflow { counts, .. } = classified(400, "error-context-overflow.json") else { panic!() };
    assert_eq!(counts, TokenCounts { prompt_tokens: Some(3031), context_tokens: Some(2048) });
}

#[test]
fn an_error_reply_is_quoted_on_one_short_line() {
    let page = format!("<h1>Bad\r\n\u{1b}[2Jgateway</h1>{}", "é".repeat(5000));
    let message = classify(502, page.as_bytes(), None).to_string();
    assert!(message.starts_with("is not ready: <h1>Bad [2Jgateway</h1>éé"));
    assert!(message.ends_with("(HTTP 502)"));
    assert!(message.chars().count() < 350);
}

#[test]
fn recorded_capabilities() {
    let [models, props] = ["models.json", "props.json"].map(|name| recorded(name).parse::<Value>().unwrap());
    let known = parse(ServerKind::LlamaServer, "m".into(), &models["data"][0], &props);
    assert_eq!((known.tools, known.vision, known.context_tokens, known.slots), (false, false, Some(2048), 1));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn think_blocks_are_removed_however_they_are_tokenised(
        [before, thought, after] in prop::array::uniform3("[a-c<>/ é]{0,12}"),
        token_length in 1..9usize,
    ) {
        let text: Vec<char> = format!("{before}<think>{thought}</think>{after}").chars().collect();
        let expected = format!("{before}{after}");
        prop_assert_eq!(visible_text(text.chunks(token_length).map(String::from_iter)), expected.trim_start());
    }
}
