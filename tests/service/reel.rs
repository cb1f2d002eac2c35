//! Tests scrubbing through a pinned minute (the reel), and the live view.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::screens::{CLIP_FRAMES, Clip, MESSAGE};
use crate::support::service::Service;
use crate::support::until;

async fn open_reel(service: &Service) -> (String, Value) {
    let reel = service.get("/api/screen/reel").await.1;
    (format!("/api/screen/reel/{}", reel["id"].as_str().unwrap()), reel)
}

#[tokio::test]
async fn a_reel_outlives_the_ring_until_newer_ones_or_a_pause_end_it() {
    let clip = Clip::with_flash();
    let service = Service::start(&clip.source(), "[replay]\nseconds = 5").await;
    service.wait_for_frames(CLIP_FRAMES).await;
    let (route, reel) = open_reel(&service).await;
    let [mark] = &reel["marks"].as_array().unwrap()[..] else { panic!("{reel}") };
    assert_eq!(mark["frames"], 2);
    let marks = async || service.get("/api/screen/marks").await.1["marks"].take();
    until("the flash to leave the ring", async || (marks().await == json!([])).then_some(())).await;

    let moment = &service.get(&format!("{route}/moments")).await.1["moments"][0];
    assert_eq!([&moment["text"], &moment["ago"]], [&json!(MESSAGE), &mark["ago"]]);
    let frames = reel["frames"].as_array().unwrap().len();
    let status =
        async |route: &str, number| service.fetch(&format!("{route}/frames/{number}")).await.status();
    assert_eq!([status(&route, frames - 1).await, status(&route, frames).await], [200, 404]);

    let (newer, _) = open_reel(&service).await;
    assert_eq!(status(&route, 0).await, 200);
    open_reel(&service).await;
    assert_eq!([status(&route, 0).await, status(&newer, 0).await], [404, 200]);
    // One that is renewed stays, and one that is released makes room.
    service.request(Method::PATCH, &newer).send().await.unwrap();
    let (newest, _) = open_reel(&service).await;
    service.request(Method::DELETE, &newest).send().await.unwrap();
    assert_eq!([status(&newest, 0).await, status(&newer, 0).await], [404, 200]);
    service.post("/api/pause", json!({})).await;
    assert_eq!(status(&newer, 0).await, 404);
    assert_eq!(service.get("/api/screen/live").await.1["error"]["code"], "paused");
}

#[tokio::test]
async fn the_live_view_is_reduced_to_the_viewers_width() {
    let clip = Clip::still();
    let service = Service::start(&clip.source(), "").await;
    service.wait_for_frames(2).await;
    for (asked, given) in [(320u32, 320u16), (0, 64), (u32::MAX, 640)] {
        let jpeg = service.fetch(&format!("/api/screen/live?width={asked}")).await.bytes().await.unwrap();
        let frame_header = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
        assert_eq!(jpeg[frame_header + 7..][..2], given.to_be_bytes());
    }
}
