//! Compares the service's CPU time and memory with a GStreamer pipeline that only decodes and encodes.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::clip::BenchCase;
use crate::report::Table;
use crate::scenes::{FPS, FRAMES};
use crate::service::{Playback, Process, ReplayMode, Service};

const BARE_RECORDER: &str = "! qtdemux ! h264parse ! avdec_h264 \
    ! x264enc speed-preset=ultrafast tune=zerolatency bitrate=6000 key-int-max=30 ! fakesink sync=true";
/// Linux reports CPU time in hundredths of a second on every architecture.
const TICKS_PER_SECOND: f64 = 100.0;
const RING_FRAMES: usize = 60 * FPS;
const METHOD: &str = "\
Both play the clip at once, so that the machine's drift cancels, and both pay for decoding it. CPU is a share of one
core over nine seconds. Memory is peak resident size: with the ring's minute full, and then after a question.";

pub fn run(cases: &[BenchCase]) -> Result<()> {
    let headings = [
        "Service CPU",
        "Bare CPU",
        "Ratio",
        "Ring full",
        "After a question",
        "Bare memory",
        "Dropped frames",
    ];
    let table = Table::new("Footprint", METHOD, &headings);
    for case in cases {
        let clip = case.clip()?;
        let mut service = Service::start(&clip, Playback::Looped)?;
        let first = service.wait_for_frames(1)?.frames;
        let mut bare = bare_recorder(&clip)?;

        service.wait_for_frames(first + 2 * FPS)?;
        let before = (cpu_seconds(&service.process)?, cpu_seconds(&bare)?);
        let start = std::time::Instant::now();
        service.wait_for_frames(first + FRAMES - FPS)?;
        ensure!(bare.0.try_wait()?.is_none(), "the bare recorder ended early: is the machine busy?");
        let (ours, theirs) = (cpu_seconds(&service.process)? - before.0, cpu_seconds(&bare)? - before.1);
        let elapsed = start.elapsed().as_secs_f64();
        let bare_memory = peak_memory(&bare)?;
        drop(bare);

        let dropped = service.wait_for_frames(RING_FRAMES + FPS)?.dropped;
        let ring_full = peak_memory(&service.process)?;
        service.ask(ReplayMode::Final)?;
        let [our_share, their_share] =
            [ours, theirs].map(|seconds| format!("{:.0}%", 100.0 * seconds / elapsed));
        let ratio = format!("{:.2}", ours / theirs);
        let after = peak_memory(&service.process)?;
        table.row(
            &case.name,
            &[our_share, their_share, ratio, ring_full, after, bare_memory, dropped.to_string()],
        );
    }
    Ok(())
}

fn bare_recorder(clip: &Path) -> Result<Process> {
    let mut command = Command::new("gst-launch-1.0");
    command
        .args(["-q", "filesrc", &format!("location={}", clip.display())])
        .args(BARE_RECORDER.split_whitespace());
    Ok(Process(command.spawn().context("starting gst-launch-1.0")?))
}

/// Returns the user and system time of the process and of the children that it has waited for.
pub fn cpu_seconds(process: &Process) -> Result<f64> {
    cpu_seconds_of(process.0.id())
}

pub fn own_cpu_seconds() -> Result<f64> {
    cpu_seconds_of(std::process::id())
}

fn cpu_seconds_of(process: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let (_, after_name) = stat.rsplit_once(')').context("a process has no name")?;
    let ticks = after_name.split_whitespace().skip(11).take(4).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

pub fn peak_memory(process: &Process) -> Result<String> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.0.id()))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("a process has ended")?;
    Ok(format!("{} MiB", peak.trim_end_matches("kB").trim().parse::<u64>()? / 1024))
}
