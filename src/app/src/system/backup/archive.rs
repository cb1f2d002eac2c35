//! The backup format: a plain tar that starts with a manifest and ends with `SHA256SUMS`.
//!
//! tar checks only its headers, and an archive cut between two files looks whole. The checksums catch both.

use std::io::{self, BufReader, Read, Write};

use base::config::SETTINGS_FILE;
use base::store::DATABASE_FILE;
use library::vault;
use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use tar::{Archive, Builder, Header};

use super::{BackupError, BackupSummary, CLIPS_FOLDER};

const MANIFEST_FILE: &str = "afterimage-backup.json";
const CHECKSUMS_FILE: &str = "SHA256SUMS";
const FORMAT_VERSION: u32 = 1;
pub const MAX_BACKUP_BYTES: u64 = 32 << 30;
const MAX_FILES: usize = 1000 + vault::MAX_DOCUMENTS;
/// The size limit for the manifest, the checksums and the settings.
const MAX_TEXT_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    version: String,
    created: String,
}

/// Returns whether a backup may hold this name. No other name from an archive ever becomes a path.
pub fn is_allowed_name(name: &str) -> bool {
    let is_plain = |clip: &str| clip.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    match name.split_once('/') {
        None => name == DATABASE_FILE || name == SETTINGS_FILE,
        Some((vault::FOLDER, file)) => vault::is_original(file),
        Some((folder, clip)) => {
            folder == CLIPS_FOLDER && clip.ends_with(".mp4") && clip.len() < 90 && is_plain(clip)
        }
    }
}

pub struct ArchiveWriter<W: Write> {
    tar: Builder<W>,
    sums: String,
}

impl<W: Write> ArchiveWriter<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut writer = Self { tar: Builder::new(out), sums: String::new() };
        let version = env!("CARGO_PKG_VERSION").into();
        let created = jiff::Timestamp::now().to_string();
        let manifest = serde_json::to_vec(&Manifest { format: FORMAT_VERSION, version, created })?;
        writer.append(MANIFEST_FILE, manifest.len() as u64, &manifest[..]).map(|()| writer)
    }

    pub fn add(&mut self, name: &str, length: u64, content: impl Read) -> io::Result<()> {
        let mut reader = HashingReader::new(content.take(length));
        self.append(name, length, &mut reader)?;
        self.sums += &reader.checksum_line(name);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        let sums = std::mem::take(&mut self.sums);
        self.append(CHECKSUMS_FILE, sums.len() as u64, sums.as_bytes())?;
        self.tar.finish()
    }

    fn append(&mut self, name: &str, length: u64, content: impl Read) -> io::Result<()> {
        let mut header = Header::new_gnu();
        header.set_size(length);
        header.set_mode(0o600);
        header.set_mtime(jiff::Timestamp::now().as_second().try_into().unwrap_or_default());
        self.tar.append_data(&mut header, name, content)
    }
}

/// Checks that a backup is complete and undamaged.
pub fn verify(tar: impl Read) -> Result<BackupSummary, BackupError> {
    unpack(tar, |_| Ok(io::sink()))
}

/// Copies each file to the writer that `create` returns for it. The copies are valid only on success.
pub fn unpack<W: Write>(
    tar: impl Read,
    mut create: impl FnMut(&str) -> io::Result<W>,
) -> Result<BackupSummary, BackupError> {
    let invalid = |why: &str| BackupError::Invalid(why.into());
    let damaged = |_| invalid("it is damaged or cut short");
    let mut archive = Archive::new(BufReader::new(tar.take(MAX_BACKUP_BYTES)));
    // Without `raw`, the tar crate would read an extension header of any length into memory.
    let mut entries = archive.entries()?.raw(true);

    let first =
        entries.next().and_then(Result::ok).filter(|entry| *entry.path_bytes() == *MANIFEST_FILE.as_bytes());
    let manifest = first.and_then(|entry| serde_json::from_reader(entry.take(MAX_TEXT_BYTES)).ok());
    let Manifest { format, version, created } =
        manifest.ok_or_else(|| invalid("it is not a file that `afterimage backup` made"))?;
    if format > FORMAT_VERSION {
        return Err(invalid("a newer release made it; update this box first"));
    }

    let mut summary = BackupSummary { version, created, files: 0, bytes: 0 };
    let mut sums = String::new();
    for entry in entries.take(MAX_FILES) {
        let entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if name == CHECKSUMS_FILE {
            if io::read_to_string(entry.take(MAX_TEXT_BYTES)).map_err(damaged)? != sums {
                return Err(invalid("it is damaged: its checksums do not match"));
            }
            return Ok(summary);
        }
        let is_too_long = name == SETTINGS_FILE && entry.size() > MAX_TEXT_BYTES;
        if !is_allowed_name(&name) || !entry.header().entry_type().is_file() || is_too_long {
            return Err(invalid(&format!("it holds {name:?}, which is no part of a backup")));
        }
        let mut reader = HashingReader::new(entry);
        let copied = io::copy(&mut reader, &mut create(&name)?);
        summary.bytes +=
            copied.map_err(|error| if reader.has_failed { damaged(error) } else { error.into() })?;
        summary.files += 1;
        sums += &reader.checksum_line(&name);
    }
    Err(invalid("it is cut short"))
}

struct HashingReader<R> {
    source: R,
    digest: Context,
    has_failed: bool,
}

impl<R> HashingReader<R> {
    fn new(source: R) -> Self {
        Self { source, digest: Context::new(&SHA256), has_failed: false }
    }

    /// Formats the checksum as `sha256sum` does.
    fn checksum_line(self, name: &str) -> String {
        format!("{}  {name}\n", hex::encode(self.digest.finish()))
    }
}

impl<R: Read> Read for HashingReader<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(bytes).inspect_err(|_| self.has_failed = true)?;
        self.digest.update(&bytes[..length]);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn backup(second_name: &str) -> Vec<u8> {
        let mut tar = Vec::new();
        let mut writer = ArchiveWriter::new(&mut tar).unwrap();
        writer.add(DATABASE_FILE, 1024, io::repeat(b'~')).unwrap();
        writer.add(second_name, 3, io::repeat(b'~')).unwrap();
        writer.finish().unwrap();
        tar
    }

    #[test]
    fn a_backup_that_is_cut_or_changed_anywhere_is_refused() {
        let whole = backup("clips/one.mp4");
        assert!(matches!(verify(&whole[..]), Ok(BackupSummary { files: 2, bytes: 1027, .. })));
        let end = whole.iter().rposition(|&byte| byte != 0).unwrap();
        for length in (0..=end).step_by(16) {
            assert!(matches!(verify(&whole[..length]), Err(BackupError::Invalid(_))), "cut at {length}");
        }
        for at in (0..end).filter(|&at| whole[at] == b'~').step_by(7) {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            assert!(matches!(verify(&changed[..]), Err(BackupError::Invalid(_))), "changed at {at}");
        }
    }

    #[test]
    fn no_other_name_is_ever_created() {
        for name in ["token", "clips/a/b.mp4", "clips/notes.txt", "other/one.mp4", "vault/token"] {
            let created =
                |name: &str| if name == DATABASE_FILE { Ok(io::sink()) } else { panic!("created {name}") };
            assert!(matches!(unpack(&backup(name)[..], created), Err(BackupError::Invalid(_))));
        }
        assert!(
            !is_allowed_name("clips/../one.mp4")
                && !is_allowed_name("/clips/one.mp4")
                && !is_allowed_name("../afterimage.db")
        );
    }
}
