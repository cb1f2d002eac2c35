//! Saying things in order, and knowing how far the listener has got.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use devices::Fault;
use devices::audio::{Card, Echoing, Gauge, Rate};
use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::{Chime, SpeechError, Tts, plain};

#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    /// The speaker's own number for what this belongs to. Numbers never fall.
    pub passage: usize,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// One sentence, markup and all.
    Words(String),
    /// At [`Rate::VOICE`].
    Sound(Vec<i16>),
}

/// Every earlier passage has been heard whole, and no later one at all.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Position {
    pub passage: usize,
    pub heard: Duration,
    /// Of as much of the passage as there is so far.
    pub length: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum Mute {
    #[error(transparent)]
    Speaker(#[from] Fault),
    #[error(transparent)]
    Voice(#[from] SpeechError),
    #[error("the task that speaks was lost")]
    Lost,
}

pub struct Mouth {
    tts: Arc<Tts>,
    /// Closes when the latest speech is over. The next waits for that.
    latest: Option<oneshot::Receiver<()>>,
    /// Also waited for, since the latest may have been dropped while an earlier one still plays.
    floor: Arc<tokio::sync::Mutex<()>>,
}

/// Dropping it is silence, at once.
pub struct Speech {
    /// Whoever speaks bounds what they say, so this needs no bound of its own.
    parts: Option<mpsc::UnboundedSender<Part>>,
    marks: Arc<Mutex<Marks>>,
    task: AbortOnDropHandle<Result<(), Mute>>,
}

#[derive(Default)]
struct Marks {
    gauge: Option<Gauge>,
    /// Where each passage lies in the sound.
    passages: Vec<(usize, Range<Duration>)>,
}

impl Mouth {
    pub fn new(tts: Arc<Tts>) -> Self {
        Self { tts, latest: None, floor: Arc::default() }
    }

    pub fn open(&mut self, card: Arc<Card>) -> Speech {
        self.start(card, Echoing::Copied)
    }

    pub fn chime(&mut self, card: Arc<Card>, chime: Chime) -> Speech {
        let mut speech = self.start(card, Echoing::Skipped);
        speech.say(Part { passage: 0, content: Content::Sound(chime.sound()) });
        speech.end();
        speech
    }

    fn start(&mut self, card: Arc<Card>, echoing: Echoing) -> Speech {
        let ((parts, to_say), marks) = (mpsc::unbounded_channel(), Arc::<Mutex<Marks>>::default());
        let (tts, floor, shared) = (Arc::clone(&self.tts), Arc::clone(&self.floor), Arc::clone(&marks));
        let (under_way, over) = oneshot::channel();
        let before = self.latest.replace(over);
        let task = tokio::spawn(async move {
            let _under_way = under_way;
            // The next sentence is made while this one plays.
            let (made, to_play) = mpsc::channel(1);
            let playing = async {
                OptionFuture::from(before).await;
                let _floor = floor.lock().await;
                card.echo.set(echoing);
                play(&card, to_play, &shared).await
            };
            tokio::try_join!(voice(&tts, to_say, made), playing).map(drop)
        });
        Speech { parts: Some(parts), marks, task: AbortOnDropHandle::new(task) }
    }
}

impl Speech {
    pub fn say(&self, part: Part) {
        // A speech that has failed says why in `ended`.
        self.parts.iter().for_each(|parts| drop(parts.send(part.clone())));
    }

    /// Nothing more follows.
    pub fn end(&mut self) {
        self.parts = None;
    }

    /// Waits until all has been heard. Safe to cancel, but not to call again once it has returned.
    pub async fn ended(&mut self) -> Result<(), Mute> {
        (&mut self.task).await.unwrap_or(Err(Mute::Lost))
    }

    pub fn position(&self) -> Position {
        let marks = self.marks.lock();
        let heard = marks.gauge.as_ref().map(Gauge::position).unwrap_or_default();
        let reached = marks.passages.iter().rfind(|(_, span)| span.start < heard);
        reached.map_or_else(Position::default, |(passage, span)| Position {
            passage: *passage,
            heard: heard.min(span.end) - span.start,
            length: span.end - span.start,
        })
    }
}

type Made = (usize, Vec<i16>);

async fn voice(
    tts: &Tts,
    mut parts: mpsc::UnboundedReceiver<Part>,
    made: mpsc::Sender<Made>,
) -> Result<(), Mute> {
    while let Some(Part { passage, content }) = parts.recv().await {
        let sound = match content {
            Content::Sound(sound) => sound,
            Content::Words(words) => match plain::for_speaking(&words).as_str() {
                "" => continue,
                words => tts.speak(words).await?,
            },
        };
        // Playing fails by itself if it has let go of the other end.
        let _ = made.send((passage, sound)).await;
    }
    Ok(())
}

async fn play(card: &Card, mut made: mpsc::Receiver<Made>, marks: &Mutex<Marks>) -> Result<(), Mute> {
    let mut playback = card.speaker.play(Rate::VOICE)?;
    marks.lock().gauge = Some(playback.gauge());
    let mut written = 0;
    while let Some((passage, sound)) = made.recv().await {
        let span = Rate::VOICE.length_of(written)..Rate::VOICE.length_of(written + sound.len());
        written += sound.len();
        marks.lock().extend(passage, span);
        playback.write(&sound).await?;
    }
    Ok(playback.drain().await?)
}

impl Marks {
    fn extend(&mut self, passage: usize, span: Range<Duration>) {
        match self.passages.last_mut() {
            Some((last, known)) if *last == passage => known.end = span.end,
            _ => self.passages.push((passage, span)),
        }
    }
}
