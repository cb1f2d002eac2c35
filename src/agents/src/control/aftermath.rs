//! What an action did to the screen.

use std::time::Duration;

use base::evidence::Clearance;
use base::picture::Encoded;
use capture::change::is_notable;
use protocol::{Rect, Size};
use screen::eyes::{Eyes, Glance, jpeg};
use serde::Serialize;

use super::ControlError;

const SETTLE_PATIENCE: Duration = Duration::from_secs(5);
const MOST_CHANGES: usize = 4;
/// Enough for the label beside a value.
const MARGIN: Size = Size { width: 240, height: 12 };
/// A larger change is a new screen, which the next observation reads anyway.
const MOST_READ_PIXELS: u64 = 250_000;

#[derive(Serialize)]
pub struct Aftermath {
    pub screen_changed: bool,
    settled: bool,
    /// The largest.
    changes: Vec<Change>,
    /// Before and after.
    #[serde(skip)]
    pub pictures: Option<[Encoded; 2]>,
    #[serde(skip)]
    pub clearance: Clearance,
}

#[derive(Serialize)]
struct Change {
    region: Rect,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_after: Option<String>,
}

impl Aftermath {
    pub(super) async fn of(eyes: &Eyes, before: Option<Glance>) -> Result<Self, ControlError> {
        let restless = before.as_ref().map_or(&[][..], |before| &before.present.restless);
        let (after, settled) = eyes.until_settled(restless, SETTLE_PATIENCE).await?;
        let unseen = |screen_changed| Self {
            screen_changed,
            settled,
            changes: Vec::new(),
            pictures: None,
            clearance: Clearance::default(),
        };
        let (Some(before), Some(after)) = (&before, &after) else {
            return Ok(unseen(before.is_some() != after.is_some()));
        };
        let clearance = Clearance::from_iter([&before.present.clearance, &after.present.clearance]);
        if !eyes.replay.text.censor.may_show(&clearance).await {
            return Ok(unseen(before.sketch.changes(&after.sketch, restless).iter().any(is_notable)));
        }
        let ((old, new), mut changes) = (tokio::try_join!(before.picture(), after.picture())?, Vec::new());
        for region in before.sketch.changes(&after.sketch, restless).into_iter().take(MOST_CHANGES) {
            let area = region.grown(MARGIN, after.sketch.size);
            let read = async |picture| match area.size().area() {
                ..MOST_READ_PIXELS => Some(eyes.read(picture, area).await.ok()?.text()),
                _ => None,
            };
            let (text_before, text_after) = (read(&old).await, read(&new).await);
            // One typed letter is as small as a caret, but it reads differently.
            if is_notable(&region) || text_before != text_after {
                changes.push(Change { region, text_before, text_after });
            }
        }
        let pictures = Some(tokio::try_join!(jpeg(&old), jpeg(&new))?.into());
        Ok(Self { screen_changed: !changes.is_empty(), settled, changes, pictures, clearance })
    }
}
