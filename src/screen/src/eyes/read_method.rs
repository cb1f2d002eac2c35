//! The ways to see the present screen, cheapest first: the companion's title and accessibility text,
//! text already read, OCR of what has changed, and a vision model.

use base::evidence::{LazyOcr, ModelImage, ModelImageKind};
use ocr::ReadCost;
use protocol::{Citation, CitationKind, Seconds};
use serde::Serialize;

use super::{Eyes, EyesError, FrameSample, Observation, ScreenView};

/// Letters and digits. A screen with fewer is not told by its text.
const MIN_TEXT_CHARS: usize = 8;
const DEFAULT_QUESTION: &str = "What is on the screen?";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReadMethod {
    Title,
    Accessibility,
    Cache,
    Ocr,
    Vlm,
}

impl ScreenView {
    pub fn read_method(&self) -> ReadMethod {
        if self.cost == ReadCost::Cached { ReadMethod::Cache } else { ReadMethod::Ocr }
    }

    pub fn has_enough_text(&self) -> bool {
        is_enough_text(&self.page.text())
    }
}

pub fn is_enough_text(text: &str) -> bool {
    text.matches(char::is_alphanumeric).count() >= MIN_TEXT_CHARS
}

impl Eyes {
    /// An observation's picture, for a model and for the user.
    pub async fn render(
        &self,
        observation: &Observation,
        sample: &FrameSample,
    ) -> Result<(ModelImage, Citation), EyesError> {
        let (image, size) = (super::encode_jpeg(&sample.picture().await?).await?, sample.grid.size);
        let entry = Citation {
            snapshot_id: uuid::Uuid::new_v4(),
            screen: observation.screen.clone(),
            kind: CitationKind::Frame,
            ago: Seconds::default(),
            age: Seconds(sample.latest.frame.at.elapsed()),
            duration: Seconds(sample.latest.frame.period()),
            region: size.to_rect(),
            text: observation.view.as_ref().map(|view| view.page.text()).unwrap_or_default(),
            doubtful: Vec::new(),
            image_url: self.replay.cache_image(&sample.latest, image.clone()),
        };
        let label = format!("Screen '{}' at observation {}, {size}", observation.screen, observation.id);
        Ok((ModelImage { label, kind: ModelImageKind::Endpoint, image, ocr: LazyOcr::ready(None) }, entry))
    }

    /// The vision model's words, for a caller that cannot be shown the picture.
    pub async fn describe(&self, picture: &ModelImage, question: Option<&str>) -> Result<String, EyesError> {
        let models = self.models.as_ref().ok_or(EyesError::NoVision)?;
        models.describe(picture, question.unwrap_or(DEFAULT_QUESTION)).await?.ok_or(EyesError::NoVision)
    }
}
