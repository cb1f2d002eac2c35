//! Reads an uploaded video file from start to end, as fast as the caller asks.
//!
//! The container is recognised here and not by GStreamer, which would also follow a playlist onto the
//! network. Video and audio have a pipeline each, so that neither ever waits for the other.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use base::clock::Timestamp;
use gstreamer as gst;
use gstreamer::prelude::*;
use gstreamer_app::AppSink;

use super::check_size;
use super::frame::RawFrame;
use super::pipeline::{Pipeline, UPRIGHT_I420, VideoError};
use super::stream::running_time;
use crate::audio::SampleRate;
use crate::audio::convert::from_bytes;

const POLL_INTERVAL: gst::ClockTime = gst::ClockTime::from_mseconds(50);
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// A demuxer reads ahead, so its error arrives before the frames that it had already read.
const ERROR_GRACE_PERIOD: Duration = Duration::from_secs(3);
const MATROSKA_MAGIC: [u8; 4] = [0x1a, 0x45, 0xdf, 0xa3];
/// The boxes with which an MP4 or a MOV may begin.
const FIRST_BOXES: [&[u8]; 7] = [b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"styp"];

pub struct FileReader {
    video: Track,
    /// The audio track, until it ends or turns out not to exist.
    audio: Option<Track>,
    /// The position given to the next frame if it has no timestamp of its own.
    next_position: Duration,
    _file: File,
}

impl FileReader {
    /// Opens `file`, which needs no path. Returns `None` if its container is not supported.
    pub fn open(file: File) -> Result<Option<Self>, VideoError> {
        let mut head = [0; 8];
        let demuxer = match file.read_exact_at(&mut head, 0) {
            Ok(()) if head.starts_with(&MATROSKA_MAGIC) => "matroskademux",
            Ok(()) if FIRST_BOXES.contains(&&head[4..]) => "qtdemux",
            _ => return Ok(None),
        };
        let track = |pad: &str, elements: &str| {
            Track::start(&file, &format!("{demuxer} name=demuxer demuxer.{pad} ! decodebin ! {elements}"))
        };
        let hertz = SampleRate::INPUT.hertz();
        let mono = format!("audioconvert ! audioresample ! audio/x-raw,format=S16LE,channels=1,rate={hertz}");
        let video = track("video_0", UPRIGHT_I420)?;
        let audio = track("audio_0", &mono).ok();
        Ok(Some(Self { video, audio, next_position: Duration::ZERO, _file: file }))
    }

    /// Returns the duration that the file states, which is known once a frame has been read.
    pub fn duration(&self) -> Option<Duration> {
        self.video.output.query_duration::<gst::ClockTime>().map(Duration::from)
    }

    /// Returns the next frame, rotated upright, and its duration. Its timestamp is its position in the file.
    pub fn next_frame(&mut self) -> Result<Option<(RawFrame, Duration)>, VideoError> {
        let Some(sample) = self.video.pull()? else { return Ok(None) };
        let position = running_time(&sample).unwrap_or(self.next_position);
        let frame = RawFrame::from_sample(&sample, Timestamp::default() + position)?;
        check_size(frame.size())?;
        let stated = sample.buffer().and_then(|buffer| buffer.duration()).map(Duration::from);
        let duration = stated.filter(|stated| !stated.is_zero()).unwrap_or(frame.period());
        self.next_position = position + duration;
        Ok(Some((frame, duration)))
    }

    /// Returns the position and the next samples, at [`SampleRate::INPUT`]. Unreadable audio just ends.
    pub fn next_audio(&mut self) -> Option<(Duration, Vec<i16>)> {
        let mut audio = self.audio.take()?;
        let sample = audio.pull().ok()??;
        let position = running_time(&sample)?;
        self.audio = Some(audio);
        Some((position, from_bytes(&sample.buffer()?.map_readable().ok()?)))
    }
}

struct Track {
    pipeline: Pipeline,
    output: AppSink,
    has_delivered: bool,
    error: Option<VideoError>,
}

impl Track {
    fn start(file: &File, elements: &str) -> Result<Self, VideoError> {
        let pipeline = Pipeline::build(&format!(
            "filesrc location=/proc/self/fd/{} ! {elements} \
             ! appsink name=output sync=false max-buffers=2 enable-last-sample=false",
            file.as_raw_fd()
        ))?;
        pipeline.play()?;
        Ok(Self { output: pipeline.element("output"), pipeline, has_delivered: false, error: None })
    }

    fn pull(&mut self) -> Result<Option<gst::Sample>, VideoError> {
        let started = Timestamp::now();
        loop {
            if let Some(sample) = self.output.try_pull_sample(POLL_INTERVAL) {
                self.has_delivered = true;
                return Ok(Some(sample));
            }
            let has_ended = self.output.is_eos();
            self.error = self.error.take().or(self.pipeline.check().err());
            if has_ended
                || self.error.is_some() && (!self.has_delivered || started.elapsed() > ERROR_GRACE_PERIOD)
            {
                return self.error.take().map_or(Ok(None), Err);
            } else if started.elapsed() > STALL_TIMEOUT {
                let seconds = STALL_TIMEOUT.as_secs();
                return Err(VideoError(format!("its decoder gave nothing for {seconds} s")));
            }
        }
    }
}
