//! The sessions of signed-in browsers, which survive a restart.
//!
//! Only an HMAC of each cookie is stored, keyed by the token that it was issued for. So the file lets nobody
//! in, and a session ends with its token even if that was changed while the service was down.

use std::path::{Path, PathBuf};

use base::config::Secret;
use base::disk;
use jiff::{SignedDuration, Timestamp};
use ring::hmac;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{AccessRole, Principal, token};

const SESSIONS_FILE: &str = "sessions.json";
pub const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
/// The limit is per role, so that read-only sessions cannot evict the owner's.
const MAX_SESSIONS_PER_ROLE: usize = 32;

pub struct Sessions {
    file: PathBuf,
    /// The oldest session comes first.
    all: Vec<BrowserSession>,
}

#[derive(Serialize, Deserialize)]
struct BrowserSession {
    digest: String,
    role: AccessRole,
    /// When the session began, in Unix seconds.
    began: i64,
    #[serde(skip)]
    ended: CancellationToken,
}

impl Sessions {
    /// An unreadable file counts as empty, which only means signing in again.
    pub fn load(folder: &Path) -> Self {
        let file = folder.join(SESSIONS_FILE);
        let all = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { file, all: all.unwrap_or_default() }
    }

    pub fn begin(&mut self, role: AccessRole, token: &Secret, now: Timestamp) -> Secret {
        let cookie = token::generate();
        let digest = digest(cookie.expose(), role, token);
        let began = now.as_second();
        self.all.push(BrowserSession { digest, role, began, ended: CancellationToken::new() });
        let mut left = self.all.iter().filter(|session| session.role == role).count();
        self.remove(|session| {
            let is_surplus = session.role == role && left > MAX_SESSIONS_PER_ROLE;
            left -= usize::from(is_surplus);
            is_surplus
        });
        self.save();
        cookie
    }

    pub fn authenticate(
        &self,
        cookies: &[String],
        tokens: &[(AccessRole, Secret)],
        now: Timestamp,
    ) -> Option<Principal> {
        let digests = digests(cookies, tokens);
        let is_current = |session: &&BrowserSession| {
            now.as_second().saturating_sub(session.began) < SESSION_LIFETIME.as_secs()
        };
        let session =
            self.all.iter().filter(is_current).rfind(|session| digests.contains(&session.digest))?;
        Some(Principal { role: session.role, revoked: session.ended.clone() })
    }

    pub fn end(&mut self, cookies: &[String], tokens: &[(AccessRole, Secret)]) {
        let digests = digests(cookies, tokens);
        if self.remove(|session| digests.contains(&session.digest)) {
            self.save();
        }
    }

    pub fn end_all(&mut self, role: AccessRole) {
        if self.remove(|session| session.role == role) {
            self.save();
        }
    }

    /// Ends the sessions that match, and returns whether there were any.
    fn remove(&mut self, predicate: impl FnMut(&mut BrowserSession) -> bool) -> bool {
        self.all.extract_if(.., predicate).inspect(|session| session.ended.cancel()).count() > 0
    }

    /// A failure is only logged: a full disk must not keep the owner from signing in to clear it.
    fn save(&self) {
        if let Err(error) =
            disk::write_private(&self.file, &serde_json::to_vec(&self.all).expect("plain data"))
        {
            tracing::warn!("sessions will not outlast a restart: {}: {error}", self.file.display());
            let _ = std::fs::remove_file(&self.file);
        }
    }
}

fn digest(cookie: &str, role: AccessRole, token: &Secret) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, token.expose().as_bytes());
    hex::encode(hmac::sign(&key, &[cookie.as_bytes(), &[role as u8]].concat()))
}

fn digests(cookies: &[String], tokens: &[(AccessRole, Secret)]) -> Vec<String> {
    cookies
        .iter()
        .flat_map(|cookie| tokens.iter().map(|(role, token)| digest(cookie, *role, token)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    /// Returns the cookie's role while `token` is the owner's token and `b` is the read-only one.
    fn role(sessions: &Sessions, cookie: &Secret, token: &str, now: Timestamp) -> Option<AccessRole> {
        let tokens = [(AccessRole::Owner, Secret::new(token)), (AccessRole::ReadOnly, Secret::new("b"))];
        sessions.authenticate(&[cookie.expose().into()], &tokens, now).map(|principal| principal.role)
    }

    #[test]
    fn a_session_outlasts_a_restart_but_not_its_token_or_its_time() {
        let folder = tempfile::tempdir().unwrap();
        let cookie = Sessions::load(folder.path()).begin(AccessRole::Owner, &Secret::new("a"), START);
        assert!(
            !std::fs::read_to_string(folder.path().join(SESSIONS_FILE)).unwrap().contains(cookie.expose())
        );

        let sessions = Sessions::load(folder.path());
        assert_eq!(role(&sessions, &cookie, "a", START), Some(AccessRole::Owner));
        assert_eq!(role(&sessions, &cookie, "c", START), None);
        let demoted = Sessions::load(folder.path()).begin(AccessRole::Owner, &Secret::new("b"), START);
        assert_eq!(role(&Sessions::load(folder.path()), &demoted, "a", START), None);
        assert_eq!(role(&sessions, &cookie, "a", START + SESSION_LIFETIME), None);
    }

    #[test]
    fn the_oldest_session_of_the_same_role_makes_room() {
        let folder = tempfile::tempdir().unwrap();
        let mut sessions = Sessions::load(folder.path());
        let owner_cookie = sessions.begin(AccessRole::Owner, &Secret::new("a"), START);
        let others: Vec<_> = (0..=MAX_SESSIONS_PER_ROLE)
            .map(|_| sessions.begin(AccessRole::ReadOnly, &Secret::new("b"), START))
            .collect();
        assert_eq!(role(&sessions, &owner_cookie, "a", START), Some(AccessRole::Owner));
        assert_eq!(role(&sessions, &others[0], "a", START), None);
        assert_eq!(role(&sessions, &others[1], "a", START), Some(AccessRole::ReadOnly));
    }
}
