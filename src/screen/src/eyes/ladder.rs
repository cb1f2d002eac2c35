//! The ways to see the present screen, cheapest first: the companion's title and accessibility text,
//! text already read, OCR of what has changed, and a vision model.

use base::evidence::{Exhibit, ExhibitKind, Wording};
use ocr::Effort;
use protocol::{Entry, EntryKind, Seconds};
use serde::Serialize;

use super::{Eyes, EyesError, Glance, Observation, View};

/// Letters and digits. A screen with fewer is not told by its text.
const SOME_TEXT: usize = 8;
const USUAL_QUESTION: &str = "What is on the screen?";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rung {
    Title,
    Accessibility,
    Cache,
    Ocr,
    Vlm,
}

impl View {
    pub fn rung(&self) -> Rung {
        if self.effort == Effort::Recalled { Rung::Cache } else { Rung::Ocr }
    }

    pub fn has_enough_text(&self) -> bool {
        is_telling(&self.page.text())
    }
}

pub fn is_telling(text: &str) -> bool {
    text.matches(char::is_alphanumeric).count() >= SOME_TEXT
}

impl Eyes {
    /// An observation's picture, for a model and for the user.
    pub async fn print(
        &self,
        observation: &Observation,
        glance: &Glance,
    ) -> Result<(Exhibit, Entry), EyesError> {
        let (image, size) = (super::jpeg(&glance.picture().await?).await?, glance.sketch.size);
        let entry = Entry {
            snapshot_id: uuid::Uuid::new_v4(),
            screen: observation.screen.clone(),
            kind: EntryKind::Frame,
            ago: Seconds::default(),
            age: Seconds(glance.present.frame.at.elapsed()),
            duration: Seconds(glance.present.frame.period()),
            region: size.whole(),
            text: observation.view.as_ref().map(|view| view.page.text()).unwrap_or_default(),
            doubtful: Vec::new(),
            image_url: self.replay.exhibit(&glance.present, image.clone()),
        };
        let label = format!("Screen '{}' at observation {}, {size}", observation.screen, observation.id);
        Ok((Exhibit { label, kind: ExhibitKind::Endpoint, image, wording: Wording::known(None) }, entry))
    }

    /// The vision model's words, for a caller that cannot be shown the picture.
    pub async fn describe(&self, picture: &Exhibit, question: Option<&str>) -> Result<String, EyesError> {
        let models = self.models.as_ref().ok_or(EyesError::NoVision)?;
        models.describe(picture, question.unwrap_or(USUAL_QUESTION)).await?.ok_or(EyesError::NoVision)
    }
}
