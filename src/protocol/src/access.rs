//! The replies that issue tokens and pairing codes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Seconds;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    pub token: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PairingCode {
    pub code: String,
    /// How long it is good for.
    pub seconds: Seconds,
    /// Where to enter it.
    pub urls: Vec<String>,
    /// The SHA-256 of the box's certificate, to compare with what the other device sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}
