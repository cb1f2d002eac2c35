//! Showing a model a stretch of a recording, in the richest form that its host takes.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use base::picture::EncodedImage;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::capabilities::Capabilities;
use crate::error::{CallError, ModelError};
use crate::host::Host;
use crate::message::Priority;
use crate::models::Models;
use crate::transcript::{Transcript, TranscriptEntry};

#[derive(Debug, Clone)]
pub enum MediaPart {
    Text(String),
    Image(EncodedImage),
    /// A WAV file.
    Audio(Bytes),
    /// An MP4 file.
    Video(Bytes),
}

pub struct VideoPrompt {
    pub instructions: &'static str,
    /// The same request in several forms, best first. The next is tried if a host refuses one.
    pub variants: Vec<Vec<MediaPart>>,
    pub options: VideoOptions,
}

#[derive(Debug, Clone)]
pub struct VideoOptions {
    /// The JSON schema of the reply.
    pub reply_schema: Value,
    /// The caller can ask for less. That comes before the fallback host, and a timeout then says
    /// nothing against the host.
    pub can_split: bool,
    /// Counts every request that is sent.
    pub attempts: Arc<AtomicU32>,
}

pub struct VideoReply {
    pub text: String,
    pub model: String,
    /// Which of the renditions was taken.
    pub variant: usize,
}

/// Why a stretch could not be analysed, as far as that decides what to do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureClass {
    RateLimit,
    Outage,
    Timeout,
    Connection,
    Authentication,
    BadRequest,
    /// The request or its reply did not fit.
    Oversized,
    /// There is no model that sees, or hears.
    Unsupported,
    Media,
    Cancelled,
    Unknown,
}

base::store::impl_sql_enum!(FailureClass);

impl FailureClass {
    /// Whether half as much may succeed. Where the host is in trouble, more requests would add to it.
    pub fn should_split(self) -> bool {
        matches!(self, Self::Timeout | Self::Oversized | Self::Media | Self::Unknown)
    }

    /// Whether the same request would fail again, whenever it was made.
    pub fn is_permanent(self) -> bool {
        matches!(self, Self::BadRequest | Self::Oversized | Self::Media)
    }
}

impl ModelError {
    pub fn class(&self) -> FailureClass {
        match &self.fault {
            CallError::Unavailable { message, .. } if message.ends_with("(HTTP 429)") => {
                FailureClass::RateLimit
            }
            CallError::Busy => FailureClass::RateLimit,
            CallError::Unavailable { .. }
            | CallError::Failed(_)
            | CallError::BreakerOpen { .. }
            | CallError::NotFound(_)
            | CallError::Malformed(_) => FailureClass::Outage,
            CallError::TimedOut(_) => FailureClass::Timeout,
            CallError::Unreachable(_) | CallError::Interrupted(_) => FailureClass::Connection,
            CallError::Unauthorized(_) | CallError::Misconfigured(_) => FailureClass::Authentication,
            CallError::Rejected(_) => FailureClass::BadRequest,
            CallError::Overflow { .. } | CallError::CutOff | CallError::Oversized(_) => {
                FailureClass::Oversized
            }
            CallError::NoVision | CallError::UnsupportedInput(_) => FailureClass::Unsupported,
        }
    }
}

impl Models {
    /// What the first host to be shown recordings can take, if it is there.
    pub async fn vision_capabilities(&self) -> Option<Capabilities> {
        match self.vision_host().cached_capabilities() {
            Some(known) => Some(known),
            None => self.vision_host().probe().await.ok(),
        }
    }

    /// Whether that host is being left alone.
    pub fn is_vision_breaker_open(&self) -> bool {
        self.vision_host().is_breaker_open()
    }

    pub async fn ask_about_video(&self, viewing: &VideoPrompt) -> Result<VideoReply, ModelError> {
        let first = match ask_host(self.vision_host(), viewing).await {
            Ok(viewed) => return Ok(viewed),
            Err(error) => error,
        };
        let less_comes_first = viewing.options.can_split && first.class().should_split();
        let Some(fallback) = self.fallback().filter(|_| !less_comes_first) else { return Err(first) };
        tracing::debug!("asking the fallback host: {first}");
        ask_host(fallback, viewing).await.map_err(|second| {
            // Of two failures, the one that leaves something to try.
            if second.class().should_split() || first.class().is_permanent() { second } else { first }
        })
    }
}

async fn ask_host(host: &Host, viewing: &VideoPrompt) -> Result<VideoReply, ModelError> {
    let capabilities = host.capabilities().await?;
    let mut refusal = None;
    for (variant, pieces) in viewing.variants.iter().enumerate() {
        if let Some(lack) = pieces.iter().find_map(|piece| unsupported(&capabilities, piece)) {
            refusal = Some(lack.with_host(&host.config.url));
            continue;
        }
        let transcript = Transcript {
            system: viewing.instructions.into(),
            entries: vec![TranscriptEntry::Media(pieces.clone())],
            video_options: Some(viewing.options.clone()),
            ..Transcript::default()
        };
        match host.complete(&transcript, &capabilities, Priority::Analysis, &mut |_| {}).await {
            Ok(reply) => return Ok(VideoReply { text: reply.text, model: capabilities.name, variant }),
            Err(error) if should_try_next_variant(&error.fault, pieces) => refusal = Some(error),
            Err(error) => return Err(error),
        }
    }
    Err(refusal.expect("there is at least one rendition"))
}

fn unsupported(host: &Capabilities, piece: &MediaPart) -> Option<CallError> {
    match piece {
        MediaPart::Image(_) if !host.vision => Some(CallError::NoVision),
        MediaPart::Audio(_) if !host.audio => Some(CallError::UnsupportedInput("sound".into())),
        MediaPart::Video(_) if !host.video => Some(CallError::UnsupportedInput("video".into())),
        _ => None,
    }
}

/// Hosts have no common way to say that they take no sound. And they sample a film as they like,
/// so that it may overflow where chosen pictures would not.
fn should_try_next_variant(fault: &CallError, pieces: &[MediaPart]) -> bool {
    let has_film = pieces.iter().any(|piece| matches!(piece, MediaPart::Video(_)));
    matches!(fault, CallError::Rejected(_) | CallError::UnsupportedInput(_))
        || has_film && matches!(fault, CallError::Overflow { .. })
}
