//! Tests questions about recordings: which model calls are cached, and what happens when a host fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::recordings::{VideoFile, caption, column};
use crate::support::service::{Service, reply};
use crate::support::until;

pub const CHUNK_REPLY: &str = r#"{"summary": "Saving fails.",
    "observations": [{"start": 12, "end": 13, "summary": "A pink box", "confidence": 0.9}]}"#;
const ANSWER: &str = "It failed at 12 s.";
const FIVE_SECOND_CHUNKS: &str = "[analysis]\nchunk_size_seconds = 5\n";

pub fn analysis_script(request: &ChatRequest) -> Reply {
    Reply::Text(if request.chunk_range().is_some() { CHUNK_REPLY } else { ANSWER })
}

/// Starts a service with one 20-second recording, in which an error shows from 12 s to 13 s.
async fn start(config: &str) -> (Service, String) {
    let service = Service::start("none", config).await;
    let id = service
        .import(&VideoFile::draw("a.mp4", 20, &caption("Error 7351 while saving", 12.0, 13.0), ""))
        .await;
    (service, id)
}

/// Returns the sorted time ranges of the chunks that the host has been sent, from request number `from` on.
pub fn requested_ranges(host: &MockHost, from: usize) -> Value {
    let mut ranges: Vec<_> = host.requests()[from..].iter().filter_map(ChatRequest::chunk_range).collect();
    ranges.sort_by(|a, b| a.partial_cmp(b).unwrap());
    json!(ranges)
}

fn failure_query() -> Value {
    json!({"query": "Did saving fail?"})
}

#[tokio::test]
async fn nothing_is_asked_twice_and_what_was_seen_lasts_as_long_as_its_recording() {
    let host = MockHost::start(analysis_script).await;
    let (mut service, id) = start(&(host.config() + FIVE_SECOND_CHUNKS)).await;
    let first =
        service.analyze(json!({"recording": id, "query": "Did saving fail?", "start": "6", "end": 14})).await;
    assert_eq!((&first["state"], &first["answer"]), (&json!("completed"), &json!(ANSWER)));
    assert_eq!(requested_ranges(&host, 0), json!([[5.0, 10.0], [10.0, 15.0]]));
    let [.., synthesis] = &host.requests()[..] else { panic!() };
    assert!(synthesis.images().is_empty() && synthesis.text().contains("12 s to 13 s: A pink box"));

    let wider = service.analyze(failure_query()).await;
    assert_eq!(column(&wider["chunks"], "cached"), json!([false, true, true, false]));
    assert_eq!(requested_ranges(&host, 3), json!([[0.0, 5.0], [15.0, 20.0]]));
    let seconds =
        ["requested", "cached", "analyzed"].map(|which| &wider["counters"][format!("{which}_seconds")]);
    assert_eq!(json!(seconds), json!([20.0, 10.0, 10.0]));

    service.crash_and_restart().await;
    let calls = host.requests().len();
    let again =
        service.analyze(json!({"recording": id[..8], "query": "  did SAVING fail ", "end": 1e9})).await;
    assert_eq!((&again["answer"], &again["observations"]), (&wider["answer"], &wider["observations"]));
    assert_eq!(host.requests().len(), calls);

    let observation = &again["observations"][2];
    assert_eq!(
        json!([observation["start"], observation["confidence"], observation["model"]]),
        json!([12.0, 0.9, "scripted"])
    );
    let url = observation["image_url"].as_str().unwrap();
    let evidence = service.fetch(url).await.bytes().await.unwrap();
    let request = host.requests().into_iter().find(|it| it.chunk_range() == Some((10.0, 15.0))).unwrap();
    let frames: Vec<_> =
        request.images().concat().into_iter().filter(|it| it.starts_with(&[0xff, 0xd8])).collect();
    let taken_at = request.frame_times()[frames.iter().position(|frame| *frame == evidence).unwrap()];
    assert!((12.0..13.1).contains(&taken_at), "{}", request.text());

    service.analyze(json!({"query": "How long was the box up?", "start": 10, "end": 15})).await;
    assert!(host.requests()[calls].text().contains("12 s to 13 s: A pink box"), "context, and not coverage");
    let mut covered = column(&service.recording(&id).await["coverage"], "seconds");
    covered.as_array_mut().unwrap().sort_by_key(Value::to_string);
    assert_eq!(covered, json!([20.0, 5.0]));

    assert_eq!(reply(service.request(Method::DELETE, &format!("/api/recordings/{id}"))).await.0, 200);
    assert_eq!(service.fetch(url).await.status(), 404);
    assert!(!service.path(&format!("data/recordings/{id}")).exists());
    let database = rusqlite::Connection::open(service.path("data/afterimage.db")).unwrap();
    for table in ["segments", "observations", "evidence", "answers"] {
        assert!(!database.prepare(&format!("SELECT 1 FROM analysis_{table}")).unwrap().exists([]).unwrap());
    }
}

#[tokio::test]
async fn an_outage_does_not_fan_out_leaves_ocr_in_its_place_and_costs_only_its_own_chunks() {
    let is_down = Arc::new(AtomicBool::new(true));
    let was_down = Arc::clone(&is_down);
    let host = MockHost::start(move |request| match request.chunk_range() {
        Some((..10.0, _)) => Reply::Text("An editor is open."),
        _ if was_down.load(Ordering::SeqCst) => Reply::Status(503),
        _ => analysis_script(request),
    })
    .await;
    let (service, _) = start(&format!(
        "{}attempts = 1\nbreaker_failures = 9\n{FIVE_SECOND_CHUNKS}min_chunk_seconds = 1",
        host.config()
    ))
    .await;
    let partial = service.analyze(failure_query()).await;
    assert_eq!(partial["state"], "partial");
    assert_eq!(requested_ranges(&host, 0), json!([[0.0, 5.0], [5.0, 10.0], [10.0, 15.0], [15.0, 20.0]]));
    assert_eq!(column(&partial["chunks"], "degraded"), json!([null, null, "ocr", "ocr"]));
    assert_eq!(
        [column(&partial["failed"], "start"), column(&partial["failed"], "category")],
        [json!([10.0, 15.0]), json!(["outage", "outage"])]
    );
    let answer = partial["answer"].as_str().unwrap();
    for words in [
        "0 s to 10 s: An editor is open.",
        "at 12 s, \"Error 7351 while saving\"",
        "Not analysed: 10 s to 20 s.",
    ] {
        assert!(answer.contains(words), "{answer}");
    }

    is_down.store(false, Ordering::SeqCst);
    let before = host.requests().len();
    let whole = service.analyze(failure_query()).await;
    assert_eq!((&whole["state"], &whole["answer"]), (&json!("completed"), &json!(ANSWER)));
    assert_eq!(requested_ranges(&host, before), json!([[10.0, 15.0], [15.0, 20.0]]));
    assert_eq!(column(&whole["observations"], "degraded"), json!([false, false, false, false]));

    let status = service.status().await["analysis"].take();
    let fields = [
        "completed",
        "partial",
        "claimed_chunks",
        "cached_chunks",
        "attempts",
        "analyzed_seconds",
        "failures",
        "circuit",
    ];
    assert_eq!(
        json!(fields.map(|field| &status[field])),
        json!([1, 1, 6, 2, 6, 20.0, {"outage": 2}, "closed"])
    );
    let line = service
        .log()
        .lines()
        .find(|line| line.contains("analysed") && line.contains("Partial"))
        .unwrap()
        .to_owned();
    for words in [
        partial["query_key"].as_str().unwrap(),
        r#""attempts":4"#,
        r#""outage":2"#,
        r#""observations":3"#,
        "Closed",
    ] {
        assert!(line.contains(words), "{line}");
    }
}

#[tokio::test]
async fn a_chunk_interrupted_by_a_crash_or_a_disconnect_is_retried_and_callers_share_the_rest() {
    let hangs = Arc::new(AtomicBool::new(true));
    let was_hanging = Arc::clone(&hangs);
    let host = MockHost::start(move |request| match request.chunk_range() {
        Some((5.0.., _)) if was_hanging.load(Ordering::SeqCst) => Reply::Hang,
        _ => analysis_script(request),
    })
    .await;
    let (mut service, _) = start(&(host.config() + FIVE_SECOND_CHUNKS)).await;
    let ask = |service: &Service| {
        tokio::spawn(service.request(Method::POST, "/api/tools/video_analyzer").json(&failure_query()).send())
    };
    let requests =
        async |count| until("the chunks", async || (host.requests().len() == count).then_some(())).await;
    let _interrupted = ask(&service);
    requests(3).await;
    service.crash_and_restart().await;
    let aborted = ask(&service);
    requests(5).await;
    aborted.abort();
    until("the host to be let go", async || (host.disconnects() == 4).then_some(())).await;

    hangs.store(false, Ordering::SeqCst);
    let reports = join_all([(); 3].map(|()| service.analyze(failure_query()))).await;
    assert_eq!(column(&json!(reports), "state"), json!(["completed", "completed", "completed"]));
    assert_eq!(requested_ranges(&host, 5), json!([[5.0, 10.0], [10.0, 15.0], [15.0, 20.0]]));
}

#[tokio::test]
async fn a_timeout_halves_the_chunk_and_does_not_open_the_circuit_breaker() {
    let host = MockHost::start(|it| {
        if it.chunk_range() == Some((0.0, 20.0)) { Reply::Hang } else { analysis_script(it) }
    })
    .await;
    let config = "timeout_seconds = 3\nbreaker_failures = 1\nbreaker_cooldown_seconds = 1\n[analysis]\nmax_split_depth = 1";
    let (service, _) = start(&(host.config() + config)).await;
    // On a busy machine, one of the halves may time out too.
    let report = until("an answer", async || {
        Some(service.analyze(failure_query()).await).filter(|it| it["state"] == "completed")
    })
    .await;
    assert_eq!(column(&report["chunks"], "end"), json!([10.0, 20.0]));
    assert_eq!(host.requests().iter().filter(|it| it.chunk_range() == Some((0.0, 20.0))).count(), 1);
}

#[tokio::test]
async fn halving_is_bounded_and_what_failed_for_good_is_tried_again_only_on_demand() {
    let host =
        MockHost::start(
            |it| if it.chunk_range().is_some() { Reply::Status(413) } else { analysis_script(it) },
        )
        .await;
    let (service, id) = start(&host.config()).await;
    let report = service.analyze(failure_query()).await;
    assert_eq!(
        (&report["state"], column(&report["failed"], "end")),
        (&json!("failed"), json!([5.0, 10.0, 15.0, 20.0]))
    );
    assert_eq!(report["counters"]["failures"], json!({"oversized": 7}));
    let before = host.requests().len();
    assert_eq!(service.analyze(failure_query()).await["failed"], report["failed"]);
    assert_eq!(host.requests().len(), before);
    service
        .post(&format!("/api/recordings/{id}/analyze"), json!({"query": "Did saving fail?", "retry": true}))
        .await;
    assert_eq!(requested_ranges(&host, before), json!([[0.0, 5.0], [5.0, 10.0], [10.0, 15.0], [15.0, 20.0]]));
}

#[tokio::test]
async fn a_damaged_segment_costs_only_the_smallest_chunk_that_holds_it() {
    let host = MockHost::start(analysis_script).await;
    let (service, id) = start(&host.config()).await;
    std::fs::write(service.path(&format!("data/recordings/{id}/0000000000.seg")), "rot").unwrap();
    let report = service.analyze(failure_query()).await;
    assert_eq!((&report["state"], &report["failed"][0]["category"]), (&json!("partial"), &json!("media")));
    assert_eq!(report["chunks"].as_array().unwrap().last().unwrap()["start"], 10.0);
    assert!(
        report["failed"].as_array().unwrap().iter().all(|it| it["end"].as_f64() <= Some(10.0)),
        "{report}"
    );
}

#[tokio::test]
async fn the_fallback_takes_over_and_the_primary_is_left_alone_after_its_threshold() {
    let primary = MockHost::start(|_| Reply::Status(500)).await;
    let fallback = MockHost::start(analysis_script).await;
    let hosts = format!(
        "{}attempts = 1\nbreaker_failures = 2\nbreaker_cooldown_seconds = 600\n{}",
        primary.config(),
        fallback.config().replace("[model]", "[model.fallback]")
    );
    let (service, _) = start(&format!("{hosts}{FIVE_SECOND_CHUNKS}parallel_chunks = 1")).await;
    let report = service.analyze(failure_query()).await;
    assert_eq!(
        json!([report["state"], report["answer"], report["circuit"]]),
        json!(["completed", ANSWER, "open"])
    );
    assert_eq!((primary.requests().len(), fallback.requests().len()), (2, 5));
}

#[tokio::test]
async fn a_question_takes_the_hosts_only_slot_from_a_chunk_which_then_goes_on() {
    let is_first = AtomicBool::new(true);
    let host = MockHost::with_props(json!({"total_slots": 1}), move |request| match request.chunk_range() {
        Some(_) if is_first.swap(false, Ordering::SeqCst) => Reply::Hang,
        _ => analysis_script(request),
    })
    .await;
    let (service, _) = start(&host.config()).await;
    let chat = async {
        until("the chunk", async || host.requests().pop()).await;
        service.ask("Hello").await
    };
    let (report, chat) = tokio::join!(service.analyze(failure_query()), chat);
    assert_eq!(
        json!([chat["state"], report["state"], report["counters"]["failures"]]),
        json!(["completed", "completed", {}])
    );
    assert_eq!(
        host.requests().iter().map(|it| it.chunk_range().is_some()).collect::<Vec<_>>(),
        [true, false, true]
    );
}

#[tokio::test]
async fn many_summaries_are_digested_in_batches_that_a_small_context_holds() {
    let long: &str = "Nothing of note. ".repeat(60).leak();
    let host =
        MockHost::start(move |it| Reply::Text(if it.chunk_range().is_some() { long } else { ANSWER })).await;
    let (service, _) = start(&(host.config() + "[analysis]\nchunk_size_seconds = 1")).await;
    assert_eq!(service.analyze(failure_query()).await["answer"], ANSWER);
    let digests: Vec<_> = host.requests()[20..].iter().map(|it| it.text().len()).collect();
    assert!(digests.len() == 4 && digests.iter().all(|&bytes| bytes < 8500), "{digests:?}");
}

#[tokio::test]
async fn the_command_imports_a_file_answers_and_fails_on_what_it_cannot_do() {
    let host = MockHost::start(analysis_script).await;
    let service = Service::start("none", &(host.config() + FIVE_SECOND_CHUNKS)).await;
    let run = async |arguments: &[&str]| {
        let output = service.run(arguments).await;
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    assert_eq!(
        run(&["analyze", "latest", "what?"]).await,
        (false, "afterimage: there are no recordings\n".into())
    );
    let video = VideoFile::draw("soak test.mkv", 15, "null", "");
    let (succeeded, printed) =
        run(&["analyze", video.path.to_str().unwrap(), "did", "it", "fail?", "--start", "0:05"]).await;
    assert!(succeeded && printed.starts_with(ANSWER), "{printed}");
    let (_, shown) = run(&["record", "show"]).await;
    assert!(
        shown.contains("0:15.0")
            && shown.contains("soak test.mkv")
            && shown.contains("0:10.0 analysed for: did it fail?"),
        "{shown}"
    );
    for (more, error) in [
        (["--start", "1m"], "only 15 s long"),
        (["--end", "0"], "later than"),
        (["--audio", "--json"], "no sound"),
    ] {
        let (succeeded, printed) = run(&[&["analyze", "latest", "what?"][..], &more].concat()).await;
        assert!(!succeeded && printed.contains(error), "{printed}");
    }
}
