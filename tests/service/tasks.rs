//! Tests tasks, from the background agent's run to the delivery of the result.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::service::{Service, reply};
use crate::support::speech::MockSpeechHost;
use crate::support::until;
use crate::support::voice_client::VoiceClient;

/// Returns the text after the last "Task N:" in the agent's prompt.
fn goal(request: &ChatRequest) -> String {
    let text = request.text();
    let line = text.lines().rfind(|line| line.starts_with("Task ")).unwrap();
    line.split_once(": ").unwrap().1.into()
}

fn by_goal(request: &ChatRequest) -> Reply {
    if !request.is_for_a_task() {
        return Reply::Text("So I hear.");
    }
    let is_resumed = request.question().contains("go on with task");
    match goal(request).as_str() {
        _ if is_resumed => Reply::Text("It is done."),
        "stall" => Reply::Hang,
        "fail" => Reply::Status(400),
        "overflow" => Reply::Status(413),
        "give up" => Reply::Text("FAILED: There is no such menu."),
        "repeat" => Reply::Call("recall_memory", json!({"query": "x"})),
        "babble" => Reply::Call("no_such_tool", json!({})),
        "ask" => Reply::Call("request_user_action", json!({"message": "Unlock it."})),
        "sleep" => Reply::Call("wait_for_wakeup", json!({})),
        _ => Reply::Text("It is done."),
    }
}

/// Returns the kinds of the `Interrupt` and `Pause` notices in the agent's latest request.
fn notices(host: &MockHost) -> Vec<String> {
    let text = host.requests().iter().rfind(|request| request.is_for_a_task()).unwrap().text();
    let notices = text.lines().filter(|line| line.starts_with("Interrupt [") || line.starts_with("Pause ["));
    notices.map(|line| line.split(['[', ']']).nth(1).unwrap().into()).collect()
}

async fn create_stalled_task(service: &Service, host: &MockHost) -> String {
    let before = host.requests().len();
    let task = service.create_task("stall").await;
    until("the model call", async || {
        host.requests()[before..].iter().any(ChatRequest::is_for_a_task).then_some(())
    })
    .await;
    task
}

async fn patch(service: &Service, task: &str, goal: &str) -> (u16, Value) {
    let (status, task) = reply(service.request(Method::PATCH, task).json(&json!({"goal": goal}))).await;
    (status.as_u16(), task)
}

#[tokio::test]
async fn a_spoken_request_becomes_a_task_and_its_result_is_spoken() {
    let host = MockHost::start(|request| match (request.is_for_a_task(), request.last_result()) {
        (true, _) => Reply::Text("Virtualisation is on."),
        (false, Some(result)) if result["error"].is_string() => Reply::Text("It is on now."),
        (false, Some(_)) => Reply::Text("I am on it."),
        // When told of the task's result, this script tries to start the same task again.
        (false, None) => Reply::Call("create_agent_task", json!({"goal": "Turn on virtualisation"})),
    })
    .await;
    let speech = MockSpeechHost::with_transcript("Turn on virtualisation.").await;
    let service = Service::start("none", &(host.config() + &speech.config())).await;
    let mut client = VoiceClient::connect(&service).await;
    client.say("Turn on virtualisation").await;
    until("the news", async || (speech.spoken() == ["I am on it.", "It is on now."]).then_some(())).await;
    assert!(host.requests().pop().unwrap().text().contains("Virtualisation is on."));
    let outstanding = async || service.post("/api/tools/query_agent_task", json!({})).await.1["tasks"].take();
    until("its delivery", async || (outstanding().await == json!([])).then_some(())).await;
    assert_eq!(service.get("/api/tasks").await.1["tasks"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn every_way_to_stop_leaves_its_notice_for_the_next_task() {
    let host = MockHost::start(by_goal).await;
    let mut service = Service::start("none", &host.config()).await;
    for (goal, why) in [
        ("fail", "[model_error]"),
        ("give up", "no such menu"),
        ("repeat", "[repeated_action]"),
        ("babble", "[parse_failures]"),
        ("overflow", "[execution_error]"),
    ] {
        let task = service.wait_for_task(&service.create_task(goal).await, "result").await;
        assert!(task["state"] == "failed" && task["result"].as_str().unwrap().contains(why), "{task}");
    }
    assert_eq!(service.get("/api/tasks/3/episode").await.1["steps"].as_array().unwrap().len(), 3);

    let cancelled = create_stalled_task(&service, &host).await;
    assert_eq!(service.post(&format!("{cancelled}/cancel"), json!({})).await.1["state"], "cancelling");
    assert_eq!(service.wait_for_task(&cancelled, "result").await["state"], "cancelled");
    assert_eq!(patch(&service, &cancelled, "late").await.0, 409);

    let steered = create_stalled_task(&service, &host).await;
    patch(&service, &steered, "stall").await;
    until("the same goal", async || notices(&host).contains(&"steer_resumed".into()).then_some(())).await;
    assert_eq!(patch(&service, &steered, "finish").await.1["revision"], 3);
    assert_eq!(service.wait_for_task(&steered, "result").await["result"], "It is done.");

    let killed = create_stalled_task(&service, &host).await;
    let queued = service.create_task("finish").await;
    service.crash_and_restart().await;
    assert_eq!(service.wait_for_task(&queued, "result").await["state"], "completed");
    assert!(service.get(&killed).await.1["result"].as_str().unwrap().contains("completion is unknown"));
    let expected = [
        "model_error",
        "repeated_action",
        "parse_failures",
        "execution_error",
        "canceled",
        "steer_resumed",
        "steer",
        "agent_restart",
    ];
    assert_eq!(notices(&host), expected);
    let is_delivered = || {
        host.requests()
            .iter()
            .any(|it| !it.is_for_a_task() && it.question().contains("completion is unknown"))
    };
    until("the news", async || is_delivered().then_some(())).await;
}

#[tokio::test]
async fn a_paused_task_outlives_a_crash_and_goes_on_when_the_user_answers_or_wakes_the_box() {
    let host = MockHost::start(by_goal).await;
    let mut service = Service::start("none", &host.config()).await;
    let asking = service.create_task("ask").await;
    let sleeping = service.create_task("sleep").await;
    service.wait_for_task(&sleeping, "pending_action").await;
    service.crash_and_restart().await;
    let task = service.get(&asking).await.1;
    assert_eq!([&task["state"], &task["pending_action"]["message"]], ["running", "Unlock it."]);

    service.post("/api/button", json!({"press": "short"})).await;
    assert_eq!(service.wait_for_task(&sleeping, "result").await["state"], "completed");
    let output = service.run(&["task", "respond", "1", "It", "is", "unlocked"]).await;
    assert!(output.status.success(), "{output:?}");
    assert!(
        String::from_utf8_lossy(&service.run(&["task", "wait", "1"]).await.stdout).contains("It is done.")
    );
    assert_eq!(notices(&host), ["request_user_action", "preempted", "wait_for_wakeup"]);
    assert!(host.requests().iter().any(|request| request.text().contains("The user says: It is unlocked")));
    assert!(!service.run(&["task", "add", "--wait", "fail"]).await.status.success());
}

#[tokio::test]
async fn budgets_end_a_task_and_a_long_context_is_summarised() {
    let props = json!({"default_generation_settings": {"n_ctx": 4096}, "total_slots": 2});
    let counter = std::sync::atomic::AtomicU32::default();
    let host = MockHost::with_props(props, move |request| match request.is_for_a_task() {
        true if goal(request) == "stall" => Reply::Hang,
        true => {
            let number = counter.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            Reply::Call("recall_memory", json!({"query": format!("{number} ").repeat(400)}))
        }
        false => Reply::Text("It searched and searched."),
    })
    .await;
    let service = Service::start("none", &(host.config() + "[tasks]\nmax_steps = 20")).await;
    let task = service.wait_for_task(&service.create_task("search").await, "result").await;
    assert!(task["result"].as_str().unwrap().ends_with("[step_budget]"), "{task}");
    let requests: Vec<_> = host.requests().into_iter().filter(ChatRequest::is_for_a_task).collect();
    assert!(requests.len() == 20 && requests.iter().all(|request| request.0.to_string().len() < 4 * 4096));
    assert!(requests[19].text().contains("It searched and searched.") && goal(&requests[19]) == "search");

    let short_timeout = Service::start("none", &(host.config() + "[tasks]\ntimeout_seconds = 1")).await;
    let task = short_timeout.wait_for_task(&short_timeout.create_task("stall").await, "result").await;
    assert!(
        ["[deadline_exceeded]", "[time_budget]"]
            .iter()
            .any(|why| task["result"].as_str().unwrap().ends_with(why))
    );
}

#[tokio::test]
async fn bad_requests_are_refused_by_name() {
    let host = MockHost::start(by_goal).await;
    let service = Service::start("none", &host.config()).await;
    for goal in [json!(" "), json!("x".repeat(4001)), json!(7)] {
        assert_eq!(service.post("/api/tasks", json!({"goal": goal})).await.0, 400);
    }
    for route in ["/api/tasks/7", "/api/tasks/seven", "/api/tasks/7/episode", "/api/tasks/7/episode/1/before"]
    {
        assert_eq!(service.get(route).await.0, 404);
    }
    let running = create_stalled_task(&service, &host).await;
    assert_eq!(service.post(&format!("{running}/respond"), json!({"user_message": "yes"})).await.0, 409);
    for _ in 0..100 {
        service.create_task("more").await;
    }
    assert_eq!(service.post("/api/tasks", json!({"goal": "more"})).await.0, 429);
    assert_eq!(Service::start("none", "").await.post("/api/tasks", json!({"goal": "any"})).await.0, 503);
}
