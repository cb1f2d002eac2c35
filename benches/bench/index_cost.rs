//! Compares the change index's time for each frame with that of copying the frame.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use capture::change::Indexer;
use picture::Luma;

use crate::clip::BenchCase;
use crate::report::{Table, millis, percentile};
use crate::scenes::{Canvas, FRAMES, HEIGHT, WIDTH};

/// A batch is too large for the CPU cache, so each frame is as cold as a freshly captured one.
const BATCH: usize = 60;

pub fn run(cases: &[BenchCase]) -> Result<()> {
    let table = Table::new(
        "Change index",
        "Time for one frame on one core, beside a plain copy of the same I420 frame. Medians over the scene.",
        &["Index a frame", "99th percentile", "Copy a frame", "Index / copy"],
    );
    for BenchCase { name, scene } in cases {
        let mut indexer = Indexer::new(WIDTH, HEIGHT);
        let mut copy = scene.frame(0);
        let (mut indexing, mut copying) = (Vec::new(), Vec::new());
        let mut frames = scene.frames();
        for _ in 0..FRAMES / BATCH {
            let batch: Vec<_> = frames.by_ref().take(BATCH).collect();
            indexing.extend(batch.iter().map(|frame| timed(|| indexer.index(&luma(frame)))));
            copying.extend(
                batch.iter().map(|frame| timed(|| black_box(&mut copy).planes.clone_from(&frame.planes))),
            );
        }
        let (index, copy) = (percentile(&indexing, 50), percentile(&copying, 50));
        let ratio = format!("{:.2}", index.div_duration_f64(copy));
        table.row(name, &[millis(index), millis(percentile(&indexing, 99)), millis(copy), ratio]);
    }
    Ok(())
}

fn luma(frame: &Canvas) -> Luma<'_> {
    Luma {
        samples: frame.luma(),
        width: frame.width,
        height: frame.height,
        stride: frame.width,
        step: 1,
        offset: 0,
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(work());
    start.elapsed()
}
