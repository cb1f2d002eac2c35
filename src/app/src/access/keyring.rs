//! The tokens that are in force.

use base::config::{Config, Secret};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use super::{Holder, Role};

/// The owner's comes last, so that a token with two roles has the lesser.
pub struct Keyring(Vec<(Secret, Holder)>);

impl Keyring {
    pub fn new(owners: Secret, config: &Config) -> Self {
        let mut keyring = Self(Vec::new());
        keyring.replace(Role::Owner, Some(owners));
        keyring.replace(Role::ReadOnly, config.http.read_only_token.clone());
        keyring.replace(Role::Companion, config.companion.token.clone());
        keyring
    }

    pub fn owners_token(&self) -> Secret {
        self.token_of(Role::Owner).expect("the owner's token is only ever replaced").clone()
    }

    pub fn tokens(&self) -> Vec<(Role, Secret)> {
        self.0.iter().map(|(token, holder)| (holder.role, token.clone())).collect()
    }

    pub fn holder_of(&self, offered: &[u8]) -> Option<Holder> {
        let found = self.0.iter().find(|(token, _)| token.expose().as_bytes().ct_eq(offered).into());
        found.map(|(_, holder)| holder.clone())
    }

    /// Says whether that is a change.
    pub fn replace(&mut self, role: Role, new: Option<Secret>) -> bool {
        if self.token_of(role).map(Secret::expose) == new.as_ref().map(Secret::expose) {
            return false;
        }
        self.0.extract_if(.., |(_, holder)| holder.role == role).for_each(|(_, old)| old.revoked.cancel());
        self.0.extend(new.map(|token| (token, Holder { role, revoked: CancellationToken::new() })));
        self.0.sort_by_key(|(_, holder)| holder.role == Role::Owner);
        true
    }

    fn token_of(&self, role: Role) -> Option<&Secret> {
        self.0.iter().find(|(_, holder)| holder.role == role).map(|(token, _)| token)
    }
}
