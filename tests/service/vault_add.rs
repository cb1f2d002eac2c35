//! Tests the `vault_add` tool. The test plays the companion.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::documents::pdf;
use crate::support::host::{MockHost, Reply};
use crate::support::service::Service;

async fn select(service: &Service, names: &[&str]) {
    let report = json!({"app": "files", "title": "Papers", "selected": names, "selection": "s"});
    assert_eq!(service.post("/api/host/context", report).await.0, 200);
}

/// Answers the box's next file request with the bytes or a refusal, and returns that request.
async fn answer_file_request(service: &Service, file: Result<Vec<u8>, &str>) -> Value {
    let wanted = service.get("/api/host/wanted").await.1["wanted"].take();
    let request =
        service.request(Method::POST, &format!("/api/host/files/{}", wanted["id"].as_str().unwrap()));
    let request = match file {
        Ok(bytes) => request.body(bytes),
        Err(why) => request.query(&[("refusal", why)]),
    };
    assert_eq!(request.send().await.unwrap().status(), 200);
    wanted
}

#[tokio::test]
async fn a_task_asks_once_goes_on_past_a_bad_file_and_chains_the_status() {
    let host = MockHost::start(|request| match request.last_result() {
        None if request.is_for_a_task() => Reply::Call("vault_add", json!({})),
        _ => Reply::Text("Done."),
    })
    .await;
    let service = Service::start("none", &host.config()).await;
    select(&service, &["bad.pdf", "gone.pdf", "lease.pdf"]).await;
    let task = service.create_task("Add these files to the vault").await;
    let asking = service.wait_for_task(&task, "pending_action").await;
    assert!(asking["pending_action"].to_string().contains("Add 3 files to the vault?"), "{asking}");

    let mut events = service.events().await;
    service.post(&format!("{task}/respond"), json!({"user_message": "yes"})).await;
    for (index, file) in
        [Ok("rubbish".into()), Err("it has been moved"), Ok(pdf(&["Rent", "Pets"]))].into_iter().enumerate()
    {
        let wanted = answer_file_request(&service, file).await;
        assert_eq!(json!([wanted["selection"], wanted["index"]]), json!(["s", index]));
    }
    while !events.next("tool_progress").await.to_string().contains("lease.pdf: page 2 of 2") {}
    assert_eq!(service.wait_for_task(&task, "result").await["state"], "completed");

    let requests = host.requests();
    let result = requests.iter().find_map(|request| request.last_result()).unwrap();
    assert_eq!(result["added"], json!([{"id": 1, "name": "lease.pdf", "duplicate": false}]));
    assert_eq!(result["failed"][0]["name"], "bad.pdf");
    assert!(result["failed"][1]["error"].as_str().unwrap().ends_with("it has been moved"));
    assert_eq!(result["then"]["result"]["documents"][0]["pages"], 2);
    assert_eq!(service.status().await["ocr"]["state"], "idle");
}

#[tokio::test]
async fn the_owner_may_call_it_but_a_model_outside_may_not() {
    let service = Service::start("none", "").await;
    let call = async || service.post("/api/tools/vault_add", json!({})).await.1;
    assert_eq!(call().await["error"]["code"], "no_report");
    select(&service, &[]).await;
    assert!(call().await["error"]["message"].as_str().unwrap().contains("no file is selected"));

    select(&service, &["lease.pdf"]).await;
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "vault_add"}});
    let through_mcp = service.request(Method::POST, "/mcp").json(&message).send().await.unwrap();
    assert!(through_mcp.text().await.unwrap().contains("the user must confirm"));
    let (result, _) = tokio::join!(call(), answer_file_request(&service, Ok(pdf(&["Rent"]))));
    assert_eq!(result["added"][0]["name"], "lease.pdf");
}
