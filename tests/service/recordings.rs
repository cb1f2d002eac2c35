//! Tests imported, live and task recordings, and what is left out of them.

use image::GenericImageView;
use reqwest::Method;
use serde_json::{Value, json};

use crate::analysis::{analysis_script, requested_ranges};
use crate::support::host::{MockHost, Reply};
use crate::support::recordings::{VideoFile, caption, column};
use crate::support::screens::{Clip, frame_sizes};
use crate::support::service::{Service, reply};
use crate::support::until;

/// An ffmpeg filter that makes the left half red from 2 s to 3 s.
const RED: &str = "drawbox=0:0:240:270:red:fill:enable='between(t,2,2.99)'";

fn seconds(recording: &Value) -> f64 {
    recording["seconds"].as_f64().unwrap()
}

/// Returns the frame's size, and whether its top left and bottom right corners are red.
async fn inspect_frame(service: &Service, id: &str, at: f64) -> ((u32, u32), [bool; 2]) {
    let png =
        service.fetch(&format!("/api/recordings/{id}/frame?at={at}&format=png")).await.bytes().await.unwrap();
    let frame = image::load_from_memory(&png).unwrap_or_else(|_| panic!("{png:?}"));
    let (width, height) = frame.dimensions();
    ((width, height), [(4, 4), (width - 4, height - 4)].map(|(x, y)| frame.get_pixel(x, y)[0] > 200))
}

#[tokio::test]
async fn each_container_is_imported_upright_and_in_time_whatever_its_frame_rate() {
    let service = Service::start("none", "").await;
    let reordered = VideoFile::draw("a.mp4", 12, RED, "-bf 3 -x264-params b-adapt=0");
    let uneven = format!("{RED},select='eq(n,0)+between(n,60,90)+eq(n,359)'");
    let videos = [
        reordered.remux("a.mkv", ""),
        reordered.remux("fragments.mp4", "-movflags frag_keyframe+empty_moov"),
        VideoFile::draw("uneven.webm", 12, &uneven, "-c:v libvpx -deadline realtime -b:v 1M"),
        VideoFile::draw("uneven.mov", 12, &uneven, ""),
    ];
    for video in videos.iter().chain([&reordered]) {
        let id = service.import(video).await;
        let recording = service.recording(&id).await;
        assert!((seconds(&recording) - 12.0).abs() < 0.2, "{:?}: {recording}", video.path);
        assert_eq!(
            json!([recording["note"], recording["unavailable"], recording["has_audio"]]),
            json!([null, [], false])
        );
        for (at, is_red) in [(1.98, false), (2.02, true), (2.98, true), (3.02, false), (11.9, false)] {
            assert_eq!(
                inspect_frame(&service, &id, at).await,
                ((480, 270), [is_red, false]),
                "{:?} at {at}",
                video.path
            );
        }
    }
    let id = service.import(&reordered.remux("turned.mov", "-metadata:s:v rotate=90")).await;
    let (size, corners) = inspect_frame(&service, &id, 2.5).await;
    assert!(size == (270, 480) && corners[0] != corners[1], "{size:?} {corners:?}");
}

#[tokio::test]
async fn a_truncated_file_keeps_what_it_has_and_one_without_video_is_refused() {
    let service = Service::start("none", "[privacy]\ndeny = []").await;
    let video = VideoFile::draw("a.mp4", 12, "noise=alls=20:allf=t", "-b:v 400k");
    let half = |video: &VideoFile| video.bytes()[..video.bytes().len() / 2].to_vec();
    for streamable in [video.remux("a.mkv", ""), video.remux("b.mp4", "-movflags faststart")] {
        let (status, recording) = service.upload(half(&streamable)).await;
        assert!(status == 200 && (2.0..10.0).contains(&seconds(&recording)), "{recording}");
        assert!(recording["note"].as_str().unwrap().contains("no pictures after"), "{recording}");
    }
    let audio_only = VideoFile::draw("sound.mkv", 1, "null", "-f lavfi -i sine=duration=1 -vn");
    for (file, cause) in [
        (half(&video), "cut off"),
        (audio_only.bytes(), "only sound"),
        (b"#EXTM3U\nlist.ts\n".into(), "not a video"),
        (Vec::new(), "not a video"),
    ] {
        let (status, refusal) = service.upload(file).await;
        assert!(status == 400 && refusal["error"]["message"].as_str().unwrap().contains(cause), "{refusal}");
    }
    assert_eq!(service.get("/api/recordings").await.1["recordings"].as_array().unwrap().len(), 2);
    assert_eq!(std::fs::read_dir(service.path("data/recordings")).unwrap().count(), 2);
    assert_eq!(service.post("/api/recordings", json!({})).await.1["error"]["code"], "no_source");
    assert_eq!(service.get("/api/recordings/%2E%2E%2F%2E%2E").await.0, 404);
}

#[tokio::test]
async fn a_growing_recording_is_analysed_up_to_its_sealed_end_and_outlasts_a_kill() {
    let clip = Clip::with_flash();
    let host = MockHost::start(analysis_script).await;
    let mut service = Service::start(&clip.source(), &format!("loop = true\n{}", host.config())).await;
    service.wait_for_frames(2).await;
    let id = service.record().await;
    assert_eq!(reply(service.request(Method::POST, "/api/recordings")).await.0, 409);
    let sealed_end =
        |report: &Value| report["chunks"].as_array().unwrap().last().unwrap()["end"].as_f64().unwrap();
    service.wait_for_recording(&id, "a segment", |it| it["bytes"] != 0).await;
    let early = service.analyze(json!({"query": "Any error?"})).await;
    let revision = early["source_revision"].as_str().unwrap();
    assert!(revision.starts_with(&id) && revision.ends_with(&format!(":{:.0}", sealed_end(&early) * 1000.0)));
    let grown = service.wait_for_recording(&id, "another", |it| seconds(it) > sealed_end(&early) + 2.0).await;

    let stray = service.path(&format!("data/recordings/{id}/0000999000.seg"));
    let calls = host.requests().len();
    std::fs::write(&stray, "half written").unwrap();
    // A backup has no such marker, so a recording that a restore brings back does not resume.
    std::fs::remove_file(stray.with_file_name("resume")).unwrap();
    service.crash_and_restart().await;
    let ended = service.recording(&id).await;
    assert!(
        ended["state"] == "ended"
            && ended["note"].is_string()
            && seconds(&ended) >= seconds(&grown)
            && !stray.exists()
    );
    let late = service.analyze(json!({"query": "Any error?"})).await;
    assert_ne!(late["source_revision"], early["source_revision"]);
    assert_eq!(
        (&late["state"], &requested_ranges(&host, calls)[0][0]),
        (&json!("completed"), &json!(sealed_end(&early)))
    );

    let exported = service.run(&["record", "export", &id[..8], "--end", "3", "-o", "part.mp4"]).await;
    assert!(
        exported.status.success() && frame_sizes(&service.path("part.mp4"))[0] == (640, 360),
        "{exported:?}"
    );

    // This simulates a disk that is mounted late.
    let folder = service.path("data/recordings");
    let away = service.path("away");
    std::fs::rename(&folder, &away).unwrap();
    std::fs::create_dir(&folder).unwrap();
    service.crash_and_restart().await;
    std::fs::rename(&away, &folder).unwrap();
    service.crash_and_restart().await;
    assert!(service.recording(&id).await["bytes"].as_u64() > Some(0));

    // This simulates restoring a backup that left the video out.
    std::fs::remove_dir_all(service.path("data/recordings")).unwrap();
    service.crash_and_restart().await;
    let lost = service.recording(&id).await;
    assert!(lost["bytes"] == 0 && lost["unavailable"].to_string().contains("lost"), "{lost}");
    assert_eq!(service.analyze(json!({"query": "Any error?"})).await["answer"], late["answer"]);
}

#[tokio::test]
async fn a_pause_is_unavailable_and_a_shutdown_seals_the_rest() {
    let clip = Clip::still();
    let host = MockHost::start(analysis_script).await;
    let mut service = Service::start(&clip.source(), &host.config()).await;
    let id = service.record().await;
    service.post("/api/pause", json!({})).await;
    service.wait_for_recording(&id, "the pause", |it| it["unavailable"].to_string().contains("paused")).await;
    service.post("/api/resume", json!({})).await;
    let frames =
        service.wait_for_screen("capture", |screen| screen["state"] == "live").await["frames"].as_u64();
    service.wait_for_frames(frames.unwrap() + 75).await;
    assert!(service.terminate().await.success());

    service.crash_and_restart().await;
    let report = service.analyze(json!({"query": "What is it?"})).await;
    assert_eq!(
        json!([report["state"], report["failed"], report["chunks"][0]["reason"]]),
        json!(["partial", [], "paused"])
    );
    assert!(report["answer"].as_str().unwrap().contains("Unavailable: 0 s to"), "{report}");
    assert_eq!(service.recording(&id).await["note"], json!(null));
}

#[tokio::test]
async fn at_the_quota_a_recording_evicts_only_its_own_video_and_an_import_evicts_none() {
    let busy = VideoFile::draw("a.mp4", 3, "noise=alls=12:allf=t", "-crf 24");
    let host = MockHost::start(analysis_script).await;
    let config =
        format!("loop = true\n{}[privacy]\ndeny = []\n[recording]\nmax_megabytes = 12", host.config());
    let service = Service::start(&busy.source(), &config).await;
    let old = service.import(&VideoFile::draw("a.mp4", 15, &caption("Error 7351", 12.0, 13.0), "")).await;
    let imported = service.recording(&old).await;
    service.wait_for_frames(30).await;
    let started = service.output(&["record"]).await;
    assert!(started.contains("it can keep 11 MB, or about 0:"), "{started}");
    let first = service.wait_for_recording("latest", "a segment", |it| it["bytes"] != 0).await;
    let new = first["id"].as_str().unwrap().to_owned();
    let end = seconds(&first);
    let ask = async |query| service.analyze(json!({"recording": new, "query": query, "end": end})).await;
    let before = ask("Any error?").await;
    service.wait_for_recording(&new, "eviction", |it| it["left_out"].to_string().contains("evicted")).await;
    assert_eq!(service.stop_recording(&new).await["note"], json!(null));
    assert_eq!(service.recording(&old).await, imported);

    assert_eq!(ask("Any error?").await["observations"], before["observations"]);
    assert_eq!(service.fetch(before["observations"][0]["image_url"].as_str().unwrap()).await.status(), 200);
    let other = ask("Anything else?").await;
    assert!(other["state"] == "failed" && column(&other["chunks"], "state")[0] == "unavailable", "{other}");

    let kept = service.recording(&new).await["bytes"].take();
    let (_, import) =
        service.upload(VideoFile::draw("a.mp4", 15, "noise=alls=40:allf=t", "-crf 30").bytes()).await;
    assert!(import.to_string().contains("quota"), "{import}");
    assert_eq!(service.recording(&new).await["bytes"], kept);
    let on_disk = std::fs::read_dir(service.path("data/recordings"))
        .unwrap()
        .flat_map(|it| std::fs::read_dir(it.unwrap().path()).unwrap());
    let on_disk: u64 = on_disk.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(on_disk <= 12 << 20 && service.get("/api/recordings").await.1["used_bytes"] == on_disk);
}

#[tokio::test]
async fn a_task_is_recorded_but_not_while_it_waits_and_its_agent_can_ask_about_that() {
    let clip = Clip::still();
    let host = MockHost::start(|request| match request.last_result() {
        _ if !request.is_for_a_task() => analysis_script(request),
        None if request.question().contains("go on with task") => {
            Reply::Call("video_analyzer", json!({"query": "What happened?"}))
        }
        None => Reply::Call("request_user_action", json!({"message": "Unlock it."})),
        Some(_) => Reply::Text("It is done."),
    })
    .await;
    let service = Service::start(&clip.source(), &(host.config() + "[recording]\ntasks = true")).await;
    service.wait_for_frames(45).await;
    let task = service.create_task("Look back").await;
    service
        .wait_for_recording("latest", "the wait", |it| it["unavailable"].to_string().contains("paused"))
        .await;
    service.post(&format!("{task}/respond"), json!({"user_message": "Done"})).await;
    let recording = service.wait_for_recording("latest", "the end", |it| it["state"] == "ended").await;
    assert_eq!(json!([recording["origin"], recording["task_id"]]), json!(["task", 1]));
    let result = host.requests().iter().rev().find_map(|it| it.last_result()).unwrap();
    assert_eq!(json!([result["recording"], result["action_authorized"]]), json!([recording["id"], false]));
}

#[tokio::test]
async fn a_denied_screen_never_reaches_the_disk_and_forgetting_takes_what_was_learned() {
    let video = VideoFile::draw("a.mp4", 6, &format!("{RED},{}", caption("Online banking", 2.0, 2.99)), "");
    let host = MockHost::start(|_| Reply::Text("A zebra pays with 4111 1111 1111 1111.")).await;
    let service = Service::start(&video.source(), &format!("loop = true\n{}", host.config())).await;
    service.wait_for_frames(2).await;
    let id = service.record().await;
    service.wait_for_recording(&id, "a whole loop", |it| seconds(it) > 7.0 && it["bytes"] != 0).await;
    let recording = service.stop_recording(&id).await;
    let gaps = recording["unavailable"].as_array().unwrap();
    assert!(gaps.iter().any(|gap| gap["reason"] == "denied"), "{recording}");
    let is_in = |gap: &Value, at| gap["start"].as_f64() <= Some(at) && Some(at) < gap["end"].as_f64();
    let times = (0..35).map(|fifths| f64::from(fifths) / 5.0);
    for at in times.filter(|&at| !gaps.iter().any(|gap| is_in(gap, at))) {
        assert_eq!(inspect_frame(&service, &id, at).await.1, [false, false], "at {at}: {recording}");
    }

    let report = service.analyze(json!({"query": "Who pays?"})).await;
    assert!(report["state"] == "partial" && !report.to_string().contains("4111 1111"), "{report}");
    let is_stored = || {
        let files =
            ["afterimage.db", "afterimage.db-wal"].map(|name| std::fs::read(service.path("data").join(name)));
        files.iter().flatten().any(|bytes| String::from_utf8_lossy(bytes).contains("zebra"))
    };
    assert!(is_stored());
    assert_eq!(service.post("/api/eyes/forget", json!({"when": "last 10 minutes"})).await.0, 200);
    let forgotten = service.recording(&id).await;
    assert_eq!(
        json!([forgotten["bytes"], forgotten["observations"], forgotten["coverage"]]),
        json!([0, [], []])
    );
    assert!(
        !is_stored()
            && std::fs::read_dir(service.path(&format!("data/recordings/{id}"))).unwrap().count() == 0
    );
}

#[tokio::test]
async fn an_import_leaves_out_what_is_denied_to_the_frame_and_says_why() {
    let (bank, card) = (caption("Online banking", 2.0, 2.99), caption("5425 2334 3010 9903", 5.0, 6.0));
    let service = Service::start("none", "").await;
    let id = service.import(&VideoFile::draw("a.mp4", 6, &format!("{RED},{bank},{card}"), "")).await;
    let expected = json!([
        {"start": 2.0, "end": 3.0, "reason": "denied", "phrase": "Online banking"},
        {"start": 5.0, "end": 6.0, "reason": "card"},
    ]);
    assert_eq!(service.recording(&id).await["unavailable"], expected);
    for at in [1.99, 3.0, 4.99] {
        assert_eq!(inspect_frame(&service, &id, at).await.1, [false, false], "at {at}");
    }
    let (status, refusal) = service.get(&format!("/api/recordings/{id}/frame?at=2.5")).await;
    assert!(status == 404 && refusal.to_string().contains("Online banking"), "{refusal}");

    let exported = service.run(&["record", "export", &id, "-o", "all.mp4"]).await.stderr;
    for told in
        [service.output(&["record", "list"]).await, String::from_utf8(exported).unwrap(), service.log()]
    {
        assert!(
            told.contains("eyes deny --remove 'Online banking'") && told.contains("card number"),
            "{told}"
        );
    }
    assert!(!service.has_stored("5425 2334"));
}

#[tokio::test]
async fn a_recording_resumes_after_a_kill_and_a_restart_until_it_is_stopped() {
    let clip = Clip::still();
    let mut service = Service::start(&clip.source(), "[privacy]\ndeny = []").await;
    service.wait_for_frames(2).await;
    let id = service.record().await;
    let folder = service.path(&format!("data/recordings/{id}"));
    until("the marker", async || folder.join("resume").exists().then_some(())).await;
    let waiting = folder.join("0000099000.waiting");
    std::fs::write(&waiting, "its key is lost").unwrap();
    service.crash_and_restart().await;
    let resumed = service.recording(&id).await;
    assert!(resumed["state"] == "recording" && !waiting.exists(), "{resumed}");
    assert_eq!(column(&resumed["left_out"], "reason"), json!(["unread", "stopped"]));

    service.restart().await;
    service.wait_for_frames(45).await;
    let ended = service.stop_recording(&id).await;
    let gaps = column(&ended["unavailable"], "reason").to_string();
    assert!(ended["note"].is_null() && ended["bytes"] != 0 && gaps.contains("stopped"), "{ended}");
    let last = format!("/api/recordings/{id}/frame?at={}", seconds(&ended));
    assert!(seconds(&ended) > 101.0 && service.fetch(&last).await.status() == 200, "{ended}");

    service.crash_and_restart().await;
    assert_eq!(service.recording(&id).await, ended);
}

/// The ring is no longer than a segment, so there is no time to read one once it is complete.
#[tokio::test]
async fn video_that_leaves_the_ring_unread_is_judged_from_the_disk_and_none_is_lost() {
    let video = VideoFile::draw("a.mp4", 4, &format!("{RED},{}", caption("Online banking", 2.0, 2.99)), "");
    let service = Service::start(&video.source(), "loop = true\n[replay]\nseconds = 5").await;
    service.wait_for_frames(2).await;
    let id = service.post("/api/recordings", json!({"seconds": 7})).await.1["id"].take();
    let id = id.as_str().unwrap();
    let recording = service.wait_for_recording(id, "the end", |it| it["state"] == "ended").await;
    let mut left_out = recording["left_out"].as_array().unwrap().iter();
    assert!(left_out.next().is_some_and(|it| it["phrase"] == "Online banking"), "{recording}");
    assert!(left_out.next().is_none() && recording["bytes"] != 0, "{recording}");
    for at in (0..35).map(|fifths| f64::from(fifths) / 5.0) {
        if service.fetch(&format!("/api/recordings/{id}/frame?at={at}")).await.status() == 200 {
            assert_eq!(inspect_frame(&service, id, at).await.1, [false, false], "at {at}: {recording}");
        }
    }
    let mut files = std::fs::read_dir(service.path(&format!("data/recordings/{id}"))).unwrap();
    assert!(files.all(|file| file.unwrap().path().extension().is_some_and(|it| it == "seg")));
}
