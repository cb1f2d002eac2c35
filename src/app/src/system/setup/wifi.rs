//! Writes wpa_supplicant's configuration.
//!
//! SSIDs and keys are written in hexadecimal, so that no text of the owner's can end a line or a quotation.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use ring::pbkdf2::{self, PBKDF2_HMAC_SHA1};
use unicode_normalization::UnicodeNormalization;

use super::error::EntryError;

/// IEEE 802.11i sets this number.
const PBKDF2_ROUNDS: NonZeroU32 = NonZeroU32::new(4096).expect("not zero");
const MAX_SSID_BYTES: usize = 32;

pub struct Ssid(String);
pub struct Country(String);

pub enum Password {
    None,
    Passphrase(String),
    /// A pre-shared key that is already derived, in hexadecimal.
    Psk(String),
}

impl Ssid {
    pub fn parse(typed: &str) -> Result<Self, EntryError> {
        if typed.len() > MAX_SSID_BYTES {
            Err(EntryError::LongSsid(MAX_SSID_BYTES))
        } else {
            Ok(Self(typed.into()))
        }
    }

    /// Returns the name as typed, and the lookalikes that a keyboard or a phone may have given the network.
    fn spellings(&self) -> BTreeSet<String> {
        let plain: String = self.0.nfc().map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
        let all = [self.0.clone(), plain.replace('’', "'"), plain.replace('\'', "’"), plain];
        all.into_iter().filter(|name| name.len() <= MAX_SSID_BYTES).collect()
    }
}

impl Password {
    pub fn parse(typed: &str) -> Result<Self, EntryError> {
        match typed.len() {
            _ if typed.eq_ignore_ascii_case("none") => Ok(Self::None),
            8..=63 => Ok(Self::Passphrase(typed.into())),
            64 if typed.bytes().all(|byte| byte.is_ascii_hexdigit()) => Ok(Self::Psk(typed.to_lowercase())),
            _ => Err(EntryError::BadPassword),
        }
    }
}

impl Country {
    pub fn parse(typed: &str) -> Result<Self, EntryError> {
        match typed.to_uppercase().as_str() {
            "UK" => Ok(Self("GB".into())),
            code if code.len() == 2 && code.bytes().all(|byte| byte.is_ascii_uppercase()) => {
                Ok(Self(code.into()))
            }
            _ => Err(EntryError::BadCountry),
        }
    }
}

pub fn configuration(networks: &[(Ssid, Password)], country: Option<&Country>) -> String {
    let mut text = String::from("ctrl_interface=/run/wpa_supplicant\n");
    text.extend(country.map(|Country(code)| format!("country={code}\n")));
    let spelled = networks
        .iter()
        .flat_map(|(name, password)| name.spellings().into_iter().map(move |it| (it, password)));
    for (name, password) in spelled {
        let protected = |key: &str| format!("key_mgmt=WPA-PSK WPA-PSK-SHA256\n\tieee80211w=1\n\tpsk={key}");
        let protection = match password {
            Password::None => "key_mgmt=NONE".into(),
            Password::Psk(key) => protected(key),
            Password::Passphrase(phrase) => {
                let mut key = [0; 32];
                pbkdf2::derive(PBKDF2_HMAC_SHA1, PBKDF2_ROUNDS, name.as_bytes(), phrase.as_bytes(), &mut key);
                protected(&hex::encode(key))
            }
        };
        // `scan_ssid` probes for the network by name, which also finds a hidden one.
        text += &format!("network={{\n\tssid={}\n\tscan_ssid=1\n\t{protection}\n}}\n", hex::encode(name));
    }
    text
}
