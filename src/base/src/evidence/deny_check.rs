//! Whether what a tool has shown may also be stored.

use std::time::Duration;

use futures_util::future::{BoxFuture, Shared};
use futures_util::{FutureExt, StreamExt, stream};

/// A verdict that takes longer counts as a denial.
const CHECK_TIMEOUT: Duration = Duration::from_secs(60);

/// The verdict of the deny list on the screens behind some evidence. It takes OCR, so it is worked
/// out only when someone asks, and once. By default there is no screen behind it.
#[derive(Debug, Clone, Default)]
pub struct DenyCheck(Vec<Shared<BoxFuture<'static, bool>>>);

impl<'a> FromIterator<&'a DenyCheck> for DenyCheck {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(all: I) -> Self {
        Self(all.into_iter().flat_map(|deny_check| deny_check.0.clone()).collect())
    }
}

impl DenyCheck {
    pub fn lazy(is_clear: impl Future<Output = bool> + Send + 'static) -> Self {
        let bounded = async { tokio::time::timeout(CHECK_TIMEOUT, is_clear).await.unwrap_or(false) };
        Self(vec![bounded.boxed().shared()])
    }

    pub fn denied() -> Self {
        Self::lazy(std::future::ready(false))
    }

    /// It is then granted only if `other` is too.
    pub fn require(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Begins the work now, for someone who will ask later.
    pub fn start(&self) {
        let this = self.clone();
        tokio::spawn(async move { this.passes().await });
    }

    /// In order, with the next frame being decoded while this one is read. Each holds megabytes.
    pub async fn passes(&self) -> bool {
        stream::iter(self.0.clone()).buffered(2).all(std::future::ready).await
    }
}
