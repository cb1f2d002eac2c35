//! Tests what the speech hosts are told of the user's language.

use serde_json::Value;

use crate::support::host::{MockHost, Reply};
use crate::support::service::Service;
use crate::support::speech::MockSpeechHost;
use crate::support::voice_client::VoiceClient;

/// Asks one question, and returns what the hosts were asked for, and the error of the TTS host.
async fn converse(language: &str, stt: &str, tts_keys: &str) -> (Vec<Option<String>>, Value) {
    let host = MockHost::start(|_| Reply::Text("Hallo.")).await;
    let speech = MockSpeechHost::with_transcript("Guten Tag.").await;
    let config = host.config() + &speech.section("stt", stt) + &speech.section("tts", "piper") + tts_keys;
    let service = Service::start_with("none", &config, &[("AFTERIMAGE_LANGUAGE", language)]).await;
    let mut client = VoiceClient::connect(&service).await;
    client.say("Hello there").await;
    client.wait_for_state("speaking").await;
    client.wait_for_state("listening").await;
    (speech.choices(), service.status().await["voice"]["hosts"][1]["error"].take())
}

#[tokio::test]
async fn whisper_and_piper_get_the_language_and_a_missing_voice_is_named() {
    let (german, unset, unset_for_openai, french, misnamed) = tokio::join!(
        converse("de-AT", "whisper-cpp", ""),
        converse("", "whisper-cpp", ""),
        converse("", "openai", ""),
        converse("fr", "openai", ""),
        converse("", "openai", "voice = 'thorsten'"),
    );
    let named = |choice: &str| Some(choice.to_owned());
    assert_eq!(german, (vec![named("de"), named("de_DE-thorsten-medium")], Value::Null));
    assert_eq!(unset, (vec![named("auto"), None], Value::Null));
    assert_eq!(unset_for_openai, (vec![None, None], Value::Null));
    assert_eq!(french.0, [named("fr")]);
    for (error, words) in
        [(french.1, "no voice for the language fr, only en_US"), (misnamed.1, "no voice named thorsten")]
    {
        assert!(error.as_str().unwrap().contains(words), "{error}");
    }
}
