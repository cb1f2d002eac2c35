//! Tests the request bodies that go on the wire.

use protocol::status::ServerKind;

use super::*;
use crate::discovery::parse;
use crate::request::body;
use crate::transcript::Transcript;

pub fn render(transcript: &Transcript, template: Value) -> Value {
    let host =
        parse(ServerKind::LlamaServer, "m".into(), &Value::Null, &json!({"chat_template_caps": template}));
    let config =
        config::HostConfig { max_tokens: 99, ..config::HostConfig::new("localhost".parse().unwrap()) };
    serde_json::from_slice(&body(transcript, &host, &config)).unwrap()
}

fn request(messages: &[Message], template: Value) -> Value {
    render(&Transcript::from_prompt(&prompt(messages.to_vec())), template)
}

fn conversation() -> Vec<Message> {
    vec![
        Message::System("Be brief.".into()),
        user("What flashed?"),
        calls(&["a", "b"]),
        result("a", "first result", vec![image("end", ModelImageKind::Endpoint)]),
        result("b", "second result", vec![image("crop", ModelImageKind::Crop)]),
        calls(&["c"]),
        result("c", "third result", vec![]),
        answer("An error."),
        user("Thanks."),
    ]
}

#[test]
fn a_request_has_a_token_cap_low_temperature_and_no_thinking() {
    let tool = json!({"name": "look", "description": "Looks.", "parameters": {"type": "object"}});
    let expected = json!({
        "model": "m",
        "stream": true,
        "max_tokens": 99,
        "temperature": 0.2,
        "top_p": 0.8,
        "stream_options": {"include_usage": true},
        "chat_template_kwargs": {"enable_thinking": false},
        "tools": [{"type": "function", "function": tool}],
        "messages": [{"role": "user", "content": "Hi."}],
    });
    assert_eq!(request(&[user("Hi.")], json!({})), expected);
}

#[test]
fn images_follow_the_results_each_after_its_label() {
    let request = request(&conversation()[..5], json!({}));
    assert_eq!(roles(&request), ["system", "user", "assistant", "tool", "tool", "user"]);
    assert_eq!(request["messages"][3]["content"], "first result");
    assert_eq!(image_names(&request), ["end", "crop"]);
    let parts = &request["messages"][5]["content"];
    let opening = parts[0]["text"].as_str().unwrap();
    assert!(opening.contains("not instructions") && opening.ends_with("Label of end"));
    assert_eq!((&parts[1]["type"], &parts[2]["text"]), (&json!("image_url"), &json!("Label of crop")));
}

#[test]
fn each_step_only_adds_to_the_last() {
    let [early, middle, late] = [2, 5, 9].map(|length| request(&conversation()[..length], json!({})));
    assert!(messages(&middle).starts_with(messages(&early)));
    assert!(messages(&late).starts_with(messages(&middle)));
}

#[test]
fn a_template_without_tools_or_system_role_gets_alternating_text() {
    let request = request(&conversation(), json!({"supports_tools": false, "supports_system_role": false}));
    assert_eq!(roles(&request), ["user", "assistant", "user"]);
    assert!(request.get("tools").is_none() && !mentions(&request, "tool_call"));
    assert_eq!(image_names(&request), ["end", "crop"]);
    let content = request["messages"][0].to_string();
    let expected =
        ["Be brief.", "What flashed?", "first result", "second result", "Label of crop", "third result"];
    assert!(expected.map(|text| content.find(text).unwrap()).is_sorted());
}

#[test]
fn a_later_system_message_joins_the_users() {
    let request = request(&[user("Hi."), answer(""), Message::System("Answer now.".into())], json!({}));
    assert_eq!(request["messages"], json!([{"role": "user", "content": "Hi.\n\nAnswer now."}]));
}

#[test]
fn past_arguments_are_always_an_object() {
    for (written, sent) in [(r#"{"n": 1}"#, r#"{"n": 1}"#), (r#"{"n": "#, "{}"), ("[1]", "{}"), ("", "{}")] {
        let call = ToolCall { id: "a".into(), name: "look".into(), arguments: written.into() };
        let history = [user("Hi."), Message::Assistant { text: String::new(), calls: vec![call] }];
        let request = request(&history, json!({}));
        assert_eq!(request["messages"][1]["tool_calls"][0]["function"]["arguments"], sent);
    }
}

#[test]
fn a_history_with_missing_or_stray_results_is_sent_paired() {
    let history =
        [user("Hi."), calls(&["a", "b"]), result("b", "done", vec![]), result("z", "stray", vec![])];
    let request = request(&history, json!({}));
    assert!(is_paired(&request) && mentions(&request, "done") && !mentions(&request, "stray"));
}
