//! Showing a model a stretch of a recording, in the richest form that its host takes.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use base::picture::Encoded;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::capabilities::Capabilities;
use crate::error::{Fault, ModelError};
use crate::host::Host;
use crate::message::Priority;
use crate::models::Models;
use crate::transcript::{Entry, Transcript};

#[derive(Debug, Clone)]
pub enum Piece {
    Text(String),
    Picture(Encoded),
    /// A WAV file.
    Sound(Bytes),
    /// An MP4 file.
    Film(Bytes),
}

pub struct Viewing {
    pub instructions: &'static str,
    /// The same request in several forms, best first. The next is tried if a host refuses one.
    pub renditions: Vec<Vec<Piece>>,
    pub terms: Terms,
}

#[derive(Debug, Clone)]
pub struct Terms {
    /// The JSON schema of the reply.
    pub reply: Value,
    /// The caller can ask for less. That comes before the fallback host, and a timeout then says
    /// nothing against the host.
    pub is_divisible: bool,
    /// Counts every request that is sent.
    pub attempts: Arc<AtomicU32>,
}

pub struct Viewed {
    pub text: String,
    pub model: String,
    /// Which of the renditions was taken.
    pub rendition: usize,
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

base::store::stored_as_word!(FailureClass);

impl FailureClass {
    /// Whether half as much may succeed. Where the host is in trouble, more requests would add to it.
    pub fn calls_for_less(self) -> bool {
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
            Fault::Unavailable { message, .. } if message.ends_with("(HTTP 429)") => FailureClass::RateLimit,
            Fault::Busy => FailureClass::RateLimit,
            Fault::Unavailable { .. }
            | Fault::Failed(_)
            | Fault::BreakerOpen { .. }
            | Fault::NotFound(_)
            | Fault::Malformed(_) => FailureClass::Outage,
            Fault::TimedOut(_) => FailureClass::Timeout,
            Fault::Unreachable(_) | Fault::Interrupted(_) => FailureClass::Connection,
            Fault::Unauthorized(_) | Fault::Misconfigured(_) => FailureClass::Authentication,
            Fault::Rejected(_) => FailureClass::BadRequest,
            Fault::Overflow { .. } | Fault::CutOff | Fault::Oversized(_) => FailureClass::Oversized,
            Fault::Blind | Fault::Refuses(_) => FailureClass::Unsupported,
        }
    }
}

impl Models {
    /// What the first host to be shown recordings can take, if it is there.
    pub async fn viewer(&self) -> Option<Capabilities> {
        match self.seer().known() {
            Some(known) => Some(known),
            None => self.seer().probe().await.ok(),
        }
    }

    /// Whether that host is being left alone.
    pub fn viewer_is_resting(&self) -> bool {
        self.seer().is_resting()
    }

    pub async fn view(&self, viewing: &Viewing) -> Result<Viewed, ModelError> {
        let first = match show(self.seer(), viewing).await {
            Ok(viewed) => return Ok(viewed),
            Err(error) => error,
        };
        let less_comes_first = viewing.terms.is_divisible && first.class().calls_for_less();
        let Some(fallback) = self.fallback().filter(|_| !less_comes_first) else { return Err(first) };
        tracing::debug!("asking the fallback host: {first}");
        show(fallback, viewing).await.map_err(|second| {
            // Of two failures, the one that leaves something to try.
            if second.class().calls_for_less() || first.class().is_permanent() { second } else { first }
        })
    }
}

async fn show(host: &Host, viewing: &Viewing) -> Result<Viewed, ModelError> {
    let capabilities = host.capabilities().await?;
    let mut refusal = None;
    for (rendition, pieces) in viewing.renditions.iter().enumerate() {
        if let Some(lack) = pieces.iter().find_map(|piece| lack(&capabilities, piece)) {
            refusal = Some(lack.at(&host.config.url));
            continue;
        }
        let transcript = Transcript {
            system: viewing.instructions.into(),
            entries: vec![Entry::Viewing(pieces.clone())],
            terms: Some(viewing.terms.clone()),
            ..Transcript::default()
        };
        match host.complete(&transcript, &capabilities, Priority::Analysis, &mut |_| {}).await {
            Ok(reply) => return Ok(Viewed { text: reply.text, model: capabilities.name, rendition }),
            Err(error) if is_about_form(&error.fault, pieces) => refusal = Some(error),
            Err(error) => return Err(error),
        }
    }
    Err(refusal.expect("there is at least one rendition"))
}

fn lack(host: &Capabilities, piece: &Piece) -> Option<Fault> {
    match piece {
        Piece::Picture(_) if !host.vision => Some(Fault::Blind),
        Piece::Sound(_) if !host.audio => Some(Fault::Refuses("sound".into())),
        Piece::Film(_) if !host.video => Some(Fault::Refuses("video".into())),
        _ => None,
    }
}

/// Hosts have no common way to say that they take no sound. And they sample a film as they like,
/// so that it may overflow where chosen pictures would not.
fn is_about_form(fault: &Fault, pieces: &[Piece]) -> bool {
    let has_film = pieces.iter().any(|piece| matches!(piece, Piece::Film(_)));
    matches!(fault, Fault::Rejected(_) | Fault::Refuses(_))
        || has_film && matches!(fault, Fault::Overflow { .. })
}
