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
}
