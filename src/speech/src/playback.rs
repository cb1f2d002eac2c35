//! Synthesises and plays speech in order, and tracks how much of it the user has heard.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use devices::DeviceError;
use devices::audio::{EchoMode, PlaybackClock, SampleRate, SoundCard};
use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::pronounce::Markdown;
use crate::{Chime, SpeechError, Tts};

#[derive(Debug, Clone, PartialEq)]
pub struct SpeechPart {
    /// The caller's number for the segment that this part belongs to. The numbers never decrease.
    pub segment: usize,
    pub content: SpeechContent,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SpeechContent {
    /// One sentence, which may still contain Markdown.
    Text(String),
    /// The same, for a sentence that must not leave the box.
    PrivateText(String),
    /// Words that are ready for the box's own voice, and are wanted at once.
    Verbatim(String),
    /// Samples at [`SampleRate::OUTPUT`].
    Audio(Vec<i16>),
}

/// A playback position. Every earlier segment has been heard in full, and no later one at all.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SpeechPosition {
    pub segment: usize,
    pub heard: Duration,
    /// The duration of as much of the segment as has been synthesised so far.
    pub length: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum PlaybackError {
    #[error(transparent)]
    Speaker(#[from] DeviceError),
    #[error(transparent)]
    Tts(#[from] SpeechError),
    #[error("the task that speaks was lost")]
    TaskLost,
}

pub struct SpeechPlayer {
    tts: Arc<Tts>,
    /// This channel closes when the latest speech is over. The next one waits for that.
    last_done: Option<oneshot::Receiver<()>>,
    /// The next speech also takes this lock, since the latest may be dropped while an earlier one still
    /// plays.
    speaker_lock: Arc<tokio::sync::Mutex<()>>,
}

/// A speech that is queued or playing. Dropping the handle silences it at once.
pub struct SpeechHandle {
    /// The queue is unbounded, because callers bound how much they say.
    parts: Option<mpsc::UnboundedSender<SpeechPart>>,
    progress: Arc<Mutex<SegmentProgress>>,
    task: AbortOnDropHandle<Result<(), PlaybackError>>,
}

#[derive(Default)]
struct SegmentProgress {
    clock: Option<PlaybackClock>,
    /// The span of each segment in the played audio.
    segments: Vec<(usize, Range<Duration>)>,
}

impl SpeechPlayer {
    pub fn new(tts: Arc<Tts>) -> Self {
        Self { tts, last_done: None, speaker_lock: Arc::default() }
    }

    pub fn speak(&mut self, card: Arc<SoundCard>) -> SpeechHandle {
        self.start(card, EchoMode::Copied)
    }

    pub fn chime(&mut self, card: Arc<SoundCard>, chime: Chime) -> SpeechHandle {
        let mut speech = self.start(card, EchoMode::Skipped);
        speech.say(SpeechPart { segment: 0, content: SpeechContent::Audio(chime.samples()) });
        speech.end();
        speech
    }

    fn start(&mut self, card: Arc<SoundCard>, echo_mode: EchoMode) -> SpeechHandle {
        let (parts, to_say) = mpsc::unbounded_channel();
        let progress = Arc::<Mutex<SegmentProgress>>::default();
        let tts = Arc::clone(&self.tts);
        let speaker_lock = Arc::clone(&self.speaker_lock);
        let shared = Arc::clone(&progress);
        let (running, done) = oneshot::channel();
        let previous = self.last_done.replace(done);
        let task = tokio::spawn(async move {
            let _running = running;
            // The next sentence is synthesised while this one plays.
            let (synthesized, to_play) = mpsc::channel(1);
            let playing = async {
                OptionFuture::from(previous).await;
                let _speaker_lock = speaker_lock.lock().await;
                card.echo.set_mode(echo_mode);
                play(&card, to_play, &shared).await
            };
            tokio::try_join!(synthesize_parts(&tts, to_say, synthesized), playing).map(drop)
        });
        SpeechHandle { parts: Some(parts), progress, task: AbortOnDropHandle::new(task) }
    }
}

impl SpeechHandle {
    pub fn say(&self, part: SpeechPart) {
        // A speech that has failed says why in `ended`.
        self.parts.iter().for_each(|parts| drop(parts.send(part.clone())));
    }

    /// Marks the end of the speech, so that no more parts follow.
    pub fn end(&mut self) {
        self.parts = None;
    }

    /// Waits until all has been heard. This is cancel safe, but must not be called again once it has
    /// returned.
    pub async fn ended(&mut self) -> Result<(), PlaybackError> {
        (&mut self.task).await.unwrap_or(Err(PlaybackError::TaskLost))
    }

    pub fn position(&self) -> SpeechPosition {
        let progress = self.progress.lock();
        let heard = progress.clock.as_ref().map(PlaybackClock::position).unwrap_or_default();
        let reached = progress.segments.iter().rfind(|(_, span)| span.start < heard);
        reached.map_or_else(SpeechPosition::default, |(segment, span)| SpeechPosition {
            segment: *segment,
            heard: heard.min(span.end) - span.start,
            length: span.end - span.start,
        })
    }
}

type Synthesized = (usize, Vec<i16>);

async fn synthesize_parts(
    tts: &Tts,
    mut parts: mpsc::UnboundedReceiver<SpeechPart>,
    synthesized: mpsc::Sender<Synthesized>,
) -> Result<(), PlaybackError> {
    let mut markdown = Markdown::new(tts.messages());
    while let Some(SpeechPart { segment, content }) = parts.recv().await {
        let samples = match content {
            SpeechContent::Audio(samples) => samples,
            SpeechContent::Verbatim(text) => tts.speak_promptly(&text).await?,
            SpeechContent::Text(text) => match markdown.sentence(&text).as_str() {
                "" => continue,
                text => tts.speak(text).await?,
            },
            SpeechContent::PrivateText(text) => match markdown.sentence(&text).as_str() {
                "" => continue,
                text => tts.speak_on_box(text).await?,
            },
        };
        // If `play` has dropped the receiver, it reports its own error.
        let _ = synthesized.send((segment, samples)).await;
    }
    Ok(())
}

async fn play(
    card: &SoundCard,
    mut synthesized: mpsc::Receiver<Synthesized>,
    progress: &Mutex<SegmentProgress>,
) -> Result<(), PlaybackError> {
    let mut playback = card.speaker.play(SampleRate::OUTPUT)?;
    progress.lock().clock = Some(playback.clock());
    let mut written = 0;
    while let Some((segment, samples)) = synthesized.recv().await {
        let span =
            SampleRate::OUTPUT.duration_of(written)..SampleRate::OUTPUT.duration_of(written + samples.len());
        written += samples.len();
        progress.lock().extend(segment, span);
        playback.write(&samples).await?;
    }
    Ok(playback.drain().await?)
}

impl SegmentProgress {
    fn extend(&mut self, segment: usize, span: Range<Duration>) {
        match self.segments.last_mut() {
            Some((last, known)) if *last == segment => known.end = span.end,
            _ => self.segments.push((segment, span)),
        }
    }
}
