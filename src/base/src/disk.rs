//! Keeping files private, making them outlast a power cut, and knowing how much room is left.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use nix::sys::statvfs::statvfs;

/// Left for the database.
pub const RESERVED_BYTES: u64 = 128 << 20;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A file's bytes, or a folder's names.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// `path` need not exist yet.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = statvfs(path.ancestors().find(|folder| folder.exists()).unwrap_or(path))?;
    Ok(disk.blocks_available() * disk.fragment_size())
}

/// What media and documents may still take.
pub fn spare_bytes(path: &Path) -> io::Result<u64> {
    Ok(free_bytes(path)?.saturating_sub(RESERVED_BYTES))
}

/// Replaces `file` in one step, so that a power cut leaves the old content or the new. Mode 0600.
pub fn write_private(file: &Path, content: &[u8]) -> io::Result<File> {
    let folder = File::open(file.parent().unwrap_or(file))?;
    let draft = file.with_extension(format!("{}.new", std::process::id()));
    let write = || {
        // Never through a link: root may be writing in the service's folder.
        let _ = std::fs::remove_file(&draft);
        let mut written = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        if nix::unistd::geteuid().is_root() {
            let owner = folder.metadata()?;
            fchown(&written, Some(owner.uid()), Some(owner.gid()))?;
        }
        written.write_all(content)?;
        written.sync_all()?;
        std::fs::rename(&draft, file)?;
        folder.sync_all().map(|()| written)
    };
    write().inspect_err(|_| drop(std::fs::remove_file(&draft)))
}
