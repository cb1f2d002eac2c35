//! Turning a video file into segments like those of a live recording.
//!
//! Every picture is indexed, but a still screen is encoded only now and then. All of it blocks.

use std::fmt::Display;
use std::fs::File;
use std::time::Duration;

use base::clock::Timestamp;
use capture::Mode;
use capture::change::{Change, Indexer, Look};
use devices::media::{Encoder, EncoderKind, Feed, Movie, Packet, RawFrame, Route};

use super::RecordingError;
use super::cutter::{Cut, Cutter, SEGMENT};
use super::interval::{Interval, Millis};
use super::segment::Take;
use super::soundtrack::Soundtrack;

/// The file's own encoder goes on sharpening a new picture for about this long.
const SETTLING: Millis = Millis(200);
/// Long enough for each such picture to be a keyframe, at which a segment can end.
const STILL_EVERY: Millis = Millis(2500);
/// Where a file of variable rate holds a picture, a screen would send it again. The index needs
/// those repeats for a while, to learn that the picture has no noise.
const REPEAT_EVERY: Millis = Millis(33);
const REPEATED_FOR: Millis = Millis(2000);
/// A damaged time could otherwise keep the box repeating one picture for days.
const LONGEST_HOLD: Millis = Millis(12 * 3_600_000);
/// Sound may outlast the pictures by this much in a file that is whole.
const SHORTFALL: Millis = Millis(1000);
const ENCODER_PATIENCE: Duration = Duration::from_secs(60);

pub struct Transcoder {
    /// As the file states it.
    pub length: Option<Millis>,
    movie: Movie,
    /// The first picture's place in the file.
    origin: Timestamp,
    /// Read, and not yet indexed.
    upcoming: Option<(RawFrame, Duration)>,
    shown: RawFrame,
    showing: Interval,
    indexed_at: Millis,
    changed_at: Millis,
    encoded_at: Millis,
    indexer: Option<(Mode, Indexer, Vec<Look>)>,
    encoder: Option<Encoder>,
    cutter: Cutter,
    soundtrack: Soundtrack,
}

impl Transcoder {
    /// Reads the first picture, so that a file without any is refused here.
    pub fn open(file: File) -> Result<Self, RecordingError> {
        let unreadable = |cause: &dyn Display| {
            RecordingError::Unplayable(format!(
                "no picture could be read from it. It may hold only sound, need a decoder that is not \
                 installed, or have been cut off before its index ({cause})"
            ))
        };
        let foreign = || RecordingError::Unplayable("it is not an MP4, MOV, MKV or WebM file".into());
        let mut movie = Movie::open(file).map_err(|error| unreadable(&error))?.ok_or_else(foreign)?;
        let first = movie.next_picture().map_err(|error| unreadable(&error))?;
        let first = first.ok_or_else(|| unreadable(&"it ends too soon"))?;
        let origin = first.0.at;
        Ok(Self {
            length: movie.length().map(|length| (Timestamp::default() + length - origin).into()),
            movie,
            origin,
            shown: first.0.clone(),
            upcoming: Some(first),
            showing: Interval::default(),
            indexed_at: Millis(-1),
            changed_at: Millis::ZERO,
            encoded_at: Millis::ZERO,
            indexer: None,
            encoder: None,
            cutter: Cutter::new(Millis::ZERO, Millis::NEVER),
            soundtrack: Soundtrack::default(),
        })
    }

    /// Does one picture's work, and gives whether there is more.
    pub fn step(&mut self) -> Result<bool, RecordingError> {
        let next_at =
            self.upcoming.as_ref().map_or(self.showing.end, |(next, _)| (next.at - self.origin).into());
        let is_fresh = self.indexed_at - self.showing.start < REPEATED_FOR;
        let repeat_at = if is_fresh { self.indexed_at + REPEAT_EVERY } else { self.encoded_at + STILL_EVERY };
        if next_at - self.indexed_at > LONGEST_HOLD {
            return Err(self.broken("its times jump by hours"));
        } else if next_at - repeat_at > REPEAT_EVERY {
            return self.take(repeat_at).map(|()| true);
        }
        let Some((frame, shown_for)) = self.upcoming.take() else {
            let stated = self.length.filter(|&length| length - self.showing.end > SHORTFALL);
            return stated.map_or(Ok(false), |length| {
                Err(self.broken(format!("its pictures stop short of {length}")))
            });
        };
        // A damaged file's times may run backwards; a recording's never do.
        let start = next_at.max(self.indexed_at + Millis(1));
        let end = Millis::from(frame.at + shown_for - self.origin).max(start + Millis(1));
        (self.shown, self.showing) = (frame, Interval { start, end });
        self.take(start)?;
        self.upcoming = self.movie.next_picture().map_err(|error| self.broken(error))?;
        Ok(true)
    }

    /// Ends the last segment, however the reading ended.
    pub fn finish(&mut self) {
        self.cutter.finish(self.showing.end);
    }

    pub fn take_cuts(&mut self) -> Vec<Cut> {
        let mut cuts = self.cutter.take_cuts();
        for cut in &mut cuts {
            let Cut::Segment(segment) = cut else { continue };
            while !self.soundtrack.reaches(segment.interval.end)
                && let Some((position, samples)) = self.movie.next_sound()
            {
                if Timestamp::default() + position >= self.origin {
                    self.soundtrack.push((Timestamp::default() + position - self.origin).into(), &samples);
                }
            }
            segment.sound = self.soundtrack.take(segment.interval);
        }
        cuts
    }

    fn index(&mut self) -> Result<Vec<Change>, RecordingError> {
        let size = self.shown.size();
        let serial =
            self.indexer.take_if(|(mode, ..)| mode.size != size).map_or(0, |(mode, ..)| mode.serial + 1);
        let (_, indexer, looks) = self.indexer.get_or_insert_with(|| {
            (Mode { size, serial }, Indexer::new(size.width as usize, size.height as usize), Vec::new())
        });
        let changes = self.shown.read_luma(|luma| indexer.index(luma))?;
        // The first picture changes every tile.
        looks.resize(looks.len().max(changes.len()), Look::default());
        changes.iter().for_each(|change| looks[usize::from(change.tile)] = change.look);
        Ok(changes)
    }

    /// Indexes the picture that is shown, and encodes it if that is worth while.
    fn take(&mut self, at: Millis) -> Result<(), RecordingError> {
        let changes = self.index()?;
        self.indexed_at = at;
        if !changes.is_empty() {
            self.changed_at = at;
        }
        let is_settling = at == self.showing.start && at - self.changed_at <= SETTLING;
        if changes.is_empty() && !is_settling && at - self.encoded_at < STILL_EVERY {
            return Ok(());
        }
        let packet = self.packet_of(&self.shown.again_at(Timestamp::default() + at.duration()))?;
        let (mode, _, looks) = self.indexer.as_ref().expect("it has just been indexed");
        let looks = if packet.keyframe { looks.as_slice().into() } else { Box::default() };
        self.cutter.push(Take { at, period: SEGMENT, mode: *mode, changes, looks, packet });
        self.encoded_at = at;
        Ok(())
    }

    fn packet_of(&mut self, frame: &RawFrame) -> Result<Packet, RecordingError> {
        let encoder = match self.encoder.take().filter(|encoder| encoder.accepts(frame)) {
            Some(encoder) => self.encoder.insert(encoder),
            None => {
                // Software comes first, which leaves a Pi's one codec block to capture.
                let kind = EncoderKind::available().into_iter().min_by_key(|kind| kind.is_hardware());
                let route = Route { kind: kind.ok_or(RecordingError::NoEncoder)?, feed: Feed::Copy };
                self.encoder.insert(Encoder::start(route, frame)?)
            }
        };
        encoder.submit(frame);
        Ok(encoder.collect(ENCODER_PATIENCE)?.ok_or(RecordingError::NoEncoder)?.1)
    }

    fn broken(&self, cause: impl Display) -> RecordingError {
        RecordingError::Invalid(format!("the file has no pictures after {}: {cause}", self.showing.end))
    }
}
