//! Reads an uploaded video file from start to end, as fast as the caller asks.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base::clock::Timestamp;
use gstreamer as gst;
use gstreamer::prelude::*;

use super::file_track::{FileTrack, TrackId};
use super::frame::RawFrame;
use super::pipeline::VideoError;
use super::stream::running_time;
use super::true_colour::TrueColour;
use crate::audio::convert::from_bytes;

const POLL_INTERVAL: gst::ClockTime = gst::ClockTime::from_mseconds(50);
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// A demuxer reads ahead, so its error arrives before the frames that it had already read.
const ERROR_GRACE_PERIOD: Duration = Duration::from_secs(3);
/// OBS writes up to six, and a broadcast camera eight.
const MAX_SOUND_TRACKS: usize = 8;

pub struct FileReader {
    video: Track,
    colour: TrueColour,
    /// The position given to the next frame if it has no timestamp of its own.
    next_position: Duration,
    path: PathBuf,
    _file: File,
}

impl FileReader {
    /// Opens `file`, which needs no path.
    pub fn open(file: File) -> Result<Self, VideoError> {
        let path = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let video = Track::start(&path, TrackId::Video)?;
        Ok(Self { video, colour: TrueColour::default(), next_position: Duration::ZERO, path, _file: file })
    }

    /// Returns whether the file is of a known format, once a frame has been asked for.
    pub fn is_recognised(&self) -> bool {
        self.video.file.contents().is_recognised
    }

    /// Returns the duration that the file states, which is known once a frame has been read.
    pub fn duration(&self) -> Option<Duration> {
        self.video.file.output.query_duration::<gst::ClockTime>().map(Duration::from)
    }

    /// Returns the next frame as it is shown, and its duration. Its timestamp is its position in the file.
    pub fn next_frame(&mut self) -> Result<Option<(RawFrame, Duration)>, VideoError> {
        let Some(sample) = self.video.pull()? else { return Ok(None) };
        let position = running_time(&sample).unwrap_or(self.next_position);
        let frame = self.colour.frame(&sample, Timestamp::default() + position)?;
        let stated = sample.buffer().and_then(|buffer| buffer.duration()).map(Duration::from);
        let duration = stated.filter(|stated| !stated.is_zero()).unwrap_or(frame.period());
        self.next_position = position + duration;
        Ok(Some((frame, duration)))
    }

    /// Returns the position up to which the file repeats its last frame, once that has been read.
    pub fn repeats_until(&self) -> Timestamp {
        Timestamp::default() + self.video.file.contents().repeats_until
    }

    /// Starts to decode the sound tracks, once a frame has been read. Also returns how many more the file has.
    pub fn open_sound(&self) -> (Vec<SoundReader>, usize) {
        let contents = self.video.file.contents();
        let start = |number| Track::start(&self.path, TrackId::Sound(number)).ok().map(SoundReader);
        let readers = Vec::from_iter((0..contents.sound_tracks.min(MAX_SOUND_TRACKS)).filter_map(start));
        let left_out = contents.sound_tracks + contents.sound_tracks_without_decoder - readers.len();
        (readers, left_out)
    }
}

pub struct SoundReader(Track);

impl SoundReader {
    /// Returns the next samples, in mono at [`INPUT`](crate::audio::SampleRate::INPUT), and their position.
    pub fn next_samples(&mut self) -> Result<Option<(Timestamp, Vec<i16>)>, VideoError> {
        while let Some(sample) = self.0.pull()? {
            // Samples without a position are those that an edit has cut off.
            if let Some((position, buffer)) = running_time(&sample).zip(sample.buffer()) {
                return Ok(Some((Timestamp::default() + position, from_bytes(&buffer.map_readable()?))));
            }
        }
        Ok(None)
    }
}

struct Track {
    file: FileTrack,
    has_delivered: bool,
    error: Option<VideoError>,
}

impl Track {
    fn start(path: &Path, id: TrackId) -> Result<Self, VideoError> {
        // Blocks of sound are small, and handing over each by itself would cost more than decoding it.
        let max_buffers = if id == TrackId::Video { 2 } else { 256 };
        let file = FileTrack::build(path, id, max_buffers)?;
        // An error may come this soon or later, and either way is the first result.
        Ok(Self { error: file.pipeline.play().err(), file, has_delivered: false })
    }

    fn pull(&mut self) -> Result<Option<gst::Sample>, VideoError> {
        let started = Timestamp::now();
        loop {
            if let Some(sample) = self.file.output.try_pull_sample(POLL_INTERVAL) {
                self.has_delivered = true;
                return Ok(Some(sample));
            }
            let has_ended = self.file.output.is_eos();
            self.error = self.error.take().or(self.file.pipeline.check().err());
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
