//! Reads an EDID of the user's own: as bytes, the form in sysfs, or as hexadecimal, the form that `v4l2-ctl` prints.

use std::path::Path;
use std::{fs, io};

use super::{BLOCK_BYTES, HEADER, MAX_BLOCKS, sum};

/// The byte that counts the blocks after the first.
const EXTENSION_COUNT: usize = 126;
const MAX_FILE_BYTES: u64 = 16 << 10;

/// Each message continues a sentence about the file.
#[derive(Debug, thiserror::Error)]
pub enum EdidFileError {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("is not an EDID, in bytes or in hexadecimal")]
    NotEdid,
    #[error("has {0} bytes, and not as many blocks of {BLOCK_BYTES} as it says, or more than {MAX_BLOCKS}")]
    Length(usize),
    #[error("has a wrong checksum in its block {0}")]
    Checksum(usize),
}

pub fn read(path: &Path) -> Result<Vec<u8>, EdidFileError> {
    // Opening a pipe would block.
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(EdidFileError::NotEdid);
    }
    let bytes = fs::read(path)?;
    let edid = from_hexadecimal(&bytes).unwrap_or(bytes);
    if !edid.starts_with(&HEADER) {
        return Err(EdidFileError::NotEdid);
    }
    let blocks = edid.get(EXTENSION_COUNT).map_or(1, |&count| usize::from(count) + 1);
    if edid.len() != blocks * BLOCK_BYTES || blocks > MAX_BLOCKS {
        return Err(EdidFileError::Length(edid.len()));
    }
    match edid.chunks(BLOCK_BYTES).position(|block| sum(block) != 0) {
        Some(block) => Err(EdidFileError::Checksum(block)),
        None => Ok(edid),
    }
}

fn from_hexadecimal(text: &[u8]) -> Option<Vec<u8>> {
    let digits = text.iter().filter(|it| !it.is_ascii_whitespace()).map(|&it| char::from(it).to_digit(16));
    let digits: Vec<_> = digits.collect::<Option<_>>()?;
    Some(digits.as_chunks().0.iter().map(|[high, low]| (16 * high + low) as u8).collect())
}
