//! Plays a video file in real time, as if it were a screen.

use std::path::{Path, PathBuf};
use std::time::Duration;

use base::clock::Timestamp;

use super::{FrameCounters, FrameSource, sleep_until};
use crate::media::{FileTrack, RawFrame, TrackId, TrueColour, VideoError, clock_time};
use crate::video::{FaultKind, ScreenError};

/// A frame that is this late is dropped, since a live source would have overwritten it.
const MAX_LATENESS: Duration = Duration::from_secs(2);
/// Slower files have their frames repeated, or the wait between two would look like a lost signal.
const MAX_PERIOD: Duration = Duration::from_millis(200);

pub struct FileSource {
    path: PathBuf,
    looped: bool,
    /// The current pass through the file, which is absent once the file has ended.
    pass: Option<FilePass>,
    upcoming: Option<RawFrame>,
    shown: Option<RawFrame>,
    counters: FrameCounters,
}

impl FileSource {
    pub fn open(path: &Path, looped: bool) -> Result<Self, ScreenError> {
        let pass = Some(FilePass::start(path)?);
        Ok(Self {
            path: path.to_owned(),
            looped,
            pass,
            upcoming: None,
            shown: None,
            counters: FrameCounters::default(),
        })
    }

    /// Returns the last frame again, with the timestamp at which the next is due.
    fn repeat(&self) -> Option<RawFrame> {
        let shown = self.shown.as_ref()?;
        Some(shown.with_timestamp(shown.at + shown.period().min(MAX_PERIOD)))
    }

    fn read_ahead(&mut self, timeout: Duration) -> Result<(), ScreenError> {
        let earliest = self.repeat().map(|repeat| repeat.at);
        let Some(pass) = &mut self.pass else { return Ok(()) };
        self.upcoming = pass.pull(earliest, timeout).map_err(|error| unplayable(&self.path, error))?;
        if let Some(frame) = &mut self.upcoming {
            // A damaged file's times may run backwards; a screen's never do.
            let floor = self.shown.as_ref().map_or(frame.at, |shown| shown.at + Duration::from_millis(1));
            frame.at = frame.at.max(floor);
            return Ok(());
        }
        if pass.track.output.is_eos() {
            if pass.anchor.is_none() {
                return Err(unplayable(&self.path, "it holds no video"));
            }
            // The old decoder's frames are freed before the next decoder allocates its own.
            self.pass = None;
            self.pass = self.looped.then(|| FilePass::start(&self.path)).transpose()?;
        }
        Ok(())
    }
}

impl FrameSource for FileSource {
    fn next_frame(&mut self, timeout: Duration) -> Result<Option<RawFrame>, ScreenError> {
        if self.upcoming.is_none() {
            self.read_ahead(timeout)?;
            if self.upcoming.is_none() && self.pass.is_some() {
                return Ok(None);
            }
        }
        // A screen keeps sending frames, so the last is repeated in the gaps of a file and after its end.
        let repeat = self.repeat().filter(|repeat| {
            let half_period = repeat.period().min(MAX_PERIOD) / 2;
            self.upcoming.as_ref().is_none_or(|next| next.at - repeat.at > half_period)
        });
        let is_due = repeat.as_ref().or(self.upcoming.as_ref()).is_some_and(|it| sleep_until(it.at, timeout));
        let Some(frame) = is_due.then(|| repeat.or_else(|| self.upcoming.take())).flatten() else {
            return Ok(None);
        };
        self.shown = Some(frame.clone());
        let too_late = frame.at.elapsed() > MAX_LATENESS;
        self.counters.lost += u64::from(too_late);
        Ok((!too_late).then_some(frame))
    }

    fn counters(&mut self) -> &mut FrameCounters {
        &mut self.counters
    }
}

/// One pass through the file, from its start.
struct FilePass {
    track: FileTrack,
    colour: TrueColour,
    /// The first frame's position in the file, and its time on our clock.
    anchor: Option<(Duration, Timestamp)>,
}

impl FilePass {
    fn start(path: &Path) -> Result<Self, ScreenError> {
        let missing =
            |cause: &dyn std::fmt::Display| FaultKind::NoDevice.error(format!("{}: {cause}", path.display()));
        if !path.metadata().map_err(|error| missing(&error))?.is_file() {
            return Err(missing(&"not a file"));
        }
        std::fs::File::open(path).map_err(|error| missing(&error))?;
        let track = FileTrack::build(path, TrackId::Video, 1).map_err(|error| unplayable(path, error))?;
        track.pipeline.play().map_err(|error| unplayable(path, error))?;
        Ok(Self { track, colour: TrueColour::default(), anchor: None })
    }

    /// Pulls the next frame. `earliest` is its time if it has no timestamp, or if it begins the pass.
    fn pull(
        &mut self,
        earliest: Option<Timestamp>,
        timeout: Duration,
    ) -> Result<Option<RawFrame>, VideoError> {
        let Some(sample) = self.track.output.try_pull_sample(clock_time(timeout)) else {
            return self.track.pipeline.check().map(|()| None);
        };
        let earliest = earliest.unwrap_or_else(Timestamp::now);
        let position = sample.buffer().and_then(|buffer| buffer.pts()).map(Duration::from);
        let (first_position, first_at) = *self.anchor.get_or_insert((position.unwrap_or_default(), earliest));
        let at = position.map_or(earliest, |position| first_at + position.saturating_sub(first_position));
        self.colour.frame(&sample, at).map(Some)
    }
}

fn unplayable(path: &Path, cause: impl std::fmt::Display) -> ScreenError {
    FaultKind::UnsupportedMode.error(format!("{} cannot be played: {cause}", path.display()))
}
