//! Tests the memory budget: settings that do not fit, a ring that is cut short, and work that is refused.

use std::io::Cursor;

use image::{GrayImage, ImageFormat, imageops};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::documents::page_image;
use crate::support::screens::Clip;
use crate::support::service::{Service, reply};

async fn change(service: &Service, changes: Value) -> (u16, String) {
    let (status, body) = reply(service.request(Method::PATCH, "/api/settings").json(&changes)).await;
    (status.as_u16(), body.to_string())
}

#[tokio::test]
async fn too_large_a_ring_is_refused_when_it_is_set_and_reduced_when_it_was_stored() {
    let clip = Clip::still();
    let mut service = Service::start(&clip.source(), "").await;
    for changes in [json!({"replay.max_megabytes": 1024}), json!({"memory.max_megabytes": 256})] {
        let (status, refusal) = change(&service, changes).await;
        assert!(status == 400 && refusal.contains("MiB of memory"), "{refusal}");
    }

    std::fs::write(service.path("data/settings.toml"), "replay.max_megabytes = 1024").unwrap();
    service.crash_and_restart().await;
    let memory = &service.status().await["memory"];
    assert_eq!([&memory["state"], &memory["ring_bytes"]], [&json!("reduced"), &json!(376 << 20)]);
    assert!(service.output(&["status"]).await.contains("leaves 376 for each screen's video"));
    assert_eq!(change(&service, json!({"replay.seconds": 30})).await.0, 200);
    assert_eq!(change(&service, json!({"memory.max_megabytes": 2048})).await.0, 200);
    service.restart().await;
    assert_eq!(service.status().await["memory"]["ring_bytes"], 1024 << 20);
}

#[tokio::test]
async fn status_and_answers_say_that_a_ring_is_shortened() {
    let clip = Clip::draw("640x360", "noise=alls=60:allf=t", "clip.mp4");
    let service = Service::start(&clip.source(), "loop = true\n[replay]\nmax_megabytes = 4").await;
    service.wait_for_screen("a full ring", |screen| screen["shortened"].is_string()).await;
    let answer = service.ask("what was that error?").await;
    assert!(answer.to_string().contains("because the video fills its 4 MiB"), "{answer}");
}

#[tokio::test]
async fn with_little_memory_a_large_scan_is_read_and_what_cannot_fit_is_refused() {
    let service = Service::start("none", "[memory]\nmax_megabytes = 280").await;
    let add = async |name, bytes: Vec<u8>| {
        reply(service.request(Method::POST, "/api/vault").query(&[("name", name)]).body(bytes)).await
    };
    let page = image::load_from_memory(&page_image("Parking permit", "-png")).unwrap().to_luma8();
    let mut scan = GrayImage::from_pixel(4000, 4000, [255].into());
    imageops::replace(&mut scan, &page, 0, 0);
    let mut png = Cursor::new(Vec::new());
    scan.write_to(&mut png, ImageFormat::Png).unwrap();
    let (status, added) = add("scan.png", png.into_inner()).await;
    assert!(status.is_success(), "{added}");

    let (status, refusal) = add("long.html", "<html><p>words ".repeat(5 << 20).into()).await;
    assert_eq!((status.as_u16(), &refusal["error"]["code"]), (409, &json!("too_little_memory")), "{refusal}");
    assert_eq!(service.status().await["memory"]["free_bytes"], 200 << 20);
}
