//! Defines the methods of reading the screen, cheapest first: the companion's title and accessibility
//! text, cached text, OCR of what has changed, and a vision model.

use base::evidence::{Audience, LazyOcr, ModelImage, ModelImageKind};
use capture::screen_text::LatestFrame;
use ocr::ReadCost;
use picture::ImageFormat;
use protocol::{Citation, ReadMethod, Seconds};

use super::{Eyes, EyesError, Observation, ScreenView};
use crate::replay::frame_citation;

/// A screen with fewer letters and digits than this cannot be described by its text.
const MIN_TEXT_CHARS: usize = 8;
const DEFAULT_QUESTION: &str = "What is on the screen?";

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
    /// Renders an observation's frame as an image for a model and a citation for the user.
    pub async fn render(
        &self,
        observation: &Observation,
        latest: &LatestFrame,
    ) -> Result<(ModelImage, Citation), EyesError> {
        let image = super::encode(latest, ImageFormat::Jpeg).await?;
        let size = latest.frame.size();
        let image_url = self.replay.cache_image(latest, image.clone());
        let citation = Citation {
            age: Seconds(latest.frame.at.elapsed()),
            duration: Seconds(latest.frame.period()),
            text: observation.view.as_ref().map(|view| view.page.text()).unwrap_or_default(),
            ..frame_citation(&observation.screen, size.to_rect(), image_url)
        };
        let label = format!("Screen '{}' at observation {}, {size}", observation.screen, observation.id);
        Ok((
            ModelImage {
                label,
                kind: ModelImageKind::Endpoint,
                image,
                area: Some(size.to_rect()),
                ocr: LazyOcr::ready(None),
            },
            citation,
        ))
    }

    /// Asks the vision model to describe the image of `latest`, for a caller that cannot be shown it.
    pub async fn describe(
        &self,
        latest: &LatestFrame,
        image: &ModelImage,
        question: Option<&str>,
    ) -> Result<String, EyesError> {
        let models = Some(&self.models).filter(|models| models.is_configured()).ok_or(EyesError::NoVision)?;
        self.check(latest, Audience::Other).await?;
        models.describe(image, question.unwrap_or(DEFAULT_QUESTION)).await?.ok_or(EyesError::NoVision)
    }
}
