//! Gives all the text that a screen has shown, once and in the order of reading, also what scrolled past.
//!
//! The stream has a line for each phrase, and [`rows`] puts those together again.

mod rows;

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use base::blocking::run_blocking;
use base::clock::Timestamp;
use base::evidence::{Audience, Denial};
use capture::deny_list::DenyList;
use capture::screen_text::ScreenText;
use capture::stream::{Line, Transcript};
use capture::{CaptureError, CaptureState, PinnedFrames, Screen};
use protocol::{Scrollback, ScrollbackLine, Seconds, TextSpan};
pub use rows::Row;
pub(crate) use rows::{is_scrap, join_phrases};

use crate::withholding::{Withholding, was_judged};

/// What the stream has not read by then is given as unread.
const READ_TIMEOUT: Duration = Duration::from_secs(20);

/// A transcript as one audience may have it.
#[derive(Default)]
pub struct RowTranscript {
    pub rows: Vec<Row>,
    pub unread: Vec<Range<Timestamp>>,
    /// The phrases of the deny list for which rows were left out.
    withheld: BTreeSet<String>,
}

impl RowTranscript {
    /// `was_judged` says whether the deny list in force has passed the page of a line. `screen_width` gives the
    /// width of the frame of a time.
    pub fn new(
        transcript: &Transcript,
        list: &DenyList,
        audience: Audience,
        was_judged: impl Fn(&Line) -> bool,
        screen_width: impl Fn(Timestamp) -> u32,
    ) -> Self {
        let withholding = Withholding::new(transcript, list, audience, was_judged);
        let mut withheld = BTreeSet::new();
        let may_show = |line: &&Line| {
            let phrase = withholding.phrase_for(line);
            withheld.extend(phrase.map(str::to_owned));
            phrase.is_none()
        };
        let rows = rows::rows(transcript.lines().map(AsRef::as_ref).filter(may_show), screen_width);
        Self { rows, unread: transcript.unread().into(), withheld }
    }

    pub(crate) fn all_unread(span: Range<Timestamp>) -> Self {
        Self { unread: vec![span], ..Self::default() }
    }

    /// `describe` converts a beginning and an end, which a line that is still showing lacks.
    pub fn into_scrollback(self, describe: impl Fn(Timestamp, Option<Timestamp>) -> TextSpan) -> Scrollback {
        let line = |Row { id, text, began, ended, area }| ScrollbackLine {
            id,
            text,
            span: describe(began, ended),
            still_showing: ended.is_none(),
            region: area,
        };
        Scrollback {
            lines: self.rows.into_iter().map(line).collect(),
            unread: self.unread.iter().map(|span| describe(span.start, Some(span.end))).collect(),
            withheld: self.withheld.into_iter().map(|phrase| Denial::Phrase(phrase).to_string()).collect(),
            ..Scrollback::default()
        }
    }
}

/// Returns the text of a screen's last `span`, up to this moment.
pub async fn recent(
    text: &ScreenText,
    screen: &Screen,
    span: Duration,
    audience: Audience,
) -> Result<Scrollback, CaptureError> {
    if screen.state() == CaptureState::Off {
        return Err(CaptureError::no_frames(screen, &CaptureState::Off));
    }
    let Some((pinned, transcript)) = read_ring(text, screen, span, audience, READ_TIMEOUT).await? else {
        return Ok(Scrollback::default());
    };
    let last = pinned.frame(pinned.last_number());
    // This does not count gaps in the signal, so that `/api/screen/frame` takes it.
    let ago = |time: Timestamp| {
        let frame = pinned.first_frame_from(time);
        last.media_time - frame.media_time + (pinned.frame(0).meta.at - time)
    };
    let describe = |began, ended: Option<Timestamp>| {
        let duration = match ended.filter(|ended| *ended <= last.meta.at) {
            Some(ended) => ago(began).saturating_sub(ago(ended)),
            None => ago(began) + last.meta.period,
        };
        TextSpan {
            ago: Seconds(ago(began)),
            duration: Seconds(duration),
            from: Some(began.wall_time()),
            at: None,
        }
    };
    Ok(Scrollback { end: Some(Seconds(last.media_time)), ..transcript.into_scrollback(describe) })
}

/// Returns the rows of a screen's last `span` with its frames, or `None` if it has no frames.
pub(crate) async fn read_ring(
    text: &ScreenText,
    screen: &Screen,
    span: Duration,
    audience: Audience,
    timeout: Duration,
) -> Result<Option<(PinnedFrames, RowTranscript)>, CaptureError> {
    let epoch = text.capture.epoch()?;
    // Without a stream, the frames are decoded.
    let _permit = if screen.text.is_on() { None } else { Some(text.capture.acquire_permit().await?) };
    let Some(pinned) = screen.pin(span).1 else { return Ok(None) };
    let transcript = text.transcript(&screen.name, &pinned, timeout, &epoch).await?;
    let list = text.deny_list.current();
    run_blocking(move || {
        let was_judged = |line: &Line| was_judged(line, &pinned, &list);
        let width = |time| pinned.first_frame_from(time).meta.mode.size.width;
        let rows = RowTranscript::new(&transcript, &list, audience, was_judged, width);
        Ok(Some((pinned, rows)))
    })
    .await
}
