//! Tests where a task's clicks land on a real X server.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::screens::Display;
use crate::support::service::Service;

const CONTROL: [(&str, &str); 2] =
    [("AFTERIMAGE_CONTROL__MODE", "auto"), ("AFTERIMAGE_CONTROL__POINTER_CHECK", "false")];

/// Answers the trial as Qwen3-VL does: with the red disc's centre, from 0 to 1000.
fn click_disc(request: &ChatRequest) -> Reply {
    let picture = image::load_from_memory(&request.images().concat()[0]).unwrap().into_rgb8();
    let red = Vec::from_iter(picture.enumerate_pixels().filter(|(.., pixel)| pixel[1] < 100));
    let (x, y, _) = red[red.len() / 2];
    let left = red.iter().filter(|it| it.1 == y).map(|it| it.0).min().unwrap_or(x);
    let right = red.iter().filter(|it| it.1 == y).map(|it| it.0).max().unwrap_or(x);
    Reply::Call(
        "click",
        json!({"x": (left + right) * 500 / picture.width(), "y": y * 1000 / picture.height()}),
    )
}

fn observation(result: &Value) -> &Value {
    result.pointer("/then/result").unwrap_or(result)
}

fn place_of(observation: &Value, text: &str) -> [Value; 2] {
    let phrase = observation["phrases"].as_array().unwrap().iter().find(|it| it["text"] == text).unwrap();
    [0, 1].map(|axis| phrase["at"][axis].clone())
}

/// Looks, and then clicks a place of its own, one that it has read, a text with a wrong place, and off the screen.
fn click_around(request: &ChatRequest) -> Reply {
    let results = request.tool_results();
    let Some(first) = results.first() else { return Reply::Call("eyes_screen", json!({})) };
    let [x, y] = place_of(first, "Save");
    let mut click = match results.len() {
        1 => json!({"x": 990, "y": 19}),
        2 => json!({"x": x, "y": y}),
        3 => json!({"text": "Close", "x": 5, "y": 990}),
        4 => json!({"x": 1200, "y": 20}),
        _ => return Reply::Text("Done."),
    };
    click["action"] = "click".into();
    let latest = results.iter().map(observation).rfind(|it| it["observation_id"].is_string()).unwrap();
    click["observation_id"] = latest["observation_id"].clone();
    Reply::Call("pointer", click)
}

/// Returns the task's results, the logged actions, and the pixel at which the API sees "Save".
async fn run_clicks(trial: fn(&ChatRequest) -> Reply, space: &str) -> (Vec<Value>, Vec<String>, [u64; 2]) {
    let host = MockHost::start(move |request| match request.is_for_a_task() {
        true => click_around(request),
        false if request.text().contains("red disc") => trial(request),
        false => Reply::Text("It is done."),
    })
    .await;
    let display = Display::start("1280x400", None);
    let _window =
        display.run_in_terminal_of("30x1+900+300", &["printf", "Save                 Close\\033[?25l"]);
    let service = Service::start_with(&display.source(), &host.config(), &CONTROL).await;
    service.wait_for_frames(2).await;
    let seen = service.tool("wait_for", json!({"text": "Close", "seconds": 60})).await;
    let task = service.wait_for_task(&service.create_task("Close it").await, "result").await;
    assert_eq!(task["state"], "completed", "{task}");
    assert_eq!(service.status().await["model"]["hosts"][0]["pointing"], space);
    let mut xdotool = Command::new("xdotool");
    let pointer = xdotool.arg("getmouselocation").env("DISPLAY", &display.name).output().unwrap().stdout;
    let [x, y] = place_of(observation(&seen), "Close");
    assert!(pointer.starts_with(format!("x:{x} y:{y} ").as_bytes()), "{}", String::from_utf8_lossy(&pointer));

    let actions = service.get("/api/actions").await.1["actions"].take();
    let actions =
        actions.as_array().unwrap().iter().rev().map(|it| it["description"].as_str().unwrap().into());
    let requests = Vec::from_iter(host.requests().into_iter().filter(ChatRequest::is_for_a_task));
    assert!(
        requests.windows(2).all(|it| it[1].messages().starts_with(it[0].messages())),
        "the prompt only grows"
    );
    let results = requests.last().unwrap().tool_results();
    (results, actions.collect(), place_of(observation(&seen), "Save").map(|it| it.as_u64().unwrap()))
}

#[tokio::test]
async fn a_model_that_counts_to_1000_reads_and_writes_only_that() {
    let (results, actions, [x, y]) = run_clicks(click_disc, "thousandths").await;
    assert_eq!(results[0]["size"], json!({"width": 1000, "height": 1000}));
    let [corner, read, named] = &actions[..] else { panic!("{actions:?}") };
    assert_eq!(corner, "click (1267, 7)");
    assert!((x - 1..=x + 1).any(|x| *read == format!("click ({x}, {y})")), "{read} is not at {x}, {y}");
    assert_eq!(named, "click \"Close\", or else (7, 396)");
    assert!(results[4]["error"].as_str().unwrap().contains("which is 1000x1000"), "{}", results[4]);
}

#[tokio::test]
async fn a_model_that_missed_in_its_trial_may_click_only_what_it_has_read() {
    let (results, actions, [x, y]) = run_clicks(|_| Reply::Text("It is red."), "unknown").await;
    assert_eq!(actions, [format!("click ({x}, {y})"), "click \"Close\"".into()]);
    for refused in [&results[1], &results[4]] {
        assert!(refused["error"].as_str().unwrap().contains("your own x and y cannot be used"), "{refused}");
    }
}
