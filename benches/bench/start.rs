//! Compares the service's start-up time with a GStreamer pipeline that encodes one frame.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::clip::BenchCase;
use crate::report::{Table, millis, percentile};
use crate::service::Service;

const STARTS: usize = 9;
const ONE_FRAME: &str = "! qtdemux ! h264parse ! avdec_h264 ! identity eos-after=2 \
    ! x264enc speed-preset=ultrafast tune=zerolatency ! fakesink";
const METHOD: &str = "\
From starting the program, with an empty data folder; the median of nine. The baseline is `gst-launch-1.0`, from its start
until it has encoded one frame of the same file.";

pub fn run(cases: &[BenchCase]) -> Result<()> {
    let table = Table::new("Start", METHOD, &["Serving", "First frame kept", "Baseline"]);
    for case in cases {
        let clip = case.clip()?;
        let mut times = [(); 3].map(|()| Vec::new());
        for _ in 0..STARTS {
            let began = Instant::now();
            let service = Service::without_model(&clip, "")?;
            service.until_serving()?;
            times[0].push(began.elapsed());
            service.until("/api/status", |status| status["screens"][0]["frames"] != 0)?;
            times[1].push(began.elapsed());
            drop(service);

            let began = Instant::now();
            let mut bare = Command::new("gst-launch-1.0");
            bare.args(["-q", "filesrc", &format!("location={}", clip.display())]);
            ensure!(bare.args(ONE_FRAME.split_whitespace()).status()?.success(), "the baseline failed");
            times[2].push(began.elapsed());
        }
        table.row(&case.name, &times.map(|times| millis(percentile(&times, 50))));
    }
    Ok(())
}
