//! Asks a model about part of a recording, in the richest form that its host accepts.

use protocol::FailureClass;

use crate::capabilities::Capabilities;
use crate::error::{CallError, ModelError};
use crate::host::Host;
use crate::message::{MediaPart, Priority, VideoOptions};
use crate::models::Models;
use crate::stream::TextSink;
use crate::transcript::{Transcript, TranscriptEntry};

pub struct VideoPrompt {
    pub instructions: &'static str,
    /// The same request in several forms, best first. The next is tried if a host refuses one.
    pub variants: Vec<Vec<MediaPart>>,
    pub options: VideoOptions,
}

pub struct VideoReply {
    pub text: String,
    pub model: String,
    /// The index of the variant that the host accepted.
    pub variant: usize,
}

impl ModelError {
    pub fn class(&self) -> FailureClass {
        match &self.cause {
            CallError::Unavailable { status: 429, .. } | CallError::Busy | CallError::PoolFull(_) => {
                FailureClass::RateLimit
            }
            CallError::Unavailable { .. }
            | CallError::Failed(_)
            | CallError::BreakerOpen { .. }
            | CallError::NotFound(_)
            | CallError::Malformed(_) => FailureClass::Outage,
            CallError::TimedOut(_) => FailureClass::Timeout,
            CallError::Unreachable(_) | CallError::Interrupted(_) => FailureClass::Connection,
            CallError::Unauthorized(_) | CallError::Misconfigured(_) => FailureClass::Authentication,
            CallError::Rejected(_) | CallError::NotForChat(_) => FailureClass::BadRequest,
            CallError::Overflow { .. } | CallError::CutOff | CallError::Oversized(_) => {
                FailureClass::Oversized
            }
            CallError::NoVision | CallError::UnsupportedInput(_) => FailureClass::Unsupported,
        }
    }
}

impl Models {
    /// Returns the vision host's capabilities, or `None` if it cannot be probed.
    pub async fn vision_capabilities(&self) -> Option<Capabilities> {
        let host = self.vision_host().ok()?;
        match host.cached_capabilities() {
            Some(known) => Some(known),
            None => host.probe().await.ok(),
        }
    }

    pub fn is_vision_breaker_open(&self) -> bool {
        self.vision_host().is_ok_and(|host| host.is_breaker_open())
    }

    pub async fn ask_about_video(&self, prompt: &VideoPrompt) -> Result<VideoReply, ModelError> {
        let first = match ask_host(&*self.vision_host()?, prompt).await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        let prefer_split = prompt.options.can_split && first.class().should_split();
        let Some(fallback) = self.hosts()?.fallback.clone().filter(|_| !prefer_split) else {
            return Err(first);
        };
        tracing::debug!("asking the fallback host: {first}");
        ask_host(&fallback, prompt).await.map_err(|second| {
            // Of the two errors, report the one that leaves something to try.
            if second.class().should_split() || first.class().is_permanent() { second } else { first }
        })
    }
}

async fn ask_host(host: &Host, prompt: &VideoPrompt) -> Result<VideoReply, ModelError> {
    let capabilities = host.capabilities().await?;
    let mut last_error = None;
    for (variant, parts) in prompt.variants.iter().enumerate() {
        if let Some(error) = parts.iter().find_map(|part| unsupported(&capabilities, part)) {
            last_error = Some(error.with_host(&host.config.url));
            continue;
        }
        let transcript = Transcript {
            system: prompt.instructions.into(),
            entries: vec![TranscriptEntry::Media(parts.clone())],
            video_options: Some(prompt.options.clone()),
            ..Transcript::default()
        };
        match host.ask(transcript, Priority::Analysis, None, &mut TextSink::new(&mut |_| {})).await {
            Ok(reply) => return Ok(VideoReply { text: reply.text, model: capabilities.name, variant }),
            Err(error) if should_try_next_variant(&error.cause, parts) => last_error = Some(error),
            Err(error) => return Err(error),
        }
    }
    Err(last_error.expect("there is at least one rendition"))
}

fn unsupported(host: &Capabilities, part: &MediaPart) -> Option<CallError> {
    match part {
        MediaPart::Image(_) if !host.vision => Some(CallError::NoVision),
        MediaPart::Audio(_) if !host.audio => Some(CallError::UnsupportedInput("sound".into())),
        MediaPart::Video(_) if !host.video => Some(CallError::UnsupportedInput("video".into())),
        _ => None,
    }
}

/// Hosts have no common error for unsupported audio. They also sample video as they like, so a video may
/// overflow the context where selected frames would not.
fn should_try_next_variant(error: &CallError, parts: &[MediaPart]) -> bool {
    let has_video = parts.iter().any(|part| matches!(part, MediaPart::Video(_)));
    matches!(error, CallError::Rejected(_) | CallError::UnsupportedInput(_))
        || has_video && matches!(error, CallError::Overflow { .. })
}
