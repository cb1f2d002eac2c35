//! Times each replay stage from the model's tool call, compared with saving a clip and running ffmpeg.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::clip::{BenchCase, ffmpeg};
use crate::host::ModelRequest;
use crate::report::{Table, millis, percentile};
use crate::scenes::{FPS, FRAMES, Message, Rect};
use crate::service::{Playback, ReplayMode, Service};

const STAGES: [&str; 3] = ["endpoint", "overview", "detail"];
const TRIES: usize = 5;
const METHOD: &str = "\
From the tool call to the request that brings a stage's pictures, with a model that answers at once: the first of five
questions, and their median. The baseline saves the same recording as a clip and runs ffmpeg for the last keyframe, a
mosaic of keyframes, and a frame and a crop of each message. It is told where the messages are, does no OCR, and has
the machine to itself.";

pub fn run(cases: &[BenchCase]) -> Result<()> {
    let table = Table::new(
        "Stages",
        METHOD,
        &["   Stage", "First question", "  Median", "Clip and ffmpeg", "Times sooner"],
    );
    for case in cases {
        let folder = TempDir::new()?;
        let mut service = Service::start(&case.clip()?, Playback::Once)?;
        service.wait_for_frames(FRAMES)?;
        fs::write(folder.path().join("ring.mp4"), service.get("/api/screen/clip?seconds=60")?)?;
        let ours = tries(|| Ok(arrivals(&service.ask(ReplayMode::Progressive)?)))?;
        drop(service);
        let theirs = tries(|| by_ffmpeg(folder.path(), case.scene.messages()))?;

        for (stage, (ours, theirs)) in STAGES.iter().zip(ours.iter().zip(&theirs)) {
            let cells = match ours[..] {
                [first, ..] if ours.len() == TRIES => {
                    let (ours, theirs) = (percentile(ours, 50), percentile(theirs, 50));
                    [
                        millis(first),
                        millis(ours),
                        millis(theirs),
                        format!("{:.1}", theirs.div_duration_f64(ours)),
                    ]
                }
                _ => [format!("sent {} of {TRIES}", ours.len()), "".into(), "".into(), "".into()],
            };
            table.row(&case.name, &[&[stage.to_string()], &cells[..]].concat());
        }
    }
    Ok(())
}

/// Returns each stage's time in every try that reached it.
fn tries(mut measure: impl FnMut() -> Result<Vec<Duration>>) -> Result<[Vec<Duration>; 3]> {
    let mut stages = STAGES.map(|_| Vec::new());
    for _ in 0..TRIES {
        stages.iter_mut().zip(measure()?).for_each(|(times, time)| times.push(time));
    }
    Ok(stages)
}

/// Returns the arrival time of each request that has an image which the previous one lacked.
fn arrivals(requests: &[ModelRequest]) -> Vec<Duration> {
    let is_new = |at: usize, image| at == 0 || !requests[at - 1].images.contains(image);
    let fresh = requests
        .iter()
        .enumerate()
        .filter(|(at, request)| request.images.iter().any(|image| is_new(*at, image)));
    fresh.map(|(_, request)| request.since_call).collect()
}

fn by_ffmpeg(folder: &Path, messages: &[Message]) -> Result<Vec<Duration>> {
    let endpoint = vec![
        "-i ring.mp4 -c copy clip.mp4".to_owned(),
        "-skip_frame nokey -sseof -2.5 -i clip.mp4 -vf scale=960:-2 -update 1 end.jpg".to_owned(),
    ];
    let overview = vec![
        "-skip_frame nokey -i clip.mp4 -vf scale=320:-2,tile=4x3 -frames:v 1 -update 1 mosaic.jpg".to_owned(),
    ];
    let detail = messages.iter().map(|message| {
        let seconds = message.first_frame as f64 / FPS as f64;
        let Rect { x, y, width, height } = message.rect;
        let one = "-frames:v 1 -update 1";
        format!("-ss {seconds:.3} -i clip.mp4 -vf scale=960:-2 {one} frame.jpg -vf crop={width}:{height}:{x}:{y} {one} crop.jpg")
    });
    let start = Instant::now();
    let run_stage = |commands: Vec<String>| {
        for arguments in commands {
            ensure!(ffmpeg(&arguments).current_dir(folder).status()?.success(), "ffmpeg {arguments} failed");
        }
        Ok(start.elapsed())
    };
    [endpoint, overview, detail.collect()].into_iter().map(run_stage).collect()
}
