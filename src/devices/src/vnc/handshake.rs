//! Opens a session: agrees on a version, proves the password, and learns the screen's size.

use std::io::{Read, Write};

use base::config::Secret;
use des::Des;
use des::cipher::{BlockCipherEncrypt, KeyInit};
use protocol::Size;

use super::VncFault;
use super::wire::ReadFields;

const OPEN_ACCESS: u8 = 1;
const PASSWORD: u8 = 2;
/// Other clients stay connected.
const SHARED: u8 = 1;
const MAX_REASON_BYTES: u32 = 200;

/// The minor versions of RFB 3.
#[derive(Clone, Copy, PartialEq)]
enum Version {
    V3 = 3,
    V7 = 7,
    V8 = 8,
}

pub fn handshake(
    input: &mut impl Read,
    mut output: impl Write,
    password: Option<&Secret>,
) -> Result<Size, VncFault> {
    let version = read_version(input)?;
    output.write_all(format!("RFB 003.{:03}\n", version as u8).as_bytes())?;

    let offered = read_security_types(input, version)?;
    let password = match (offered.contains(&OPEN_ACCESS), offered.contains(&PASSWORD), password) {
        (_, true, Some(password)) => Some(password),
        (true, ..) => None,
        (false, true, None) => return Err(VncFault::NoPassword),
        (false, false, _) => return Err(VncFault::UnsupportedSecurity(security_names(&offered))),
    };
    if version != Version::V3 {
        output.write_all(&[if password.is_some() { PASSWORD } else { OPEN_ACCESS }])?;
    }
    if let Some(password) = password {
        output.write_all(&respond(input.array()?, password))?;
        if input.u32()? != 0 {
            return Err(VncFault::WrongPassword);
        }
    } else if version == Version::V8 && input.u32()? != 0 {
        return Err(read_rejection(input)?);
    }

    output.write_all(&[SHARED])?;
    let size = input.size()?;
    let _pixel_format: [u8; 16] = input.array()?;
    let name_length = input.u32()?;
    input.skip(name_length)?;
    Ok(size)
}

fn read_version(input: &mut impl Read) -> Result<Version, VncFault> {
    if input.array()? != *b"RFB " {
        return Err(VncFault::NotVnc);
    }
    let number = |digits: [u8; 4]| str::from_utf8(&digits[..3]).ok()?.parse::<u16>().ok();
    match number(input.array()?).zip(number(input.array()?)).ok_or(VncFault::NotVnc)? {
        // Apple's servers say 3.889, and RealVNC's 4 or 5. All of them speak 3.8 too.
        (3, 8..) | (4.., _) => Ok(Version::V8),
        (3, 7) => Ok(Version::V7),
        (3, _) => Ok(Version::V3),
        _ => Err(VncFault::NotVnc),
    }
}

fn read_security_types(input: &mut impl Read, version: Version) -> Result<Vec<u8>, VncFault> {
    let offered = if version == Version::V3 {
        let chosen = u8::try_from(input.u32()?).map_err(|_| VncFault::NotVnc)?;
        Vec::from_iter((chosen != 0).then_some(chosen))
    } else {
        let count = input.u8()?;
        input.vec(count.into())?
    };
    if offered.is_empty() { Err(read_rejection(input)?) } else { Ok(offered) }
}

fn read_rejection(input: &mut impl Read) -> std::io::Result<VncFault> {
    let length = input.u32()?.min(MAX_REASON_BYTES);
    let reason = String::from_utf8_lossy(&input.vec(length as usize)?).replace(char::is_control, " ");
    Ok(VncFault::Rejected(reason.trim().to_owned()))
}

/// Encrypts the challenge. The key is the password's first eight bytes, each with its bits reversed.
fn respond(mut challenge: [u8; 16], password: &Secret) -> [u8; 16] {
    let mut key = [0; 8];
    key.iter_mut().zip(password.expose().bytes()).for_each(|(key, byte)| *key = byte.reverse_bits());
    let cipher = Des::new(&key.into());
    for block in challenge.as_chunks_mut::<8>().0 {
        cipher.encrypt_block(block.into());
    }
    challenge
}

fn security_names(types: &[u8]) -> String {
    let name = |number: &u8| match number {
        5 | 6 | 13 | 129 | 130 | 133 => "RSA-AES".into(),
        16 => "Tight".into(),
        18 => "TLS".into(),
        19 => "VeNCrypt".into(),
        20 => "SASL".into(),
        30..=36 => "Apple's".into(),
        other => format!("type {other}"),
    };
    let mut names: Vec<String> = types.iter().take(8).map(name).collect();
    names.dedup();
    names.join(", ")
}
