//! Tests the doctor's probe of a model host, through the route that the console uses.

use serde_json::{Value, json};

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::service::Service;

/// Returns each check's verdict and finding, keyed by its part.
async fn probe_host(service: &Service, host: &MockHost) -> Value {
    let (status, report) =
        service.post("/api/doctor", json!({"host": "model", "changes": {"model.url": host.url}})).await;
    assert_eq!(status, 200, "{report}");
    let checks = report["checks"].as_array().unwrap().iter();
    let summary = |check: &Value| format!("{}: {}", check["verdict"].as_str().unwrap(), check["finding"]);
    checks.map(|check| (check["part"].as_str().unwrap(), summary(check))).collect()
}

fn assert_check(report: &Value, part: &str, verdict: &str, words: &str) {
    let summary = report[part].as_str().unwrap_or_default();
    assert!(summary.starts_with(verdict) && summary.contains(words), "{part}: {report:#}");
}

/// Runs real OCR on the image, so the number in it must be legible.
fn read(image: &[u8]) -> Reply {
    let picture = image::load_from_memory(image).unwrap().into_luma8();
    Reply::Text(ocr::DocumentOcr::new(vec!["eng".into()]).read(picture).unwrap().leak())
}

fn capable_script(request: &ChatRequest) -> Reply {
    if let [image] = &request.images().concat()[..] {
        return read(image);
    }
    if let [_, image, _] = &request.images().concat()[..] {
        return read(image);
    }
    let code: String = request.question().matches(char::is_numeric).collect();
    match request.0["tools"].is_array() {
        true => Reply::Call("look_up_error", json!({"code": code})),
        false => Reply::Text(format!("One, two, {code}.").leak()),
    }
}

#[tokio::test]
async fn a_host_is_checked_by_its_behaviour_and_nothing_is_saved() {
    let service = Service::start("none", "").await;
    let report = probe_host(&service, &MockHost::start(capable_script).await).await;
    assert_check(&report, "chat output", "", "first word came after");
    assert_check(&report, "chat picture", "ok", "read the number");
    assert_check(&report, "chat tools", "ok", "right argument");
    assert_check(&report, "chat replay", "ok", "three pictures");
    assert_check(&report, "chat pointing", "warning", "missed");
    assert_check(&report, "chat context", "ok", "recalled");
    assert_check(&report, "chat question", "", "first word of a typical question");
    assert_check(&report, "chat cancel", "warning", "could not be observed");

    let incapable = MockHost::start(|_| Reply::Text("<tool_call>look_up_error</tool_call>")).await;
    let report = probe_host(&service, &incapable).await;
    assert_check(&report, "chat model", "ok", "scripted");
    assert_check(&report, "chat picture", "warning", "as '<tool_call>");
    assert_check(&report, "chat tools", "warning", "came as text");
    assert_check(&report, "chat replay", "warning", "and not");
    assert_check(&report, "chat context", "warning", "may have dropped");

    let report = probe_host(&service, &MockHost::start(|_| Reply::Status(401)).await).await;
    assert_check(&report, "chat model", "failed", "API key");
    assert_eq!(report.as_object().unwrap().len(), 1);

    let (_, report) = service.post("/api/doctor", json!({"host": "model"})).await;
    assert_eq!(report["checks"][0]["finding"], "none is set up");
    let (status, refusal) = service.post("/api/doctor", json!({"changes": {"model.url": "ftp://box"}})).await;
    assert_eq!((status.as_u16(), &refusal["error"]["code"]), (400, &json!("invalid_settings")));
}
