//! Reads an interval of a recording, holding only its change index in memory. Every call may block.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use capture::change::{ModeSpan, TileChange};
use devices::media::{GopDecoder, RawFrame, decode_last, write_mp4};
use picture::Picture;
use protocol::{Millis, Size};
use tokio_util::sync::CancellationToken;

use super::RecordingError;
use super::interval::Interval;
use super::segment::SegmentIndex;
use super::soundtrack::samples_in;

/// Selection counts in frames, so a frame that is shown for longer than this is repeated at 30 Hz.
const MAX_TICK_LENGTH: Millis = Millis(100);
const REPEAT_INTERVAL_MS: usize = 33;

pub struct RecordingReader {
    pub interval: Interval,
    segments: Vec<IndexedSegment>,
    /// There is always at least one tick.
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
    /// `segments` must be those that overlap the interval, in order, and there must be at least one.
    pub(super) fn open(interval: Interval, segments: Vec<(Interval, PathBuf)>) -> io::Result<Self> {
        let read = |(interval, path)| {
            Ok(IndexedSegment { interval, index: SegmentIndex::read(&File::open(&path)?)?, path })
        };
        let segments = segments.into_iter().map(read).collect::<io::Result<Vec<_>>>()?;
        let mut ticks = Vec::new();
        for (segment, indexed) in segments.iter().enumerate() {
            for (frame, shown) in indexed.frame_intervals().enumerate() {
                let Some(clipped) = shown.intersection(interval) else { continue };
                let end =
                    if shown.length() > MAX_TICK_LENGTH { clipped.end } else { clipped.start + Millis(1) };
                let times = (clipped.start.0..end.0).step_by(REPEAT_INTERVAL_MS).map(Millis);
                ticks.extend(times.map(|at| Tick { at, segment, frame, is_repeat: at > shown.start }));
            }
        }
        if ticks.is_empty() {
            return Err(io::Error::other("a segment's file does not fit its row"));
        }
        Ok(Self { interval, segments, ticks })
    }

    /// Returns the number of ticks. They count from zero, and are the frames of [`Self::mode_spans`].
    pub fn ticks(&self) -> usize {
        self.ticks.len()
    }

    /// Returns when a tick begins, or the interval's end for the tick after the last.
    pub fn time(&self, tick: usize) -> Millis {
        self.ticks.get(tick).map_or(self.interval.end, |tick| tick.at)
    }

    /// Returns the last tick that began by `time`, or else the first tick.
    pub fn tick_at(&self, time: Millis) -> usize {
        self.ticks.partition_point(|tick| tick.at <= time).saturating_sub(1)
    }

    pub fn size(&self, tick: usize) -> Size {
        self.segments[self.ticks[tick].segment].index.mode.size
    }

    /// Returns the tile changes since the previous tick.
    pub fn changes(&self, tick: usize) -> &[TileChange] {
        self.changes_of(&self.ticks[tick])
    }

    /// Returns the change index, split wherever the display mode changes.
    pub fn mode_spans(&self) -> Vec<ModeSpan<'_>> {
        let index = |tick: &Tick| &self.segments[tick.segment].index;
        let to_span = |ticks: &[Tick]| {
            let first = index(&ticks[0]);
            let mut initial_states = first.initial_tiles.clone();
            for change in first.frames[..=ticks[0].frame].iter().flat_map(|frame| &frame.changes) {
                initial_states[usize::from(change.tile)] = change.state;
            }
            let changes = ticks.iter().map(|tick| self.changes_of(tick)).collect();
            ModeSpan { size: first.mode.size, initial_states, changes }
        };
        self.ticks.chunk_by(|a, b| index(a).mode == index(b).mode).map(to_span).collect()
    }

    pub fn decode(&self, tick: usize, cancel: &CancellationToken) -> Result<Picture, RecordingError> {
        let Tick { segment, frame, .. } = self.ticks[tick];
        let segment = &self.segments[segment];
        let packets =
            segment.index.packets(&File::open(&segment.path)?, segment.keyframe_for(frame)..frame + 1)?;
        Ok(decode_last(&packets.iter().collect::<Vec<_>>(), cancel)?.to_picture()?)
    }

    /// Decodes every frame in order, and gives each to `take` with the time at which it began.
    pub fn decode_all(
        &self,
        cancel: &CancellationToken,
        mut take: impl FnMut(&RawFrame, Millis) -> Result<(), RecordingError>,
    ) -> Result<(), RecordingError> {
        let keyframe = |tick: &Tick| (tick.segment, self.segments[tick.segment].keyframe_for(tick.frame));
        for gop in self.ticks.chunk_by(|a, b| keyframe(a) == keyframe(b)) {
            let (segment, first) = keyframe(&gop[0]);
            let segment = &self.segments[segment];
            let packets =
                segment.index.packets(&File::open(&segment.path)?, first..gop[gop.len() - 1].frame + 1)?;
            let mut decoder = GopDecoder::new(packets.iter().collect());
            for repeats in gop.chunk_by(|a, b| a.frame == b.frame) {
                take(&decoder.decode(repeats[0].frame - first, cancel)?, repeats[0].at)?;
            }
        }
        Ok(())
    }

    /// Returns 16 kHz samples for the whole interval, or none if it is all silence.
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

    /// Estimates the size of [`Self::to_mp4`]'s file.
    pub fn packet_bytes(&self) -> u64 {
        let ticks = self.ticks.iter().filter(|tick| !tick.is_repeat);
        let frames = ticks.map(|tick| &self.segments[tick.segment].index.frames[tick.frame]);
        frames.map(|frame| frame.byte_range.end - frame.byte_range.start).sum()
    }

    /// Returns an MP4 without audio and its start time, which is that of the keyframe before the interval.
    /// The frame before a gap is held through the gap.
    pub fn to_mp4(&self) -> Result<(Millis, Vec<u8>), RecordingError> {
        let mut times = Vec::new();
        let mut packets = Vec::new();
        for ticks in self.ticks.chunk_by(|a, b| a.segment == b.segment) {
            let segment = &self.segments[ticks[0].segment];
            let frames = segment.keyframe_for(ticks[0].frame)..ticks[ticks.len() - 1].frame + 1;
            times.extend(segment.index.frames[frames.clone()].iter().map(|frame| frame.at));
            packets.extend(segment.index.packets(&File::open(&segment.path)?, frames)?);
        }
        times.push(self.interval.end);
        let durations = times.windows(2).map(|pair| (pair[1] - pair[0]).max(Millis(1)).duration());
        Ok((times[0], write_mp4(packets.iter().zip(durations))?))
    }

    fn changes_of(&self, tick: &Tick) -> &[TileChange] {
        if tick.is_repeat { &[] } else { &self.segments[tick.segment].index.frames[tick.frame].changes }
    }
}

impl IndexedSegment {
    /// Returns the interval in which each frame was on the screen.
    fn frame_intervals(&self) -> impl Iterator<Item = Interval> {
        let starts = || self.index.frames.iter().map(|frame| frame.at);
        let ends = starts().skip(1).chain([self.interval.end]);
        starts().zip(ends).map(|(start, end)| Interval { start, end: end.max(start + Millis(1)) })
    }

    fn keyframe_for(&self, frame: usize) -> usize {
        self.index.frames[..=frame].iter().rposition(|frame| frame.keyframe).expect("the first is one")
    }
}
