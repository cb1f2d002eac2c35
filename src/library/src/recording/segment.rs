//! The file in which a few seconds of a recording are kept. It is written once, and stands alone.
//!
//! Numbers are big-endian. A list is its length as a `u32`, then its items.
//!
//! ```text
//! "AFTSEG01", the index's length (u32), its CRC-32 (u32)
//! index:   width, height and mode serial (u32 each), codec (u8), GStreamer caps (list of bytes),
//!          the look of each tile in the first frame (list),
//!          frames (list): time (i64), keyframe (u8), packet length (u32), changes (list),
//!          the number of sound samples (u32)
//! packets: one after another, the first a keyframe
//! sound:   16 kHz mono, 16-bit little-endian
//! ```

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::{Buf, BufMut};
use capture::Mode;
use capture::change::{Change, Footprint, Look, TILE_SIDE};
use devices::audio::convert::{from_bytes, to_bytes};
use devices::media::{Codec, Packet, Stream};
use protocol::Size;

use super::interval::{Interval, Millis};

const MAGIC: &[u8; 8] = b"AFTSEG01";
const HEAD_BYTES: u64 = 16;
const CODECS: [Codec; 2] = [Codec::H264, Codec::Fwht];

/// One frame on its way into a recording.
#[derive(Debug, Clone)]
pub struct Take {
    pub at: Millis,
    pub period: Millis,
    pub mode: Mode,
    pub changes: Vec<Change>,
    /// On a keyframe, what every tile shows.
    pub looks: Box<[Look]>,
    pub packet: Packet,
}

/// Takes of one mode and one stream. The first is a keyframe, at the start of the interval.
#[derive(Debug)]
pub struct Segment {
    pub interval: Interval,
    pub takes: Vec<Take>,
    /// Empty for silence.
    pub sound: Vec<i16>,
}

impl Segment {
    pub fn to_bytes(&self) -> Vec<u8> {
        let Take { mode, looks, packet: Packet { stream, .. }, .. } = &self.takes[0];
        let mut index = Vec::new();
        [mode.size.width, mode.size.height, mode.serial].into_iter().for_each(|number| index.put_u32(number));
        index.put_u8(CODECS.iter().position(|&codec| codec == stream.codec).expect("all are listed") as u8);
        put_list(&mut index, stream.caps.as_bytes(), |index, &byte| index.put_u8(byte));
        put_list(&mut index, looks, put_look);
        put_list(&mut index, &self.takes, |index, take| {
            index.put_i64(take.at.0);
            index.put_u8(take.packet.keyframe.into());
            index.put_u32(take.packet.data.len() as u32);
            put_list(index, &take.changes, |index, change| {
                index.put_u16(change.tile);
                put_look(index, &change.look);
                index.extend([change.jump, change.footprint.columns, change.footprint.rows]);
            });
        });
        index.put_u32(self.sound.len() as u32);

        let (head, sound) =
            ([index.len() as u32, crc32fast::hash(&index)].map(u32::to_be_bytes), to_bytes(&self.sound));
        let mut parts = vec![&MAGIC[..], head.as_flattened(), &index];
        parts.extend(self.takes.iter().map(|take| &take.packet.data[..]).chain([&sound[..]]));
        parts.concat()
    }
}

/// All of a segment's file but its packets and its sound.
#[derive(Debug)]
pub struct Index {
    pub mode: Mode,
    pub opening: Vec<Look>,
    /// Never empty.
    pub frames: Vec<Entry>,
    stream: Arc<Stream>,
    sound: Range<u64>,
}

#[derive(Debug)]
pub struct Entry {
    pub at: Millis,
    pub keyframe: bool,
    pub changes: Vec<Change>,
    pub place: Range<u64>,
}

impl Index {
    pub fn read(file: &File) -> io::Result<Self> {
        let head = read_at(file, 0..HEAD_BYTES)?;
        let mut head = head.strip_prefix(MAGIC).ok_or_else(damaged)?;
        let packets_at = HEAD_BYTES + u64::from(head.get_u32());
        let index = read_at(file, HEAD_BYTES..packets_at)?;
        let is_intact = crc32fast::hash(&index) == head.get_u32();
        Self::parse(&index, packets_at).ok().filter(|index| is_intact && index.is_sound()).ok_or_else(damaged)
    }

    pub fn packets(&self, file: &File, frames: Range<usize>) -> io::Result<Vec<Packet>> {
        let read = |entry: &Entry| {
            let data = read_at(file, entry.place.clone())?.into();
            Ok(Packet { stream: Arc::clone(&self.stream), data, keyframe: entry.keyframe })
        };
        self.frames[frames].iter().map(read).collect()
    }

    pub fn sound(&self, file: &File) -> io::Result<Vec<i16>> {
        Ok(from_bytes(&read_at(file, self.sound.clone())?))
    }

    fn parse(mut rest: &[u8], mut place: u64) -> io::Result<Self> {
        let rest = &mut rest;
        let mut next_place = |bytes: u64| {
            place += bytes;
            place - bytes..place
        };
        let size = Size { width: rest.try_get_u32()?, height: rest.try_get_u32()? };
        let mode = Mode { size, serial: rest.try_get_u32()? };
        let codec = *CODECS.get(usize::from(rest.try_get_u8()?)).ok_or_else(damaged)?;
        let caps = String::from_utf8_lossy(&get_list(rest, |rest| Ok(rest.try_get_u8()?))?).into_owned();
        let opening = get_list(rest, get_look)?;
        let frames = get_list(rest, |rest| {
            let (at, keyframe) = (Millis(rest.try_get_i64()?), rest.try_get_u8()? != 0);
            let place = next_place(rest.try_get_u32()?.into());
            let changes = get_list(rest, |rest| {
                let (tile, look, jump) = (rest.try_get_u16()?, get_look(rest)?, rest.try_get_u8()?);
                let footprint = Footprint { columns: rest.try_get_u8()?, rows: rest.try_get_u8()? };
                Ok(Change { tile, look, jump, footprint })
            })?;
            Ok(Entry { at, keyframe, changes, place })
        })?;
        let sound = next_place(2 * u64::from(rest.try_get_u32()?));
        Ok(Self { mode, opening, frames, stream: Arc::new(Stream { codec, caps }), sound })
    }

    /// What its readers rely on.
    fn is_sound(&self) -> bool {
        let Size { width, height } = self.mode.size;
        let tiles = (width as usize).div_ceil(TILE_SIDE) * (height as usize).div_ceil(TILE_SIDE);
        let mut changes = self.frames.iter().flat_map(|frame| &frame.changes);
        self.frames.first().is_some_and(|first| first.keyframe)
            && self.frames.is_sorted_by_key(|frame| frame.at)
            && self.opening.len() == tiles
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

fn put_look(index: &mut Vec<u8>, look: &Look) {
    index.put_u16(look.id);
    index.put_u8(look.ink);
}

fn get_look(rest: &mut &[u8]) -> io::Result<Look> {
    Ok(Look { id: rest.try_get_u16()?, ink: rest.try_get_u8()? })
}

fn read_at(file: &File, place: Range<u64>) -> io::Result<Vec<u8>> {
    if place.end > file.metadata()?.len() {
        return Err(damaged());
    }
    let mut bytes = vec![0; (place.end - place.start) as usize];
    file.read_exact_at(&mut bytes, place.start).map(|()| bytes)
}

fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "a segment's file is damaged")
}

#[cfg(test)]
pub(super) mod tests {
    use std::io::Write;

    use super::*;
    use crate::recording::interval::tests::ms;

    /// Of a screen of two tiles, at ten frames a second.
    pub fn take(at: i64, keyframe: bool) -> Take {
        let stream = Arc::new(Stream { codec: Codec::H264, caps: "video/x-h264".into() });
        let (look, footprint) = (Look { id: at as u16, ink: 9 }, Footprint { columns: 3, rows: 5 });
        Take {
            at: Millis(at),
            period: Millis(100),
            mode: Mode { size: Size { width: 80, height: 40 }, serial: 0 },
            changes: vec![Change { tile: 1, look, jump: 7, footprint }],
            looks: if keyframe { [Look::default(), look].into() } else { [].into() },
            packet: Packet { stream, data: at.to_string().into(), keyframe },
        }
    }

    fn file_of(bytes: &[u8]) -> File {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        file
    }

    fn segment() -> Segment {
        Segment { interval: ms(0, 200), takes: vec![take(0, true), take(100, false)], sound: vec![5, -6] }
    }

    #[test]
    fn what_is_written_is_read_back() {
        let file = file_of(&segment().to_bytes());
        let (index, wanted) = (Index::read(&file).unwrap(), take(100, false));
        assert_eq!((index.mode, &index.opening[..]), (wanted.mode, &*take(0, true).looks));
        assert_eq!((index.frames[1].at, &index.frames[1].changes), (wanted.at, &wanted.changes));
        let packet = &index.packets(&file, 1..2).unwrap()[0];
        assert_eq!((&packet.data, &packet.stream), (&wanted.packet.data, &wanted.packet.stream));
        assert_eq!(index.sound(&file).unwrap(), [5, -6]);
    }

    #[test]
    fn any_damage_to_the_index_and_any_cut_is_noticed() {
        let whole = segment().to_bytes();
        for at in 0..whole.len() - "0100".len() - 4 {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x80;
            assert!(Index::read(&file_of(&flipped)).is_err(), "byte {at}");
        }
        for length in 0..whole.len() {
            let file = file_of(&whole[..length]);
            assert!(Index::read(&file).and_then(|index| index.sound(&file)).is_err(), "{length} bytes");
        }
    }
}
