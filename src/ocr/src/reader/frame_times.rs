//! Numbers the frames of a screen, and remembers when the latest were shown.

use std::collections::VecDeque;

use base::clock::Timestamp;

/// Nothing stays unread for more frames than this, unless it is in a video.
const REMEMBERED_FRAMES: usize = 512;

/// The number of a frame, counted from 1 by its reader.
pub type FrameNumber = u32;

#[derive(Default)]
pub struct FrameTimes {
    count: FrameNumber,
    latest: VecDeque<Timestamp>,
}

impl FrameTimes {
    pub fn push(&mut self, at: Timestamp) {
        self.count += 1;
        self.latest.truncate(REMEMBERED_FRAMES - 1);
        self.latest.push_front(at);
    }

    pub fn frame(&self) -> FrameNumber {
        self.count
    }

    pub fn now(&self) -> Timestamp {
        self.of(self.count)
    }

    pub fn of(&self, frame: FrameNumber) -> Timestamp {
        self.latest.get((self.count - frame) as usize).or(self.latest.back()).copied().unwrap_or_default()
    }
}
