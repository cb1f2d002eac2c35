use std::sync::Arc;
use std::time::Duration;

use base::budget::{MIB, MemoryBudget};
use base::clock::Timestamp;
use devices::media::{Codec, Packet, StreamInfo};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use protocol::Size;

use super::{DisplayMode, FrameMeta, KEYFRAME_ALLOWANCE, Ring};
use crate::change::{CellMask, TileChange, TileState};

const PERIOD: Duration = Duration::from_millis(100);
const MINUTE: Duration = Duration::from_secs(60);

/// Simulates a source and its encoder, on virtual time.
struct Feed {
    ring: Ring,
    now: Timestamp,
    frames: u16,
}

impl Feed {
    fn new(span: Duration, max_bytes: usize) -> Self {
        Self {
            ring: Ring::new(span, max_bytes, MemoryBudget::new(MIB)),
            now: Timestamp::default(),
            frames: 0,
        }
    }

    /// Pushes a frame that gives its one tile a new state, whose id is the frame's number.
    fn push(&mut self, keyframe: bool, bytes: usize) {
        self.now = self.now + PERIOD;
        self.frames += 1;
        let state = TileState { id: self.frames, edge_count: 0 };
        let change = TileChange { tile: 0, state, luma_delta: 0, mask: CellMask::default() };
        let mode = DisplayMode { size: Size { width: 40, height: 40 }, serial: 0 };
        let stream = Arc::new(StreamInfo { codec: Codec::H264, caps: String::new() });
        let meta = FrameMeta { at: self.now, period: PERIOD, mode, changes: vec![change] };
        self.ring.push(meta, Packet { stream, data: vec![0; bytes].into(), keyframe });
    }

    fn play(&mut self, seconds: u32) {
        (0..seconds * 10).for_each(|frame| self.push(frame % 10 == 0, 100));
    }
}

#[test]
fn cutting_off_the_end_keeps_what_came_before() {
    let mut cut = Feed::new(MINUTE, usize::MAX);
    let mut short = Feed::new(MINUTE, usize::MAX);
    (0..25).for_each(|number| cut.push(number % 10 == 0, 100));
    (0..14).for_each(|number| short.push(number % 10 == 0, 100));
    cut.ring.truncate_from(short.now + PERIOD);
    assert_eq!((cut.ring.times(), cut.ring.bytes()), (short.ring.times(), short.ring.bytes()));
}

#[test]
fn a_viewer_begins_at_the_last_keyframe_and_skips_only_to_a_later_one() {
    let mut feed = Feed::new(MINUTE, usize::MAX);
    (0..25).for_each(|number| feed.push(number % 10 == 0, 100));
    let time = |number: u32| Timestamp::default() + PERIOD * (number + 1);
    for (shown, next) in
        [(None, Some(20)), (Some(3), Some(20)), (Some(19), Some(20)), (Some(20), Some(21)), (Some(24), None)]
    {
        assert_eq!(feed.ring.next_to_show(shown.map(time)).map(|it| it.meta.at), next.map(time), "{shown:?}");
    }
}

#[test]
fn the_minute_before_a_crash_is_still_there_an_hour_later() {
    let mut feed = Feed::new(MINUTE, usize::MAX);
    feed.play(90);
    let crash = feed.now;
    feed.now = crash + 60 * MINUTE;
    feed.play(2);
    let (frames, lead_in) = feed.ring.last(MINUTE);
    assert_eq!(crash - frames[lead_in].meta.at, Duration::from_secs(58));
}

#[test]
fn a_pinned_window_outlives_its_eviction() {
    let mut feed = Feed::new(Duration::from_secs(5), usize::MAX);
    feed.play(3);
    let (pinned, _) = feed.ring.last(MINUTE);
    feed.play(10);
    assert_eq!(pinned.len(), 30);
    assert!(pinned.iter().all(|frame| Arc::strong_count(frame) == 1), "only the pin holds them");
    assert_eq!(MIB - feed.ring.budget.free(), pinned.iter().map(|frame| frame.bytes()).sum::<usize>());
    drop(pinned);
    assert_eq!(feed.ring.budget.free(), MIB);
}

#[test]
fn a_ring_says_that_it_is_shortened_until_it_has_its_span_again() {
    let mut feed = Feed::new(MINUTE, MIB);
    feed.play(3);
    assert_eq!(feed.ring.shortened(MINUTE), None);
    (0..100).for_each(|frame| feed.push(frame % 10 == 0, 30_000));
    assert!(feed.ring.shortened(MINUTE).unwrap().starts_with("only the last 2 s of 60"));
    assert_eq!(feed.ring.shortened(Duration::from_secs(2)), None);
    feed.play(70);
    assert_eq!(feed.ring.shortened(MINUTE), None);
}

#[test]
fn with_no_second_keyframe_the_limits_still_hold_and_the_next_one_starts_afresh() {
    for max_bytes in [usize::MAX, 50_000] {
        let mut feed = Feed::new(Duration::from_secs(5), max_bytes);
        (0..600).for_each(|frame| feed.push(frame == 0, 1000));
        assert_eq!((feed.ring.bytes(), feed.ring.kept()), (0, Duration::ZERO));
        feed.play(1);
        assert_eq!(feed.ring.last(MINUTE).0.len(), 10);
    }
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_frame_stays_decodable_within_the_limits(
        frames in prop::collection::vec((prop::bool::weighted(0.08), 0..3000usize, prop::bool::weighted(0.02)), 1..400),
        max_bytes in 10_000..400_000usize,
        window_ms in 0..8000u64,
    ) {
        let span = Duration::from_secs(5);
        let mut feed = Feed::new(span, max_bytes);
        for (keyframe, bytes, after_gap) in frames {
            if after_gap {
                feed.now = feed.now + MINUTE;
            }
            feed.push(keyframe, bytes);
            prop_assert!(feed.ring.bytes() <= max_bytes && feed.ring.kept() <= span + KEYFRAME_ALLOWANCE);
            prop_assert_eq!(feed.ring.bytes(), feed.ring.frames.iter().map(|frame| frame.bytes()).sum::<usize>());

            let (window, lead_in) = feed.ring.last(Duration::from_millis(window_ms));
            let Some(first) = window.first() else { continue };
            let numbers: Vec<_> = window.iter().map(|frame| frame.meta.changes[0].state.id).collect();
            prop_assert!(first.packet.keyframe && !window[1..=lead_in].iter().any(|frame| frame.packet.keyframe));
            prop_assert_eq!(&numbers, &({ first.tile_states[0].id }..=feed.frames).collect::<Vec<_>>());
            prop_assert!(window.windows(2).all(|pair| pair[1].media_time - pair[0].media_time == PERIOD));
        }
    }
}
