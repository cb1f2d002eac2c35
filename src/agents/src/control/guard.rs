//! Checks that the target of an action still is as it was observed.

use std::time::Duration;

use protocol::{Rect, Size};
use screen::eyes::{Difference, Eyes, Look, Observation, ScreenView};

use super::ControlError;
use super::action::{InputPlan, PointerPath};

/// A caret within a word changes how it is read, until it blinks again. These looks cover both of its phases.
const MAX_LOOKS: usize = 4;
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// Phrases within this distance of a button, or of each other, belong to its dialog.
const DIALOG_GAP: Size = Size { width: 160, height: 72 };

/// Returns the screen as it is now, unless the target has changed.
pub async fn check(
    eyes: &Eyes,
    plan: &InputPlan,
    observation: &Observation,
) -> Result<Option<Look>, ControlError> {
    for _ in 0..MAX_LOOKS {
        let (then, now) = match (&observation.view, eyes.look().await?) {
            (None, None) => return Ok(None),
            (Some(then), Some(now)) => (then, now),
            _ => break,
        };
        let beside_video = || then.difference(&now.view, &then.video_until(&now.view));
        let difference = match plan {
            // Keys go wherever the focus is, so their target is the whole screen.
            InputPlan::Keys(_) | InputPlan::Select(_) | InputPlan::Repeat(..) => {
                let mut difference = beside_video();
                for areas in [&mut difference.regions, &mut difference.phrases] {
                    areas.retain(|&area| !eyes.is_progress(area, then, &now.view));
                }
                difference
            }
            // What is aimed at within a video has moved on, so there the picture counts too.
            InputPlan::Pointer(path) => at_target(
                Difference { regions: then.difference(&now.view, &[]).regions, ..beside_video() },
                path,
                then,
            ),
        };
        if difference.is_empty() {
            return Ok(Some(now));
        }
        tracing::debug!(?difference, "the target of an action has changed");
        if !difference.regions.is_empty() {
            break;
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
    }
    Err(ControlError::TargetChanged)
}

/// Keeps the changes at the place that is aimed at and, for a button, those of the text that it answers.
fn at_target(mut difference: Difference, path: &PointerPath, view: &ScreenView) -> Difference {
    let phrases = Vec::from_iter(view.page.phrases().map(|it| it.area).filter(|_| path.presses_button()));
    let dialogs = Vec::from_iter(path.targets().map(|target| dialog_around(target, &phrases, path.screen)));
    difference.regions.retain(|region| path.targets().any(|it| it.intersects(*region)));
    difference.phrases.retain(|phrase| dialogs.iter().any(|it| it.intersects(*phrase)));
    difference
}

fn dialog_around(target: Rect, phrases: &[Rect], screen: Size) -> Rect {
    let grow = |dialog: &Rect| {
        let reach = dialog.expanded(DIALOG_GAP, screen);
        let grown = phrases.iter().copied().filter(|it| it.intersects(reach)).fold(*dialog, Rect::union);
        (grown != *dialog).then_some(grown)
    };
    std::iter::successors(Some(target), grow).last().unwrap_or(target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dialog_reaches_from_its_button_to_its_title_but_not_to_another_window() {
        let line = |x, y| Rect { x, y, width: 200, height: 16 };
        let phrases = [line(400, 300), line(400, 360), line(1200, 360), line(400, 900)];
        let dialog = dialog_around(line(500, 420), &phrases, Size { width: 1920, height: 1080 });
        assert_eq!(dialog, Rect::from_edges(400, 300, 700, 436));
    }
}
