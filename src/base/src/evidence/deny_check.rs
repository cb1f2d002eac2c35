//! Decides whether a tool's output may be stored.

use std::time::Duration;

use futures_util::future::{BoxFuture, Shared};
use futures_util::{FutureExt, StreamExt, stream};

/// A check that takes longer than this counts as a denial.
const CHECK_TIMEOUT: Duration = Duration::from_secs(60);

/// A deny-list check of the screens that a tool's output came from. It needs OCR, so it runs lazily and at
/// most once. The default covers no screens, and passes.
#[derive(Debug, Clone, Default)]
pub struct DenyCheck(Vec<Shared<BoxFuture<'static, bool>>>);

impl<'a> FromIterator<&'a DenyCheck> for DenyCheck {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(all: I) -> Self {
        Self(all.into_iter().flat_map(|deny_check| deny_check.0.clone()).collect())
    }
}

impl DenyCheck {
    pub fn lazy(passes: impl Future<Output = bool> + Send + 'static) -> Self {
        let bounded = async { tokio::time::timeout(CHECK_TIMEOUT, passes).await.unwrap_or(false) };
        Self(vec![bounded.boxed().shared()])
    }

    pub fn denied() -> Self {
        Self::lazy(std::future::ready(false))
    }

    /// Makes this check pass only if `other` passes too.
    pub fn require(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Starts the check in the background, so that a later call of [`Self::passes`] waits less.
    pub fn start(&self) {
        let this = self.clone();
        tokio::spawn(async move { this.passes().await });
    }

    /// Checks frames in order, decoding the next while one is read. Each frame holds megabytes.
    pub async fn passes(&self) -> bool {
        stream::iter(self.0.clone()).buffered(2).all(std::future::ready).await
    }
}
