//! Tests OpenAI Realtime against a mock server that injects faults.

use serde_json::{Value, json};

use crate::support::host::{MockHost, Reply};
use crate::support::provider::{
    API_KEY, MockProvider, ProviderSession, SKIP_LEVEL, SPEECH_LEVEL, base64_tone, tone,
};
use crate::support::screens::{CLIP_FRAMES, Clip};
use crate::support::service::Service;
use crate::support::voice_client::VoiceClient;

async fn open(provider: &mut MockProvider) -> ProviderSession {
    let mut session = provider.accept().await;
    session.send([json!({"type": "session.created"})]).await;
    assert_eq!(session.next().await["type"], "session.update");
    session.send([json!({"type": "session.updated"})]).await;
    session
}

/// Starts the response that the box asks for next, and returns the items that came before.
async fn respond(session: &mut ProviderSession, id: &str) -> Vec<Value> {
    let mut items = Vec::new();
    loop {
        let mut frame = session.next().await;
        if frame["type"] == "response.create" {
            session.send([json!({"type": "response.created", "response": {"id": id}})]).await;
            return items;
        }
        assert_eq!(frame["type"], "conversation.item.create");
        items.push(frame["item"].take());
    }
}

fn delta(kind: &str, id: &str, delta: &str) -> Value {
    json!({"type": format!("response.output_{kind}.delta"), "response_id": id, "item_id": format!("item_{id}"), "delta": delta})
}

fn done(id: &str, status: &str, calls: &[&str]) -> Value {
    let call = |name| json!({"type": "function_call", "call_id": format!("call_{id}"), "name": name, "arguments": "{}"});
    json!({"type": "response.done", "response": {"id": id, "status": status, "output": calls.iter().map(call).collect::<Vec<_>>()}})
}

fn field<'a>(items: &'a [Value], pointer: &str) -> Vec<&'a str> {
    items.iter().filter_map(|item| item.pointer(pointer)?.as_str()).collect()
}

#[tokio::test]
async fn speech_gets_staged_replay_as_text_and_a_barge_in_truncates() {
    let mut provider = MockProvider::start("openai").await;
    let clip = Clip::with_flash();
    let vision = MockHost::start(|_| Reply::Text("A blue report.")).await;
    let config = provider.config() + &vision.config().replace("[model]", "[model.vision]");
    let service = Service::start(&clip.source(), &config).await;
    service.wait_for_frames(CLIP_FRAMES).await;
    let mut client = VoiceClient::connect(&service).await;
    client.send(tone(48_000, SPEECH_LEVEL)).await;
    client.wait_for_state("listening").await;
    let mut session = open(&mut provider).await;
    assert_eq!(session.uri, "/v1/realtime?model=gpt-realtime-2.1");
    assert_eq!(session.headers["authorization"], format!("Bearer {API_KEY}"));
    session.wait_for_audio(2.8).await;

    let speech = ["speech_started", "committed"]
        .map(|it| json!({"type": format!("input_audio_buffer.{it}"), "item_id": "u"}));
    session.send(speech.clone()).await;
    assert!(respond(&mut session, "1").await.is_empty());
    let transcript = "conversation.item.input_audio_transcription.completed";
    session
        .send([
            done("1", "completed", &["computer_replay"]),
            json!({"type": transcript, "item_id": "u", "transcript": "What?"}),
        ])
        .await;
    assert_eq!(client.event("heard").await["text"], "What?");
    let first = respond(&mut session, "2").await;
    assert!(first.len() == 1 && first[0]["output"].as_str().unwrap().contains("A blue report."), "{first:?}");
    assert!(!first[0].to_string().contains("base64"));

    session
        .send([
            delta("audio", "2", &base64_tone(1.0, SKIP_LEVEL)),
            delta("audio_transcript", "2", "SKIP"),
            done("2", "completed", &[]),
        ])
        .await;
    let second = respond(&mut session, "3").await;
    assert_eq!(field(&second, "/type"), ["function_call", "function_call_output"]);
    assert_eq!(second[0]["call_id"], second[1]["call_id"]);
    session
        .send([
            delta("audio_transcript", "3", "It failed."),
            delta("audio", "3", &base64_tone(90.0, SPEECH_LEVEL)),
        ])
        .await;
    client.wait_for_audio(0.5).await;
    assert_eq!(client.peak_level(), SPEECH_LEVEL);

    session.send([speech[0].clone()]).await;
    assert_eq!(session.next().await["type"], "response.cancel");
    let truncate = session.next().await;
    assert_eq!([&truncate["type"], &truncate["item_id"]], ["conversation.item.truncate", "item_3"]);
    assert!((300..60_000).contains(&truncate["audio_end_ms"].as_u64().unwrap()));
    assert_eq!(client.event("done").await["state"], "cancelled");
    service.post("/api/chat", json!({"message": "Typed", "wait": false})).await;
    service.post("/api/pause", json!({})).await;
    assert_eq!(session.next().await["type"], "input_audio_buffer.clear");
}

#[tokio::test]
async fn late_events_are_ignored_and_an_acknowledged_cancel_keeps_the_session() {
    let mut provider = MockProvider::start("openai").await;
    let service = Service::start("none", &provider.config()).await;
    let queued =
        service.post("/api/chat", json!({"message": "One", "request_id": "1", "wait": false})).await.1;
    assert_eq!(queued["state"], "queued");
    let mut session = open(&mut provider).await;
    assert_eq!(field(&respond(&mut session, "1").await, "/content/0/text"), ["One"]);
    service.post("/api/chat/cancel", json!({"request_id": "1"})).await;
    assert_eq!(session.next().await["type"], "response.cancel");
    service.post("/api/chat", json!({"message": "Two", "request_id": "2", "wait": false})).await;
    assert_eq!(service.get("/api/chat/result?request_id=2").await.1["state"], "queued");
    session.send([delta("text", "1", "Late."), done("1", "cancelled", &["audio_volume"])]).await;

    // This cancel is answered by an error alone.
    respond(&mut session, "2").await;
    service.post("/api/chat/steer", json!({"request_id": "2", "message": "Three"})).await;
    let error = json!({"code": "response_cancel_not_active", "event_id": session.next().await["event_id"]});
    session.send([json!({"type": "error", "error": error})]).await;

    // This request meets a response that is still active, and is made again.
    assert!(session.next().await["item"]["content"][0]["text"].as_str().unwrap().ends_with("Three"));
    assert_eq!(session.next().await["type"], "response.create");
    let error = json!({"code": "conversation_already_has_active_response"});
    session.send([json!({"type": "error", "error": error}), done("2", "completed", &[])]).await;
    let mut events = service.events().await;
    respond(&mut session, "3").await;
    let late = [delta("text", "2", "Late."), done("1", "failed", &[])];
    session.send(late.into_iter().chain([delta("text", "3", "Yes."), done("3", "completed", &[])])).await;
    assert_eq!(events.next("done").await["response"], "Yes.");
}

#[tokio::test]
async fn no_acknowledgement_or_a_drop_leads_to_a_new_session_with_the_history() {
    let mut provider = MockProvider::start("openai").await;
    let service = Service::start("none", &provider.config()).await;
    let (_, mut session) = tokio::join!(service.ask("Time?"), async {
        let mut session = open(&mut provider).await;
        respond(&mut session, "1").await;
        session.send([done("1", "completed", &["get_current_time"])]).await;
        respond(&mut session, "2").await;
        session.send([delta("text", "2", "Noon."), done("2", "completed", &[])]).await;
        session
    });
    service.post("/api/chat", json!({"message": "Ignored", "request_id": "deaf", "wait": false})).await;
    respond(&mut session, "3").await;
    service.post("/api/chat/cancel", json!({"request_id": "deaf"})).await;

    let (dropped, ()) = tokio::join!(service.post("/api/chat", json!({"message": "Again?"})), async {
        assert_eq!(session.next().await["type"], "response.cancel");
        assert_eq!(session.next_or_end().await, None);
        let mut session = open(&mut provider).await;
        let items = respond(&mut session, "4").await;
        assert_eq!(
            field(&items, "/type"),
            ["message", "function_call", "function_call_output", "message", "message"]
        );
        assert_eq!(field(&items, "/content/0/text"), ["Time?", "Noon.", "Again?"]);
        session.send([delta("text", "4", "Half of")]).await;
    });
    assert!(dropped.0 == 502 && dropped.1["error"]["code"] == "provider_failed", "{dropped:?}");

    let (refused, _session) = tokio::join!(service.ask("Once more"), async {
        let mut session = provider.accept().await;
        session.send([json!({"type": "error", "error": {"code": "invalid_api_key", "message": format!("Bad key {API_KEY}")}})]).await;
        session
    });
    assert!(refused["error"]["message"].as_str().unwrap().contains("Bad key [secret]"), "{refused}");
    assert!(!service.log().contains(API_KEY));
}

#[tokio::test]
async fn the_doctor_passes_a_provider_only_if_it_speaks() {
    let mut provider = MockProvider::start("openai").await;
    let service = Service::start("none", &provider.config()).await;
    for (reply, verdict) in [
        (delta("audio", "r1", &base64_tone(0.1, SPEECH_LEVEL)), "ok"),
        (done("r1", "completed", &[]), "failed"),
    ] {
        let server = async {
            let mut session = open(&mut provider).await;
            assert_eq!(field(&respond(&mut session, "r1").await, "/content/0/text"), ["Say hello."]);
            session.send([reply]).await;
            session
        };
        let ((_, report), _session) =
            tokio::join!(service.post("/api/doctor", json!({"host": "voice"})), server);
        assert_eq!(report["checks"][0]["verdict"], verdict, "{report}");
    }
}
