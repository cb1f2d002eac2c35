//! Tests the trial of pointing with hosts that really look for the disc in the picture that they get.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::*;
use protocol::Size;

use super::server::{MockHost, MockResponse, ReservedPort, props};
use super::*;
use crate::pointing::{Coordinates, PointingSpace};

/// Returns the centre of the red pixels, as fractions of the picture's sides, and those sides.
fn find_disc(request: &Value) -> ([f64; 2], [f64; 2]) {
    let parts = messages(request).iter().filter_map(|message| message["content"].as_array()).flatten();
    let url = parts.filter_map(|part| part["image_url"]["url"].as_str()).next().unwrap();
    let bytes = BASE64_STANDARD.decode(url.split_once(',').unwrap().1).unwrap().into();
    let picture = picture::Picture::decode(&EncodedImage { format: ImageFormat::Png, bytes }).unwrap();
    let size = picture.size();
    let pixels = size.to_rect().points().zip(picture.rgbx().chunks(4));
    let red = Vec::from_iter(pixels.filter(|(_, rgbx)| rgbx[1] < 100).map(|((x, y), _)| [x, y]));
    let sides = [size.width, size.height].map(f64::from);
    let mean = |axis: usize| red.iter().map(|at| f64::from(at[axis])).sum::<f64>() / red.len() as f64;
    ([0, 1].map(|axis| mean(axis) / sides[axis]), sides)
}

fn click(x: f64, y: f64) -> MockResponse {
    let function = json!({"name": "click", "arguments": json!({"y": y, "x": x}).to_string()});
    let call = json!({"index": 0, "id": "a", "type": "function", "function": function});
    MockResponse::Stream(event(json!({"tool_calls": [call]})) + &final_events("tool_calls"))
}

fn pointing_host(answer: fn([f64; 2], [f64; 2]) -> MockResponse) -> MockHost {
    MockHost::with(props(true, 1), move |request, _| {
        let (centre, sides) = find_disc(request);
        answer(centre, sides)
    })
}

#[tokio::test]
async fn a_models_space_is_found_once_and_shown_and_any_other_answer_leaves_it_unknown() {
    use PointingSpace::{Pixels, Thousandths, Unknown};
    let in_words = |[x, y]: [f64; 2], _| {
        MockResponse::text(&format!("[{{\"point_2d\": [{:.0}, {:.0}]}}].", x * 1000.0, y * 1000.0))
    };
    for (host, space, calls) in [
        (pointing_host(|[x, y], _| click(x * 1000.0 + 9.0, y * 1000.0 - 12.0)), Thousandths, 2),
        (pointing_host(|[x, y], [width, height]| click(x * width, y * height)), Pixels, 2),
        (pointing_host(in_words), Thousandths, 2),
        // This host has squeezed the picture into a square, whose pixels its model counts.
        (pointing_host(|[x, y], _| click(x * 896.0, y * 896.0)), Unknown, 1),
        (pointing_host(|_, _| click(818.0, 796.0)), Unknown, 2),
        (pointing_host(|_, _| MockResponse::text("I see a red disc.")), Unknown, 1),
    ] {
        let models = models(host.host(), None, None);
        assert_eq!(models.status().hosts[0].pointing, None);
        for _ in 0..2 {
            assert_eq!(models.pointing().await.unwrap().space, space);
        }
        assert_eq!((host.chats().len(), models.status().hosts[0].pointing), (calls, Some(space)));
    }
}

#[tokio::test]
async fn a_setting_or_a_model_without_vision_takes_no_trial() {
    for (vision, space) in [(true, PointingSpace::Pixels), (false, PointingSpace::NoVision)] {
        let host = MockHost::with(props(vision, 1), |_, _| MockResponse::text("No."));
        let config = config::HostConfig { pointing: Some(PointingSpace::Pixels), ..host.host() };
        let pointing = models(config, None, None).pointing().await.unwrap();
        assert_eq!((pointing.space, pointing.is_configured, host.chats().len()), (space, vision, 0));
    }
}

#[tokio::test]
async fn another_model_on_the_host_is_tried_again_and_a_failed_trial_is_not_kept() {
    let is_swapped = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&is_swapped);
    let host = ReservedPort::new().serve(move |path, request, earlier| {
        let is_swapped = flag.load(Ordering::SeqCst);
        match path {
            "/v1/models" => MockResponse::status(200, json!({"data": [{"id": is_swapped.to_string()}]})),
            "/v1/chat/completions" if earlier == 0 => MockResponse::error(503, "Loading model"),
            "/v1/chat/completions" => {
                let ([x, y], sides) = find_disc(request);
                let [width, height] = if is_swapped { sides } else { [1000.0; 2] };
                click(x * width, y * height)
            }
            _ => MockResponse::error(404, "File Not Found"),
        }
    });
    let models = models(host.host(), None, None);
    assert!(models.pointing().await.is_err());
    assert_eq!(models.pointing().await.unwrap().space, PointingSpace::Thousandths);
    is_swapped.store(true, Ordering::SeqCst);
    models.refresh().await;
    assert_eq!(models.pointing().await.unwrap().space, PointingSpace::Pixels);
}

#[test]
fn a_place_comes_back_to_within_a_pixel_or_two_in_every_space() {
    use PointingSpace::{NoVision, Pixels, Thousandths};
    for (width, height) in [(1920, 1080), (720, 400), (1080, 1920), (20, 20)] {
        for space in [Pixels, Thousandths, NoVision] {
            let coordinates = Coordinates::new(space, Size { width, height });
            for pixel in [[0, 0], [width - 1, height - 1], [width - 20, 19], [width / 3, height / 2]] {
                let back = coordinates.to_screen(coordinates.to_model(pixel).map(f64::from)).unwrap();
                assert!((0..2).all(|axis| back[axis].abs_diff(pixel[axis]) <= 2), "{pixel:?} in {space}");
            }
        }
    }
    let coordinates = Coordinates::new(Thousandths, Size { width: 1920, height: 1080 });
    assert_eq!(coordinates.to_model([1900, 20]), [989, 18]);
    assert_eq!(coordinates.to_screen([1000.0, 1000.0]), Some([1919, 1079]));
    assert_eq!([[1900.0, 20.0], [-1.0, 5.0]].map(|at| coordinates.to_screen(at)), [None; 2]);
}
