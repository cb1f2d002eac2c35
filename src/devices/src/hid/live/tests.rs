use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const CTRL: u8 = 0xe0;

fn ms(milliseconds: u64) -> Timestamp {
    Timestamp::default() + Duration::from_millis(milliseconds)
}

fn key(usage: u8, is_down: bool) -> LiveEvent {
    LiveEvent::Key { usage, is_down }
}

/// Moves the absolute pointer to a column of its 32,768.
fn to(x: u16, left: bool) -> LiveEvent {
    LiveEvent::Pointer(
        Motion::To { x: f32::from(x) / 32767.0, y: 0.0 },
        Buttons { left, ..Buttons::default() },
    )
}

fn by(right: i16, wheel: i16, left: bool) -> LiveEvent {
    LiveEvent::Pointer(Motion::By { right, down: 0, wheel }, Buttons { left, ..Buttons::default() })
}

fn at(x: u16, buttons: u8) -> HidReport {
    HidReport::Absolute { buttons, position: [x, 0] }
}

fn queue_of(events: impl IntoIterator<Item = LiveEvent>) -> LiveQueue {
    let mut queue = LiveQueue::default();
    events.into_iter().for_each(|event| queue.push(event, ms(0)));
    queue
}

/// Returns what a computer that takes everything at once is sent, with no time passing.
fn drain(queue: &mut LiveQueue, now: Timestamp) -> Vec<HidReport> {
    let next = || if let LiveStep::Send(report) = queue.step(now, |_| true) { Some(report) } else { None };
    std::iter::from_fn(next).collect()
}

#[test]
fn keys_overlap_up_to_six_and_a_repeat_sends_nothing() {
    let presses = [CTRL, 4, 4, 0, 0xff, 5, 6, 7, 8, 9, 10].map(|usage| key(usage, true));
    let sent = drain(&mut queue_of(presses.into_iter().chain([key(5, false), key(10, false)])), ms(0));
    assert_eq!(sent[..2], [HidReport::keys(&[CTRL]), HidReport::keys(&[CTRL, 4])]);
    assert_eq!(
        sent[6..],
        [HidReport::keys(&[CTRL, 4, 5, 6, 7, 8, 9]), HidReport::keys(&[CTRL, 4, 6, 7, 8, 9])]
    );
}

#[test]
fn moves_are_merged_but_a_button_changes_where_it_did() {
    let drag =
        [to(1, false), to(2, false), to(3, true), to(4, true), to(5, true), to(6, false), to(7, false)];
    assert_eq!(drain(&mut queue_of(drag), ms(0)), [at(2, 0), at(3, 1), at(5, 1), at(6, 0), at(7, 0)]);

    let sent = drain(&mut queue_of([by(100, 0, false), by(20, 1, false), by(20, 0, false)]), ms(0));
    assert_eq!(sent, [[120, 0, 1], [20, 0, 0]].map(|delta| HidReport::Relative { buttons: 0, delta }));
}

#[test]
fn the_wheel_during_a_drag_leaves_no_button_down() {
    let mut queue = queue_of([to(1, true), by(0, 1, true), to(1, false)]);
    drain(&mut queue, ms(0));
    assert!(queue.is_at_rest());
}

#[test]
fn a_pointer_that_is_not_read_delays_keys_for_a_moment_and_its_clicks_never_arrive() {
    let mut queue = queue_of([to(1, false), to(1, true), key(4, true), key(4, false)]);
    let only_keys = |function| function == HidFunction::Keyboard;
    assert_eq!(queue.step(ms(0), |_| true), LiveStep::Send(at(1, 0)));
    let steps = [49, 50, 50, 2000, 2001].map(|time| queue.step(ms(time), only_keys));
    let [down, up] = [HidReport::keys(&[4]), HidReport::keys(&[])].map(LiveStep::Send);
    assert_eq!(steps, [LiveStep::Wait, down, up, LiveStep::Wait, LiveStep::Idle]);
    assert_eq!(drain(&mut queue, ms(2002)), []);
}

#[test]
fn a_key_that_is_not_collected_is_reported_so_that_it_can_be_withdrawn() {
    let mut queue = queue_of([key(4, true)]);
    drain(&mut queue, ms(0));
    let steps = [2000, 2001].map(|time| queue.step(ms(time), |_| false));
    assert_eq!(steps, [LiveStep::Wait, LiveStep::Uncollected(HidFunction::Keyboard)]);
}

#[test]
fn a_flood_is_dropped_and_what_was_down_is_released() {
    let mut queue = queue_of([key(CTRL, true)]);
    drain(&mut queue, ms(0));
    (0..=MAX_QUEUED_REPORTS).for_each(|count| queue.push(key(4, count % 2 == 0), ms(0)));
    assert_eq!(drain(&mut queue, ms(0)), [HidReport::keys(&[])]);
}

fn any_event() -> impl Strategy<Value = (u8, i16, bool)> {
    (0..4u8, 0..12i16, any::<bool>())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2020), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn however_the_computer_stalls_everything_ends_released(
        steps in prop::collection::vec((any_event(), 0..900u64, any::<[bool; 3]>()), 0..40),
        is_cancelled: bool,
    ) {
        let (mut queue, mut now, mut sent) = (LiveQueue::default(), 0, Vec::new());
        for ((kind, number, is_down), pause, are_free) in steps {
            let event = match kind {
                0 => key(4 + number as u8, is_down),
                1 => key(CTRL + number as u8, is_down),
                2 => to(number as u16, is_down),
                _ => by(30 * number, 1, is_down),
            };
            queue.push(event, ms(now));
            now += pause;
            if let LiveStep::Send(report) = queue.step(ms(now), |function| are_free[function as usize]) {
                prop_assert!(are_free[report.function() as usize]);
                sent.push(report);
            }
        }
        if is_cancelled { queue.cancel(ms(now)) } else { queue.push(LiveEvent::ReleaseAll, ms(now)) }
        let rest = drain(&mut queue, ms(now));
        prop_assert!(!is_cancelled || rest.iter().all(|report| report.release().is_none()));
        let last: BTreeMap<_, _> = sent.iter().chain(&rest).map(|report| (report.function(), report)).collect();
        prop_assert!(last.values().all(|report| report.release().is_none()));
        prop_assert!(queue.is_at_rest());
    }
}
