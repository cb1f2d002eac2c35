//! Tests that a router's prefetched tool calls are used when right, and have no effect when wrong.

use serde_json::{Value, json};

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::screens::Clip;
use crate::support::service::Service;
use crate::support::until;

/// Calls `computer_replay` once the test releases it, and then answers.
fn model(request: &ChatRequest) -> Reply {
    match request.last_result() {
        None => Reply::Held(Box::new(Reply::Call("computer_replay", json!({"query": "the model's words"})))),
        Some(_) => Reply::Text("Done."),
    }
}

/// Asks one question with this router, and returns the service and the main model's requests.
async fn ask_with(
    router: impl Fn(&ChatRequest) -> Reply + Send + Sync + 'static,
) -> (Service, Vec<ChatRequest>) {
    let clip = Clip::still();
    let host = MockHost::start(model).await;
    let router = MockHost::start(router).await;
    let config =
        host.config() + &router.config().replace("[model]", "[model.router]") + "[eyes]\ngrounding = false";
    let service = Service::start_with(&clip.source(), &config, &[("AFTERIMAGE_LOG", "debug")]).await;
    service.wait_for_frames(2).await;
    let let_model_answer = async {
        let asked = until("the router to be asked", async || router.requests().pop()).await;
        let offered = asked.0["tools"].to_string();
        assert!(offered.contains("computer_replay") && !offered.contains("save_memory"), "{offered}");
        until("the guess", async || service.log().contains("the router has guessed").then_some(())).await;
        host.release();
    };
    assert_eq!(tokio::join!(service.ask("Anything new?"), let_model_answer).0["response"], "Done.");
    (service, host.requests())
}

fn stages(requests: &[ChatRequest]) -> Vec<Value> {
    requests.iter().flat_map(ChatRequest::tool_results).map(|result| result["stage"].clone()).collect()
}

#[tokio::test]
async fn a_right_prefetch_is_used_and_a_wrong_or_acting_one_changes_nothing() {
    let (service, right) =
        ask_with(|_| Reply::Call("computer_replay", json!({"query": "the model's words"}))).await;
    assert!(service.log().contains("guess was right"));

    let wrong =
        || vec![("save_memory", json!({"text": "x"})), ("computer_replay", json!({"query": "other words"}))];
    let (service, wrong) = ask_with(move |_| Reply::Calls(wrong())).await;
    assert!(!service.log().contains("guess was right"));
    assert_eq!((stages(&wrong), stages(&right)), (vec![json!("final")], vec![json!("final")]));
    assert_eq!(wrong[0].0, right[0].0);
    assert_eq!(service.get("/api/memories").await.1["memories"], json!([]));
    until("the wrong guess to stop", async || {
        (service.status().await["replay"]["snapshots"] == 0).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_router_that_hangs_delays_no_answer_and_is_disconnected() {
    let host = MockHost::start(|_| Reply::Held(Box::new(Reply::Text("Hello.")))).await;
    let router = MockHost::start(|_| Reply::Hang).await;
    let service =
        Service::start("none", &(host.config() + &router.config().replace("[model]", "[model.router]")))
            .await;
    let let_model_answer = async {
        until("the router to be asked", async || router.requests().pop()).await;
        host.release();
    };
    assert_eq!(tokio::join!(service.ask("Hi"), let_model_answer).0["response"], "Hello.");
    until("the hang-up", async || (router.disconnects() == 1).then_some(())).await;
}
