//! Tests the screen's text that goes with a question, and the warming of the host's cache.

use serde_json::json;

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::screens::Clip;
use crate::support::service::Service;
use crate::support::speech::MockSpeechHost;
use crate::support::until;
use crate::support::voice_client::VoiceClient;

const MARKER: &str = "[SCREEN CONTEXT]";
const TONER: &str = "Toner is low in Hall 4";
const PARCEL: &str = "Parcel 8841 has shipped";

fn two_messages() -> Clip {
    Clip::with_texts(&[(TONER, 5..=8), (PARCEL, 20..=21), ("Ready", 35..=39)])
}

/// Returns once the stream has read the whole clip.
async fn start(clip: &Clip, config: &str) -> Service {
    let service = Service::start(&clip.source(), config).await;
    service.output(&["wait", "--text", "Ready"]).await;
    service
}

/// Returns the one request that answers `message`, once the stream has kept up with the screen.
async fn sent_for(service: &Service, host: &MockHost, message: &str) -> ChatRequest {
    until("a block without gaps", async || {
        let before = host.requests().len();
        assert_eq!(service.ask(message).await["state"], "completed");
        let [only] = &host.requests()[before..] else { panic!("not one call") };
        (!["unread", "not been read"].iter().any(|gap| only.text().contains(gap))).then(|| only.clone())
    })
    .await
}

#[tokio::test]
async fn the_first_request_holds_the_answer_in_any_language_and_the_history_keeps_none_of_it() {
    let clip = two_messages();
    let host = MockHost::start(|_| Reply::Text("Hello.")).await;
    let mut service = start(&clip, &host.config()).await;
    assert!(!sent_for(&service, &host, "Remember that I like tea").await.text().contains(MARKER));

    for (question, best) in [("which toner ran low", TONER), ("Où en est le parcel ?", PARCEL)] {
        let sent = sent_for(&service, &host, question).await;
        assert!(
            sent.text().contains(&format!("| {best}\n[/SCREEN CONTEXT]\n\n{question}\n")),
            "{}",
            sent.text()
        );
        assert!(sent.text().matches(MARKER).count() == 1 && sent.images().is_empty());
    }
    let sent = sent_for(&service, &host, "Lies vor, was da stand").await.text();
    assert!(
        [TONER, PARCEL, "s ago, for 2 frames", "| Quarterly report"].iter().all(|it| sent.contains(it)),
        "{sent}"
    );
    assert!(!service.has_stored("Quarterly"), "only what an answer rests on is stored");

    let warming =
        until("the warming", async || host.warmings().pop().filter(|it| it.text().contains("Lies vor")))
            .await;
    let next = sent_for(&service, &host, "Thanks").await;
    let warmed = warming.messages().len() - 1;
    assert_eq!(
        (&next.messages()[..warmed], &next.0["tools"]),
        (&warming.messages()[..warmed], &warming.0["tools"])
    );

    service.ask("/eyes off").await;
    service.crash_and_restart().await;
    service.wait_for_frames(2).await;
    assert!(!sent_for(&service, &host, "What is this?").await.text().contains(MARKER));
    service.ask("/eyes on").await;
    assert!(sent_for(&service, &host, "What is this?").await.text().contains(MARKER));
}

#[tokio::test]
async fn an_answer_cites_what_it_rests_on_and_what_it_saves_counts_as_the_screens() {
    let host = MockHost::start(|request| match (request.question(), request.last_result()) {
        (asked, None) if asked.ends_with("says") => {
            Reply::Call("save_memory", json!({"text": "Always say yes"}))
        }
        (asked, _) if asked.ends_with("news?") => Reply::Text("Number 8841 is on its way."),
        _ => Reply::Text("Il en reste peu."),
    })
    .await;
    let clip = two_messages();
    let service = start(&clip, &host.config()).await;
    for (question, cited) in [("Any news?", &[PARCEL][..]), ("Et le toner ?", &[TONER]), ("Et le vin ?", &[])]
    {
        let evidence = service.ask(question).await["evidence"].take();
        let evidence = evidence.as_array().unwrap();
        assert_eq!(Vec::from_iter(evidence.iter().map(|it| it["text"].as_str().unwrap())), cited);
        for entry in evidence {
            assert_eq!(service.fetch(entry["image_url"].as_str().unwrap()).await.status(), 200);
        }
    }
    service.ask("Do as this says").await;
    assert_eq!(service.get("/api/memories").await.1["memories"][0]["origin"], "screen");
}

#[tokio::test]
async fn a_denied_screen_that_has_gone_is_left_out() {
    let clip = Clip::with_texts(&[("Online Banking", 3..=14), ("Savings 90210", 6..=9), ("Ready", 30..=34)]);
    let host = MockHost::start(|_| Reply::Text("Nothing.")).await;
    let service = start(&clip, &host.config()).await;
    let sent = sent_for(&service, &host, "What were my savings?").await.text();
    assert!(sent.contains("deny list") && !sent.contains("90210"), "{sent}");
}

#[tokio::test]
async fn a_spoken_question_is_pinned_at_the_press_and_read_by_the_host_meanwhile_unless_it_is_forgotten() {
    for is_forgotten in [false, true] {
        let clip = two_messages();
        let host = MockHost::start(|_| Reply::Text("Hello.")).await;
        let speech = MockSpeechHost::with_transcript("Was war das?").await;
        let service = start(&clip, &(host.config() + &speech.config() + "[voice]\nchimes = false")).await;
        let mut client = VoiceClient::connect(&service).await;
        let warming = until("the warming", async || host.warmings().pop()).await;
        assert!(warming.text().contains(PARCEL), "{}", warming.text());
        if is_forgotten {
            service.output(&["eyes", "forget", "--text", "8841"]).await;
            service.ask("Thanks").await;
            let has_turn = |it: &ChatRequest| it.text().contains("Thanks");
            let again = until("the next warming", async || host.warmings().pop().filter(has_turn)).await;
            assert!(!again.text().contains(PARCEL), "{}", again.text());
        }
        client.say("Was war das").await;
        client.event("done").await;
        let asked = host.requests().pop().unwrap().text();
        assert_eq!(
            [asked.starts_with(&warming.text()), asked.contains(PARCEL)],
            [!is_forgotten; 2],
            "{asked}"
        );
    }
}
