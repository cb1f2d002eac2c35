//! Tests that whatever a host refuses is worked round, learned once, and shown in its status.

use std::time::Duration;

use ModelImageKind::{Crop, Endpoint, Frame};
use base::clock::Timestamp;
use protocol::status::ServerKind;

use super::server::{MockHost, MockResponse, ReservedPort};
use super::*;
use crate::Capabilities;
use crate::lessons::{Finding, Lessons};
use crate::limit::Limit;

type Objection = fn(&Value) -> bool;

/// A host that says nothing of itself, and refuses the requests that it objects to.
fn strict(objection: impl Fn(&Value) -> Option<(u16, String)> + Send + Sync + 'static) -> MockHost {
    ReservedPort::new().serve(move |path, body, _| match path {
        "/v1/models" => MockResponse::status(200, json!({"data": [{"id": "model"}]})),
        "/v1/chat/completions" => match objection(body) {
            Some((status, message)) => MockResponse::error(status, &message),
            None => MockResponse::text("Fine."),
        },
        _ => MockResponse::error(404, "Not Found"),
    })
}

fn refusing(status: u16, message: &'static str, objects: Objection) -> MockHost {
    strict(move |request| objects(request).then(|| (status, message.into())))
}

fn replay() -> Vec<Message> {
    let images = vec![image("frame", Frame), image("crop", Crop), image("end", Endpoint)];
    let call = ToolCall { id: "call_1".into(), name: "look".into(), arguments: "{}".into() };
    let looking = Message::Assistant { text: "I will look.".into(), calls: vec![call] };
    vec![Message::System("Be brief.".into()), user("What?"), looking, result("call_1", "found", images)]
}

fn has_user_after_tool(request: &Value) -> bool {
    roles(request).windows(2).any(|pair| pair == ["tool", "user"])
}

fn limits(models: &Models) -> Vec<String> {
    models.status().hosts.remove(0).limits
}

/// Returns the number of requests that one more answer takes.
async fn requests_to_answer(server: &MockHost, models: &Models, messages: Vec<Message>) -> usize {
    let before = server.chats().len();
    assert_eq!(chat(models, messages).await.0.unwrap().text, "Fine.");
    server.chats().len() - before
}

#[tokio::test]
async fn a_limit_that_a_refusal_names_costs_one_request_once() {
    let has_tools: Objection = |it| it.get("tools").is_some() || roles(it).contains(&"tool");
    let has_system: Objection = |it| roles(it)[0] == "system";
    let cases: &[(u16, &str, Objection, &str, usize)] = &[
        (400, "library/gemma3:4b does not support tools", has_tools, "no tools", 3),
        (400, "\"auto\" tool choice requires --enable-auto-tool-choice", has_tools, "no tools", 3),
        (500, "tools param requires --jinja flag", has_tools, "no tools", 3),
        (
            400,
            "At most 2 image(s) may be provided in one prompt.",
            |it| image_names(it).len() > 2,
            "2 pictures",
            2,
        ),
        (
            400,
            "At most 0 image(s) may be provided in one prompt.",
            |it| !image_names(it).is_empty(),
            "no pictures",
            0,
        ),
        (
            500,
            "this model only supports one image while more were requested",
            |it| image_names(it).len() > 1,
            "one picture",
            1,
        ),
        (
            400,
            "Vision add-on is not loaded, but images were provided",
            |it| !image_names(it).is_empty(),
            "no pictures",
            0,
        ),
        (400, "Unexpected role 'user' after role 'tool'", has_user_after_tool, "after a tool", 3),
        (
            500,
            "Conversation roles must alternate user/assistant/user/assistant/...",
            has_user_after_tool,
            "after a tool",
            3,
        ),
        (500, "System role not supported", has_system, "no system role", 3),
        (
            400,
            "Assistant message must have either content or tool_calls, but not both.",
            |it| mentions(it, "I will look"),
            "no text beside",
            3,
        ),
        (
            400,
            "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.",
            |it| mentions(it, "call_1"),
            "nine",
            3,
        ),
        (
            422,
            "unknown field `stream_options`, expected one of `model`, `temperature`",
            |it| it.get("stream_options").is_some(),
            "no stream_options",
            3,
        ),
        (
            400,
            "[{'type': 'extra_forbidden', 'loc': ('body', 'chat_template_kwargs')}]",
            |it| it.get("chat_template_kwargs").is_some(),
            "no chat_template_kwargs",
            3,
        ),
        (
            400,
            "Unsupported value: 'temperature' does not support 0.2",
            |it| it.get("temperature").is_some(),
            "no temperature",
            3,
        ),
        (
            400,
            "Unsupported parameter: 'max_tokens'",
            |it| it.get("max_completion_tokens").is_none(),
            "no max_tokens",
            3,
        ),
        (
            400,
            "max_tokens is 1024, and must be at most 512",
            |it| it["max_tokens"] != 512,
            "replies of 512",
            3,
        ),
    ];
    for &(status, message, objects, limit, images) in cases {
        let server = refusing(status, message, objects);
        let models = models(config::HostConfig { attempts: 3, ..server.host() }, None, None);
        assert_eq!(requests_to_answer(&server, &models, replay()).await, 2, "{message}");
        assert_eq!(requests_to_answer(&server, &models, replay()).await, 1, "{message}");
        assert!(
            matches!(&limits(&models)[..], [only] if only.contains(limit)),
            "{message}: {:?}",
            limits(&models)
        );
        let last = server.chats().pop().unwrap();
        assert!(is_paired(&last) && mentions(&last, "found") && mentions(&last, "Be brief."), "{last}");
        assert_eq!(image_names(&last).len(), images, "{message}");
    }
}

#[tokio::test]
async fn the_best_images_are_kept_and_the_rest_are_read() {
    let server = refusing(400, "Too many images", |it| image_names(it).len() > 1);
    requests_to_answer(&server, &models(server.host(), None, None), replay()).await;
    let last = server.chats().pop().unwrap();
    assert_eq!(image_names(&last), ["crop"]);
    assert!(mentions(&last, "wording of frame") && mentions(&last, "wording of end"));
}

#[tokio::test]
async fn a_refusal_that_names_nothing_is_guessed_at_and_a_costly_guess_must_help_twice() {
    let cases: [(Objection, &str, usize); 4] = [
        (has_user_after_tool, "after a tool", 1),
        (|it| roles(it)[0] == "system", "no system role", 1),
        (|it| image_names(it).len() > 1, "one picture", 2),
        (|it| it.get("tools").is_some(), "no tools", 2),
    ];
    for (objects, limit, refused_calls) in cases {
        let server = refusing(400, "Bad request", objects);
        let models = models(server.host(), None, None);
        for _ in 0..refused_calls {
            assert!(limits(&models).is_empty());
            assert!(requests_to_answer(&server, &models, replay()).await > 1, "{limit}");
        }
        assert_eq!(requests_to_answer(&server, &models, replay()).await, 1, "{limit}");
        assert!(matches!(&limits(&models)[..], [only] if only.contains(limit)), "{:?}", limits(&models));
    }
}

#[tokio::test]
async fn nothing_is_learned_from_a_change_that_did_not_help() {
    let server = refusing(400, "This model does not support tools", |_| true);
    let models = models(server.host(), None, None);
    assert_eq!(chat(&models, replay()).await.0.unwrap_err().code(), "model_rejected");
    assert!(limits(&models).is_empty() && server.chats().len() <= 7);
}

#[tokio::test]
async fn nothing_is_learned_from_a_fault_that_passes() {
    for (status, message) in [
        (500, "Failed to parse tool call arguments as JSON: syntax error - unexpected end of input"),
        (500, "error parsing tool call: raw='{', err=unexpected end of JSON input"),
        (500, "failed to encode image on device 0: an illegal memory access was encountered"),
        (500, "unknown error while loading revision main"),
        (503, "the state of llama3.2-vision is unknown"),
    ] {
        let server = MockHost::answering([MockResponse::error(status, message), MockResponse::text("Fine.")]);
        let models = models(config::HostConfig { attempts: 2, ..server.host() }, None, None);
        assert_eq!(requests_to_answer(&server, &models, replay()).await, 2, "{message}");
        assert!(server.chats()[0] == server.chats()[1] && limits(&models).is_empty(), "{message}");
    }
}

#[tokio::test]
async fn a_model_without_tools_is_told_so_and_a_task_is_not_left_to_it() {
    let server = refusing(400, "It does not support tools", |it| it.get("tools").is_some());
    let models = models(server.host(), None, None);
    let task = Prompt { priority: Priority::Task, ..prompt(replay()) };
    assert!(models.chat(&task, &mut |_| {}).await.unwrap_err().to_string().contains("not support tools"));
    assert!(!models.capabilities().await.unwrap().tools);
    assert!(mentions(&server.chats()[1], "No tool can be called"));
}

#[tokio::test]
async fn a_context_is_learned_however_its_overflow_is_worded() {
    const CONTEXT: usize = 4096;
    let wordings: [fn(usize, usize) -> String; 6] = [
        |prompt, reply| {
            format!(
                "This model's maximum context length is {CONTEXT} tokens. However, you requested {} tokens ({prompt} in the messages, {reply} in the completion).",
                prompt + reply
            )
        },
        |prompt, reply| {
            format!(
                "'max_tokens' is too large: {reply}. This model's maximum context length is {CONTEXT} tokens and your request has {prompt} input tokens."
            )
        },
        |_, reply| {
            format!(
                "This model's maximum context length is {CONTEXT} tokens. Your prompt contains at least {} input tokens.",
                CONTEXT - reply + 1
            )
        },
        |prompt, _| {
            format!(
                "Trying to keep the first {prompt} tokens when context overflows. However, the model is loaded with a context length of only {CONTEXT} tokens"
            )
        },
        |_, _| "the input length exceeds the context length".into(),
        |_, _| "no user query found in messages".into(),
    ];
    for wording in wordings {
        let server = strict(move |request| {
            let (prompt, reply) =
                (request["messages"].to_string().len() / 4, request["max_tokens"].as_u64()? as usize);
            (prompt + reply > CONTEXT).then(|| (500, wording(prompt, reply)))
        });
        let models = models(server.host(), None, None);
        let turns = (0..8).flat_map(|turn| [user(&format!("question {turn}")), answer(&"x".repeat(2000))]);
        let history = Vec::from_iter(turns.chain([user("Now?")]));
        assert_eq!(requests_to_answer(&server, &models, history.clone()).await, 2, "{}", wording(0, 0));
        assert_eq!(requests_to_answer(&server, &models, history).await, 1, "{}", wording(0, 0));
        assert!(mentions(&server.chats()[2], "question 5") && mentions(&server.chats()[2], "Now?"));
        assert_eq!(models.status().hosts[0].context_tokens, Some(CONTEXT as u32), "{}", wording(0, 0));
    }
}

#[tokio::test]
async fn a_recordings_frames_are_thinned_evenly() {
    let server = refusing(400, "At most 2 image(s) may be provided", |it| image_names(it).len() > 2);
    let frames = ["a", "b", "c", "d"].map(|name| crate::MediaPart::Image(image(name, Frame).image));
    let options =
        crate::VideoOptions { reply_schema: json!({}), can_split: true, attempts: Default::default() };
    let prompt = crate::VideoPrompt { instructions: "Watch.", variants: vec![frames.into()], options };
    models(server.host(), None, None).ask_about_video(&prompt).await.unwrap();
    assert_eq!(image_names(&server.chats()[1]), ["b", "d"]);
}

#[test]
fn a_limit_is_tried_again_after_an_hour() {
    let at = |minutes| Timestamp::default() + Duration::from_mins(minutes);
    let mut lessons = Lessons::new(Capabilities::assumed("model".into(), ServerKind::Vllm));
    lessons.learn(Finding::Named(Limit::NoTools), at(0));
    assert_eq!([59, 61].map(|minutes| lessons.capabilities(at(minutes)).tools), [false, true]);
}

#[test]
fn two_guesses_that_are_hours_apart_prove_nothing() {
    let mut lessons = Lessons::new(Capabilities::assumed("model".into(), ServerKind::Vllm));
    let has_tools_after_a_guess = |minutes| {
        let now = Timestamp::default() + Duration::from_mins(minutes);
        lessons.learn(Finding::Guessed(Limit::NoTools), now);
        lessons.capabilities(now).tools
    };
    assert_eq!([0, 120, 121].map(has_tools_after_a_guess), [true, true, false]);
}
