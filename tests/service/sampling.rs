//! Tests which frames, audio and video of a recording are sent to the model.

use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::*;
use serde_json::json;

use crate::analysis::{analysis_script, requested_ranges};
use crate::support::calculator::CalculatorRecording;
use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::recordings::{VideoFile, caption, column};
use crate::support::screens::frame_sizes;
use crate::support::service::Service;
use crate::support::speech::MockSpeechHost;
use crate::support::until;

/// The ffmpeg options that add a tone to the first ten seconds.
const WITH_SOUND: &str = "-f lavfi -i sine=440:duration=10";

#[tokio::test]
async fn a_two_frame_message_and_a_spinner_that_hangs_are_shown_and_a_still_screen_costs_one_image() {
    let host = MockHost::start(analysis_script).await;
    let service = Service::start("none", &(host.config() + "[analysis]\nchunk_size_seconds = 30")).await;
    let spinner =
        "drawtext=font=DejaVu Sans:text='%{eif\\:min(n,630)\\:d}':x=10:y=10:fontsize=14:fontcolor=white";
    service
        .import(&VideoFile::draw("a.mp4", 60, &format!("{spinner},{}", caption("Error 7351", 7.0, 7.05)), ""))
        .await;
    service.analyze(json!({"query": "When did it hang?"})).await;
    let about = |start| {
        host.requests().into_iter().find(|it| it.chunk_range().is_some_and(|it| it.0 == start)).unwrap()
    };
    let (busy, still) = (about(0.0), about(30.0));
    assert!(busy.frame_times().iter().any(|time| (7.0..7.06).contains(time)), "{}", busy.text());
    assert!(busy.text().contains("close-up of what was shown from 7 s to 7.067 s"), "{}", busy.text());
    for words in ["- ", "A close-up of what was shown from "] {
        let is_the_hang = |times: &Vec<f64>| (21.0..21.3).contains(&times[0]) && times[1] == 30.0;
        assert!(busy.numbers_after(words).iter().any(is_the_hang), "{}", busy.text());
    }
    assert!(
        busy.frame_times().len() <= 12 && busy.frame_times().windows(2).all(|pair| pair[1] - pair[0] < 10.0)
    );
    assert_eq!(still.images().concat().len(), 1);
}

#[tokio::test]
async fn frames_are_dense_around_an_action() {
    if std::fs::exists("/dev/hidg0").unwrap() {
        return std::io::Write::write_all(
            &mut std::io::stderr(),
            b"skipped: this machine has a USB gadget\n",
        )
        .unwrap();
    }
    let video = VideoFile::draw(
        "a.mp4",
        4,
        "nullsink;life=size=16x9:rate=30:ratio=0.5:rule=B1357/S1357,trim=duration=4,scale=480:270,format=yuv420p",
        "",
    );
    let host = MockHost::start(analysis_script).await;
    let config = format!(
        "loop = true\n{}[privacy]\ndeny = []\n[analysis]\nmax_frames = 2\naction_window_seconds = 1",
        host.config()
    );
    let service =
        Service::start_with(&video.source(), &config, &[("AFTERIMAGE_CONTROL__MODE", "auto")]).await;
    service.wait_for_frames(30).await;
    let id = service.record().await;
    // There is no gadget, so the key is logged and then fails.
    until("an action", async || {
        let seen = service.post("/api/tools/eyes_screen", json!({"depth": "ocr"})).await.1;
        service
            .post(
                "/api/tools/keyboard_press",
                json!({"observation_id": seen["observation_id"], "keys": ["f2"]}),
            )
            .await;
        service.get("/api/actions").await.1["actions"].get(0).cloned()
    })
    .await;
    let has_passed = |it: &serde_json::Value| {
        it["actions"][0]["at"].as_f64().is_some_and(|at| it["seconds"].as_f64() > Some(at + 3.0))
    };
    let at =
        service.wait_for_recording(&id, "the action", has_passed).await["actions"][0]["at"].as_f64().unwrap();
    service.analyze(json!({"query": "What did the key do?"})).await;
    let request = host.requests().remove(0);
    let (near, far): (Vec<f64>, Vec<f64>) =
        request.frame_times().iter().partition(|time| (*time - at).abs() < 1.3);
    assert!(near.len() >= 4 && far.len() <= 2 && request.text().contains("f2"), "{}", request.text());
}

#[tokio::test]
async fn sound_is_a_modality_of_its_own_and_a_refusal_degrades_only_its_chunk() {
    let refuses = AtomicBool::new(true);
    let host = MockHost::with_props(json!({}), move |request| {
        match (request.chunk_range(), request.media("input_audio")) {
            (Some((5.0, _)), Some(_)) if !request.images().concat().is_empty() => Reply::Status(400),
            (Some((5.0, _)), Some(_)) if refuses.swap(false, Ordering::SeqCst) => Reply::Status(503),
            _ => analysis_script(request),
        }
    })
    .await;
    let speech = MockSpeechHost::with_transcript("Low battery.").await;
    let config =
        format!("{}attempts = 1\n{}[analysis]\nchunk_size_seconds = 5", host.config(), speech.config());
    let service = Service::start("none", &config).await;
    let id = service.import(&VideoFile::draw("a.mkv", 15, "null", &format!("{WITH_SOUND} -c:a flac"))).await;
    assert_eq!(service.recording(&id).await["has_audio"], true);

    let watched = service.analyze(json!({"query": "Did it beep?"})).await;
    assert_eq!(
        (&watched["state"], column(&watched["chunks"], "degraded")),
        (&json!("completed"), json!([null, "no_sound", null]))
    );
    let first = host.requests().into_iter().find(|it| it.chunk_range() == Some((0.0, 5.0))).unwrap();
    let wav = BASE64_STANDARD.decode(first.media("input_audio").unwrap()).unwrap();
    let samples: Vec<_> = wav[44..].as_chunks().0.iter().map(|&bytes| i16::from_le_bytes(bytes)).collect();
    let cycles = samples.windows(2).filter(|pair| pair[0] < 0 && pair[1] >= 0).count();
    assert!(samples.len() == 80_000 && cycles.abs_diff(5 * 440) < 5, "{cycles} cycles in {}", samples.len());

    let listen = async || {
        let before = host.requests().len();
        let report = service.analyze(json!({"query": "Did it beep?", "modality": "audio"})).await;
        assert!(host.requests()[before..].iter().all(|it| it.images().concat().is_empty()));
        (requested_ranges(&host, before), report)
    };
    let (calls, heard) = listen().await;
    assert_eq!(
        (calls, &heard["state"]),
        (json!([[0.0, 5.0], [5.0, 10.0]]), &json!("partial")),
        "silence is free"
    );
    assert_eq!(heard["chunks"][1]["summary"], "Speech to text heard at 5 s, \"Low battery.\".");
    assert_eq!(listen().await.0, json!([[5.0, 10.0]]));
    assert_eq!(listen().await.0, json!([]));
}

#[tokio::test]
async fn video_goes_as_a_file_where_it_is_asked_for_and_taken() {
    let script = |request: &ChatRequest| match (request.chunk_range(), request.media("input_video")) {
        (Some((5.0, _)), Some(_)) => Reply::Status(400),
        _ => analysis_script(request),
    };
    let video = VideoFile::draw("a.mp4", 10, &caption("Saved", 2.0, 2.1), "");
    for (is_asked_for, is_taken) in [(true, true), (true, false), (false, true)] {
        let host =
            MockHost::with_props(json!({"modalities": {"vision": true, "video": is_taken}}), script).await;
        let config = format!(
            "{}[analysis]\nchunk_size_seconds = 5\nparallel_chunks = 1\nnative_video = {is_asked_for}",
            host.config()
        );
        let service = Service::start("none", &config).await;
        service.import(&video).await;
        assert_eq!(service.analyze(json!({"query": "Was it saved?"})).await["state"], "completed");
        let requests = host.requests();
        let has_video: Vec<_> = requests.iter().map(|it| it.media("input_video").is_some()).collect();
        if !(is_asked_for && is_taken) {
            assert_eq!(has_video, [false; 3]);
            continue;
        }
        assert_eq!(has_video, [true, true, false, false], "a refused file is followed by frames");
        std::fs::write(
            service.path("sent.mp4"),
            BASE64_STANDARD.decode(requests[0].media("input_video").unwrap()).unwrap(),
        )
        .unwrap();
        assert_eq!(frame_sizes(&service.path("sent.mp4"))[0], (480, 270));
        assert!(
            requests[0].frame_times().is_empty()
                && requests[0].text().contains("close-up of what was shown from 2 s")
        );
    }
}

#[tokio::test]
async fn a_real_calculators_results_are_shown_when_they_came_and_repeated_questions_are_cached() {
    let host = MockHost::start(analysis_script).await;
    let CalculatorRecording { service, states, .. } = &CalculatorRecording::record(&host.config()).await;
    let ask = async |query| service.analyze(json!({"query": query})).await["answer"].take();
    let queries = ["What were the results?", "Did a window open?", "What was shown last?"];
    for query in queries {
        ask(query).await;
    }
    let request = host.requests().remove(0);
    let close_ups = request.images().concat();
    let times = request.numbers_after("A close-up of what was shown from ");
    // The whole frames between them are JPEGs.
    let as_png = |bytes: &Vec<u8>| image::load_from_memory_with_format(bytes, image::ImageFormat::Png).ok();
    let close_ups: Vec<_> = close_ups.iter().filter_map(as_png).zip(times).collect();
    for (state, before) in states[1..].iter().zip(states) {
        let is_on_time = |times: &[f64]| {
            state.caused_at - 0.1 <= times[0] && (times[0]..times[1]).contains(&state.seen_at)
        };
        let shows_it = |image| state.shows(image) && !before.shows(image);
        let is_shown = close_ups.iter().any(|(image, times)| is_on_time(times) && shows_it(image));
        assert!(
            is_shown,
            "{}, from {} to {}: {}",
            state.name,
            state.caused_at,
            state.seen_at,
            request.text()
        );
    }
    let calls = host.requests().len();
    for query in queries.repeat(2) {
        assert_eq!(ask(query).await, "Saving fails.");
    }
    assert_eq!((calls, host.requests().len()), (3, 3));
}
