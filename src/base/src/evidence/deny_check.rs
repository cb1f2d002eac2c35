//! Asks whether the deny list names a screen, and says who is asking.

use std::fmt;
use std::time::Duration;

use futures_util::future::{BoxFuture, Shared};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};

use crate::messages::Messages;
use crate::text::quote;

/// A check that takes longer than this counts as a denial.
const CHECK_TIMEOUT: Duration = Duration::from_secs(60);

/// Whoever is about to get something of the screen. It has no default, so every path must name one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// The owner in person, who may see a denied screen unless `strict` is set.
    Owner,
    /// A model, an MCP client, or the holder of any other token. None ever sees a denied screen.
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    Phrase(String),
    Unchecked,
}

impl Denial {
    pub fn phrase(&self) -> Option<&str> {
        if let Self::Phrase(phrase) = self { Some(phrase) } else { None }
    }

    /// Returns a clause that can follow "because".
    pub fn describe(&self, messages: &Messages) -> String {
        match self {
            Self::Phrase(phrase) => messages.with(
                "answer-cause-denied",
                &[("phrase", quote(phrase).into()), ("argument", format!("{phrase:?}").into())],
            ),
            Self::Unchecked => messages.get("answer-cause-unchecked"),
        }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(&Messages::default()))
    }
}

/// A deny-list check of some frames. It needs OCR, so it runs lazily and at most once. The default covers
/// no frames, and passes.
#[derive(Debug, Clone, Default)]
pub struct DenyCheck(Vec<Shared<BoxFuture<'static, Result<(), Denial>>>>);

impl<'a> FromIterator<&'a DenyCheck> for DenyCheck {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(all: I) -> Self {
        Self(all.into_iter().flat_map(|deny_check| deny_check.0.clone()).collect())
    }
}

impl DenyCheck {
    pub fn lazy(verdict: impl Future<Output = Result<(), Denial>> + Send + 'static) -> Self {
        let bounded =
            async { tokio::time::timeout(CHECK_TIMEOUT, verdict).await.unwrap_or(Err(Denial::Unchecked)) };
        Self(vec![bounded.boxed().shared()])
    }

    /// Runs the whole check in the background. It holds its frames until then.
    pub fn start(&self) {
        tokio::spawn(stream::iter(self.0.clone()).buffered(2).count());
    }

    /// Checks frames in order, decoding the next while one is read. Each frame holds megabytes.
    pub async fn verdict(&self) -> Result<(), Denial> {
        stream::iter(self.0.clone()).buffered(2).try_collect().await
    }
}
