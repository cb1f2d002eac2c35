//! Defines the reasons for which a hosted session ends.

use tokio_tungstenite::tungstenite;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;

/// Each message continues the sentence "the provider ...".
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("cannot be reached: {0}")]
    Unreachable(Box<tungstenite::Error>),
    #[error("refused the key; check the setting `voice.api_key`")]
    Unauthorized,
    #[error("dropped the connection: {0}")]
    Dropped(Box<tungstenite::Error>),
    #[error("takes no more data")]
    Stalled,
    #[error("closed the session{}", .0.as_ref().map(|it| format!(": {} {}", it.code, it.reason)).unwrap_or_default())]
    Closed(Option<CloseFrame>),
    #[error("asked for a new connection")]
    GoneAway,
    #[error("ended the session, which had reached its time limit")]
    Expired,
    #[error("refused the session: {0}")]
    SessionRefused(String),
    #[error("refused: {0}")]
    RequestRefused(String),
    #[error("failed to respond: {0}")]
    ResponseFailed(String),
    #[error("sent something that is not JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("sent sound that is not base64")]
    NotBase64(#[from] base64::DecodeError),
    #[error("sent a reply that is too long")]
    ReplyTooLong,
    #[error("went on with a reply that nobody asked for")]
    UnaskedReply,
}
