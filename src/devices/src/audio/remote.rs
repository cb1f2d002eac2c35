//! Presents the far end of a connection, such as a browser, as a sound card.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::convert::PcmFormat;
use super::pcm::{BufferLevel, PcmError, PcmInput, PcmOutput, PcmStream};
use super::{SampleRate, SoundCard};

const MICROPHONE_FORMAT: PcmFormat = PcmFormat::mono(SampleRate::INPUT);
/// One minute of microphone audio.
const MAX_UNREAD_BYTES: usize = 1_920_000;
/// Audio that arrived longer than this before the box began to listen was not meant for it.
const MAX_UNREAD_AGE: Duration = Duration::from_secs(1);
/// A gap longer than this is treated as silence, and not as network jitter.
const MAX_JITTER: Duration = Duration::from_millis(250);
/// Audio is sent this far ahead of real time, which is so little that the far end needs no flush.
const SEND_AHEAD: Duration = Duration::from_millis(80);
/// A few seconds of playback. A receiver that is further behind loses audio.
const MAX_UNSENT_CHUNKS: usize = 1024;

/// The connection's side of the card. Sound is 16-bit little-endian mono.
pub struct RemoteCard {
    inbox: Arc<Mutex<Inbox>>,
    /// The speaker's output, at the rate at which it was played.
    pub played: mpsc::Receiver<Vec<u8>>,
}

#[derive(Default)]
struct Inbox {
    bytes: VecDeque<u8>,
    /// The arrival time and length of each chunk in `bytes`. They are kept only while nothing reads.
    arrivals: VecDeque<(Timestamp, usize)>,
    is_open: bool,
}

impl RemoteCard {
    /// Returns a sound card, and the connection's side of it.
    pub fn pair() -> (SoundCard, Self) {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let (sink, played) = mpsc::channel(MAX_UNSENT_CHUNKS);
        let shared = Arc::clone(&inbox);
        let card = SoundCard::with_streams(
            Some(move || Ok(RemoteInput::open(Arc::clone(&shared)))),
            Some(move |rate| Ok(RemoteOutput { sink: sink.clone(), rate, plays_until: Timestamp::now() })),
        );
        (card, Self { inbox, played })
    }

    /// Feeds the microphone. `sound` must hold whole samples at [`SampleRate::INPUT`].
    pub fn record(&self, sound: &[u8]) {
        let mut inbox = self.inbox.lock();
        inbox.drop_stale();
        if !sound.is_empty() && inbox.bytes.len() + sound.len() <= MAX_UNREAD_BYTES {
            inbox.bytes.extend(sound);
            if !inbox.is_open {
                inbox.arrivals.push_back((Timestamp::now(), sound.len()));
            }
        }
    }
}

impl Inbox {
    fn drop_stale(&mut self) {
        while let Some((_, length)) = self.arrivals.pop_front_if(|(at, _)| at.elapsed() > MAX_UNREAD_AGE) {
            self.bytes.drain(..length);
        }
    }
}

struct RemoteInput {
    inbox: Arc<Mutex<Inbox>>,
    /// The time from which silence is generated in place of the sender's audio.
    silent_from: Timestamp,
}

impl RemoteInput {
    fn open(inbox: Arc<Mutex<Inbox>>) -> Self {
        Self { inbox, silent_from: Timestamp::now() + MAX_JITTER }
    }
}

impl PcmStream for RemoteInput {
    fn format(&self) -> PcmFormat {
        MICROPHONE_FORMAT
    }
}

impl PcmInput for RemoteInput {
    fn read(&mut self, frames: &mut [u8]) -> Result<usize, PcmError> {
        let mut inbox = self.inbox.lock();
        inbox.drop_stale();
        inbox.arrivals.clear();
        inbox.is_open = true;
        let sent = inbox.bytes.len().min(frames.len());
        frames.fill(0);
        frames.iter_mut().zip(inbox.bytes.drain(..sent)).for_each(|(slot, byte)| *slot = byte);
        if sent > 0 {
            self.silent_from = Timestamp::now() + MAX_JITTER;
            return Ok(sent / MICROPHONE_FORMAT.frame_bytes());
        }
        let capacity = frames.len() / MICROPHONE_FORMAT.frame_bytes();
        let silence = MICROPHONE_FORMAT.rate.samples_in(self.silent_from.elapsed()).min(capacity);
        self.silent_from = self.silent_from + MICROPHONE_FORMAT.rate.duration_of(silence);
        Ok(silence)
    }
}

impl Drop for RemoteInput {
    fn drop(&mut self) {
        let mut inbox = self.inbox.lock();
        // A probe reads nothing, so it leaves the audio for the listener that is about to come.
        if inbox.is_open {
            *inbox = Inbox::default();
        }
    }
}

struct RemoteOutput {
    sink: mpsc::Sender<Vec<u8>>,
    rate: SampleRate,
    /// The time at which the far end will have played all that it was sent.
    plays_until: Timestamp,
}

impl PcmStream for RemoteOutput {
    fn format(&self) -> PcmFormat {
        PcmFormat::mono(self.rate)
    }
}

impl PcmOutput for RemoteOutput {
    fn write(&mut self, frames: &[u8]) -> Result<usize, PcmError> {
        let count = frames.len() / self.format().frame_bytes();
        self.plays_until = self.plays_until.max(Timestamp::now()) + self.rate.duration_of(count);
        let _ = self.sink.try_send(frames.to_vec());
        Ok(count)
    }

    fn buffer_level(&mut self) -> Result<BufferLevel, PcmError> {
        let size = self.rate.samples_in(SEND_AHEAD);
        let delay = self.rate.samples_in(self.plays_until - Timestamp::now());
        Ok(BufferLevel { size, free: size.saturating_sub(delay), delay })
    }
}
