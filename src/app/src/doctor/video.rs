//! Checks the screens' sources, the encoder and the decoder.

use std::time::Duration;

use base::clock::Timestamp;
use base::config;
use devices::media::{Encoder, EncoderKind, EncoderRoute, FeedMode, RawFrame};
use devices::video::{DeviceProbe, FaultKind, ScreenError};
use devices::{media, video};
use protocol::Size;
use protocol::status::{ScreenState, ScreenStatus};
use tokio_util::sync::CancellationToken;

use super::Check;

const FRAME_TIMEOUT: Duration = Duration::from_secs(5);
/// Every encoder supports this size.
const TEST_SIZE: Size = Size { width: 640, height: 480 };

/// Prefers any screens that the running service reports, because its flags may have chosen other sources.
pub fn check(screens: &[config::ScreenConfig], reported: &[ScreenStatus]) -> Vec<Check> {
    if let Err(error) = media::init() {
        return vec![Check::failed("video", error, "Install GStreamer and its base plugins.")];
    }
    let mut checks: Vec<_> = match reported {
        [_, ..] => reported.iter().map(evaluate_reported).collect(),
        [] => screens.iter().map(|screen| check_screen(screen, screens)).collect(),
    };
    checks.push(check_encoder());
    checks
}

fn evaluate_reported(screen: &ScreenStatus) -> Check {
    let ScreenStatus { name, state, width, height, .. } = screen;
    let [error, fix, reason] =
        [&screen.error, &screen.cure, &screen.reason].map(|text| text.as_deref().unwrap_or_default());
    let part = format!("screen {name}");
    match state {
        ScreenState::Live => Check::ok(part, format!("the service gets pictures of {width}x{height}")),
        ScreenState::Off => Check::warning(part, "it is switched off", "Set `screen.source`."),
        ScreenState::Paused if !reason.is_empty() => Check::warning(
            part,
            format!("capture is paused, because {reason}"),
            "It goes on by itself once the companion reports otherwise.",
        ),
        ScreenState::Paused => Check::warning(part, "capture is paused", "Run `afterimage resume`."),
        _ => Check::failed(part, format!("it {}: {error}", state.predicate()), fix),
    }
}

fn check_screen(screen: &config::ScreenConfig, all: &[config::ScreenConfig]) -> Check {
    let part = format!("screen {}", screen.name);
    let checked = match screen.source {
        config::ScreenSource::None => Ok(Check::warning(&part, "it is switched off", "Set `screen.source`.")),
        config::ScreenSource::Auto | config::ScreenSource::Device(_) => {
            video::probe(screen, all).and_then(|probe| check_device(&part, probe))
        }
        config::ScreenSource::File(_) | config::ScreenSource::X11(_) | config::ScreenSource::Vnc(_) => {
            first_frame(screen).map(|frame| {
                Check::ok(&part, format!("{} gives pictures of {}", screen.source, frame.size()))
            })
        }
    };
    checked.unwrap_or_else(|error| {
        Check::failed(part, format!("{}: {error}", error.kind.state()), error.kind.fix())
    })
}

fn check_device(part: &str, probe: DeviceProbe) -> Result<Check, ScreenError> {
    const LOAD_EDID: &str = "Start the service, which loads it.";
    let device = probe.device;
    match (probe.mode, probe.lacks_edid) {
        (Ok(mode), false) => Ok(Check::ok(part, format!("{device} gives {mode}"))),
        (Ok(mode), true) => Ok(Check::warning(
            part,
            format!("{device} gives {mode}, but lacks the configured EDID"),
            LOAD_EDID,
        )),
        (Err(error), true) if error.kind == FaultKind::NoSignal => Ok(Check::warning(
            part,
            format!("{device} lacks the configured EDID, so the computer sees no monitor"),
            LOAD_EDID,
        )),
        (Err(error), _) => Err(error.kind.error(format!("{device}: {error}"))),
    }
}

fn first_frame(screen: &config::ScreenConfig) -> Result<RawFrame, ScreenError> {
    let mut source = video::open(screen, &[], None)?;
    let began = Timestamp::now();
    while began.elapsed() < FRAME_TIMEOUT {
        if let Some(frame) = source.next_frame(FRAME_TIMEOUT / 10)? {
            return Ok(frame);
        }
    }
    Err(FaultKind::NoSignal.error(format!("no picture came within {} s", FRAME_TIMEOUT.as_secs())))
}

/// Tries the encoders in the order that the service does.
fn check_encoder() -> Check {
    let mut failures = Vec::new();
    for kind in EncoderKind::available() {
        match round_trip(kind) {
            Ok(decoder) if failures.is_empty() => {
                let finding = format!("a test picture went through {} and {decoder}", kind.name());
                return Check::ok("encoder", finding);
            }
            Ok(_) => {
                let finding = format!("{} works, in place of {}", kind.name(), failures.join("; "));
                let fix = "See the kernel's log for a hardware encoder's trouble.";
                return Check::warning("encoder", finding, fix);
            }
            Err(error) => failures.push(format!("{}: {error}", kind.name())),
        }
    }
    let finding = if failures.is_empty() { "none is installed".to_owned() } else { failures.join("; ") };
    Check::failed("encoder", finding, FaultKind::NoEncoder.fix())
}

/// Encodes and decodes a test frame, and returns the decoder's name.
fn round_trip(kind: EncoderKind) -> Result<&'static str, Box<dyn std::error::Error>> {
    let card = picture::text_card("Afterimage");
    let frame = RawFrame::from_picture(&card.resized(card.size().to_rect(), TEST_SIZE), Timestamp::now())?;
    let mut encoder = Encoder::start(EncoderRoute { kind, feed: FeedMode::Copy }, &frame)?;
    // A parser may hold one frame back until the next begins.
    for number in 0..3 {
        encoder.submit(&frame.with_timestamp(frame.at + frame.period() * number));
    }
    let (_, packet) = encoder.receive(2 * FRAME_TIMEOUT)?.ok_or("it gave nothing")?;
    media::decode_last(&[&packet], &CancellationToken::new())?;
    Ok(media::decoder_name(packet.stream.codec)?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn resume_is_not_the_fix_for_a_locked_computer() {
        let screen = json!({
            "name": "main", "state": "paused", "width": 0, "height": 0,
            "frames": 0, "dropped": 0, "damaged": 0, "kept_seconds": 0, "kept_bytes": 0,
        });
        let screen = serde_json::from_value(screen).unwrap();
        let paused = evaluate_reported(&screen);
        assert!(paused.cure.unwrap().contains("resume"));
        let locked = evaluate_reported(&ScreenStatus { reason: Some("it is locked".into()), ..screen });
        assert!(locked.finding.ends_with("it is locked") && !locked.cure.unwrap().contains("resume"));
    }
}
