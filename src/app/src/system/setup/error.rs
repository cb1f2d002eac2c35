//! Why a line of the boot file was not taken in. No message holds a value, which could be a secret.

/// The line's key is known, but its value is refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EntryError {
    #[error("a network's name has {0} bytes at most")]
    LongSsid(usize),
    #[error("a Wi-Fi password has 8 to 63 characters; for an open network, write: none")]
    BadPassword,
    #[error("a country is two letters, such as US or DE")]
    BadCountry,
    #[error("another Wi-Fi line is wrong, and they are taken in together")]
    OtherWifiLine,
    #[error("each network needs a wifi_name and a wifi_password; for an open one, the password is: none")]
    UnpairedWifi,
    #[error("this is not a time zone like Europe/Berlin or America/New_York")]
    BadTimeZone,
    #[error("this is not a public key; paste the one line of a .pub file, which starts like ssh-ed25519")]
    NotSshKey,
    #[error("this key is cut short or changed; paste it again, on one line")]
    DamagedSshKey,
    #[error("put the value in quotes, to show whether the # is part of it")]
    AmbiguousComment,
    #[error("{0}")]
    Setting(String),
}

/// The line cannot be parsed. Each message continues a sentence about it.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("was not UTF-8 text; choose UTF-8 under Encoding when you save")]
    NotUtf8,
    #[error("was not of the form key = value")]
    NotPair,
    #[error("had an unknown key{hint}")]
    UnknownKey { hint: String },
}
