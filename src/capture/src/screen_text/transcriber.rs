//! Reads successive frames of one screen into the updates of its stream, and gives each frame its verdict.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::privacy::{CardMask, Redactor};
use ocr::{Effort, Ocr, OcrError, OcrPage, Patch, Reading, ScreenReader};
use tokio_util::sync::CancellationToken;

use super::tracker::{BLINK_TIMEOUT, LineTracker, PageContext};
use crate::CaptureError;
use crate::deny_list::{DenyList, DenyMatcher, SharedDenyList};
use crate::pinned::PinnedFrames;
use crate::ring::{Frame, MAX_FRAME_GAP};
use crate::stream::{Cutter, ShownText, Update};
use crate::verdict::Verdict;

/// After an error, a transcriber must not be used again.
pub struct Transcriber {
    reader: ScreenReader,
    tracker: LineTracker,
    deny_list: SharedDenyList,
    /// The list by which `shown` was judged.
    list: Arc<DenyList>,
    pub matcher: DenyMatcher,
    shown: Option<Arc<ShownText>>,
    /// The latest frames, since a denial reaches back to the lines that came just before its phrase.
    frames: VecDeque<Arc<Frame>>,
    /// The time of the last frame that was pushed, and of the first that has no verdict yet.
    last_frame: Option<Timestamp>,
    unjudged_from: Option<Timestamp>,
    is_flushed: bool,
    pub read_until: Timestamp,
    pub updates: Vec<Update>,
    cancel: CancellationToken,
}

impl Transcriber {
    pub fn new(ocr: &Ocr, deny_list: &SharedDenyList, effort: Effort, cancel: CancellationToken) -> Self {
        Self {
            reader: ScreenReader::new(ocr, effort),
            tracker: LineTracker::default(),
            deny_list: deny_list.clone(),
            list: deny_list.current(),
            matcher: DenyMatcher::default(),
            shown: None,
            frames: VecDeque::new(),
            last_frame: None,
            unjudged_from: None,
            is_flushed: true,
            read_until: Timestamp::default(),
            updates: Vec::new(),
            cancel,
        }
    }

    pub fn last_frame(&self) -> Option<Timestamp> {
        self.last_frame
    }

    /// Returns the verdict of the last frame that was read.
    pub fn verdict(&self) -> Verdict {
        self.shown.as_ref().map_or(Verdict::Unread, |shown| shown.verdict.clone())
    }

    /// Takes a frame of a ring, which gets its verdict once it has been read.
    pub fn push_frame(&mut self, frame: Arc<Frame>, patch: Patch) -> Result<(), OcrError> {
        let at = frame.meta.at;
        if self.last_frame.is_some_and(|last| at - last > MAX_FRAME_GAP) {
            self.interrupt(None)?;
        }
        while self.frames.pop_front_if(|oldest| self.read_until - oldest.meta.at > BLINK_TIMEOUT).is_some() {}
        self.frames.push_back(frame);
        self.push(patch, at)
    }

    /// Decodes and takes those frames, until `should_stop` says so after one of them.
    pub fn push_decoded(
        &mut self,
        pinned: &PinnedFrames,
        frames: Range<u32>,
        mut should_stop: impl FnMut(&mut Self) -> bool,
    ) -> Result<(), CaptureError> {
        let mut cutter = Cutter::default();
        let cancel = self.cancel.clone();
        for decoded in pinned.decode_all(frames, &cancel) {
            let (frame, picture) = decoded?;
            self.push_frame(
                Arc::clone(frame),
                picture.read_luma(|luma| cutter.cut(luma, &frame.meta.changes))?,
            )?;
            if should_stop(self) {
                break;
            }
        }
        Ok(())
    }

    pub fn push(&mut self, patch: Patch, at: Timestamp) -> Result<(), OcrError> {
        if let Some(reading) = self.reader.push(patch, at, &self.cancel)? {
            self.take(reading);
        }
        self.last_frame = Some(at);
        self.is_flushed = false;
        self.unjudged_from.get_or_insert(at);
        if !self.reader.has_unread() || self.reader.is_due(at) { self.read() } else { Ok(()) }
    }

    /// Reads the last frame now, apart from what keeps changing.
    pub fn read(&mut self) -> Result<(), OcrError> {
        if self.unjudged_from.is_some() { self.read_with(ScreenReader::read) } else { Ok(()) }
    }

    /// Reads all of the last frame now.
    pub fn flush(&mut self) -> Result<(), OcrError> {
        if std::mem::replace(&mut self.is_flushed, true) {
            Ok(())
        } else {
            self.read_with(ScreenReader::read_all)
        }
    }

    fn read_with(
        &mut self,
        read: fn(&mut ScreenReader, &CancellationToken) -> Result<Reading, OcrError>,
    ) -> Result<(), OcrError> {
        let Some(at) = self.last_frame else { return Ok(()) };
        let reading = match self.reader.has_unread() || self.shown.is_none() {
            true => read(&mut self.reader, &self.cancel)?,
            false => Reading { at, page: None, gone: Vec::new(), is_complete: true },
        };
        self.take(reading);
        Ok(())
    }

    /// Ends every line after the last frame, since the frames have stopped or those of `unread` are skipped.
    pub fn interrupt(&mut self, unread: Option<Range<Timestamp>>) -> Result<(), OcrError> {
        self.flush()?;
        self.read_until =
            unread.as_ref().map_or(self.read_until, |span| span.end.earlier_by(Duration::from_nanos(1)));
        if self.shown.take().is_some() || unread.is_some() {
            let at = self.frames.back().map_or(self.read_until, |last| last.meta.at + last.meta.period);
            self.tracker.end_all(at);
            self.reader.repeat_page();
            self.publish(at, unread);
        }
        Ok(())
    }

    fn take(&mut self, Reading { at, page, gone, is_complete }: Reading) {
        let from = self.unjudged_from.take().unwrap_or(at);
        let before = self.shown.as_ref().map(|shown| shown.verdict.clone());
        let list = self.deny_list.current();
        let has_new_list = !Arc::ptr_eq(&list, &self.list);
        self.list = list;
        let same_page = || self.shown.as_ref().filter(|_| has_new_list).map(|shown| Arc::clone(&shown.page));
        let page = page.map(Arc::new).or_else(same_page);
        let has_page = page.is_some();
        let denied_from = page.and_then(|page| self.observe(page, &gone, from..at));
        let verdict = self.verdict();
        let between = match before {
            // The frames between may show the page before, which the new list has not judged.
            Some(_) if has_new_list && verdict.denied_phrase().is_none() => Verdict::Unread,
            Some(before) if !has_new_list => before.max(verdict.clone()),
            _ => verdict.clone(),
        };
        for frame in
            self.frames.iter().filter(|it| (denied_from.unwrap_or(from).min(from)..=at).contains(&it.meta.at))
        {
            let verdict = if frame.meta.at == at { &verdict } else { &between };
            if is_complete || *verdict != Verdict::Allowed {
                frame.verdict.set(&self.list, verdict);
            }
        }
        self.read_until = at;
        // The stream lacks the text of a turned screen, though the verdict covers it.
        let is_complete = is_complete && !self.shown.as_ref().is_some_and(|shown| shown.page.is_turned());
        if has_page || !is_complete {
            self.publish(at, (!is_complete).then(|| from..at + Duration::from_nanos(1)));
        }
    }

    /// Takes a new page, which came within `span`. If a denial begins with it, returns how far back it reaches.
    fn observe(
        &mut self,
        page: Arc<OcrPage>,
        gone: &[(u64, Timestamp)],
        span: Range<Timestamp>,
    ) -> Option<Timestamp> {
        let denied_phrase = self.matcher.check(&self.list, &page);
        let mut denied_from = None;
        if denied_phrase.is_some() != matches!(self.verdict(), Verdict::Denied { .. }) {
            denied_from =
                denied_phrase.as_deref().and_then(|it| self.tracker.deny_recent(&page, it, span.end));
            self.tracker.cut(if denied_phrase.is_some() { span.start } else { span.end });
        }
        let text = Vec::from_iter(page.with_turned().map(OcrPage::text)).join("\n");
        let redactor = Redactor::for_context(&text);
        let context = PageContext {
            at: span.end,
            first_frame: span.start,
            redactor,
            denied_phrase: denied_phrase.as_deref(),
        };
        let lines = self.tracker.observe(&page, gone, &context);
        let verdict = match denied_phrase {
            Some(phrase) => Verdict::Denied { phrase },
            None if CardMask::for_context(&text).apply(&text) != text => Verdict::Card,
            None => Verdict::Allowed,
        };
        self.shown = Some(Arc::new(ShownText { page, lines, verdict }));
        denied_from
    }

    fn publish(&mut self, at: Timestamp, unread: Option<Range<Timestamp>>) {
        let (changed, retracted) = self.tracker.take_changes(at);
        self.updates.push(Update { at, shown: self.shown.clone(), changed, retracted, unread });
    }
}
