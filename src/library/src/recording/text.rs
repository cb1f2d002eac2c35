//! Reads the text of a recording, a page at a time.

use std::sync::Arc;
use std::time::Duration;

use base::budget::INTERACTIVE_WAIT;
use base::clock::Timestamp;
use capture::stream::Update;
use protocol::{Millis, RecordingId};

use super::interval::{Interval, Intervals};
use super::text_cache::{RecordingText, TextKey};
use super::{RecordingError, Recordings};

/// The change index of this much video is in memory at a time.
const PIECE_LENGTH: Millis = Millis(5000);
/// A page ends with the piece that takes it past either of these.
const MAX_PAGE_TIME: Duration = Duration::from_secs(60);
const MAX_PAGE_LINES: usize = 10_000;

impl Recordings {
    /// Reads as much of `interval` as makes a page. Where there is no video, the text is unread.
    pub async fn text(
        &self,
        id: &RecordingId,
        interval: Interval,
    ) -> Result<Arc<RecordingText>, RecordingError> {
        let (gaps, _) = self.gaps_and_actions(id, interval).await?;
        let video = Intervals::from(interval).without(gaps.iter().map(|gap| gap.interval));
        let deny_list = self.screen_text.deny_list.current();
        let key = TextKey { recording: id.clone(), video: video.clone(), deny_list };
        self.text_cache.get_or_read(key, self.read_text(id, interval, &video)).await
    }

    /// Drops the text that is kept in RAM.
    pub fn forget_text(&self) {
        self.text_cache.clear();
    }

    async fn read_text(
        &self,
        id: &RecordingId,
        interval: Interval,
        video: &Intervals,
    ) -> Result<RecordingText, RecordingError> {
        let turn = tokio::time::timeout(INTERACTIVE_WAIT, self.text_lock.lock()).await;
        let _turn = turn.map_err(|_| RecordingError::ReadingText)?;
        let started = Timestamp::now();
        let mut state = (self.screen_text.video_reader(), RecordingText::default());
        let mut until = interval.end;
        for piece in video.iter().flat_map(pieces) {
            if started.elapsed() > MAX_PAGE_TIME || state.1.transcript.lines().count() > MAX_PAGE_LINES {
                until = piece.start;
                break;
            }
            let (mut reader, mut text) = state;
            let read = self.read(id, piece, move |video, cancel| {
                video.decode_all(cancel, |frame, at| {
                    text.note_width(position(at), frame.size().width);
                    reader.push(frame, at.duration()).map(|updates| text.apply(&updates)).map_err(Into::into)
                })?;
                text.apply(&reader.flush()?);
                Ok((reader, text))
            });
            state = read.await?;
        }
        let (_, mut text) = state;
        for gap in Intervals::from(Interval { end: until, ..interval }).without(video.iter()).iter() {
            text.transcript.add_unread(position(gap.start)..position(gap.end));
        }
        Ok(RecordingText { until, ..text })
    }
}

impl RecordingText {
    fn apply(&mut self, updates: &[Update]) {
        updates.iter().for_each(|update| self.transcript.apply(update));
    }

    fn note_width(&mut self, at: Timestamp, width: u32) {
        if self.width_at(at) != width {
            self.widths.insert(at, width);
        }
    }
}

fn pieces(Interval { start, end }: Interval) -> impl Iterator<Item = Interval> {
    let starts = (start.0..end.0).step_by(PIECE_LENGTH.0 as usize).map(Millis);
    starts.map(move |start| Interval { start, end: end.min(start + PIECE_LENGTH) })
}

fn position(time: Millis) -> Timestamp {
    Timestamp::default() + time.duration()
}
