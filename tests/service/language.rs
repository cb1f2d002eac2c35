//! Tests what the `language` setting chooses, and when it is refused.

use serde_json::{Value, json};

use crate::support::host::{MockHost, Reply};
use crate::support::screens::Clip;
use crate::support::service::Service;
use crate::support::speech::MockSpeechHost;
use crate::support::until;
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

#[tokio::test]
async fn a_german_box_answers_without_a_model_and_speaks_in_german() {
    let clip = Clip::with_texts(&[("Zugriff auf /srv/daten verweigert", 10..=12), ("Bereit", 35..=39)]);
    let speech = MockSpeechHost::with_transcript("Was war das für ein Fehler?").await;
    let service =
        Service::start_with(&clip.source(), &speech.config(), &[("AFTERIMAGE_LANGUAGE", "de")]).await;
    service.output(&["wait", "--text", "Bereit"]).await;
    assert_eq!(service.ask("Stopp!").await["response"], "In Ordnung.");

    let mut client = VoiceClient::connect(&service).await;
    client.say("Was war das").await;
    let has_said = async |words: &str| speech.spoken().iter().any(|it| it.contains(words)).then_some(());
    until("the answer's second line", async || has_said("Sekunden").await).await;
    assert_eq!(speech.spoken()[0], "\"Zugriff auf Schrägstrich srv Schrägstrich daten verweigert\"");
    service.post("/api/button", json!({"press": "long"})).await;
    until("the pause to be announced", async || has_said("Pausiert.").await).await;
}

#[tokio::test]
async fn a_language_without_its_data_is_refused_but_one_that_is_stored_only_reported() {
    let host = MockHost::start(|_| Reply::Text("Oui.")).await;
    let mut service = Service::start("none", &host.config()).await;
    let refusal = async |code: &str| {
        let output = service.run(&["settings", "set", &format!("language={code}")]).await;
        (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
    };
    assert!(refusal("zxx").await.unwrap().contains("Install espeak-ng"));
    assert!(refusal("am").await.expect("Amharic's data is not installed").contains("tesseract-ocr-amh"));
    // The networks read Italian, so it needs no data of Tesseract's.
    assert_eq!([refusal("it").await, refusal("fr").await], [None, None]);
    service.restart().await;
    service.ask("Bonjour").await;
    assert!(host.requests().last().unwrap().text().contains("The user speaks French"));
    assert_eq!(service.status().await["language"], Value::Null);

    let stale = Service::start_with("none", "", &[("AFTERIMAGE_LANGUAGE", "am")]).await;
    assert!(stale.status().await["language"]["cure"].as_str().unwrap().contains("tesseract-ocr-amh"));
    stale.output(&["settings", "set", "replay.seconds=30"]).await;
}
