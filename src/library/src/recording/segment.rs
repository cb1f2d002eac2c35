//! Defines the segment file, which holds a few seconds of a recording. It is immutable and self-contained.
//!
//! Numbers are big-endian. A list is its length as a `u32`, then its items.
//!
//! ```text
//! "AFTSEG01", the index's length (u32), its CRC-32 (u32)
//! index:   width, height and mode serial (u32 each), codec (u8), GStreamer caps (list of bytes),
//!          the state of each tile in the first frame (list),
//!          frames (list): time (i64), keyframe (u8), packet length (u32), changes (list),
//!          the number of audio samples (u32)
//! packets: one after another, the first a keyframe
//! audio:   16 kHz mono, 16-bit little-endian
//! ```

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::{Buf, BufMut};
use capture::DisplayMode;
use capture::change::{CellMask, TILE_SIDE, TileChange, TileState};
use devices::audio::convert::{from_bytes, to_bytes};
use devices::media::{Codec, Packet, StreamInfo};
use nix::sys::memfd::{MFdFlags, memfd_create};
use protocol::{Millis, Size};

use super::interval::Interval;

const MAGIC: &[u8; 8] = b"AFTSEG01";
const HEADER_BYTES: u64 = 16;
const CODECS: [Codec; 2] = [Codec::H264, Codec::Fwht];

/// An encoded frame with its tile changes, ready to be written to a segment.
#[derive(Debug, Clone)]
pub struct RecordedFrame {
    pub at: Millis,
    pub period: Millis,
    pub mode: DisplayMode,
    pub changes: Vec<TileChange>,
    /// The state of every tile on a keyframe, and empty on other frames.
    pub tiles: Box<[TileState]>,
    pub packet: Packet,
}

/// Consecutive frames of one mode and one stream. The first is a keyframe, at the start of the interval.
#[derive(Debug)]
pub struct Segment {
    pub interval: Interval,
    pub frames: Vec<RecordedFrame>,
    /// The audio samples, or none for silence.
    pub audio: Vec<i16>,
}

impl Segment {
    pub fn to_bytes(&self) -> Vec<u8> {
        let RecordedFrame { mode, tiles, packet: Packet { stream, .. }, .. } = &self.frames[0];
        let mut index = Vec::new();
        [mode.size.width, mode.size.height, mode.serial].into_iter().for_each(|number| index.put_u32(number));
        index.put_u8(CODECS.iter().position(|&codec| codec == stream.codec).expect("all are listed") as u8);
        put_list(&mut index, stream.caps.as_bytes(), |index, &byte| index.put_u8(byte));
        put_list(&mut index, tiles, put_tile_state);
        put_list(&mut index, &self.frames, |index, frame| {
            index.put_i64(frame.at.0);
            index.put_u8(frame.packet.keyframe.into());
            index.put_u32(frame.packet.data.len() as u32);
            put_list(index, &frame.changes, |index, change| {
                index.put_u16(change.tile);
                put_tile_state(index, &change.state);
                index.extend([change.luma_delta, change.mask.columns, change.mask.rows]);
            });
        });
        index.put_u32(self.audio.len() as u32);

        let header = [index.len() as u32, crc32fast::hash(&index)].map(u32::to_be_bytes);
        let audio = to_bytes(&self.audio);
        let mut parts = vec![&MAGIC[..], header.as_flattened(), &index];
        parts.extend(self.frames.iter().map(|frame| &frame.packet.data[..]).chain([&audio[..]]));
        parts.concat()
    }

    /// The frames' periods are not stored, so they come back as zero.
    pub fn from_bytes(interval: Interval, bytes: &[u8]) -> io::Result<Self> {
        let mut file = File::from(memfd_create("segment", MFdFlags::MFD_CLOEXEC)?);
        file.write_all(bytes)?;
        let index = SegmentIndex::read(&file)?;
        let mut states = index.initial_tiles.clone();
        let to_frame = |(IndexedFrame { at, changes, .. }, packet): (&IndexedFrame, Packet)| {
            changes.iter().for_each(|change| states[usize::from(change.tile)] = change.state);
            let tiles = if packet.keyframe { states.as_slice().into() } else { Box::default() };
            RecordedFrame {
                at: *at,
                period: Millis::ZERO,
                mode: index.mode,
                changes: changes.clone(),
                tiles,
                packet,
            }
        };
        let packets = index.packets(&file, 0..index.frames.len())?;
        let frames = index.frames.iter().zip(packets).map(to_frame).collect();
        Ok(Self { interval, frames, audio: index.audio(&file)? })
    }
}

/// Everything in a segment file except its packets and its audio.
#[derive(Debug)]
pub struct SegmentIndex {
    pub mode: DisplayMode,
    pub initial_tiles: Vec<TileState>,
    /// There is always at least one frame.
    pub frames: Vec<IndexedFrame>,
    stream: Arc<StreamInfo>,
    audio: Range<u64>,
}

#[derive(Debug)]
pub struct IndexedFrame {
    pub at: Millis,
    pub keyframe: bool,
    pub changes: Vec<TileChange>,
    pub byte_range: Range<u64>,
}

impl SegmentIndex {
    pub fn read(file: &File) -> io::Result<Self> {
        let header = read_at(file, 0..HEADER_BYTES)?;
        let mut header = header.strip_prefix(MAGIC).ok_or_else(damaged)?;
        let packets_at = HEADER_BYTES + u64::from(header.get_u32());
        let index = read_at(file, HEADER_BYTES..packets_at)?;
        let is_intact = crc32fast::hash(&index) == header.get_u32();
        Self::parse(&index, packets_at).ok().filter(|index| is_intact && index.is_valid()).ok_or_else(damaged)
    }

    pub fn packets(&self, file: &File, frames: Range<usize>) -> io::Result<Vec<Packet>> {
        let read = |frame: &IndexedFrame| {
            let data = read_at(file, frame.byte_range.clone())?.into();
            Ok(Packet { stream: Arc::clone(&self.stream), data, keyframe: frame.keyframe })
        };
        self.frames[frames].iter().map(read).collect()
    }

    pub fn audio(&self, file: &File) -> io::Result<Vec<i16>> {
        Ok(from_bytes(&read_at(file, self.audio.clone())?))
    }

    fn parse(mut rest: &[u8], mut offset: u64) -> io::Result<Self> {
        let rest = &mut rest;
        let mut next_range = |bytes: u64| {
            offset += bytes;
            offset - bytes..offset
        };
        let size = Size { width: rest.try_get_u32()?, height: rest.try_get_u32()? };
        let mode = DisplayMode { size, serial: rest.try_get_u32()? };
        let codec = *CODECS.get(usize::from(rest.try_get_u8()?)).ok_or_else(damaged)?;
        let caps = String::from_utf8_lossy(&get_list(rest, |rest| Ok(rest.try_get_u8()?))?).into_owned();
        let initial_tiles = get_list(rest, get_tile_state)?;
        let frames = get_list(rest, |rest| {
            let at = Millis(rest.try_get_i64()?);
            let keyframe = rest.try_get_u8()? != 0;
            let byte_range = next_range(rest.try_get_u32()?.into());
            let changes = get_list(rest, |rest| {
                Ok(TileChange {
                    tile: rest.try_get_u16()?,
                    state: get_tile_state(rest)?,
                    luma_delta: rest.try_get_u8()?,
                    mask: CellMask { columns: rest.try_get_u8()?, rows: rest.try_get_u8()? },
                })
            })?;
            Ok(IndexedFrame { at, keyframe, changes, byte_range })
        })?;
        let audio = next_range(2 * u64::from(rest.try_get_u32()?));
        Ok(Self { mode, initial_tiles, frames, stream: Arc::new(StreamInfo { codec, caps }), audio })
    }

    /// Checks the invariants that readers rely on.
    fn is_valid(&self) -> bool {
        let Size { width, height } = self.mode.size;
        let tiles = (width as usize).div_ceil(TILE_SIDE) * (height as usize).div_ceil(TILE_SIDE);
        let mut changes = self.frames.iter().flat_map(|frame| &frame.changes);
        self.frames.first().is_some_and(|first| first.keyframe)
            && self.frames.is_sorted_by_key(|frame| frame.at)
            && self.initial_tiles.len() == tiles
            && changes.all(|change| usize::from(change.tile) < tiles)
    }
}

fn put_list<T>(index: &mut Vec<u8>, items: &[T], put: impl Fn(&mut Vec<u8>, &T)) {
    index.put_u32(items.len() as u32);
    items.iter().for_each(|item| put(index, item));
}

fn get_list<T>(rest: &mut &[u8], mut get: impl FnMut(&mut &[u8]) -> io::Result<T>) -> io::Result<Vec<T>> {
    (0..rest.try_get_u32()?).map(|_| get(rest)).collect()
}

fn put_tile_state(index: &mut Vec<u8>, state: &TileState) {
    index.put_u16(state.id);
    index.put_u8(state.edge_count);
}

fn get_tile_state(rest: &mut &[u8]) -> io::Result<TileState> {
    Ok(TileState { id: rest.try_get_u16()?, edge_count: rest.try_get_u8()? })
}

fn read_at(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    if range.end > file.metadata()?.len() {
        return Err(damaged());
    }
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).map(|()| bytes)
}

fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "a segment's file is damaged")
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::recording::interval::tests::ms;

    /// Returns a frame of a two-tile screen at ten frames a second.
    pub fn frame(at: i64, keyframe: bool) -> RecordedFrame {
        let stream = Arc::new(StreamInfo { codec: Codec::H264, caps: "video/x-h264".into() });
        let state = TileState { id: at as u16, edge_count: 9 };
        let mask = CellMask { columns: 3, rows: 5 };
        RecordedFrame {
            at: Millis(at),
            period: Millis(100),
            mode: DisplayMode { size: Size { width: 80, height: 40 }, serial: 0 },
            changes: vec![TileChange { tile: 1, state, luma_delta: 7, mask }],
            tiles: if keyframe { [TileState::default(), state].into() } else { [].into() },
            packet: Packet { stream, data: at.to_string().into(), keyframe },
        }
    }

    fn file_of(bytes: &[u8]) -> File {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        file
    }

    fn segment() -> Segment {
        Segment { interval: ms(0, 200), frames: vec![frame(0, true), frame(100, false)], audio: vec![5, -6] }
    }

    #[test]
    fn what_is_written_is_read_back() {
        let file = file_of(&segment().to_bytes());
        let index = SegmentIndex::read(&file).unwrap();
        let expected = frame(100, false);
        assert_eq!((index.mode, &index.initial_tiles[..]), (expected.mode, &*frame(0, true).tiles));
        assert_eq!((index.frames[1].at, &index.frames[1].changes), (expected.at, &expected.changes));
        let packet = &index.packets(&file, 1..2).unwrap()[0];
        assert_eq!((&packet.data, &packet.stream), (&expected.packet.data, &expected.packet.stream));
        assert_eq!(index.audio(&file).unwrap(), [5, -6]);
    }

    #[test]
    fn any_damage_to_the_index_and_any_truncation_is_detected() {
        let whole = segment().to_bytes();
        for at in 0..whole.len() - "0100".len() - 4 {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x80;
            assert!(SegmentIndex::read(&file_of(&flipped)).is_err(), "byte {at}");
        }
        for length in 0..whole.len() {
            let file = file_of(&whole[..length]);
            let audio = SegmentIndex::read(&file).and_then(|index| index.audio(&file));
            assert!(audio.is_err(), "{length} bytes");
        }
    }
}
