//! Labelled images for a model.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use picture::EncodedImage;
use protocol::Rect;

#[derive(Debug, Clone)]
pub struct ModelImage {
    /// Says what the image shows and when it was captured. It precedes the image in the prompt.
    pub label: String,
    pub kind: ModelImageKind,
    pub image: EncodedImage,
    /// The part of the screen that the image shows, in the screen's pixels.
    pub area: Option<Rect>,
    pub ocr: LazyOcr,
}

/// The kinds in ascending priority. When the context is too small, the lowest are dropped first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ModelImageKind {
    Mosaic,
    Frame,
    Endpoint,
    Crop,
}

/// An image's OCR text, for a model without vision. OCR is slow, so it runs lazily and at most once.
#[derive(Debug, Clone)]
pub struct LazyOcr(Shared<BoxFuture<'static, Option<String>>>);

impl LazyOcr {
    pub fn new(reading: impl Future<Output = Option<String>> + Send + 'static) -> Self {
        Self(reading.boxed().shared())
    }

    /// Wraps text that is already known, or `None` for an image that gets no OCR.
    pub fn ready(text: Option<String>) -> Self {
        Self::new(std::future::ready(text))
    }

    pub async fn read(&self) -> Option<String> {
        self.0.clone().await
    }
}
