//! Observes what an action changed on the screen.

use std::time::Duration;

use base::evidence::{Audience, DenyCheck};
use capture::change::is_notable;
use picture::EncodedImage;
use protocol::{Rect, Size};
use screen::eyes::{Eyes, FrameSample, encode_jpeg};
use serde::Serialize;

use super::ControlError;

const SETTLE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_CHANGES: usize = 4;
/// The margin is wide enough to include the label beside a value.
const OCR_MARGIN: Size = Size { width: 240, height: 12 };
/// A larger change is a new screen, which the next observation reads anyway.
const MAX_OCR_PIXELS: u64 = 250_000;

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
        before: Option<FrameSample>,
        audience: Audience,
    ) -> Result<Self, ControlError> {
        let animated = before.as_ref().map_or(&[][..], |before| &before.latest.animated);
        let (after, settled) = eyes.until_settled(animated, SETTLE_TIMEOUT).await?;
        let without_details =
            |screen_changed| Self { screen_changed, settled, changes: Vec::new(), images: None };
        let (Some(before), Some(after)) = (&before, &after) else {
            return Ok(without_details(before.is_some() != after.is_some()));
        };
        let deny_check = DenyCheck::from_iter([&before.latest.deny_check, &after.latest.deny_check]);
        if eyes.replay.text.deny_list.may_show(audience, &deny_check).await.is_err() {
            return Ok(without_details(before.grid.diff(&after.grid, animated).iter().any(is_notable)));
        }
        let (old, new) = tokio::try_join!(before.picture(), after.picture())?;
        let mut changes = Vec::new();
        for region in before.grid.diff(&after.grid, animated).into_iter().take(MAX_CHANGES) {
            let area = region.expanded(OCR_MARGIN, after.grid.size);
            let read = async |picture| match area.size().area() {
                ..MAX_OCR_PIXELS => Some(eyes.read(picture, area).await.ok()?.text()),
                _ => None,
            };
            let (text_before, text_after) = (read(&old).await, read(&new).await);
            // One typed letter is as small as a blinking caret, but it changes the text.
            if is_notable(&region) || text_before != text_after {
                changes.push(ChangedRegion { region, text_before, text_after });
            }
        }
        let images = Some(tokio::try_join!(encode_jpeg(&old), encode_jpeg(&new))?.into());
        Ok(Self { screen_changed: !changes.is_empty(), settled, changes, images })
    }
}
