//! Tests errors and races on a simulated card that has only 48 kHz stereo. The test drives its clock.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::convert::{PcmFormat, SampleFormat, to_float, to_i16};
use super::microphone::Listener;
use super::pcm::{AlsaStream, BufferLevel, PcmError, PcmInput, PcmOutput, PcmStream};
use super::playout::{Playout, SourcePoll};
use super::*;
use crate::{DeviceError, DeviceState};

const FORMAT: PcmFormat =
    PcmFormat { rate: SampleRate(48_000), channels: 2, sample_format: SampleFormat::S16 };
const BUFFER: Duration = Duration::from_millis(80);

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

#[derive(Default)]
struct Hardware {
    unplugged: bool,
    xrun: bool,
    /// The card plays what it is given at once, without waiting for [`FakeCard::play`].
    free_running: bool,
    opened: Vec<Timestamp>,
    is_open: bool,
    reads: usize,
    buffer: VecDeque<f32>,
    played: Vec<i16>,
}

#[derive(Clone, Default)]
struct FakeCard {
    hardware: Arc<Mutex<Hardware>>,
    updated: watch::Sender<()>,
}

struct FakeStream(FakeCard);

impl FakeCard {
    fn open(&self) -> Result<FakeStream, DeviceError> {
        self.update(|card| card.opened.push(Timestamp::now()));
        self.check_present()?;
        self.update(|card| {
            card.is_open = true;
            card.xrun = false;
        });
        Ok(FakeStream(self.clone()))
    }

    fn microphone(&self) -> Microphone {
        let card = self.clone();
        Microphone::with_stream(Some(move || card.open()))
    }

    fn speaker(&self) -> Speaker {
        let card = self.clone();
        Speaker::with_stream(Some(move |_| card.open()))
    }

    fn update<T>(&self, change: impl FnOnce(&mut Hardware) -> T) -> T {
        let result = change(&mut self.hardware.lock());
        self.updated.send_replace(());
        result
    }

    async fn until(&self, condition: impl Fn(&Hardware) -> bool) {
        let mut updated = self.updated.subscribe();
        while !condition(&self.hardware.lock()) {
            tokio::time::timeout(Duration::from_secs(60), updated.changed()).await.unwrap().unwrap();
        }
    }

    fn check_present(&self) -> Result<(), DeviceError> {
        let unplugged = DeviceError::new(DeviceState::NoDevice, "unplugged");
        if self.hardware.lock().unplugged { Err(unplugged) } else { Ok(()) }
    }

    fn check_running(&self) -> Result<(), PcmError> {
        self.check_present().map_err(PcmError::Device)?;
        if self.hardware.lock().xrun { Err(PcmError::Xrun) } else { Ok(()) }
    }

    fn feed_tone(&self, hertz: f32, length: Duration) {
        self.update(|card| card.buffer.extend(tone(hertz, length, FORMAT.rate).into_iter().map(to_float)));
    }

    fn play(&self, time: Duration) {
        self.update(|card| {
            let frames = FORMAT.rate.samples_in(time);
            card.xrun |= frames > card.buffer.len();
            card.played.extend(card.buffer.drain(..frames.min(card.buffer.len())).map(to_i16));
        });
    }

    fn played(&self) -> SoundLevel {
        SoundLevel::measure(&self.update(|card| std::mem::take(&mut card.played)), FORMAT.rate)
    }
}

impl PcmStream for FakeStream {
    fn format(&self) -> PcmFormat {
        FORMAT
    }

    fn restart(&mut self) -> Result<(), DeviceError> {
        self.0.update(|card| card.xrun = false);
        Ok(())
    }
}

impl PcmInput for FakeStream {
    fn read(&mut self, frames: &mut [u8]) -> Result<usize, PcmError> {
        self.0.check_running()?;
        Ok(self.0.update(|card| {
            let count = card.buffer.len().min(frames.len() / FORMAT.frame_bytes());
            let bytes = FORMAT.encode(card.buffer.drain(..count));
            frames[..bytes.len()].copy_from_slice(&bytes);
            card.reads += 1;
            count
        }))
    }
}

impl PcmOutput for FakeStream {
    fn write(&mut self, frames: &[u8]) -> Result<usize, PcmError> {
        self.0.check_running()?;
        self.0.update(|card| match card.free_running {
            true => card.played.extend(FORMAT.decode(frames).into_iter().map(to_i16)),
            false => card.buffer.extend(FORMAT.decode(frames)),
        });
        Ok(frames.len() / FORMAT.frame_bytes())
    }

    fn buffer_level(&mut self) -> Result<BufferLevel, PcmError> {
        self.0.check_running()?;
        let size = FORMAT.rate.samples_in(BUFFER);
        let delay = self.0.hardware.lock().buffer.len();
        Ok(BufferLevel { size, free: size - delay, delay })
    }
}

impl Drop for FakeStream {
    fn drop(&mut self) {
        self.0.update(|card| {
            card.is_open = false;
            card.buffer = VecDeque::new();
        });
    }
}

/// Plays a tone into the open microphone, and returns the pitch that the listener receives.
async fn pitch_heard(card: &FakeCard, listener: &mut Listener, hertz: f32) -> Option<u32> {
    let reads = card.hardware.lock().reads;
    card.until(|card| card.reads > reads).await;
    card.feed_tone(hertz, ms(330));
    let mut samples = Vec::new();
    for _ in 0..32 {
        samples.extend(loop {
            // Errors from before the device came back are still in the queue.
            if let Ok(block) = listener.next().await {
                break block;
            }
        });
    }
    SoundLevel::measure(&samples, SampleRate::INPUT).pitch_hz
}

#[tokio::test]
async fn the_microphone_records_only_while_somebody_listens() {
    let card = FakeCard::default();
    let microphone = card.microphone();
    microphone.driver.health.wait_for_state(DeviceState::Ready).await;
    assert_eq!(card.update(|card| (card.is_open, card.reads)), (false, 0));

    let mut first = microphone.listen().unwrap();
    let second = microphone.listen().unwrap();
    drop(second);
    assert_eq!(pitch_heard(&card, &mut first, 440.0).await, Some(440));
    drop(first);
    card.until(|card| !card.is_open).await;
}

#[tokio::test]
async fn samples_resume_after_an_overrun() {
    let card = FakeCard::default();
    let microphone = card.microphone();
    let mut listener = microphone.listen().unwrap();
    assert_eq!(pitch_heard(&card, &mut listener, 440.0).await, Some(440));
    let opened = card.update(|card| {
        card.xrun = true;
        card.opened.len()
    });
    assert_eq!(pitch_heard(&card, &mut listener, 880.0).await, Some(880));
    assert_eq!(card.hardware.lock().opened.len(), opened);
}

#[tokio::test]
async fn an_unplugged_microphone_is_retried_with_backoff_and_recovers() {
    let card = FakeCard::default();
    let microphone = card.microphone();
    let mut listener = microphone.listen().unwrap();
    card.until(|card| card.reads > 0).await;
    card.update(|card| {
        card.unplugged = true;
        card.opened = Vec::new();
    });
    assert_eq!(listener.next().await.unwrap_err().state, DeviceState::NoDevice);
    assert_eq!(microphone.status().state, DeviceState::NoDevice);

    card.until(|card| card.opened.len() >= 2).await;
    assert!(card.update(|card| card.opened[1] - card.opened[0]) >= ms(500));
    card.update(|card| card.unplugged = false);
    assert_eq!(pitch_heard(&card, &mut listener, 440.0).await, Some(440));
    assert_eq!(microphone.status().state, DeviceState::Ready);
}

#[tokio::test]
async fn devices_that_open_but_move_nothing_are_reported_as_stalled() {
    let microphone = FakeCard::default().microphone();
    let speaker = FakeCard::default().speaker();
    let mut listener = microphone.listen().unwrap();
    let mut playback = speaker.play(SampleRate::INPUT).unwrap();
    let (heard, written) = tokio::join!(listener.next(), playback.write(&[1; 64_000]));
    assert_eq!([heard.unwrap_err().state, written.unwrap_err().state], [DeviceState::Stalled; 2]);
}

#[test]
fn a_name_that_alsa_does_not_know_is_no_device() {
    for name in ["no-such-pcm", "hw:CARD=NoSuchCard", "plughw:CARD=NoSuchCard", "nul\0byte"] {
        assert_eq!(AlsaStream::capture(name).err().unwrap().state, DeviceState::NoDevice, "{name}");
    }
}

#[tokio::test]
async fn a_drained_sound_was_heard_whole_at_its_pitch_and_volume() {
    let card = FakeCard::default();
    card.update(|card| card.free_running = true);
    let speaker = card.speaker();
    for (volume, hertz, level_db) in [(100, 22_050, -15.0), (50, 24_000, -27.0), (255, 48_000, -15.0)] {
        speaker.set_volume(volume);
        let rate = SampleRate::new(hertz).unwrap();
        let mut playback = speaker.play(rate).unwrap();
        playback.write(&tone(440.0, ms(400), rate)).await.unwrap();
        playback.drain().await.unwrap();
        assert_eq!(playback.position(), ms(400));
        assert_eq!(card.played(), SoundLevel { level_db, pitch_hz: Some(440) });
    }
}

#[tokio::test]
async fn a_flush_drops_all_that_is_queued_and_the_next_sound_starts_clean() {
    let card = FakeCard::default();
    let speaker = card.speaker();
    let mut playback = speaker.play(FORMAT.rate).unwrap();
    playback.write(&tone(440.0, ms(1500), FORMAT.rate)).await.unwrap();
    assert_eq!(speaker.play(FORMAT.rate).err().unwrap().state, DeviceState::Busy);
    card.until(|card| !card.buffer.is_empty()).await;
    let clock = playback.clock();
    drop(playback);
    assert_eq!(clock.position(), Duration::ZERO);
    card.until(|card| !card.is_open).await;

    card.update(|card| card.free_running = true);
    let mut next = speaker.play(FORMAT.rate).unwrap();
    next.write(&[0; 9600]).await.unwrap();
    next.drain().await.unwrap();
    assert_eq!(card.played().pitch_hz, None);
}

#[tokio::test]
async fn unplugging_fails_the_sound_and_none_of_it_plays_later() {
    let card = FakeCard::default();
    let speaker = card.speaker();
    let mut playback = speaker.play(FORMAT.rate).unwrap();
    playback.write(&tone(440.0, ms(1000), FORMAT.rate)).await.unwrap();
    card.until(|card| !card.buffer.is_empty()).await;
    card.update(|card| card.unplugged = true);
    assert_eq!(playback.drain().await.unwrap_err().state, DeviceState::NoDevice);

    card.update(|card| {
        card.unplugged = false;
        card.free_running = true;
    });
    speaker.driver.health.wait_for_state(DeviceState::Ready).await;
    drop(playback);
    drop(speaker);
    assert!(card.hardware.lock().played.is_empty());
}

/// Runs `playout` for `time` in steps of 10 ms, with `sound` as its source.
fn run(
    playout: &mut Playout<FakeStream>,
    card: &FakeCard,
    time: Duration,
    sound: impl IntoIterator<Item = SourcePoll>,
) {
    let mut sound = sound.into_iter();
    let mut tick = || playout.tick(1.0, || sound.next().unwrap_or(SourcePoll::Pending)).unwrap();
    for _ in 0..time.as_millis() / 10 {
        tick();
        card.play(ms(10));
    }
    tick();
}

fn sound(length: Duration) -> SourcePoll {
    SourcePoll::Samples(vec![1000; FORMAT.rate.samples_in(length)])
}

#[test]
fn the_position_counts_sound_that_was_heard_and_no_waiting() {
    let card = FakeCard::default();
    let mut playout = Playout::new(card.open().unwrap(), FORMAT.rate);
    run(&mut playout, &card, ms(50), [sound(ms(200))]);
    assert_eq!(playout.played(), ms(50));
    run(&mut playout, &card, ms(1000), []);
    assert_eq!((playout.played(), card.hardware.lock().xrun), (ms(200), false));

    // Half a buffer of padding silence lies ahead of the rest.
    run(&mut playout, &card, ms(130), [sound(ms(100)), SourcePoll::Ended]);
    assert_eq!((playout.played(), playout.is_drained()), (ms(290), false));
    run(&mut playout, &card, ms(10), []);
    assert_eq!((playout.played(), playout.is_drained()), (ms(300), true));
}

#[test]
fn an_underrun_loses_no_sound() {
    let card = FakeCard::default();
    let mut playout = Playout::new(card.open().unwrap(), FORMAT.rate);
    run(&mut playout, &card, ms(50), [sound(ms(300))]);
    card.play(ms(500));
    run(&mut playout, &card, ms(200), [SourcePoll::Ended]);
    assert_eq!((playout.played(), playout.is_drained()), (ms(300), true));
    let loud = card.hardware.lock().played.iter().filter(|&&sample| sample != 0).count();
    assert_eq!(FORMAT.rate.duration_of(loud), ms(300));
}

#[test]
fn probing_the_device_does_not_reset_the_echo_mode() {
    for (mode, is_copied) in [(EchoMode::Skipped, false), (EchoMode::Copied, true)] {
        let card = FakeCard::default();
        let echo = echo::EchoReference::default();
        echo.set_mode(mode);
        drop(echo.tap(card.open().unwrap()));
        let sound = tone(440.0, BUFFER, FORMAT.rate).into_iter().map(to_float);
        echo.tap(card.open().unwrap()).write(&FORMAT.encode(sound)).unwrap();
        assert_eq!(echo.take_block().iter().any(|&sample| sample != 0), is_copied);
    }
}
