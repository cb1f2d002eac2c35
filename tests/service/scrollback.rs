//! Tests `afterimage text` and `afterimage search`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::host::{MockHost, Reply};
use crate::support::recordings::{VideoFile, caption};
use crate::support::screens::{CLIP_FRAMES, Clip, Display, MESSAGE};
use crate::support::service::{Service, reply};
use crate::support::{Process, until};

const MONO: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf";

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|line| line["text"].as_str().unwrap()).collect()
}

/// Returns the ring's text once all of it has been read.
async fn read_text(service: &Service) -> Value {
    until("the text", async || {
        Some(service.get("/api/screen/text").await.1).filter(|it| it["unread"] == json!([]))
    })
    .await
}

#[tokio::test]
async fn a_log_that_scrolled_past_comes_back_once_and_in_order() {
    let log = Vec::from_iter((10..26).map(|number| format!("step {number} of the build has finished")));
    let rows = (0..).zip(&log).map(|(row, text)| {
        let y = format!("24*({row}-min(floor(n/4)\\,10))+6");
        format!("drawtext=fontfile={MONO}:text='{text}':x=20:y={y}:fontsize=16:fontcolor=white")
    });
    let filter = format!("drawbox=c=black:t=fill,crop=480:144,{}", Vec::from_iter(rows).join(","));
    let clip = Clip::draw("640x360", &filter, "log.mp4");
    let service = Service::start(&clip.source(), "[replay]\nseconds = 600").await;
    service.wait_for_frames(CLIP_FRAMES).await;
    assert_eq!(texts(&read_text(&service).await["lines"]), log);
    assert_eq!(service.output(&["text", "--since", "5m"]).await, log.join("\n") + "\n");
}

#[tokio::test]
async fn with_the_timeline_off_the_last_minute_is_given_searched_and_listed_and_nothing_is_stored() {
    let clip = Clip::with_flash();
    let service = Service::start(&clip.source(), "").await;
    service.wait_for_frames(CLIP_FRAMES).await;
    let text = read_text(&service).await;
    assert_eq!(texts(&text["lines"]), ["Quarterly report", MESSAGE]);
    let message = &text["lines"][1];
    assert!((0.06..0.11).contains(&message["duration"].as_f64().unwrap()), "{message}");
    assert!(message["still_showing"] == false && message["region"]["y"].as_u64() > Some(190), "{message}");

    assert!(service.output(&["search", "eror", "saving"]).await.contains(MESSAGE));
    let listed = service.tool("eyes_history", json!({"when": "last 10 minutes"})).await;
    assert_eq!(texts(&listed["matches"]), ["Quarterly report", MESSAGE]);
    let summary = service.tool("eyes_history", json!({"query": "what did I do?"})).await;
    assert_eq!(texts(&summary["matches"]), ["Quarterly report"]);
    assert!(!service.has_stored("Quarterly"));

    for query in
        ["seconds=0", "seconds=5&when=today", "when=soonish", "start=3", "recording=latest&screen=main"]
    {
        assert_eq!(service.get(&format!("/api/screen/text?{query}")).await.0, 400, "{query}");
    }
    service.output(&["eyes", "forget", "all"]).await;
    assert!(!service.output(&["text"]).await.contains(MESSAGE));
    service.output(&["pause"]).await;
    assert_eq!(service.get("/api/screen/text").await.0, 409);
}

#[tokio::test]
async fn a_model_lists_the_text_and_gets_none_of_a_denied_screen_even_if_it_was_denied_later() {
    let host = MockHost::start(|request| match request.last_result() {
        None => Reply::Call("eyes_history", json!({"when": "last 10 minutes"})),
        Some(_) => Reply::Text("Done."),
    })
    .await;
    let clip =
        Clip::with_texts(&[("Walnut Bank", 0..=9), ("Savings 900", 0..=9), ("Weather today", 20..=44)]);
    let service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(CLIP_FRAMES).await;
    read_text(&service).await;
    let listed = async || {
        service.ask("List it").await;
        texts(&host.requests().pop().unwrap().last_result().unwrap()["matches"]).join("|")
    };
    assert_eq!(listed().await, "Quarterly report\nWalnut Bank\nSavings 900\nWeather today");
    let token = service.post("/api/tokens/read-only", json!({})).await.1["token"].take();
    let guest_finds = async || {
        let wait = service.anonymous(reqwest::Method::POST, "/api/wait").bearer_auth(token.as_str().unwrap());
        reply(wait.json(&json!({"regex": r"Savings \d+", "since": 60, "timeout": 1}))).await.1.to_string()
    };
    assert!(guest_finds().await.contains("Savings 900"));
    service.output(&["eyes", "deny", "Walnut Bank"]).await;
    let missed = guest_finds().await;
    assert!(missed.contains("Weather today") && !missed.contains("Savings"), "{missed}");
    assert_eq!(listed().await, "Weather today");
    assert!(service.output(&["text"]).await.contains("Savings 900"), "the owner may see it");
}

#[tokio::test]
async fn the_timeline_gives_what_is_older_than_the_ring() {
    let clip = Clip::with_flash();
    let mut service = Service::start(&clip.source(), "[timeline]\nenabled = true").await;
    service.wait_for_frames(CLIP_FRAMES).await;
    service.wait_for_timeline(MESSAGE).await;
    service.terminate().await;
    std::fs::remove_file(&clip.path).unwrap();
    service.crash_and_restart().await;
    let whole = format!("Quarterly report\n{MESSAGE}\n");
    assert_eq!(service.output(&["text", "--when", "last hour"]).await, whole);
    assert_eq!(service.output(&["text", "--since", "1h"]).await, whole);
    assert_eq!(service.output(&["text"]).await, "");
}

#[tokio::test]
async fn a_recording_is_read_whole_or_in_part_and_a_later_page_repeats_nothing() {
    let captions =
        [caption("First of all", 0.0, 1.0), caption(MESSAGE, 4.0, 5.5), caption("The last one", 6.0, 6.05)];
    let service = Service::start("none", "").await;
    let id = service.import(&VideoFile::draw("a.mp4", 7, &captions.join(","), "")).await;
    let lines =
        async |query| service.get(&format!("/api/screen/text?recording={id}{query}")).await.1["lines"].take();
    let all = lines("").await;
    assert_eq!(texts(&all), ["First of all", MESSAGE, "The last one"]);
    assert!((3.95..4.05).contains(&all[1]["at"].as_f64().unwrap()), "{all}");
    assert_eq!(texts(&lines("&after=5000").await), ["The last one"]);
    let part = service.output(&["text", "--recording", "latest", "--start", "4.5", "--end", "5"]).await;
    assert_eq!(part, format!("{MESSAGE}\n"));
    assert_eq!(service.get(&format!("/api/screen/text?recording={id}&start=60")).await.0, 400);
    service.output(&["record", "delete", &id]).await;
    assert_eq!(service.get(&format!("/api/screen/text?recording={id}")).await.0, 404);
}

#[tokio::test]
async fn following_prints_each_new_line_once() {
    let display = Display::start("640x360", None);
    let service = Service::start(&display.source(), "").await;
    let mut command = Process(service.command(&["text", "--follow"]).stdout(Stdio::piped()).spawn().unwrap());
    let output = BufReader::new(command.0.stdout.take().unwrap());
    let (sender, printed) = std::sync::mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    for text in ["Backup has started", "Three files were skipped"] {
        let _window = display.show(text);
        let line = until(text, async || printed.try_recv().ok()).await;
        assert_eq!(line, text);
    }
}
