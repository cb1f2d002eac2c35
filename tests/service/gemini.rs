//! Tests Gemini Live against a mock server that injects faults.

use serde_json::{Value, json};

use crate::support::provider::{
    API_KEY, MockProvider, ProviderSession, SKIP_LEVEL, SPEECH_LEVEL, base64_tone,
};
use crate::support::screens::{CLIP_FRAMES, Clip, MESSAGE};
use crate::support::service::Service;
use crate::support::voice_client::VoiceClient;

async fn open(provider: &mut MockProvider) -> ProviderSession {
    let mut session = provider.accept().await;
    assert_eq!(session.next().await["setup"]["model"], "models/gemini-3.8-live");
    session.send([json!({"setupComplete": {}})]).await;
    session
}

fn flag(name: &str) -> Value {
    json!({"serverContent": {name: true}})
}

fn input_transcript(text: &str) -> Value {
    json!({"serverContent": {"inputTranscription": {"text": text}}})
}

fn model_speech(text: &str, seconds: f32) -> Value {
    let level = if text == "SKIP" { SKIP_LEVEL } else { SPEECH_LEVEL };
    let part =
        json!({"inlineData": {"mimeType": "audio/pcm;rate=24000", "data": base64_tone(seconds, level)}});
    json!({"serverContent": {"outputTranscription": {"text": text}, "modelTurn": {"parts": [part]}}})
}

/// Builds a tool call message in which each call's id is its tool's name.
fn calls(names: &[&str]) -> Value {
    let calls: Vec<_> = names.iter().map(|name| json!({"id": name, "name": name, "args": {}})).collect();
    json!({"toolCall": {"functionCalls": calls}})
}

async fn next_text(session: &mut ProviderSession) -> String {
    let frame = session.next().await;
    frame["realtimeInput"]["text"].as_str().unwrap_or_else(|| panic!("{frame}")).into()
}

#[tokio::test]
async fn speech_gets_staged_replay_and_an_interrupted_turn_leaves_the_next_question_alone() {
    let mut provider = MockProvider::start("gemini").await;
    let clip = Clip::with_flash();
    let service = Service::start(&clip.source(), &(provider.config() + "voice = 'Kore'")).await;
    service.wait_for_frames(CLIP_FRAMES).await;
    let mut client = VoiceClient::connect(&service).await;
    let mut session = open(&mut provider).await;
    assert!(session.uri.path().ends_with("BidiGenerateContent") && session.uri.query().is_none());
    assert_eq!(session.headers["x-goog-api-key"], API_KEY);

    session
        .send([
            input_transcript("What was"),
            calls(&["computer_replay"]),
            input_transcript(" that?"),
            flag("turnComplete"),
        ])
        .await;
    assert_eq!(client.event("heard").await["text"], "What was");
    assert_eq!(client.event("heard").await["text"], "What was that?");
    assert_eq!(session.next().await["toolResponse"]["functionResponses"][0]["id"], "computer_replay");
    session.send([model_speech("SKIP", 0.2), flag("turnComplete")]).await;
    let overview = next_text(&mut session).await;
    assert!(overview.starts_with("The tool computer_replay was run") && overview.contains(MESSAGE));
    session.send([model_speech("SKIP", 0.2), flag("turnComplete")]).await;
    assert!(next_text(&mut session).await.contains("close-up"));
    session.send([model_speech("Saving failed.", 60.0)]).await;
    client.wait_for_audio(0.2).await;
    assert_eq!(client.peak_level(), SPEECH_LEVEL);

    session
        .send([
            flag("interrupted"),
            input_transcript("Thanks."),
            model_speech("Late.", 0.2),
            flag("turnComplete"),
        ])
        .await;
    assert_eq!(client.event("done").await["state"], "cancelled");
    session
        .send([model_speech("You are welcome.", 0.2), flag("generationComplete"), flag("turnComplete")])
        .await;
    assert_eq!(client.event("heard").await["text"], "Thanks.");
    assert_eq!(client.event("done").await["response"], "You are welcome.");

    service.post("/api/chat", json!({"message": "Typed", "wait": false})).await;
    assert_eq!(next_text(&mut session).await, "Typed");
    service.post("/api/pause", json!({})).await;
    assert_eq!(session.next().await["realtimeInput"]["audioStreamEnd"], true);
}

#[tokio::test]
async fn a_cancelled_turn_stays_active_until_complete_and_a_withdrawn_call_gets_no_result() {
    let mut provider = MockProvider::start("gemini").await;
    let service = Service::start("none", &provider.config()).await;
    service.post("/api/chat", json!({"message": "One", "request_id": "1", "wait": false})).await;
    let mut session = open(&mut provider).await;
    assert_eq!(next_text(&mut session).await, "One");
    service.post("/api/chat/cancel", json!({"request_id": "1"})).await;
    assert_eq!(session.next().await, json!({"clientContent": {"turnComplete": false}}));
    session.send([model_speech("Late.", 0.1), flag("interrupted"), calls(&["end_conversation"])]).await;
    service.post("/api/chat", json!({"message": "Two", "request_id": "2", "wait": false})).await;
    assert_eq!(service.get("/api/chat/result?request_id=2").await.1["state"], "queued");

    let mut events = service.events().await;
    session.send([flag("turnComplete")]).await;
    assert_eq!(next_text(&mut session).await, "Two");
    let mut both = calls(&["audio_volume", "get_current_time"]);
    both["toolCallCancellation"] = json!({"ids": ["audio_volume"]});
    session.send([both]).await;
    let responses = session.next().await["toolResponse"]["functionResponses"].take();
    assert!(
        responses.as_array().unwrap().len() == 1 && responses[0]["id"] == "get_current_time",
        "{responses}"
    );
    session.send([model_speech("Noon.", 0.1), flag("turnComplete")]).await;
    assert_eq!(events.next("done").await["response"], "Noon.");
}

#[tokio::test]
async fn going_away_no_acknowledgement_or_a_drop_leads_to_a_new_session_with_the_history() {
    let mut provider = MockProvider::start("gemini").await;
    let service = Service::start("none", &provider.config()).await;
    let (_, mut session) = tokio::join!(service.ask("Time?"), async {
        let mut session = open(&mut provider).await;
        session.next().await;
        session.send([calls(&["get_current_time"])]).await;
        session.next().await;
        session.send([model_speech("Noon.", 0.1), flag("turnComplete")]).await;
        session
    });
    session.send([json!({"goAway": {"timeLeft": "50s"}})]).await;
    assert_eq!(session.next_or_end().await, None);

    let mut restored = async |question: &str| {
        let mut session = open(&mut provider).await;
        let history = session.next().await["clientContent"].take();
        let turns = history["turns"].as_array().unwrap().iter();
        let texts: Vec<_> = turns.map(|turn| turn["parts"][0]["text"].as_str().unwrap()).collect();
        assert!(
            matches!(texts[..], ["Time?", call, "Noon."] if call.contains("get_current_time")),
            "{texts:?}"
        );
        assert_eq!(next_text(&mut session).await, question);
        session
    };
    service.post("/api/chat", json!({"message": "Ignored", "request_id": "deaf", "wait": false})).await;
    let _deaf = restored("Ignored").await;
    service.post("/api/chat/cancel", json!({"request_id": "deaf"})).await;
    let (dropped, ()) = tokio::join!(service.ask("Again?"), async {
        restored("Again?").await.send([model_speech("Half of", 0.1)]).await;
    });
    assert_eq!([&dropped["state"], &dropped["error"]["code"]], ["failed", "provider_failed"]);
}

#[tokio::test]
async fn stray_words_a_bare_end_and_a_call_withdrawn_early_do_no_harm() {
    let mut provider = MockProvider::start("gemini").await;
    let service = Service::start("none", &provider.config()).await;
    let mut client = VoiceClient::connect(&service).await;
    let mut session = open(&mut provider).await;
    let mut goodbye = calls(&["audio_volume", "end_conversation"]);
    goodbye["toolCall"]["functionCalls"][0]["args"] = json!({"volume": 7});
    goodbye["toolCallCancellation"] = json!({"ids": ["audio_volume"]});
    let stray = |text: &str| json!({"serverContent": {"outputTranscription": {"text": text}}});
    session.send([input_transcript("Bye."), stray("Goodbye."), goodbye]).await;
    assert_eq!(session.next().await["toolResponse"]["functionResponses"][0]["id"], "end_conversation");
    session.send([flag("turnComplete")]).await;
    let done = client.event("done").await;
    assert_eq!([&done["state"], &done["response"]], ["completed", "Goodbye."]);
    assert_eq!(service.post("/api/tools/audio_volume", json!({})).await.1["volume"], 100);
    while session.next_or_end().await.is_some() {}

    let (first, mut session) = tokio::join!(service.ask("One"), async {
        let mut session = open(&mut provider).await;
        session.next().await;
        assert_eq!(next_text(&mut session).await, "One");
        session.send([model_speech("It is", 0.1), flag("turnComplete"), stray(" noon.")]).await;
        session
    });
    let (second, ()) = tokio::join!(service.ask("Two"), async {
        assert_eq!(next_text(&mut session).await, "Two");
        session.send([model_speech("Yes.", 0.1), flag("turnComplete")]).await;
    });
    assert!(
        first["response"] == "It is" && second["response"].as_str().unwrap().ends_with("Yes."),
        "{second}"
    );
}
