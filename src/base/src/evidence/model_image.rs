//! A labelled picture for a model.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::picture::EncodedImage;

#[derive(Debug, Clone)]
pub struct ModelImage {
    /// What the picture is and when it was taken. It goes just before the picture.
    pub label: String,
    pub kind: ModelImageKind,
    pub image: EncodedImage,
    pub ocr: LazyOcr,
}

/// Ordered by worth: where a context is too small for all, the least go first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ModelImageKind {
    Mosaic,
    Frame,
    Endpoint,
    Crop,
}

/// A picture's OCR text, for a reader that cannot see. Reading is slow, so it starts only when
/// someone asks, and happens once.
#[derive(Debug, Clone)]
pub struct LazyOcr(Shared<BoxFuture<'static, Option<String>>>);

impl LazyOcr {
    pub fn new(reading: impl Future<Output = Option<String>> + Send + 'static) -> Self {
        Self(reading.boxed().shared())
    }

    /// `None` for a picture that is not read.
    pub fn ready(text: Option<String>) -> Self {
        Self::new(std::future::ready(text))
    }

    pub async fn read(&self) -> Option<String> {
        self.0.clone().await
    }
}
