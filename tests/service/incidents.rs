//! Tests incidents, and that the privacy controls reach them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::screens::{Clip, Display};
use crate::support::service::{Service, reply};
use crate::support::until;

const PANIC: &str = "Kernel panic - not syncing: No init";

async fn incident_with_picture(service: &Service, cause: &str) -> Value {
    until("an incident", async || {
        let incident = service.get("/api/incidents").await.1["incidents"][0].clone();
        (incident["cause"] == cause && incident["picture"].is_string()).then_some(incident)
    })
    .await
}

#[tokio::test]
async fn a_panic_is_kept_until_its_text_is_forgotten_and_a_new_phrase_hides_it_from_others() {
    let display = Display::start("640x360", None);
    let service = Service::start(&display.source(), "").await;
    let window = display.show(PANIC);
    let incident = incident_with_picture(&service, "panic").await;
    drop(window);
    service.output(&["wait", "--gone", "Kernel panic"]).await;
    let picture = incident["picture"].as_str().unwrap();
    assert!(service.output(&["incidents"]).await.contains("not syncing"));
    assert!(service.output(&["incidents", "1"]).await.contains("not syncing"));
    assert!(!service.run(&["incidents", "2"]).await.status.success());
    assert!(!service.has_stored("not syncing"));
    let answer = service.ask("Why did it crash?").await["response"].to_string();
    assert!(answer.contains("not syncing") && answer.contains("The computer "), "{answer}");
    let replayed = service.tool("computer_replay", json!({"query": "why"})).await.to_string();
    assert!(replayed.contains(r#""incident":"The computer "#), "{replayed}");

    let token = service.post("/api/tokens/read-only", json!({})).await.1["token"].take();
    let as_guest = |route: &str| service.anonymous(Method::GET, route).bearer_auth(token.as_str().unwrap());
    assert_eq!(as_guest(picture).send().await.unwrap().status(), 200);
    service.output(&["eyes", "deny", "not syncing"]).await;
    let listed = reply(as_guest("/api/incidents")).await.1;
    assert!(listed["incidents"][0]["withheld"] == true && !listed.to_string().contains("Kernel"), "{listed}");
    assert_eq!(as_guest(picture).send().await.unwrap().status(), 409);
    assert_eq!(service.fetch(picture).await.status(), 200);

    for (text, dry_run, count) in
        [("something else", false, 0), ("not syncing", true, 1), ("not syncing", false, 1)]
    {
        let forgotten = service.post("/api/eyes/forget", json!({"text": text, "dry_run": dry_run})).await.1;
        assert_eq!(forgotten["forgotten"]["incidents"], count, "{text}");
    }
    assert_eq!(service.output(&["incidents"]).await, "There are no incidents.\n");
    assert_eq!(service.get(picture).await.0, 404);
}

#[tokio::test]
async fn a_loss_of_signal_keeps_the_last_text_until_a_pause() {
    let clip = Clip::still();
    let service = Service::start(&clip.source(), "loop = true").await;
    service.output(&["wait", "--text", "Quarterly report"]).await;
    std::fs::remove_file(&clip.path).unwrap();
    let incident = incident_with_picture(&service, "signal_lost").await;
    assert_eq!(incident["text"], "Quarterly report");
    service.output(&["pause"]).await;
    service.output(&["resume"]).await;
    assert_eq!(service.get("/api/incidents").await.1, json!({"summary": null, "incidents": []}));
}
