//! Tests how a prompt is adapted to a host that has no vision or too small a context.

use std::time::Duration;

use ModelImageKind::{Crop, Endpoint, Frame, Mosaic};
use protocol::status::HostState;

use super::server::{MockHost, MockResponse, ReservedPort, props};
use super::*;

fn turn(question: &str, call_id: &str) -> Vec<Message> {
    let mosaic = ModelImage { ocr: LazyOcr::ready(None), ..image("mosaic", Mosaic) };
    let images = vec![image("end", Endpoint), mosaic, image("frame", Frame), image("crop", Crop)];
    vec![user(question), calls(&[call_id]), result(call_id, "found", images)]
}

fn text_only() -> MockHost {
    MockHost::with(props(false, 1), |_, _| MockResponse::text("Fine."))
}

fn describe(request: &Value, _: usize) -> MockResponse {
    MockResponse::text(&format!("a view of {}", image_names(request)[0]))
}

fn images_sent(server: &MockHost) -> Vec<String> {
    server.chats().iter().flat_map(image_names).collect()
}

#[tokio::test]
async fn a_host_with_vision_gets_the_images_and_no_ocr_runs() {
    let server = MockHost::answering([MockResponse::text("Fine.")]);
    let vision = MockHost::with(props(true, 1), describe);
    let unread = ModelImage { ocr: LazyOcr::new(async { panic!("OCR ran") }), ..image("end", Endpoint) };
    let history = vec![user("What?"), calls(&["a"]), result("a", "found", vec![unread])];
    chat(&models(server.host(), Some(vision.host()), None), history).await.0.unwrap();
    assert_eq!((images_sent(&server), images_sent(&vision)), (vec!["end".to_owned()], vec![]));
}

#[tokio::test]
async fn without_a_vision_host_images_become_their_ocr_text() {
    let server = text_only();
    chat(&models(server.host(), None, None), turn("What?", "a")).await.0.unwrap();
    let request = &server.chats()[0];
    assert!(image_names(request).is_empty());
    assert!(mentions(request, r"Label of end\nOCR read: wording of end"));
    assert!(mentions(request, r"Label of mosaic\n(picture left out)"));
}

#[tokio::test]
async fn the_vision_host_describes_each_image_once_for_a_question_best_first() {
    let server = text_only();
    let vision = MockHost::with(props(true, 1), describe);
    let models = models(server.host(), Some(vision.host()), None);
    let mut history = turn("Which error?", "a");
    history.extend([calls(&["b"]), result("b", "again", vec![image("end", Endpoint)])]);
    chat(&models, history).await.0.unwrap();
    assert_eq!(images_sent(&vision), ["crop", "end", "frame", "mosaic"]);
    assert!(vision.chats().iter().all(|request| mentions(request, "Which error?")));
    assert!(mentions(&server.chats()[0], "a view of crop") && !mentions(&server.chats()[0], "wording"));

    chat(&models, turn("Which error?", "c")).await.0.unwrap();
    assert_eq!(images_sent(&vision).len(), 4);
    chat(&models, turn("Which colour?", "d")).await.0.unwrap();
    assert_eq!(images_sent(&vision).len(), 8);
}

const HOUR: Duration = Duration::from_secs(3600);

/// Gives the vision host an hour. It describes `described` images, at 40 minutes each, and then hangs.
async fn turn_with_slow_vision(described: usize) -> (Value, Models) {
    let server = text_only();
    let vision = MockHost::with(props(true, 1), move |request, earlier| {
        if earlier >= described {
            return MockResponse::Stall(String::new());
        }
        advance_clock(HOUR * 2 / 3);
        describe(request, earlier)
    });
    let host =
        config::HostConfig { timeout: HOUR, breaker_failures: 1, breaker_cooldown: HOUR, ..vision.host() };
    let models = models(server.host(), Some(host), None);
    let the_hour_ends = async {
        vision.until(|log| log.chats.len() > described).await;
        advance_clock(HOUR - HOUR * 2 / 3 * described as u32);
        vision.until(|log| log.hang_ups > 0).await;
    };
    let ((outcome, _), ()) = tokio::join!(chat(&models, turn("What?", "a")), the_hour_ends);
    outcome.unwrap();
    (server.chats().remove(0), models)
}

#[tokio::test]
async fn a_slow_vision_host_has_one_timeout_for_all_images() {
    let (request, models) = turn_with_slow_vision(1).await;
    assert!(mentions(&request, "a view of crop") && mentions(&request, "wording of end"));
    assert_eq!(models.status().state, HostState::Ready);
}

#[tokio::test]
async fn a_vision_host_that_describes_nothing_in_that_time_has_failed() {
    let (request, models) = turn_with_slow_vision(0).await;
    assert!(mentions(&request, "wording of crop"));
    assert_eq!(models.status().state, HostState::Degraded);
}

#[tokio::test]
async fn captions_do_not_change_when_the_vision_host_returns() {
    let server = text_only();
    let port = ReservedPort::new();
    let models = models(server.host(), Some(port.host()), None);
    chat(&models, turn("What?", "a")).await.0.unwrap();
    let _vision = port.serve_llama(props(true, 1), describe);
    chat(&models, [turn("What?", "a"), vec![answer("Fine.")], turn("What?", "b")].concat()).await.0.unwrap();
    let [first, second] = &server.chats()[..] else { panic!("two requests") };
    assert!(messages(second).starts_with(messages(first)));
    assert!(mentions(first, "wording of crop") && mentions(second, "a view of crop"));
}

#[tokio::test]
async fn a_refusal_of_images_is_remembered() {
    let server = MockHost::with(json!({}), |request, _| match image_names(request).len() {
        0 => MockResponse::text("Fine."),
        _ => MockResponse::status(500, recorded("error-image-to-text-model.json")),
    });
    let models = models(config::HostConfig { attempts: 3, ..server.host() }, None, None);
    for call_id in ["a", "b"] {
        chat(&models, turn("What?", call_id)).await.0.unwrap();
    }
    let counts: Vec<_> = server.chats().iter().map(|request| image_names(request).len()).collect();
    assert_eq!(counts, [4, 0, 0]);
    assert!(!models.capabilities().await.unwrap().vision);
}

#[tokio::test]
async fn each_form_of_overflow_leads_to_a_shorter_paired_prompt() {
    let stated = recorded("error-context-overflow.json");
    let overflows = [
        MockResponse::status(400, &stated),
        MockResponse::error(413, "Request Entity Too Large"),
        MockResponse::status(200, &stated),
        MockResponse::Stream(format!("data: {stated}\n")),
    ];
    for overflow in overflows {
        let server = MockHost::answering([overflow, MockResponse::text("Fits.")]);
        let history = [turn("Earlier?", "a"), vec![answer("Yes.")], turn("Now?", "b")].concat();
        let (outcome, _) = chat(&models(server.host(), None, None), history).await;
        assert_eq!(outcome.unwrap().text, "Fits.");
        let retry = &server.chats()[1];
        assert!(is_paired(retry) && !mentions(retry, "Earlier?"));
        assert!(image_names(retry).contains(&"crop".into()));
    }
}

#[tokio::test]
async fn a_prompt_is_shortened_at_most_three_times() {
    let server = MockHost::answering([MockResponse::error(413, "Request Entity Too Large")]);
    let models = models(config::HostConfig { attempts: 3, ..server.host() }, None, None);
    let history = (0..64).flat_map(|_| [user("Earlier?"), answer(&"x".repeat(50))]);
    let (outcome, _) = chat(&models, history.chain([user("Now?")]).collect()).await;
    assert_eq!((outcome.unwrap_err().code(), server.chats().len()), ("model_context_overflow", 4));
}

#[tokio::test]
async fn missing_and_repeated_ids_are_replaced() {
    let ids = [json!("new"), json!("new"), json!("old"), Value::Null];
    let call = |(index, id)| json!({"index": index, "id": id, "function": {"name": "look"}});
    let fragments: Vec<_> = ids.iter().enumerate().map(call).collect();
    let stream = event(json!({"tool_calls": fragments})) + &final_events("tool_calls");
    let server = MockHost::answering([MockResponse::Stream(stream)]);
    let reply = chat(&models(server.host(), None, None), turn("What?", "old")).await.0.unwrap();
    let ids: std::collections::HashSet<_> = reply.calls.iter().map(|call| call.id.as_str()).collect();
    assert!(ids.len() == 4 && ids.contains("new") && !ids.contains("old") && !ids.contains(""));
}
