//! A video file that someone has sent, read from end to end as fast as it is asked for.
//!
//! The container is recognised here and not by GStreamer, which would also follow a playlist onto
//! the network. Pictures and sound have a pipeline each, so that neither ever waits for the other.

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
use super::pipeline::{Pipeline, VideoError};
use crate::audio::Rate;
use crate::audio::convert::from_bytes;

const POLL: gst::ClockTime = gst::ClockTime::from_mseconds(50);
const STALL: Duration = Duration::from_secs(60);
/// A demuxer reads ahead, so its error comes before the pictures that it had read.
const LINGER: Duration = Duration::from_secs(3);
const MATROSKA: [u8; 4] = [0x1a, 0x45, 0xdf, 0xa3];
/// The boxes with which an MP4 or a MOV may begin.
const FIRST_BOXES: [&[u8]; 7] = [b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"styp"];

pub struct Movie {
    pictures: Track,
    /// `None` once it has ended, or has turned out not to exist.
    sound: Option<Track>,
    /// When the next picture is due, if it has no time of its own.
    due: Duration,
    _file: File,
}

impl Movie {
    /// `None` if it is in no container that we take. The file needs no name.
    pub fn open(file: File) -> Result<Option<Self>, VideoError> {
        let mut head = [0; 8];
        let demuxer = match file.read_exact_at(&mut head, 0) {
            Ok(()) if head.starts_with(&MATROSKA) => "matroskademux",
            Ok(()) if FIRST_BOXES.contains(&&head[4..]) => "qtdemux",
            _ => return Ok(None),
        };
        let track = |pad: &str, steps: &str| {
            Track::start(&file, &format!("{demuxer} name=demuxer demuxer.{pad} ! decodebin ! {steps}"))
        };
        let hertz = Rate::SPEECH.hertz();
        let mono = format!("audioconvert ! audioresample ! audio/x-raw,format=S16LE,channels=1,rate={hertz}");
        Ok(Some(Self {
            pictures: track(
                "video_0",
                "videoconvert ! video/x-raw,format=I420 ! videoflip video-direction=auto",
            )?,
            sound: track("audio_0", &mono).ok(),
            due: Duration::ZERO,
            _file: file,
        }))
    }

    /// What the file says of itself, once a picture has been read.
    pub fn length(&self) -> Option<Duration> {
        self.pictures.output.query_duration::<gst::ClockTime>().map(Duration::from)
    }

    /// The next picture, upright, and for how long it is shown. Its time is its place in the file.
    pub fn next_picture(&mut self) -> Result<Option<(RawFrame, Duration)>, VideoError> {
        let Some((position, sample)) = self.pictures.pull()? else { return Ok(None) };
        let position = position.unwrap_or(self.due);
        let frame = RawFrame::from_sample(&sample, Timestamp::default() + position)?;
        check_size(frame.size())?;
        let stated = sample.buffer().and_then(|buffer| buffer.duration()).map(Duration::from);
        let shown_for = stated.filter(|stated| !stated.is_zero()).unwrap_or(frame.period());
        self.due = position + shown_for;
        Ok(Some((frame, shown_for)))
    }

    /// The next samples, at [`Rate::SPEECH`], and their place. Sound that cannot be read just ends.
    pub fn next_sound(&mut self) -> Option<(Duration, Vec<i16>)> {
        let Ok(Some((Some(position), sample))) = self.sound.as_mut()?.pull() else {
            self.sound = None;
            return None;
        };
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
    fn start(file: &File, steps: &str) -> Result<Self, VideoError> {
        let pipeline = Pipeline::build(&format!(
            "filesrc location=/proc/self/fd/{} ! {steps} \
             ! appsink name=output sync=false max-buffers=2 enable-last-sample=false",
            file.as_raw_fd()
        ))?;
        pipeline.play()?;
        Ok(Self { output: pipeline.element("output"), pipeline, has_delivered: false, error: None })
    }

    fn pull(&mut self) -> Result<Option<(Option<Duration>, gst::Sample)>, VideoError> {
        let began = Timestamp::now();
        loop {
            if let Some(sample) = self.output.try_pull_sample(POLL) {
                // An edit list or reordered frames shift the timestamps, and the segment says by how much.
                let segment = sample.segment().and_then(|segment| segment.downcast_ref::<gst::ClockTime>());
                let position = segment.and_then(|segment| segment.to_running_time(sample.buffer()?.pts()));
                self.has_delivered = true;
                return Ok(Some((position.map(Duration::from), sample)));
            }
            let has_ended = self.output.is_eos();
            self.error = self.error.take().or(self.pipeline.check().err());
            if has_ended || self.error.is_some() && (!self.has_delivered || began.elapsed() > LINGER) {
                return self.error.take().map_or(Ok(None), Err);
            } else if began.elapsed() > STALL {
                return Err(VideoError(format!("its decoder gave nothing for {} s", STALL.as_secs())));
            }
        }
    }
}
