//! Records a session of xcalc, and notes independently of the recording what it showed and when.

use std::process::{Command, Stdio};

use image::{DynamicImage, GrayImage};

use super::screens::Display;
use super::service::Service;
use super::{Process, until};

/// The number of frames for which each state is left on the screen.
const SETTLE_FRAMES: u64 = 40;
/// The luma difference at which pixels stop matching. Encoding blurs black and white by less.
const LUMA_TOLERANCE: u8 = 110;

pub struct CalculatorRecording {
    pub service: Service,
    /// The states in order: cleared, 12+34, 7×8, a window in place of xcalc's missing history, and no window.
    pub states: Vec<CalculatorState>,
    _programs: (Process, Display),
}

/// One state of the screen. Times are in seconds from the start of the recording.
pub struct CalculatorState {
    pub name: &'static str,
    /// The time just before the last key that led to the state.
    pub caused_at: f64,
    /// A time at which the state was certainly on the screen.
    pub seen_at: f64,
    screen: GrayImage,
}

impl CalculatorRecording {
    pub async fn record(config: &str) -> Self {
        let display = Display::start("640x480", None);
        let run = |program: &str, arguments: &[&str]| {
            let mut command = Command::new(program);
            command.args(arguments).env("DISPLAY", &display.name).stderr(Stdio::null()).stdout(Stdio::null());
            Process(command.spawn().unwrap_or_else(|_| panic!("{program} is needed")))
        };
        let xdotool = |arguments: &str| {
            assert!(run("xdotool", &Vec::from_iter(arguments.split(' '))).0.wait().unwrap().success())
        };
        let xcalc = run("xcalc", &["-geometry", "400x460+220+10"]);
        // Keys go to the window under the pointer.
        xdotool("search --sync --onlyvisible --name Calculator mousemove 230 400");
        let service = Service::start(&display.source(), config).await;
        let mut screen = wait_for_new_screen(&service, &GrayImage::new(640, 480)).await.0;
        let id = service.record().await;
        let started: jiff::Timestamp =
            service.recording(&id).await["started"].as_str().unwrap().parse().unwrap();
        let since_start = |time: jiff::Timestamp| time.duration_since(started).as_secs_f64();

        let mut states =
            vec![CalculatorState { name: "0", caused_at: 0.0, seen_at: 0.0, screen: screen.clone() }];
        let mut window = None;
        for (name, sum) in
            [("46", Some("12+34")), ("56", Some("7*8")), ("a window", None), ("56 again", None)]
        {
            if let Some(sum) = sum {
                xdotool(&format!("type {sum}"));
                screen = wait_for_new_screen(&service, &screen).await.0;
            }
            let caused_at = since_start(jiff::Timestamp::now());
            let seen_at;
            match sum {
                Some(_) => xdotool("type ="),
                None => window = window.is_none().then(|| display.show("12+34=46  7*8=56")),
            }
            (screen, seen_at) = wait_for_new_screen(&service, &screen).await;
            states.push(CalculatorState {
                name,
                caused_at,
                seen_at: since_start(seen_at),
                screen: screen.clone(),
            });
        }
        service.stop_recording(&id).await;
        Self { service, states, _programs: (xcalc, display) }
    }
}

impl CalculatorState {
    /// Returns whether the image matches some region of this state's screen.
    pub fn shows(&self, part: &DynamicImage) -> bool {
        let part = part.to_luma8();
        let whole = &self.screen;
        let is_at = |left, top| {
            part.enumerate_pixels()
                .all(|(x, y, level)| level[0].abs_diff(whole[(left + x, top + y)][0]) < LUMA_TOLERANCE)
        };
        (0..=whole.height() - part.height())
            .any(|top| (0..=whole.width() - part.width()).any(|left| is_at(left, top)))
    }
}

/// Waits until the screen differs from `before` and has settled. Returns it and a time at which it showed.
async fn wait_for_new_screen(service: &Service, before: &GrayImage) -> (GrayImage, jiff::Timestamp) {
    let capture = async || {
        let png = service.fetch("/api/screen/frame").await.bytes().await.unwrap();
        image::load_from_memory(&png).ok().map(|image| image.to_luma8())
    };
    until("the screen to change and settle", async || {
        let first = capture().await.filter(|now| now != before)?;
        let time = jiff::Timestamp::now();
        let frames = service.status().await["screens"][0]["frames"].as_u64()?;
        service.wait_for_frames(frames + SETTLE_FRAMES).await;
        capture().await.filter(|now| *now == first).map(|now| (now, time))
    })
    .await
}
