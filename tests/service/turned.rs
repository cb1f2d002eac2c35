//! Tests a monitor that is turned: its frames, its text, the deny list and the pointer.

use std::process::Command;

use serde_json::json;

use crate::support::screens::{Clip, Display, frame_sizes};
use crate::support::service::Service;
use crate::support::until;

const FONT: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf";

/// Draws a portrait screen with `text` under its title, as a computer sends it: on its side.
fn portrait(text: &str) -> Clip {
    let line = format!("drawtext=fontfile={FONT}:text='{text}':x=30:y=90:fontsize=20:fontcolor=white");
    Clip::draw("360x480", &format!("{line},transpose=cclock"), "clip.mp4")
}

#[tokio::test]
async fn a_portrait_screen_is_turned_by_its_text_and_everything_shows_it_upright() {
    let clip = portrait("Delivery takes three days");
    let service = Service::start(&clip.source(), "").await;
    service.wait_for_screen("the turn", |screen| screen["rotation"] == 90 && screen["width"] == 360).await;
    assert_eq!(service.output(&["eyes", "now"]).await.lines().nth(1), Some("Delivery takes three days"));
    service.output(&["wait", "--text", "Delivery takes three days", "--region", "360x40+0+80"]).await;

    let png = service.fetch("/api/screen/frame").await.bytes().await.unwrap();
    assert_eq!(image::load_from_memory(&png).unwrap().to_rgb8().dimensions(), (360, 480));
    service.output(&["clip", "-o", "last.mp4"]).await;
    assert_eq!(frame_sizes(&service.path("last.mp4")).last(), Some(&(360, 480)));
    assert!(service.output(&["status"]).await.contains("360x480, turned by 90 degrees"));
}

#[tokio::test]
async fn a_denied_screen_is_withheld_before_it_is_turned_and_if_it_never_is() {
    let clip = portrait("Online banking");
    for rotate in ["'auto'", "0"] {
        let service =
            Service::start(&clip.source(), &format!("rotate = {rotate}\n[privacy]\nstrict = true")).await;
        service.wait_for_frames(1).await;
        for route in ["/api/screen/frame", "/api/screen/clip"] {
            let (status, refusal) = service.get(route).await;
            assert!(status.is_client_error() && refusal.to_string().contains("Online banking"), "{refusal}");
        }
    }
}

#[tokio::test]
async fn the_pointer_reaches_the_place_that_the_upright_picture_shows() {
    let display = Display::start("320x240", None);
    let variables = [("AFTERIMAGE_CONTROL__MODE", "confirm")];
    let service = Service::start_with(&display.source(), "rotate = 90", &variables).await;
    service.wait_for_screen("the turned picture", |screen| screen["width"] == 240).await;
    let (status, reply) =
        service.post("/api/input/pointer", json!({"action": "move", "x": 39, "y": 100})).await;
    assert_eq!(status, 200, "{reply}");
    let has_arrived = || {
        let output = Command::new("xdotool").arg("getmouselocation").env("DISPLAY", &display.name).output();
        output.unwrap().stdout.starts_with(b"x:100 y:200 ")
    };
    until("the pointer", async || has_arrived().then_some(())).await;
}
