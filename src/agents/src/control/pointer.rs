//! Moves the pointer to its target, and verifies that it has arrived.
//!
//! An absolute pointer spans the computer's whole desktop. With a second monitor that is more than
//! we see, and a click would land somewhere else.

use std::time::Duration;

use base::clock::Timestamp;
use base::config::DesktopGeometry;
use devices::hid::{Buttons, Motion};
use protocol::{Rect, Size};
use screen::eyes::{Look, ScreenView};

use super::action::{Button, Gesture, PointerPath};
use super::{Control, ControlError};

/// The pointer first moves this many pixels beside the target, so that its arrival shows as a change.
const APPROACH_DISTANCE: u32 = 64;
const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(5);
const MIN_DIALOG_SIDE: u32 = 120;
const TIP_MARGIN: Size = Size { width: 12, height: 12 };
/// Some toolkits begin a drag only after several moves.
const DRAG_STEPS: u32 = 12;
/// A browser starts its drag, and asks the target whether it takes the drop, while the pointer moves on. So a drag
/// goes at a hand's pace, and stirs over its end before it lets go.
const DRAG_INTERVAL: Duration = Duration::from_millis(60);
const DRAG_STIRS: usize = 8;

impl Control {
    pub(super) async fn move_pointer(&self, path: &PointerPath, start: &Look) -> Result<(), ControlError> {
        if self.config.pointer_check && path.presses_button() {
            self.verify_arrival(path, &start.view).await?;
        }
        let interval =
            if matches!(path.gesture, Gesture::Drag { .. }) { DRAG_INTERVAL } else { Duration::ZERO };
        Ok(self.hid.move_pointer_slowly(&motions(path, self.config.desktop), interval).await?)
    }

    async fn verify_arrival(&self, path: &PointerPath, start: &ScreenView) -> Result<(), ControlError> {
        let [x, y] = path.at.centre();
        let beside = [if x < APPROACH_DISTANCE { x + APPROACH_DISTANCE } else { x - APPROACH_DISTANCE }, y];
        let to = |point| [(absolute_motion(point, path.screen, self.config.desktop), Buttons::default())];
        self.hid.move_pointer(&to(beside)).await?;
        self.eyes.until_settled(&start.animated, ARRIVAL_TIMEOUT).await?;
        let moved_at = Timestamp::now();
        self.hid.move_pointer(&to([x, y])).await?;
        let tip = Rect { x, y, width: 1, height: 1 }.expanded(TIP_MARGIN, path.screen);
        let has_arrived = self.eyes.until_changed(moved_at, tip, ARRIVAL_TIMEOUT).await?;
        // A dialog may have opened meanwhile. Hovering highlights a control, so only a large change counts.
        let now = self.eyes.look().await?.ok_or(ControlError::TargetChanged)?;
        let covers =
            |change: &Rect| change.intersects(tip) && change.width.min(change.height) >= MIN_DIALOG_SIDE;
        match (start.difference(&now.view, &start.animated).regions.iter().any(covers), has_arrived) {
            (true, _) => Err(ControlError::TargetChanged),
            (false, true) => Ok(()),
            (false, false) => Err(ControlError::PointerLost),
        }
    }
}

fn motions(path: &PointerPath, desktop: Option<DesktopGeometry>) -> Vec<(Motion, Buttons)> {
    let to = |point| absolute_motion(point, path.screen, desktop);
    let start = path.at.centre();
    let released = Buttons::default();
    let mut motions = vec![(to(start), released)];
    match path.gesture {
        Gesture::Move => {}
        Gesture::Click { button, times } => {
            motions.extend([(to(start), pressed(button)), (to(start), released)].repeat(times.into()));
        }
        Gesture::Drag { button, end } => {
            let end = end.centre();
            let along =
                |step| [0, 1].map(|axis| (start[axis] * (DRAG_STEPS - step) + end[axis] * step) / DRAG_STEPS);
            motions.extend((0..=DRAG_STEPS).map(|step| (to(along(step)), pressed(button))));
            let stir = [[end[0].checked_sub(1).unwrap_or(1), end[1]], end];
            motions.extend(stir.map(|point| (to(point), pressed(button))).repeat(DRAG_STIRS));
            motions.push((to(end), released));
        }
        Gesture::Scroll(notches) => {
            let notch = (Motion::By { right: 0, down: 0, wheel: -notches.signum() }, released);
            motions.extend(std::iter::repeat_n(notch, notches.unsigned_abs().into()));
        }
    }
    motions
}

pub(super) fn absolute_motion(point: [u32; 2], screen: Size, desktop: Option<DesktopGeometry>) -> Motion {
    let DesktopGeometry { size, offset } =
        desktop.unwrap_or(DesktopGeometry { size: [screen.width, screen.height], offset: [0, 0] });
    let [x, y] = [0, 1].map(|axis| ((offset[axis] + point[axis]) as f32 + 0.5) / size[axis] as f32);
    Motion::To { x, y }
}

fn pressed(button: Button) -> Buttons {
    Buttons { left: button == Button::Left, right: button == Button::Right, middle: button == Button::Middle }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_placed_on_the_whole_desktop() {
        let screen = Size { width: 1920, height: 1080 };
        for (desktop, across) in [(None, 0.5), ("3840x1080+1920+0".parse().ok(), 0.75)] {
            let Motion::To { x, y } = absolute_motion([960, 540], screen, desktop) else {
                panic!("it is not absolute")
            };
            assert!((x - across).abs() < 0.001 && (y - 0.5).abs() < 0.001, "{x}, {y}");
        }
    }

    /// Describes each motion of a gesture at (200, 100) as a pixel or wheel step, with the pressed button.
    fn traced(gesture: Gesture<Rect>) -> Vec<String> {
        let path = PointerPath { gesture, at: pixel(200, 100), screen: Size { width: 1000, height: 500 } };
        let trace = |(motion, buttons): (Motion, Buttons)| {
            let down = [(buttons.left, " left"), (buttons.right, " right"), (buttons.middle, " middle")];
            let down: String =
                down.into_iter().filter_map(|(is_down, name)| is_down.then_some(name)).collect();
            match motion {
                Motion::To { x, y } => format!("{},{}{down}", (x * 1000.0) as u32, (y * 500.0) as u32),
                Motion::By { wheel, .. } => format!("wheel {wheel}{down}"),
            }
        };
        motions(&path, None).into_iter().map(trace).collect()
    }

    fn pixel(x: u32, y: u32) -> Rect {
        Rect { x, y, width: 1, height: 1 }
    }

    #[test]
    fn a_drag_holds_its_button_from_the_start_to_the_end_and_releases_it_there() {
        let drag = traced(Gesture::Drag { button: Button::Right, end: pixel(80, 340) });
        assert_eq!(drag[..3], ["200,100", "200,100 right", "190,120 right"]);
        assert_eq!(drag[drag.len() - 4..], ["80,340 right", "79,340 right", "80,340 right", "80,340"]);
        assert!(drag[1..drag.len() - 1].iter().all(|motion| motion.ends_with(" right")));
    }

    #[test]
    fn scrolling_down_turns_the_wheel_back_at_the_target_a_notch_at_a_time() {
        assert_eq!(traced(Gesture::Scroll(2)), ["200,100", "wheel -1", "wheel -1"]);
        assert_eq!(traced(Gesture::Scroll(-1)), ["200,100", "wheel 1"]);
    }
}
