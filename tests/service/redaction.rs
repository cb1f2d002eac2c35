//! Tests that secrets reach neither the store, the log nor the events, and that old or damaged rows do no harm.

use serde_json::json;

use crate::support::host::{MockHost, Reply};
use crate::support::screens::Clip;
use crate::support::service::Service;
use crate::support::until;

fn change_database(service: &Service, sql: &str) {
    rusqlite::Connection::open(service.path("data/afterimage.db")).unwrap().execute_batch(sql).unwrap();
}

#[tokio::test]
async fn a_text_that_turns_out_to_be_a_secret_leaves_every_earlier_row() {
    const GOAL: &str = "sign in with Quarterly report, then Haz\"el-77 <\\>";
    let host = MockHost::start(|request| match (request.is_for_a_task(), request.last_result()) {
        (false, None) if request.question() == GOAL => {
            Reply::Call("create_agent_task", json!({"goal": GOAL}))
        }
        (true, None) => Reply::Calls(Vec::from(
            ["Quarterly report", "Haz\"el-77 <\\>"]
                .map(|text| ("keyboard_type", json!({"observation_id": "", "text": text, "secret": true}))),
        )),
        _ => Reply::Text("I used Haz\"el-77 <\\> for it."),
    })
    .await;
    let clip = Clip::still();
    let service = Service::start(&clip.source(), &(host.config() + "[timeline]\nenabled = true")).await;
    service.wait_for_timeline("Quarterly report").await;
    service.tool("save_memory", json!({"text": "The password is Haz\"el-77 <\\>"})).await;
    service.ask(GOAL).await;

    let task = service.wait_for_task("/api/tasks/1", "result").await;
    assert_eq!(task["goal"], "sign in with [secret], then [secret]");
    assert!(host.requests().iter().any(|it| it.is_for_a_task() && it.text().contains(GOAL)));
    until("the last byte to go", async || {
        ["el-77", "Quarterly report"].iter().all(|text| !service.has_stored(text)).then_some(())
    })
    .await;
    let recalled = service.tool("recall_memory", json!({"query": "password"})).await;
    assert_eq!(recalled["matches"][0]["text"], "The password is [secret]");
    assert!(!service.log().contains("el-77"));
}

#[tokio::test]
async fn cards_and_keys_reach_the_task_and_nothing_else() {
    const GOAL: &str = "pay with 5555 5555 5555 4444 and API_TOKEN=hazelnut";
    let host = MockHost::start(|request| match request.last_result() {
        None if request.question() == GOAL => Reply::Call("create_agent_task", json!({"goal": GOAL})),
        _ => Reply::Text(GOAL),
    })
    .await;
    let service = Service::start("none", &host.config()).await;
    let mut events = service.events().await;
    assert_eq!(service.ask(GOAL).await["response"], GOAL);
    let redacted = "pay with •••• •••• •••• 4444 and API_TOKEN=[secret]";
    assert_eq!(events.next("tool_call").await["arguments"]["goal"], redacted);
    assert_eq!(events.next("done").await["response"], redacted);
    assert_eq!(service.wait_for_task("/api/tasks/1", "result").await["result"], redacted);
    assert!(host.requests().iter().any(|it| it.is_for_a_task() && it.text().contains(GOAL)));

    service
        .post(
            "/api/chat",
            json!({"message": "Hello", "request_id": "ghp_x7Kq9ZpL2mVb8RtY4wNc6HsD1fGj3aUe5oXi"}),
        )
        .await;
    assert!(!service.has_stored("hazelnut") && !service.has_stored("5555 5555"));
    assert!(service.log().contains("request_id=\"[secret]\"") && !service.log().contains("ghp_"));
}

#[tokio::test]
async fn old_results_expire_and_their_questions_and_answers_stay() {
    let host = MockHost::start(|request| match request.last_result() {
        None if request.is_for_a_task() || request.question() == "Look" => {
            Reply::Call("eyes_screen", json!({"depth": "ocr"}))
        }
        _ => Reply::Text("A document."),
    })
    .await;
    let clip = Clip::still();
    let mut service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(1).await;
    service.ask("Look").await;
    service.wait_for_task(&service.create_task("Read it").await, "result").await;
    service.post("/api/pause", json!({})).await;
    service.terminate().await;
    let count = |service: &Service| {
        let quoting = "SELECT count(*) FROM (SELECT content FROM turn_messages UNION ALL SELECT evidence FROM turns
            UNION ALL SELECT result FROM task_steps UNION ALL SELECT content FROM backend_messages) WHERE content LIKE '%Quarterly%'";
        let db = rusqlite::Connection::open(service.path("data/afterimage.db")).unwrap();
        db.query_row(quoting, [], |row| row.get::<_, i64>(0)).unwrap()
    };
    let stored = count(&service);
    assert!(stored >= 3);

    // Rows that an older release wrote three days ago count from the upgrade.
    change_database(&service, "UPDATE turns SET asked_at = asked_at - 3 * 86400000; UPDATE task_step_times SET time = time - 3 * 86400000;
        DELETE FROM turn_provenance; DELETE FROM step_provenance; DELETE FROM expiring_turns; DELETE FROM expiring_steps");
    service.crash_and_restart().await;
    service.output(&["eyes", "retention", "2"]).await;
    service.ask("Hello").await;
    assert_eq!(count(&service), stored);

    change_database(
        &service,
        "UPDATE expiring_turns SET upgraded_at = 0; UPDATE expiring_steps SET upgraded_at = 0;
        UPDATE backend_provenance SET began = began - 4 * 86400000",
    );
    service.output(&["eyes", "retention", "1"]).await;
    until("the expiry", async || (count(&service) == 0).then_some(())).await;
    until("the model's history to lose it", async || {
        service.ask("Hello").await;
        host.requests().pop().filter(|it| !it.text().contains("Quarterly"))
    })
    .await;
    assert_eq!(service.get("/api/chat/history").await.1["turns"][0]["response"], "A document.");
}

#[tokio::test]
async fn a_damaged_row_fails_no_list() {
    let host = MockHost::start(|request| match request.last_result() {
        None if request.is_for_a_task() => {
            Reply::Calls(["tea", "milk"].map(|query| ("recall_memory", json!({"query": query}))).into())
        }
        _ => Reply::Text("Fine."),
    })
    .await;
    let mut service = Service::start("none", &host.config()).await;
    for text in ["One", "Two"] {
        service.ask(text).await;
        service.wait_for_task(&service.create_task(text).await, "result").await;
        service.tool("save_memory", json!({"text": text})).await;
        service.post("/api/watches", json!({"when": "text_appears", "text": text})).await;
    }
    service.terminate().await;
    change_database(&service, "UPDATE turns SET response = CAST(x'ff' AS TEXT) WHERE id = 1; UPDATE turn_messages SET calls = '[' WHERE turn_id = 1;
        UPDATE tasks SET phase = '{' WHERE id = 1; UPDATE task_steps SET result = '{' WHERE id = 3;
        UPDATE backend_messages SET calls = '[' WHERE calls NOTNULL; UPDATE watches SET terms = '{' WHERE id = 1;
        UPDATE passages SET text = CAST(x'ff' AS TEXT) WHERE id = 1");
    service.crash_and_restart().await;

    for (route, list) in
        [("tasks", "tasks"), ("tasks/2/episode", "steps"), ("memories", "memories"), ("watches", "watches")]
    {
        assert_eq!(
            service.get(&format!("/api/{route}")).await.1[list].as_array().map(Vec::len),
            Some(1),
            "{route}"
        );
    }
    assert!(
        service.get("/api/chat/history").await.1["turns"]
            .as_array()
            .unwrap()
            .iter()
            .any(|turn| turn["message"] == "Two")
    );
    assert_eq!(service.wait_for_task(&service.create_task("Three").await, "result").await["result"], "Fine.");
    service.output(&["task", "delete", "1"]).await;
}
