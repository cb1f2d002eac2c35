//! Checks what a watch or a wait is to look for.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use picture::{Reference, ReferenceError};
use protocol::{Rect, Size};

use super::spec::{Trigger, WatchSpec};
use crate::matcher::{MatcherError, TextMatcher};

pub const STILL_SECONDS: RangeInclusive<f64> = 0.5..=86_400.0;

#[derive(Debug, thiserror::Error)]
pub enum SpecError {
    #[error("seconds: it must be from {} to {}", STILL_SECONDS.start(), STILL_SECONDS.end())]
    Seconds,
    #[error("webhook: it must name one of the configuration's webhooks, which are: {}", or_none(known))]
    Webhook { known: Vec<String> },
    #[error("text: give one of `text`, `regex` and `image`")]
    Subject,
    #[error(transparent)]
    Matcher(#[from] MatcherError),
    #[error("image: it must be in Base64")]
    Base64,
    #[error("image: {0}")]
    Image(#[from] ReferenceError),
    #[error("region: it is smaller than the image, which is {0}")]
    SmallRegion(Size),
}

fn or_none(names: &[String]) -> String {
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

#[derive(Debug, Clone)]
pub struct Condition {
    pub subject: Subject,
    /// The condition holds while its subject is absent.
    pub is_absence: bool,
    pub region: Option<Rect>,
}

#[derive(Debug, Clone)]
pub enum Subject {
    Text(TextMatcher),
    /// The file is decoded for each search, since its pixels may take a thousand times the memory.
    Image(Arc<[u8]>),
    Stillness(Duration),
    Signal,
}

impl Condition {
    /// This blocks while it decodes an image or compiles an expression.
    pub fn new(spec: &WatchSpec) -> Result<Self, SpecError> {
        let region = spec.region.map(|region| region.0);
        let subject = match (spec.when, &spec.text, &spec.regex, &spec.image) {
            (Trigger::Still, ..) => {
                let seconds =
                    spec.seconds.filter(|it| STILL_SECONDS.contains(it)).ok_or(SpecError::Seconds)?;
                Subject::Stillness(Duration::from_secs_f64(seconds))
            }
            (Trigger::SignalLost, ..) => Subject::Signal,
            (_, Some(text), None, None) => Subject::Text(TextMatcher::literal(text)?),
            (_, None, Some(regex), None) => Subject::Text(TextMatcher::regex(regex)?),
            (_, None, None, Some(image)) => {
                let file = BASE64_STANDARD
                    .decode(image.replace(char::is_whitespace, ""))
                    .map_err(|_| SpecError::Base64)?;
                let size = Reference::decode(&file)?.size();
                if region.is_some_and(|it| it.width < size.width || it.height < size.height) {
                    return Err(SpecError::SmallRegion(size));
                }
                Subject::Image(file.into())
            }
            _ => return Err(SpecError::Subject),
        };
        Ok(Self { subject, is_absence: matches!(spec.when, Trigger::TextGoes | Trigger::SignalLost), region })
    }

    /// Returns the image that it looks for, as a [`WatchSpec`] has it.
    pub fn image(&self) -> Option<String> {
        if let Subject::Image(file) = &self.subject { Some(BASE64_STANDARD.encode(file)) } else { None }
    }
}
