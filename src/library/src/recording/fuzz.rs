//! The fuzz target for a segment's file.

use std::fs::File;
use std::io::{self, Write};

use bytes::Buf;
use nix::sys::memfd::{MFdFlags, memfd_create};
use protocol::Millis;

use super::interval::Interval;
use super::segment::{IndexedFrame, RecordedFrame, Segment, SegmentIndex};

/// Corrects the index's checksum first, or no input would get past it.
pub fn segment(input: &[u8]) {
    let Some((head, rest)) = input.split_first_chunk::<16>() else { return };
    let length = (&head[8..]).get_u32() as usize;
    let checksum = crc32fast::hash(rest.get(..length).unwrap_or(rest));
    let Ok(segment) = read(&[&head[..12], &checksum.to_be_bytes(), rest].concat()) else { return };

    let packets = segment.frames.iter().map(|frame| frame.packet.data.len());
    assert!(packets.sum::<usize>() + 2 * segment.audio.len() < input.len(), "more was read than is there");
    let written = segment.to_bytes();
    assert_eq!(read(&written).expect("what was written can be read").to_bytes(), written);
}

fn read(bytes: &[u8]) -> io::Result<Segment> {
    let mut file = File::from(memfd_create("segment", MFdFlags::MFD_CLOEXEC).expect("a file in memory"));
    file.write_all(bytes).expect("room in memory");
    let index = SegmentIndex::read(&file)?;
    let to_frame = |(IndexedFrame { at, changes, .. }, packet): (&IndexedFrame, _)| RecordedFrame {
        at: *at,
        period: Millis(0),
        mode: index.mode,
        changes: changes.clone(),
        tiles: index.initial_tiles.clone().into(),
        packet,
    };
    let frames =
        index.frames.iter().zip(index.packets(&file, 0..index.frames.len())?).map(to_frame).collect();
    Ok(Segment { interval: Interval::ALL, frames, audio: index.audio(&file)? })
}
