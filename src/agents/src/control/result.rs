//! Observes what an action changed on the screen.

use std::time::Duration;

use base::evidence::{Audience, DenyCheck};
use capture::CaptureError;
use capture::change::merge_areas;
use picture::{EncodedImage, ImageFormat};
use protocol::{Rect, Size};
use screen::eyes::{Difference, Eyes, Look, encode};
use serde::Serialize;

use super::ControlError;

const SETTLE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_CHANGES: usize = 4;
/// The margin is wide enough to include the label beside a value.
const TEXT_MARGIN: Size = Size { width: 240, height: 12 };
/// A larger change is a new screen, which the next observation quotes anyway.
const MAX_QUOTED_PIXELS: u64 = 250_000;

#[derive(Serialize)]
pub struct ActionResult {
    pub screen_changed: bool,
    settled: bool,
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

impl ActionResult {
    pub(super) async fn observe(
        eyes: &Eyes,
        before: Option<Look>,
        audience: Audience,
    ) -> Result<Self, ControlError> {
        let animated = before.as_ref().map_or(&[][..], |before| &before.view.animated);
        let settled = eyes.until_settled(animated, SETTLE_TIMEOUT).await?;
        let after = match eyes.look().await {
            // A mode change passes through states in which there is no frame.
            Err(CaptureError::NoFrames(_)) => None,
            look => look?,
        };
        let without_details =
            |screen_changed| Self { screen_changed, settled, changes: Vec::new(), images: None };
        let (Some(before), Some(after)) = (&before, &after) else {
            return Ok(without_details(before.is_some() != after.is_some()));
        };
        let Difference { regions, phrases } = eyes.compare(&before.view, &after.view, animated);
        let regions = merge_areas(regions.into_iter().chain(phrases), after.view.size());
        let deny_check = DenyCheck::from_iter([&before.latest.deny_check, &after.latest.deny_check]);
        if eyes.replay.text.deny_list.may_show(audience, &deny_check).await.is_err() {
            return Ok(without_details(!regions.is_empty()));
        }
        let describe = |&region: &Rect| {
            let area = region.expanded(TEXT_MARGIN, after.view.size());
            let [text_before, text_after] = [before, after]
                .map(|it| (area.size().area() < MAX_QUOTED_PIXELS).then(|| it.view.page.text_at(area)));
            ChangedRegion { region, text_before, text_after }
        };
        let changes = regions.iter().take(MAX_CHANGES).map(describe).collect();
        let images = tokio::try_join!(
            encode(&before.latest, ImageFormat::Jpeg),
            encode(&after.latest, ImageFormat::Jpeg)
        )?;
        Ok(Self { screen_changed: !regions.is_empty(), settled, changes, images: Some(images.into()) })
    }
}
