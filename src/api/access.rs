//! The token, and the limit on guessing it.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use axum::Extension;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::Shared;
use super::error::ApiError;
use super::server::Peer;
use crate::clock::Timestamp;
use crate::config::Secret;

/// An address may fail this often at once, and once more for each interval that passes.
const BURST: u32 = 10;
const INTERVAL: Duration = Duration::from_secs(6);
/// Beyond this many addresses with recent failures, every new one counts as over its limit.
const MOST_ADDRESSES: usize = 1024;

pub struct Access {
    token: Secret,
    /// When each address's failures will all have been forgiven.
    forgiven_at: Mutex<HashMap<IpAddr, Timestamp>>,
}

#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    Admitted,
    Refused,
    Limited(Duration),
}

impl Access {
    pub fn new(token: Secret) -> Self {
        Self { token, forgiven_at: Mutex::default() }
    }

    /// The right token always passes, so that nobody can lock the owner out by failing on purpose.
    fn judge(&self, offered: &[u8], peer: IpAddr, now: Timestamp) -> Verdict {
        if self.token.expose().as_bytes().ct_eq(offered).into() {
            return Verdict::Admitted;
        }
        let mut forgiven_at = self.forgiven_at.lock();
        forgiven_at.retain(|_, forgiven| *forgiven > now);
        if forgiven_at.len() >= MOST_ADDRESSES && !forgiven_at.contains_key(&peer) {
            return Verdict::Limited(INTERVAL);
        }
        let forgiven = forgiven_at.entry(peer).or_insert(now);
        let wait = (*forgiven - now).saturating_sub(INTERVAL * (BURST - 1));
        if !wait.is_zero() {
            return Verdict::Limited(wait);
        }
        *forgiven = *forgiven + INTERVAL;
        Verdict::Refused
    }
}

pub async fn require_token(
    parts: Shared,
    Extension(Peer(peer)): Extension<Peer>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let credentials =
        request.headers().get(header::AUTHORIZATION).map(HeaderValue::as_bytes).unwrap_or_default();
    let bearer = credentials
        .split_at_checked("Bearer ".len())
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "));
    match parts.access.judge(
        bearer.map(|(_, token)| token.trim_ascii()).unwrap_or_default(),
        peer,
        Timestamp::now(),
    ) {
        Verdict::Admitted => {
            let mut response = next.run(request).await;
            // Any reply may show the screen, which must not outlive a pause in some cache.
            response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
            Ok(response)
        }
        Verdict::Refused => {
            tracing::warn!(%peer, "refused a request without the right token");
            let message = if bearer.is_some() {
                "the token is wrong"
            } else {
                "send the header 'Authorization: Bearer TOKEN'"
            };
            Err(ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message))
        }
        Verdict::Limited(wait) => {
            Err(ApiError::too_many("too_many_attempts", "too many requests with a wrong token or none", wait))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    #[test]
    fn guessing_is_limited_by_address_and_never_locks_out_the_token() {
        let access = Access::new(Secret::new("right"));
        let (guesser, other) = (Ipv4Addr::new(127, 0, 0, 2).into(), Ipv4Addr::new(127, 0, 0, 3).into());
        let start = Timestamp::default();
        for guess in ["", "righ", "rightt", "Right"].iter().cycle().take(BURST as usize) {
            assert_eq!(access.judge(guess.as_bytes(), guesser, start), Verdict::Refused);
        }
        assert_eq!(access.judge(b"wrong", guesser, start), Verdict::Limited(INTERVAL));
        assert_eq!(access.judge(b"right", guesser, start), Verdict::Admitted);
        assert_eq!(access.judge(b"wrong", other, start), Verdict::Refused);
        assert_eq!(access.judge(b"wrong", guesser, start + INTERVAL), Verdict::Refused);
        assert_eq!(access.judge(b"wrong", guesser, start + INTERVAL), Verdict::Limited(INTERVAL));
    }

    #[test]
    fn many_addresses_cannot_grow_the_table() {
        let access = Access::new(Secret::new("right"));
        for number in 0..2 * MOST_ADDRESSES as u32 {
            access.judge(b"wrong", Ipv4Addr::from_bits(0x7f00_0000 + number).into(), Timestamp::default());
        }
        assert_eq!(access.forgiven_at.lock().len(), MOST_ADDRESSES);
    }
}
