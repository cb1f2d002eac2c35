//! Tests the gadget's thread against a simulated computer, which can stop polling at any report.

use std::collections::BTreeMap;

use base::config::KeyboardLayout;
use tokio::sync::watch;

use super::report::HidReport;
use super::*;

const UP: HidReport = HidReport::Keys { modifiers: 0, keys: [0; 6] };
const A: HidReport = HidReport::Keys { modifiers: 0, keys: [4, 0, 0, 0, 0, 0] };

fn control() -> ControlConfig {
    let layout = KeyboardLayout::default();
    ControlConfig {
        mode: ControlMode::Confirm,
        layout,
        pointer: true,
        desktop: None,
        pointer_check: true,
        rotate_pointer: None,
    }
}

#[derive(Default)]
struct Bus {
    error: Option<DeviceError>,
    /// The report at which the computer stops polling, until the test resumes it.
    stops_at: Option<HidReport>,
    may_not_replug: bool,
    caps_lock: Option<bool>,
    uncollected: BTreeMap<HidFunction, HidReport>,
    received: Vec<HidReport>,
}

#[derive(Clone, Default)]
struct Computer(watch::Sender<Bus>);

impl Computer {
    /// Returns the gadget once its initial releases have arrived.
    async fn attach(&self) -> Hid {
        let hid = self.gadget(&control());
        hid.pointer.wait_for_state(DeviceState::Ready).await;
        self.0.send_modify(|bus| bus.received.clear());
        hid
    }

    fn gadget(&self, control: &ControlConfig) -> Hid {
        let computer = self.clone();
        Hid::with_port(control, Arc::new(Keymap::new(&control.layout)), move || {
            computer.0.borrow().error.clone().map_or_else(|| Ok(computer.clone()), Err)
        })
    }

    fn resume_polling(&self) {
        self.0.send_modify(|bus| {
            bus.stops_at = None;
            bus.received.extend(std::mem::take(&mut bus.uncollected).into_values());
        });
    }

    async fn until(&self, condition: impl FnMut(&Bus) -> bool) {
        let mut changes = self.0.subscribe();
        tokio::time::timeout(Duration::from_secs(60), changes.wait_for(condition)).await.unwrap().unwrap();
    }

    fn received(&self) -> Vec<HidReport> {
        self.0.borrow().received.clone()
    }

    fn keys(&self) -> Vec<u8> {
        self.received().into_iter().filter(|&report| report != UP).map(|report| report.bytes()[2]).collect()
    }
}

impl HidPort for Computer {
    fn require(&self, _: HidFunction) -> Result<(), DeviceError> {
        Ok(())
    }

    fn is_free(&self, function: HidFunction) -> bool {
        !self.0.borrow().uncollected.contains_key(&function)
    }

    fn send(&self, report: HidReport) -> Result<(), DeviceError> {
        self.0.send_modify(|bus| match bus.stops_at == Some(report) {
            true => assert_eq!(bus.uncollected.insert(report.function(), report), None),
            false => bus.received.push(report),
        });
        Ok(())
    }

    fn caps_lock(&self) -> Option<bool> {
        self.0.borrow().caps_lock
    }

    fn replug(self) -> Result<(), DeviceError> {
        if self.0.borrow().may_not_replug {
            return Err(DeviceError::new(DeviceState::NoPermission, "read-only"));
        }
        self.0.send_modify(|bus| bus.uncollected.clear());
        Ok(())
    }
}

fn state_of(outcome: Result<(), InputError>) -> DeviceState {
    match outcome {
        Err(InputError::Device(error)) => error.state,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn everything_is_released_at_start_or_as_soon_as_there_is_a_computer() {
    let computer = Computer::default();
    computer.0.send_modify(|bus| bus.error = Some(DeviceError::new(DeviceState::NoHost, "no cable")));
    let hid = computer.gadget(&control());
    assert_eq!(state_of(hid.type_text("a").await), DeviceState::NoHost);

    computer.0.send_modify(|bus| bus.error = None);
    hid.keyboard.wait_for_state(DeviceState::Ready).await;
    drop(hid);
    assert_eq!(computer.received(), HidFunction::ALL.map(HidFunction::idle));
}

#[tokio::test]
async fn untypable_text_sends_no_key() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    assert_eq!(hid.type_text("rm -rf /tmp/ü").await, Err(InputError::Untypable { position: 13 }));
    drop(hid);
    assert_eq!(computer.received(), []);
}

#[tokio::test]
async fn caps_lock_is_switched_off_before_typing() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    for (on, text) in [(true, "a"), (false, "b")] {
        computer.0.send_modify(|bus| bus.caps_lock = Some(on));
        hid.type_text(text).await.unwrap();
    }
    assert_eq!(computer.keys(), [0x39, 4, 5]);
}

#[tokio::test]
async fn keys_for_a_computer_that_is_not_polling_time_out_and_never_arrive() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    computer.0.send_modify(|bus| bus.stops_at = Some(UP));
    for _ in 0..2 {
        assert_eq!(state_of(hid.type_text("a").await), DeviceState::Stalled);
    }
    assert_eq!(hid.keyboard_status().state, DeviceState::Stalled);
    assert_eq!(hid.pointer_status().state, DeviceState::Ready);

    computer.resume_polling();
    hid.keyboard.wait_for_state(DeviceState::Ready).await;
    hid.type_text("b").await.unwrap();
    assert_eq!(computer.keys(), [5]);
}

#[tokio::test]
async fn an_uncollected_key_in_mid_text_is_withdrawn() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    computer.0.send_modify(|bus| bus.stops_at = Some(A));
    assert_eq!(state_of(hid.type_text("bac").await), DeviceState::Stalled);
    computer.resume_polling();
    drop(hid);
    assert_eq!(computer.keys(), [5]);
}

#[tokio::test]
async fn a_key_that_cannot_be_withdrawn_is_released_when_it_arrives() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    computer.0.send_modify(|bus| {
        bus.stops_at = Some(A);
        bus.may_not_replug = true;
    });
    assert_eq!(state_of(hid.type_text("ab").await), DeviceState::Stalled);
    computer.resume_polling();
    computer.until(|bus| bus.received.ends_with(&[A, UP])).await;
}

#[tokio::test]
async fn cancelling_and_shutting_down_release_a_held_button() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    let drag = [(Motion::To { x: 0.0, y: 1.0 }, Buttons { left: true, ..Buttons::default() }); 10_000];
    let [held, released] = [1, 0].map(|buttons| HidReport::Absolute { buttons, position: [0, 0x7fff] });
    let last_is = |report| computer.until(move |bus| bus.received.last() == Some(&report));

    tokio::select! {
        outcome = hid.move_pointer(&drag) => panic!("{outcome:?}"),
        () = last_is(held) => {}
    }
    last_is(released).await;

    let (outcome, ()) = tokio::join!(hid.move_pointer(&drag), async {
        last_is(held).await;
        assert_eq!(state_of(hid.type_text("a").await), DeviceState::Busy);
        hid.worker.as_ref().unwrap().stop();
    });
    assert_eq!((outcome, computer.received().pop()), (Err(InputError::Interrupted), Some(released)));
}

#[tokio::test]
async fn a_sleeping_computer_is_reported_and_gets_nothing() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    computer.0.send_modify(|bus| bus.error = Some(DeviceError::new(DeviceState::HostAsleep, "asleep")));
    assert_eq!(state_of(hid.type_text("a").await), DeviceState::HostAsleep);
    assert_eq!((hid.keyboard_status().state, computer.received()), (DeviceState::HostAsleep, vec![]));
}

#[tokio::test]
async fn what_is_configured_off_sends_nothing() {
    let computer = Computer::default();
    let nudge = [(Motion::By { right: 1, down: 0, wheel: 0 }, Buttons::default())];
    let off = computer.gadget(&ControlConfig { mode: ControlMode::Off, ..control() });
    assert_eq!(state_of(off.type_text("a").await), DeviceState::Off);
    assert_eq!(state_of(off.move_pointer(&nudge).await), DeviceState::Off);
    assert_eq!(computer.received(), []);

    let keyboard_only = computer.gadget(&ControlConfig { pointer: false, ..control() });
    assert_eq!(state_of(keyboard_only.move_pointer(&nudge).await), DeviceState::Off);
    keyboard_only.type_text("a").await.unwrap();
    assert_eq!(keyboard_only.pointer_status().state, DeviceState::Off);
}

#[tokio::test]
async fn a_chord_leaves_caps_lock_alone() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    computer.0.send_modify(|bus| bus.caps_lock = Some(true));
    hid.send_keys(hid.encode_chords(&["capslock".into()]).unwrap()).await.unwrap();
    assert_eq!(computer.keys(), [0x39]);
}

#[tokio::test]
async fn live_keys_go_without_probes_and_are_released_before_a_text_and_at_the_end() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    let press = |usage| hid.send_live(LiveEvent::Key { usage, is_down: true });
    let (ctrl, b) = (HidReport::keys(&[0xe0]), HidReport::keys(&[5]));
    press(0xe0);
    computer.until(|bus| bus.received == [ctrl]).await;
    hid.type_text("b").await.unwrap();
    press(4);
    computer.until(|bus| bus.received.last() == Some(&A)).await;
    drop(hid);
    assert_eq!(computer.received(), [ctrl, UP, UP, UP, b, UP, A, UP]);
}

#[tokio::test]
async fn a_live_key_that_is_not_collected_is_withdrawn() {
    let computer = Computer::default();
    let hid = computer.attach().await;
    computer.0.send_modify(|bus| bus.stops_at = Some(A));
    hid.send_live(LiveEvent::Key { usage: 4, is_down: true });
    computer.until(|bus| bus.received == [UP]).await;
    computer.resume_polling();
    hid.send_live(LiveEvent::Key { usage: 5, is_down: true });
    computer.until(|bus| bus.received == [UP, HidReport::keys(&[5])]).await;
}
