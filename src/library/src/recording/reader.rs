//! An interval of a recording, opened for reading. Only its change index is held in memory.
//!
//! All of it blocks.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use base::picture::Picture;
use capture::change::{ModeSpan, TileChange};
use devices::media::{decode_last, write_mp4};
use protocol::Size;
use tokio_util::sync::CancellationToken;

use super::RecordingError;
use super::interval::{Interval, Millis};
use super::segment::SegmentIndex;
use super::soundtrack::samples_in;

/// Selection counts in frames. So one that is shown for longer than this is repeated at 30 a second.
const MAX_TICK_LENGTH: Millis = Millis(100);
const REPEAT_INTERVAL_MS: usize = 33;

pub struct RecordingReader {
    pub interval: Interval,
    segments: Vec<IndexedSegment>,
    /// Never empty.
    ticks: Vec<Tick>,
}

struct IndexedSegment {
    interval: Interval,
    path: PathBuf,
    index: SegmentIndex,
}

/// A frame, or a repeat of one.
#[derive(Clone, Copy)]
struct Tick {
    at: Millis,
    segment: usize,
    frame: usize,
    is_repeat: bool,
}

impl RecordingReader {
    /// `segments` are those that reach into the interval, in order. There must be one.
    pub(super) fn open(interval: Interval, segments: Vec<(Interval, PathBuf)>) -> io::Result<Self> {
        let read = |(interval, path)| {
            Ok(IndexedSegment { interval, index: SegmentIndex::read(&File::open(&path)?)?, path })
        };
        let parts = segments.into_iter().map(read).collect::<io::Result<Vec<_>>>()?;
        let mut ticks = Vec::new();
        for (number, part) in parts.iter().enumerate() {
            for (frame, shown) in part.frame_intervals().enumerate() {
                let Some(seen) = shown.intersection(interval) else { continue };
                let end = if shown.length() > MAX_TICK_LENGTH { seen.end } else { seen.start + Millis(1) };
                let times = (seen.start.0..end.0).step_by(REPEAT_INTERVAL_MS).map(Millis);
                ticks.extend(times.map(|at| Tick {
                    at,
                    segment: number,
                    frame,
                    is_repeat: at > shown.start,
                }));
            }
        }
        if ticks.is_empty() {
            return Err(io::Error::other("a segment's file does not fit its row"));
        }
        Ok(Self { interval, segments: parts, ticks })
    }

    /// Ticks are numbered from zero, and are what [`Self::runs`] calls frames.
    pub fn ticks(&self) -> usize {
        self.ticks.len()
    }

    /// When a tick begins; for the one after the last, the excerpt's end.
    pub fn time(&self, tick: usize) -> Millis {
        self.ticks.get(tick).map_or(self.interval.end, |tick| tick.at)
    }

    /// The last that began by then, or else the first.
    pub fn tick_at(&self, time: Millis) -> usize {
        self.ticks.partition_point(|tick| tick.at <= time).saturating_sub(1)
    }

    pub fn size(&self, tick: usize) -> Size {
        self.segments[self.ticks[tick].segment].index.mode.size
    }

    /// Since the tick before.
    pub fn changes(&self, tick: usize) -> &[TileChange] {
        self.changes_of(&self.ticks[tick])
    }

    /// The change index, in one piece for each display mode.
    pub fn mode_spans(&self) -> Vec<ModeSpan<'_>> {
        let index = |tick: &Tick| &self.segments[tick.segment].index;
        let run = |ticks: &[Tick]| {
            let (first, mut opening) = (index(&ticks[0]), index(&ticks[0]).initial_tiles.clone());
            for change in first.frames[..=ticks[0].frame].iter().flat_map(|frame| &frame.changes) {
                opening[usize::from(change.tile)] = change.state;
            }
            ModeSpan {
                size: first.mode.size,
                initial_states: opening,
                changes: ticks.iter().map(|tick| self.changes_of(tick)).collect(),
            }
        };
        self.ticks.chunk_by(|a, b| index(a).mode == index(b).mode).map(run).collect()
    }

    pub fn decode(&self, tick: usize, cancel: &CancellationToken) -> Result<Picture, RecordingError> {
        let Tick { segment: part, frame, .. } = self.ticks[tick];
        let part = &self.segments[part];
        let packets = part.index.packets(&File::open(&part.path)?, part.keyframe_for(frame)..frame + 1)?;
        Ok(decode_last(&packets.iter().collect::<Vec<_>>(), cancel)?.to_picture()?)
    }

    /// At 16 kHz, and as long as the excerpt. Empty if it is all silence.
    pub fn audio(&self) -> Result<Vec<i16>, RecordingError> {
        let mut all = Vec::new();
        for IndexedSegment { interval, path, index } in &self.segments {
            let audio = index.audio(&File::open(path)?)?;
            all.resize(samples_in(interval.start - self.interval.start), 0);
            all.extend(audio.into_iter().skip(samples_in(self.interval.start - interval.start)));
        }
        all.resize(samples_in(self.interval.length()), 0);
        Ok(if all.iter().all(|&sample| sample == 0) { Vec::new() } else { all })
    }

    /// About how large [`Self::to_mp4`] would be.
    pub fn packet_bytes(&self) -> u64 {
        let places = self.ticks.iter().filter(|tick| !tick.is_repeat);
        places
            .map(|tick| &self.segments[tick.segment].index.frames[tick.frame].byte_range)
            .map(|it| it.end - it.start)
            .sum()
    }

    /// An MP4 without sound, and when it starts: at the keyframe before the excerpt. The picture
    /// before a gap is held through it.
    pub fn to_mp4(&self) -> Result<(Millis, File), RecordingError> {
        let (mut times, mut packets) = (Vec::new(), Vec::new());
        for ticks in self.ticks.chunk_by(|a, b| a.segment == b.segment) {
            let part = &self.segments[ticks[0].segment];
            let frames = part.keyframe_for(ticks[0].frame)..ticks[ticks.len() - 1].frame + 1;
            times.extend(part.index.frames[frames.clone()].iter().map(|frame| frame.at));
            packets.extend(part.index.packets(&File::open(&part.path)?, frames)?);
        }
        times.push(self.interval.end);
        let shown_for = times.windows(2).map(|pair| (pair[1] - pair[0]).max(Millis(1)).duration());
        Ok((times[0], write_mp4(packets.iter().zip(shown_for))?))
    }

    fn changes_of(&self, tick: &Tick) -> &[TileChange] {
        if tick.is_repeat { &[] } else { &self.segments[tick.segment].index.frames[tick.frame].changes }
    }
}

impl IndexedSegment {
    /// When each frame was on the screen.
    fn frame_intervals(&self) -> impl Iterator<Item = Interval> {
        let starts = || self.index.frames.iter().map(|frame| frame.at);
        let ends = starts().skip(1).chain([self.interval.end]);
        starts().zip(ends).map(|(start, end)| Interval { start, end: end.max(start + Millis(1)) })
    }

    fn keyframe_for(&self, frame: usize) -> usize {
        self.index.frames[..=frame].iter().rposition(|frame| frame.keyframe).expect("the first is one")
    }
}
