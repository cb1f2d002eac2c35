//! Adapts a server that takes events to [`HidPort`], whose reports each give a whole state.

use std::sync::Arc;

use parking_lot::Mutex;
use protocol::Size;

use super::port::HidPort;
use super::report::{HidFunction, HidReport, MAX_COORDINATE, MODIFIERS, modifier_bit};
use crate::DeviceError;

/// X11's and VNC's numbers for the left, right and middle button, in the order of a report's bits.
pub const BUTTONS: [u8; 3] = [1, 3, 2];
const WHEEL_UP: u8 = 4;
const WHEEL_DOWN: u8 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub enum InputEvent {
    Key { usage: u8, is_down: bool, modifiers: u8 },
    Button { number: u8, is_down: bool },
    MoveTo(Position),
    MoveBy([i8; 2]),
}

/// A place on the screen, as a report gives it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position([u16; 2]);

impl Position {
    pub fn pixel(self, screen: Size) -> [u16; 2] {
        let scale = |part: u16, side: u32| {
            (u32::from(part) * side / u32::from(MAX_COORDINATE)).min(side.saturating_sub(1)) as u16
        };
        [scale(self.0[0], screen.width), scale(self.0[1], screen.height)]
    }
}

/// One connection to a server.
pub trait EventSink {
    fn require(&self, _: HidFunction) -> Result<(), DeviceError> {
        Ok(())
    }
    fn send(&mut self, event: InputEvent) -> Result<(), DeviceError>;
    /// See [`HidPort::caps_lock`].
    fn caps_lock(&self) -> Option<bool>;
}

/// Clones share the connection, and what is down on it.
pub struct EventPort<S>(Arc<Mutex<(S, Down)>>);

impl<S> EventPort<S> {
    pub fn new(sink: S) -> Self {
        Self(Arc::new(Mutex::new((sink, Down::default()))))
    }

    pub fn with_sink<T>(&self, work: impl FnOnce(&mut S) -> T) -> T {
        work(&mut self.0.lock().0)
    }
}

impl<S> Clone for EventPort<S> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<S: EventSink> HidPort for EventPort<S> {
    fn require(&self, function: HidFunction) -> Result<(), DeviceError> {
        self.with_sink(|sink| sink.require(function))
    }

    fn is_free(&self, _: HidFunction) -> bool {
        true
    }

    fn send(&self, report: HidReport) -> Result<(), DeviceError> {
        let (sink, down) = &mut *self.0.lock();
        down.change_to(report).into_iter().try_for_each(|event| sink.send(event))
    }

    fn caps_lock(&self) -> Option<bool> {
        self.with_sink(|sink| sink.caps_lock())
    }

    /// No report is ever left uncollected, so there is none to withdraw.
    fn replug(self) -> Result<(), DeviceError> {
        Ok(())
    }
}

/// What the latest reports hold down.
#[derive(Default)]
struct Down {
    /// The usages, modifiers first.
    keys: Vec<u8>,
    absolute_buttons: u8,
    relative_buttons: u8,
}

impl Down {
    /// Returns the events that lead to `report`. The pointer moves before its buttons do.
    fn change_to(&mut self, report: HidReport) -> Vec<InputEvent> {
        let buttons_before = self.absolute_buttons | self.relative_buttons;
        let (motion, wheel) = match report {
            HidReport::Keys { modifiers, keys } => return self.change_keys(modifiers, &keys),
            HidReport::Absolute { buttons, position } => {
                self.absolute_buttons = buttons;
                let is_on_screen = position.iter().all(|&part| part <= MAX_COORDINATE);
                (is_on_screen.then_some(InputEvent::MoveTo(Position(position))), 0)
            }
            HidReport::Relative { buttons, delta: [right, down, wheel] } => {
                self.relative_buttons = buttons;
                (([right, down] != [0, 0]).then_some(InputEvent::MoveBy([right, down])), wheel)
            }
        };
        let buttons = self.absolute_buttons | self.relative_buttons;
        let changed = (0..).zip(BUTTONS).filter(|(bit, _)| (buttons ^ buttons_before) >> bit & 1 == 1);
        let presses =
            changed.map(|(bit, number)| InputEvent::Button { number, is_down: buttons >> bit & 1 == 1 });
        let number = if wheel > 0 { WHEEL_UP } else { WHEEL_DOWN };
        let notch = [true, false].map(|is_down| InputEvent::Button { number, is_down });
        motion.into_iter().chain(presses).chain(notch.repeat(wheel.unsigned_abs().into())).collect()
    }

    /// A modifier goes down before the keys that it modifies, and comes up after them. A report that changes
    /// nothing presses its keys again, as a keyboard repeats, for a guest that has reset its keyboard meanwhile.
    fn change_keys(&mut self, modifiers: u8, others: &[u8]) -> Vec<InputEvent> {
        let held = MODIFIERS.filter(|&usage| modifiers & modifier_bit(usage) != 0);
        let keys = Vec::from_iter(held.chain(others.iter().copied().filter(|&usage| usage != 0)));
        let before = std::mem::replace(&mut self.keys, keys);
        let released = before.iter().rev().filter(|it| !self.keys.contains(it)).map(|&usage| (usage, false));
        let is_repeat = before == self.keys;
        let pressed =
            self.keys.iter().filter(|it| is_repeat || !before.contains(it)).map(|&usage| (usage, true));
        released
            .chain(pressed)
            .map(|(usage, is_down)| InputEvent::Key { usage, is_down, modifiers })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hid::usage::SHIFT;
    use crate::hid::{Buttons, Motion};

    fn traced(reports: &[HidReport]) -> Vec<String> {
        let mut down = Down::default();
        let sign = |is_down| if is_down { '+' } else { '-' };
        let trace = |event| match event {
            InputEvent::Key { usage, is_down, .. } => format!("{}{usage:02x}", sign(is_down)),
            InputEvent::Button { number, is_down } => format!("{}button {number}", sign(is_down)),
            InputEvent::MoveTo(to) => format!("to {:?}", to.pixel(Size { width: 100, height: 50 })),
            InputEvent::MoveBy(by) => format!("by {by:?}"),
        };
        reports.iter().flat_map(|&report| down.change_to(report)).map(trace).collect()
    }

    #[test]
    fn a_modifier_encloses_its_key_and_a_held_key_is_pressed_once() {
        let reports = [&[4, SHIFT][..], &[SHIFT, 4, 5], &[]].map(HidReport::keys);
        assert_eq!(traced(&reports), ["+e1", "+04", "+05", "-05", "-04", "-e1"]);
    }

    #[test]
    fn a_repeated_report_presses_its_keys_again() {
        let reports = [&[SHIFT, 4][..], &[SHIFT, 4], &[], &[]].map(HidReport::keys);
        assert_eq!(traced(&reports), ["+e1", "+04", "+e1", "+04", "-04", "-e1"]);
    }

    #[test]
    fn an_idle_report_moves_nothing_and_leaves_the_other_pointers_button_down() {
        let right = Buttons { right: true, ..Buttons::default() };
        let reports = [
            HidFunction::ALL.map(HidFunction::idle).to_vec(),
            Motion::To { x: 1.0, y: 0.51 }.reports(right),
            Motion::By { right: 3, down: 0, wheel: -1 }.reports(Buttons::default()),
            vec![HidFunction::Absolute.idle()],
        ];
        let expected = ["to [99, 25]", "+button 3", "by [3, 0]", "+button 5", "-button 5", "-button 3"];
        assert_eq!(traced(&reports.concat()), expected);
    }

    #[test]
    fn the_centre_of_every_pixel_comes_back_as_that_pixel() {
        for side in [17, 721, 1920, 8192] {
            for pixel in 0..side {
                let part = (f32::from(pixel) + 0.5) / f32::from(side);
                let report = Motion::To { x: part, y: part }.reports(Buttons::default())[0];
                let [InputEvent::MoveTo(to)] = Down::default().change_to(report)[..] else { panic!() };
                assert_eq!(to.pixel(Size { width: side.into(), height: side.into() }), [pixel; 2]);
            }
        }
    }
}
