//! Holds the tokens that are currently valid.

use base::config::{Config, Secret};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use super::{AccessRole, Principal};

/// The owner's token comes last, so that a token that has two roles gets the lesser one.
pub struct Keyring(Vec<(Secret, Principal)>);

impl Keyring {
    pub fn new(owner_token: Secret, config: &Config) -> Self {
        let mut keyring = Self(Vec::new());
        keyring.replace(AccessRole::Owner, Some(owner_token));
        keyring.replace(AccessRole::ReadOnly, config.http.read_only_token.clone());
        keyring.replace(AccessRole::Chat, config.http.chat_token.clone());
        keyring.replace(AccessRole::Companion, config.companion.token.clone());
        keyring
    }

    pub fn owner_token(&self) -> Secret {
        self.token_for(AccessRole::Owner).expect("the owner's token is only ever replaced").clone()
    }

    pub fn tokens(&self) -> Vec<(AccessRole, Secret)> {
        self.0.iter().map(|(token, principal)| (principal.role, token.clone())).collect()
    }

    pub fn authenticate(&self, offered: &[u8]) -> Option<Principal> {
        let found = self.0.iter().find(|(token, _)| token.expose().as_bytes().ct_eq(offered).into());
        found.map(|(_, principal)| principal.clone())
    }

    /// Sets the role's token and revokes the old one. Returns whether anything changed.
    pub fn replace(&mut self, role: AccessRole, new: Option<Secret>) -> bool {
        if self.token_for(role).map(Secret::expose) == new.as_ref().map(Secret::expose) {
            return false;
        }
        self.0
            .extract_if(.., |(_, principal)| principal.role == role)
            .for_each(|(_, old)| old.revoked.cancel());
        self.0.extend(new.map(|token| (token, Principal { role, revoked: CancellationToken::new() })));
        self.0.sort_by_key(|(_, principal)| principal.role == AccessRole::Owner);
        true
    }

    fn token_for(&self, role: AccessRole) -> Option<&Secret> {
        self.0.iter().find(|(_, principal)| principal.role == role).map(|(token, _)| token)
    }
}
