//! Prints results as Markdown tables, a row at a time.

use std::time::Duration;

use crate::scenes::{FPS, HEIGHT, WIDTH};

const FIRST_COLUMN_WIDTH: usize = 14;

pub fn preamble(seed: u64) {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let named = cpus
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(key, _)| matches!(key.trim(), "model name" | "Model"));
    let cpu = named.map_or(std::env::consts::ARCH, |(_, name)| name.trim());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("{cpu}, {cores} cores. Scenes of {WIDTH}x{HEIGHT} at {FPS} frames a second, seed {seed}.");
    if cfg!(debug_assertions) {
        println!("This is a debug build: its timings mean nothing.");
    }
}

/// A table whose first column names a scene. Each other column is as wide as its heading.
pub struct Table {
    widths: Vec<usize>,
}

impl Table {
    pub fn new(title: &str, method: &str, headings: &[&str]) -> Self {
        println!("\n## {title}\n\n{method}\n");
        let table = Self { widths: headings.iter().map(|heading| heading.len()).collect() };
        table.row("Scene", headings);
        let rules: String = table.widths.iter().map(|width| format!("{}:|", "-".repeat(width + 1))).collect();
        println!("|{}|{rules}", "-".repeat(FIRST_COLUMN_WIDTH + 2));
        table
    }

    pub fn row(&self, scene: &str, cells: &[impl ToString]) {
        let cells =
            cells.iter().zip(&self.widths).map(|(cell, width)| format!(" {:>width$} |", cell.to_string()));
        println!("| {scene:FIRST_COLUMN_WIDTH$} |{}", cells.collect::<String>());
    }
}

/// Returns the time that `percent` percent of `times` do not exceed. `times` must not be empty.
pub fn percentile(times: &[Duration], percent: usize) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort();
    sorted[(sorted.len() - 1) * percent / 100]
}

pub fn millis(time: Duration) -> String {
    let millis = time.as_secs_f64() * 1000.0;
    if millis < 10.0 { format!("{millis:.2} ms") } else { format!("{millis:.0} ms") }
}
