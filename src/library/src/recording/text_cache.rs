//! Keeps in RAM the text that was last read from recordings, so that asking again is quick.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use base::clock::Timestamp;
use capture::deny_list::DenyList;
use capture::stream::Transcript;
use parking_lot::Mutex;
use protocol::{Millis, RecordingId};

use super::interval::Intervals;

const MAX_ENTRIES: usize = 8;
/// These take about 5 MiB.
const MAX_LINES: usize = 20_000;

/// The text of a part of a recording. Its times are positions in the recording.
#[derive(Default)]
pub struct RecordingText {
    pub transcript: Transcript,
    /// The position at which the reading stopped.
    pub until: Millis,
    /// Each width that the video has, from when on.
    pub(super) widths: BTreeMap<Timestamp, u32>,
}

/// All that decides a text.
pub struct TextKey {
    pub recording: RecordingId,
    /// The parts that were asked for and have video, which a live recording adds to and evicts from.
    pub video: Intervals,
    pub deny_list: Arc<DenyList>,
}

#[derive(Default)]
pub struct TextCache(Mutex<CacheInner>);

#[derive(Default)]
struct CacheInner {
    /// The newest entry is first.
    entries: VecDeque<(TextKey, Arc<RecordingText>)>,
    clearings: u64,
}

impl RecordingText {
    pub fn width_at(&self, time: Timestamp) -> u32 {
        self.widths.range(..=time).next_back().map_or(u32::MAX, |(_, width)| *width)
    }
}

impl TextCache {
    /// Returns the text of `key`, from `read` if it is not kept. What is read across a clearing is not kept.
    pub async fn get_or_read<E>(
        &self,
        key: TextKey,
        read: impl Future<Output = Result<RecordingText, E>>,
    ) -> Result<Arc<RecordingText>, E> {
        let clearings = self.0.lock().clearings;
        if let Some(text) = self.get(&key) {
            return Ok(text);
        }
        let text = Arc::new(read.await?);
        let mut inner = self.0.lock();
        if inner.clearings == clearings {
            inner.entries.push_front((key, Arc::clone(&text)));
            inner.entries.truncate(MAX_ENTRIES);
            let mut lines = 0;
            inner.entries.retain(|(_, text)| {
                lines += text.transcript.lines().count();
                lines <= MAX_LINES
            });
        }
        Ok(text)
    }

    pub fn clear(&self) {
        let mut inner = self.0.lock();
        inner.entries.clear();
        inner.clearings += 1;
    }

    fn get(&self, wanted: &TextKey) -> Option<Arc<RecordingText>> {
        let is_wanted = |key: &TextKey| {
            (&key.recording, &key.video) == (&wanted.recording, &wanted.video)
                && Arc::ptr_eq(&key.deny_list, &wanted.deny_list)
        };
        self.0.lock().entries.iter().find(|(key, _)| is_wanted(key)).map(|(_, text)| Arc::clone(text))
    }
}

#[cfg(test)]
mod tests {
    use capture::deny_list::SharedDenyList;

    use super::*;
    use crate::recording::interval::tests::ms;

    #[tokio::test]
    async fn a_text_is_read_once_until_its_video_changes_or_it_is_forgotten_or_pushed_out() {
        let (cache, list) = (TextCache::default(), SharedDenyList::new(&Default::default()));
        let was_read = async |end, clears: bool| {
            let key = TextKey { recording: "a".into(), video: ms(0, end).into(), deny_list: list.current() };
            let mut was_read = false;
            let read = async {
                was_read = true;
                clears.then(|| cache.clear());
                Ok::<_, ()>(RecordingText::default())
            };
            cache.get_or_read(key, read).await.unwrap();
            was_read
        };
        assert!(was_read(1, false).await && !was_read(1, false).await);
        assert!(was_read(2, true).await && was_read(2, false).await && was_read(1, false).await);
        for end in 10..10 + MAX_ENTRIES as i64 {
            was_read(end, false).await;
        }
        assert!(was_read(1, false).await);
    }
}
