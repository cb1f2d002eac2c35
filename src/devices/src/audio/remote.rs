//! A sound card at the far end of a connection, such as a browser's.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::convert::Format;
use super::pcm::{Fill, Input, Output, Stream, Trouble};
use super::{Card, Rate};

const MICROPHONE: Format = Format::mono(Rate::SPEECH);
/// A minute.
const MOST_UNREAD_BYTES: usize = 1_920_000;
/// Sound that came longer than this before the box began to listen was not meant for it.
const FRESH: Duration = Duration::from_secs(1);
/// A sender that is quiet for longer than any jitter has fallen silent.
const JITTER: Duration = Duration::from_millis(250);
/// How far ahead of real time sound is sent. The far end needs no flush for so little.
const LEAD: Duration = Duration::from_millis(80);
/// Some seconds. A receiver that is further behind loses sound.
const UNSENT_PIECES: usize = 1024;

/// The connection's side of the card. Sound is 16-bit little-endian mono.
pub struct Remote {
    inbox: Arc<Mutex<Inbox>>,
    /// At the rate in which it was played.
    pub played: mpsc::Receiver<Vec<u8>>,
}

#[derive(Default)]
struct Inbox {
    bytes: VecDeque<u8>,
    /// When each piece of `bytes` came, and its length; kept only while nothing reads.
    arrivals: VecDeque<(Timestamp, usize)>,
    is_open: bool,
}

impl Remote {
    pub fn card() -> (Card, Self) {
        let (inbox, (outbox, played)) = (Arc::<Mutex<Inbox>>::default(), mpsc::channel(UNSENT_PIECES));
        let shared = Arc::clone(&inbox);
        let card = Card::with(
            Some(move || Ok(Capture::open(Arc::clone(&shared)))),
            Some(move |rate| Ok(Playback { outbox: outbox.clone(), rate, runs_dry: Timestamp::now() })),
        );
        (card, Self { inbox, played })
    }

    /// Takes whole samples at [`Rate::SPEECH`].
    pub fn record(&self, sound: &[u8]) {
        let mut inbox = self.inbox.lock();
        inbox.drop_stale();
        if !sound.is_empty() && inbox.bytes.len() + sound.len() <= MOST_UNREAD_BYTES {
            inbox.bytes.extend(sound);
            if !inbox.is_open {
                inbox.arrivals.push_back((Timestamp::now(), sound.len()));
            }
        }
    }
}

impl Inbox {
    fn drop_stale(&mut self) {
        while let Some((_, length)) = self.arrivals.pop_front_if(|(came, _)| came.elapsed() > FRESH) {
            self.bytes.drain(..length);
        }
    }
}

struct Capture {
    inbox: Arc<Mutex<Inbox>>,
    /// From when on silence stands in for the sender.
    silent_from: Timestamp,
}

impl Capture {
    fn open(inbox: Arc<Mutex<Inbox>>) -> Self {
        Self { inbox, silent_from: Timestamp::now() + JITTER }
    }
}

impl Stream for Capture {
    fn format(&self) -> Format {
        MICROPHONE
    }
}

impl Input for Capture {
    fn read(&mut self, frames: &mut [u8]) -> Result<usize, Trouble> {
        let mut inbox = self.inbox.lock();
        inbox.drop_stale();
        inbox.arrivals.clear();
        inbox.is_open = true;
        let sent = inbox.bytes.len().min(frames.len());
        frames.fill(0);
        frames.iter_mut().zip(inbox.bytes.drain(..sent)).for_each(|(place, byte)| *place = byte);
        if sent > 0 {
            self.silent_from = Timestamp::now() + JITTER;
            return Ok(sent / MICROPHONE.frame_bytes());
        }
        let room = frames.len() / MICROPHONE.frame_bytes();
        let silence = MICROPHONE.rate.samples_in(self.silent_from.elapsed()).min(room);
        self.silent_from = self.silent_from + MICROPHONE.rate.length_of(silence);
        Ok(silence)
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        let mut inbox = self.inbox.lock();
        // A device that is only looked at keeps what it has for the listener who is about to come.
        if inbox.is_open {
            *inbox = Inbox::default();
        }
    }
}

struct Playback {
    outbox: mpsc::Sender<Vec<u8>>,
    rate: Rate,
    /// When the far end will have played all that it was sent.
    runs_dry: Timestamp,
}

impl Stream for Playback {
    fn format(&self) -> Format {
        Format::mono(self.rate)
    }
}

impl Output for Playback {
    fn write(&mut self, frames: &[u8]) -> Result<usize, Trouble> {
        let count = frames.len() / self.format().frame_bytes();
        self.runs_dry = self.runs_dry.max(Timestamp::now()) + self.rate.length_of(count);
        let _ = self.outbox.try_send(frames.to_vec());
        Ok(count)
    }

    fn fill(&mut self) -> Result<Fill, Trouble> {
        let (size, unheard) =
            (self.rate.samples_in(LEAD), self.rate.samples_in(self.runs_dry - Timestamp::now()));
        Ok(Fill { size, free: size.saturating_sub(unheard), unheard })
    }
}
