//! Who may do what. `docs/security.md` gives the reasons.
//!
//! A program sends one of three [tokens](keyring). A browser exchanges a token or a [pairing] code for a
//! [session](sessions).

mod guessing;
mod keyring;
mod pairing;
mod sessions;
pub mod token;

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base::clock::Timestamp;
use base::config::{Config, Secret, Settings, SettingsError};
use base::disk;
use guessing::{Guessing, Limited};
use keyring::Keyring;
pub use pairing::Offer;
use pairing::{Pairing, Refusal};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
pub use sessions::LIFETIME;
use sessions::Sessions;
use token::TokenError;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Owner,
    ReadOnly,
    Companion,
}

/// Whom the guard has let in. Handlers find it among the request's extensions.
#[derive(Clone)]
pub struct Holder {
    pub role: Role,
    /// Cancelled when their token is replaced, or their session ends.
    pub revoked: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("the token is wrong")]
    WrongToken,
    #[error("{0}")]
    WrongCode(String),
    #[error(transparent)]
    Limited(#[from] Limited),
    #[error(transparent)]
    Token(#[from] TokenError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
}

pub const COMPANIONS_TOKEN: &str = "companion.token";

type RotationListener = Box<dyn Fn(&Secret) + Send>;

pub struct Access {
    settings: Settings,
    keyring: Mutex<Keyring>,
    sessions: Mutex<Sessions>,
    hosts: Mutex<Vec<String>>,
    guessing: Mutex<Guessing>,
    pairing: Mutex<Pairing>,
    companions_pairing: Mutex<Pairing>,
    unclaimed_mark: PathBuf,
    is_unclaimed: AtomicBool,
    rotating: tokio::sync::Mutex<()>,
    on_rotation: Mutex<Option<RotationListener>>,
}

impl Access {
    pub fn load(settings: Settings) -> Result<Arc<Self>, TokenError> {
        let config = settings.config();
        let keyring = Keyring::new(token::obtain(&config)?, &config);
        let unclaimed_mark = config.data_dir.join(token::UNCLAIMED);
        let access = Arc::new(Self {
            settings: settings.clone(),
            keyring: Mutex::new(keyring),
            sessions: Mutex::new(Sessions::load(&config.data_dir)),
            guessing: Mutex::default(),
            pairing: Mutex::default(),
            companions_pairing: Mutex::default(),
            is_unclaimed: (config.http.token.is_none() && unclaimed_mark.exists()).into(),
            unclaimed_mark,
            hosts: Mutex::new(config.http.hosts),
            rotating: tokio::sync::Mutex::default(),
            on_rotation: Mutex::default(),
        });
        let follower = Arc::downgrade(&access);
        settings.follow(
            &["http.token", "http.read_only_token", "http.hosts", COMPANIONS_TOKEN],
            move |config| {
                follower.upgrade().inspect(|access| access.adopt(config));
            },
        );
        Ok(access)
    }

    pub fn owners_token(&self) -> Secret {
        self.keyring.lock().owners_token()
    }

    /// `listener` hears of the owner's new token before the one who asked for it does.
    pub fn on_rotation(&self, listener: impl Fn(&Secret) + Send + 'static) {
        *self.on_rotation.lock() = Some(Box::new(listener));
    }

    /// Replaces the owner's token, wherever it is kept.
    pub async fn rotate(&self) -> Result<Secret, AccessError> {
        let _alone = self.rotating.lock().await;
        if let Some(by) = self.settings.overridden_by("http.token") {
            return Err(SettingsError::Overridden { key: "http.token".into(), by }.into());
        }
        let (config, new) = (self.settings.config(), token::fresh());
        // Even under a configured token, or removing that key would bring back an older one.
        tokio::task::block_in_place(|| token::keep(&config, &new))?;
        match config.http.token {
            Some(_) => drop(self.settings.change([("http.token", new.expose().into())]).await?),
            None => tokio::task::block_in_place(|| self.replace(Role::Owner, Some(new.clone()))),
        }
        Ok(new)
    }

    /// Whether the box made its own token, and nobody has used it yet.
    pub fn is_unclaimed(&self) -> bool {
        self.is_unclaimed.load(Ordering::Relaxed)
    }

    pub fn offer_code(&self) -> Offer {
        self.pairing.lock().offer(Timestamp::now())
    }

    pub fn offer_companions_code(&self) -> Offer {
        self.companions_pairing.lock().offer(Timestamp::now())
    }

    /// Gives the owner's token for the code on offer.
    pub fn redeem(&self, code: &str, peer: IpAddr) -> Result<Secret, AccessError> {
        let cure = "Press the button of a box that is not set up yet; otherwise get a code from a device \
            that is signed in, or with `afterimage pair`";
        self.use_up(&self.pairing, code, peer, cure).map(|()| self.owners_token())
    }

    /// Gives a new token for the companion's code.
    pub async fn pair_companion(&self, code: &str, peer: IpAddr) -> Result<Secret, AccessError> {
        let cure = "Get a code with `afterimage companion pair`, or on the console's System page";
        self.use_up(&self.companions_pairing, code, peer, cure)?;
        let token = token::fresh();
        self.settings.change([(COMPANIONS_TOKEN, token.expose().into())]).await?;
        Ok(token)
    }

    fn use_up(
        &self,
        pairing: &Mutex<Pairing>,
        code: &str,
        peer: IpAddr,
        cure: &str,
    ) -> Result<(), AccessError> {
        let (mut guessing, now) = (self.guessing.lock(), Timestamp::now());
        guessing.check(peer, now)?;
        if let Err(refusal) = pairing.lock().redeem(code, now) {
            guessing.count(peer, now);
            tracing::warn!(%peer, "refused a pairing code");
            let why =
                if refusal == Refusal::NoCode { format!("{refusal}. {cure}") } else { refusal.to_string() };
            return Err(AccessError::WrongCode(why));
        }
        tracing::info!(%peer, "gave a token for a pairing code");
        Ok(())
    }

    /// The right token always passes, so that nobody can lock the owner out by failing on purpose.
    pub fn holder_of(&self, offered: &[u8], peer: IpAddr) -> Result<Holder, AccessError> {
        if let Some(holder) = self.keyring.lock().holder_of(offered) {
            return Ok(holder);
        }
        let (mut guessing, now) = (self.guessing.lock(), Timestamp::now());
        guessing.check(peer, now)?;
        guessing.count(peer, now);
        tracing::warn!(%peer, "refused a wrong token");
        Err(AccessError::WrongToken)
    }

    /// Gives the value for a cookie.
    pub fn begin_session(&self, role: Role, token: &Secret) -> Secret {
        if role == Role::Owner {
            self.claim();
        }
        tokio::task::block_in_place(|| self.sessions.lock().begin(role, token, jiff::Timestamp::now()))
    }

    pub fn end_session(&self, cookies: &[String]) {
        let tokens = self.keyring.lock().tokens();
        tokio::task::block_in_place(|| self.sessions.lock().end(cookies, &tokens));
    }

    pub fn holder_in(&self, cookies: &[String]) -> Option<Holder> {
        let tokens = self.keyring.lock().tokens();
        self.sessions.lock().holder_of(cookies, &tokens, jiff::Timestamp::now())
    }

    /// The names, beside its own, under which a browser may reach the box.
    pub fn hosts(&self) -> Vec<String> {
        self.hosts.lock().clone()
    }

    pub fn claim(&self) {
        if self.is_unclaimed.swap(false, Ordering::Relaxed) {
            self.pairing.lock().withdraw();
            let forget = || {
                std::fs::remove_file(&self.unclaimed_mark)?;
                disk::sync(&self.settings.config().data_dir)
            };
            if let Err(error) = tokio::task::block_in_place(forget) {
                tracing::warn!("{} could not be removed: {error}", self.unclaimed_mark.display());
            }
        }
    }

    fn adopt(&self, config: &Config) {
        self.hosts.lock().clone_from(&config.http.hosts);
        self.replace(Role::ReadOnly, config.http.read_only_token.clone());
        self.replace(Role::Companion, config.companion.token.clone());
        match token::obtain(config) {
            Ok(token) => {
                self.is_unclaimed
                    .store(config.http.token.is_none() && self.unclaimed_mark.exists(), Ordering::Relaxed);
                self.replace(Role::Owner, Some(token));
            }
            Err(error) => tracing::error!("the old token stays in force: {error}"),
        }
    }

    fn replace(&self, role: Role, token: Option<Secret>) {
        if !self.keyring.lock().replace(role, token) {
            return;
        }
        tracing::info!(?role, "a token was replaced");
        self.sessions.lock().end_all(role);
        if role == Role::Owner {
            [&self.pairing, &self.companions_pairing].iter().for_each(|pairing| pairing.lock().withdraw());
            self.on_rotation.lock().iter().for_each(|listener| listener(&self.owners_token()));
        }
    }
}
