//! Observes what an action changed on the screen.

use std::time::Duration;

use base::evidence::{Audience, DenyCheck};
use capture::CaptureError;
use capture::change::merge_areas;
use picture::{EncodedImage, ImageFormat};
use protocol::{Rect, Selection, Size};
use screen::eyes::{Difference, Look, ScreenView, encode};
use serde::Serialize;

use super::action::{Gesture, InputPlan};
use super::navigator::{MenuError, Position};
use super::{Control, ControlError};

const SETTLE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_CHANGES: usize = 4;
/// The margin is wide enough to include the label beside a value.
const TEXT_MARGIN: Size = Size { width: 240, height: 12 };
/// A larger change is a new screen, which the next observation quotes anyway.
const MAX_QUOTED_PIXELS: u64 = 250_000;

#[derive(Default, Serialize)]
pub struct ActionResult {
    /// Whether the item is selected, or the text has appeared. Other actions have no such aim.
    #[serde(skip_serializing_if = "Option::is_none")]
    met: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    pub screen_changed: bool,
    settled: bool,
    /// This is `None` if the screen cannot be seen, or must not be shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    selection: Option<Selection>,
    /// The largest changes.
    changes: Vec<ChangedRegion>,
    /// The screen before and after the action.
    #[serde(skip)]
    pub images: Option<[EncodedImage; 2]>,
}

#[derive(Serialize)]
struct ChangedRegion {
    region: Rect,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_after: Option<String>,
}

/// What came of sending an action.
pub enum Outcome {
    Sent,
    Selected(Position),
    Appeared,
    Short(Shortfall),
}

/// Says from when on a change as small as a tick is an action's effect, and not the pointer's own movement.
#[derive(Clone, Copy)]
pub enum SmallChanges {
    FromTheStart,
    /// The pointer has been seen to arrive by then, or else is not drawn.
    FromTheClick,
    Never,
}

impl SmallChanges {
    pub fn after(plan: &InputPlan) -> Self {
        match plan {
            InputPlan::Pointer(path) if matches!(path.gesture, Gesture::Click { .. }) => Self::FromTheClick,
            InputPlan::Pointer(_) => Self::Never,
            _ => Self::FromTheStart,
        }
    }
}

/// Each message tells a model why its action fell short, and what to do differently.
#[derive(Debug, thiserror::Error)]
pub enum Shortfall {
    #[error(transparent)]
    Menu(#[from] MenuError),
    #[error("the text did not appear in time, after {presses} presses")]
    NotShown { presses: u32 },
    #[error(
        "only the first {sent} keys or characters were sent, because the next would answer a screen that you had not \
         seen; look at it, and send the rest if you still mean to"
    )]
    Unseen { sent: usize },
}

impl Control {
    /// Returns `None` also during a mode change, which passes through states in which there is no frame.
    pub(super) async fn look_if_any(&self) -> Result<Option<Look>, CaptureError> {
        match self.eyes.look().await {
            Err(CaptureError::NoFrames(_)) => Ok(None),
            look => look,
        }
    }

    /// Also returns whether the screen came to hold still in time.
    pub(super) async fn look_once_settled(
        &self,
        before: Option<&ScreenView>,
    ) -> Result<(bool, Option<Look>), CaptureError> {
        let animated = before.map_or(&[][..], |view| &view.animated);
        Ok((self.eyes.until_settled(animated, SETTLE_TIMEOUT).await?, self.look_if_any().await?))
    }

    pub(super) async fn observe_result(
        &self,
        before: Option<Look>,
        outcome: Outcome,
        small_changes: SmallChanges,
        audience: Audience,
    ) -> Result<ActionResult, ControlError> {
        let sent_at = self.hid.last_request_at();
        let (settled, after) = self.look_once_settled(before.as_ref().map(|it| &it.view)).await?;
        let mut result = ActionResult { settled, ..outcome.judge(after.as_ref()) };
        let mut regions = None;
        if let (Some(Look { view: old, .. }), Some(Look { view: new, .. })) = (&before, &after) {
            let since = match small_changes {
                SmallChanges::FromTheStart => Some(old.at()),
                SmallChanges::FromTheClick => Some(sent_at),
                SmallChanges::Never => None,
            };
            let Difference { regions: mut areas, phrases } = old.difference(new, &old.animated);
            areas.extend(phrases);
            if let Some(since) = since.filter(|_| areas.is_empty()) {
                areas = self.eyes.lasting_changes(since, old, new).await?;
            }
            regions = Some(merge_areas(areas, new.size()));
        }
        result.screen_changed =
            regions.as_ref().map_or(before.is_some() != after.is_some(), |it| !it.is_empty());
        let deny_check = DenyCheck::from_iter(before.iter().chain(&after).map(|it| &it.latest.deny_check));
        if self.eyes.replay.text.deny_list.may_show(audience, &deny_check).await.is_err() {
            return Ok(result);
        }
        result.selection = after.as_ref().map(|it| it.view.page.selection());
        if let (Some(before), Some(after)) = (&before, &after) {
            let describe = |&region: &Rect| {
                let area = region.expanded(TEXT_MARGIN, after.view.size());
                let [text_before, text_after] = [before, after]
                    .map(|it| (area.size().area() < MAX_QUOTED_PIXELS).then(|| it.view.page.text_at(area)));
                ChangedRegion { region, text_before, text_after }
            };
            result.changes = regions.iter().flatten().take(MAX_CHANGES).map(describe).collect();
            let images = tokio::try_join!(
                encode(&before.latest, ImageFormat::Jpeg),
                encode(&after.latest, ImageFormat::Jpeg)
            )?;
            result.images = Some(images.into());
        }
        Ok(result)
    }
}

impl Outcome {
    /// A slow computer may take a key only after the selection was seen to arrive, so `after` must agree.
    fn judge(self, after: Option<&Look>) -> ActionResult {
        let (met, problem) = match self {
            Self::Sent => (None, None),
            Self::Selected(position) if after.is_none_or(|it| !position.holds_on(&it.view.page)) => {
                (Some(false), Some(MenuError::MovedOn.into()))
            }
            Self::Selected(_) | Self::Appeared => (Some(true), None),
            Self::Short(problem @ Shortfall::Unseen { .. }) => (None, Some(problem)),
            Self::Short(problem) => (Some(false), Some(problem)),
        };
        ActionResult { met, problem: problem.map(|it: Shortfall| it.to_string()), ..ActionResult::default() }
    }
}
