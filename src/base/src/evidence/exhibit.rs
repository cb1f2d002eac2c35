//! A labelled picture for a model.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::picture::Encoded;

#[derive(Debug, Clone)]
pub struct Exhibit {
    /// What the picture is and when it was taken. It goes just before the picture.
    pub label: String,
    pub kind: ExhibitKind,
    pub image: Encoded,
    pub wording: Wording,
}

/// Ordered by worth: where a context is too small for all, the least go first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExhibitKind {
    Mosaic,
    Frame,
    Endpoint,
    Crop,
}

/// A picture's OCR text, for a reader that cannot see. Reading is slow, so it starts only when
/// someone asks, and happens once.
#[derive(Debug, Clone)]
pub struct Wording(Shared<BoxFuture<'static, Option<String>>>);

impl Wording {
    pub fn on_demand(reading: impl Future<Output = Option<String>> + Send + 'static) -> Self {
        Self(reading.boxed().shared())
    }

    /// `None` for a picture that is not read.
    pub fn known(text: Option<String>) -> Self {
        Self::on_demand(std::future::ready(text))
    }

    pub async fn read(&self) -> Option<String> {
        self.0.clone().await
    }
}
