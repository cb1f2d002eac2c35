//! Validates the owner's public keys for root's `authorized_keys`.

use base64::prelude::*;

use super::error::EntryError;

const KEY_TYPE_PREFIXES: [&str; 4] = ["ssh-", "ecdsa-sha2-", "sk-ssh-", "sk-ecdsa-sha2-"];

pub fn looks_like_key(line: &str) -> bool {
    let mut words = line.split_whitespace();
    words.next().is_some_and(|word| KEY_TYPE_PREFIXES.iter().any(|kind| word.starts_with(kind)))
        && words.next().is_some_and(|word| word.starts_with("AAAA"))
}

/// Validates a key and returns its line. A bad key would otherwise show only as a refused login.
pub fn authorized_keys_line(typed: &str) -> Result<String, EntryError> {
    let words: Vec<_> = typed.split_whitespace().collect();
    let ([kind, encoded, ..], true) = (&words[..], looks_like_key(typed)) else {
        return Err(EntryError::NotSshKey);
    };
    let key = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    match split_fields(&key).as_deref() {
        Some([named, _, ..]) if *named == kind.as_bytes() => Ok(words.join(" ") + "\n"),
        _ => Err(EntryError::DamagedSshKey),
    }
}

/// Splits a key blob into its length-prefixed fields.
fn split_fields(mut key: &[u8]) -> Option<Vec<&[u8]>> {
    let mut fields = Vec::new();
    while !key.is_empty() {
        let (length, rest) = key.split_first_chunk()?;
        let (field, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        fields.push(field);
        key = rest;
    }
    Some(fields)
}
