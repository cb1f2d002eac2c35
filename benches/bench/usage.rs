//! Reads the CPU time and memory of processes.

use std::fs;

use anyhow::{Context, Result};

use crate::service::Process;

/// Linux reports CPU time in hundredths of a second on every architecture.
const TICKS_PER_SECOND: f64 = 100.0;

/// Returns the user and system time of this process and of the children that it has waited for.
pub fn own_cpu_seconds() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let (_, after_name) = stat.rsplit_once(')').context("a process has no name")?;
    let ticks = after_name.split_whitespace().skip(11).take(4).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

pub fn peak_memory(process: &Process) -> Result<String> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.0.id()))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("a process has ended")?;
    Ok(format!("{} MiB", peak.trim_end_matches("kB").trim().parse::<u64>()? / 1024))
}
