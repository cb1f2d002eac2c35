//! Access control over HTTP. The [`guard`] finds a request's token or cookie and applies its role's
//! [`permissions`]. A cookie counts only if it comes from the box's own [`origin`]. Other machines get little
//! over [`plain_http`].

mod guard;
mod origin;
mod permissions;
mod plain_http;

use app::access::AccessError;
use axum::http::StatusCode;
pub use guard::{authenticate, authorize};
pub use origin::SameOrigin;
pub use permissions::may_call;
pub use plain_http::restrict_plain_http;

use crate::error::ApiError;

impl From<AccessError> for ApiError {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::WrongToken | AccessError::WeakToken => Self::unauthorized(error),
            AccessError::WrongCode(_) => Self::new(StatusCode::UNAUTHORIZED, "wrong_code", error),
            AccessError::RateLimited(limit) => Self::too_many("too_many_attempts", &limit, limit.0),
            AccessError::SetElsewhere(_) => Self::conflict("overridden", error),
            AccessError::Token(_) => Self::unavailable("settings_failed", error),
            AccessError::Settings(error) => error.into(),
        }
    }
}
