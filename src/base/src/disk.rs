//! File system helpers for private files, durable writes and free space.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use nix::sys::statvfs::statvfs;

/// The disk space that is kept free for the database.
pub const RESERVED_BYTES: u64 = 128 << 20;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Flushes a file's contents, or a folder's entries, to disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Returns the free space on the file system of `path`, which need not exist yet.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = statvfs(path.ancestors().find(|folder| folder.exists()).unwrap_or(path))?;
    Ok(disk.blocks_available() * disk.fragment_size())
}

/// Returns the space that media and documents may still use.
pub fn spare_bytes(path: &Path) -> io::Result<u64> {
    Ok(free_bytes(path)?.saturating_sub(RESERVED_BYTES))
}

/// Replaces `file` atomically with mode 0600, so that a power cut leaves the old content or the new.
pub fn write_private(file: &Path, content: &[u8]) -> io::Result<File> {
    let folder = File::open(file.parent().unwrap_or(file))?;
    let draft = file.with_extension(format!("{}.new", std::process::id()));
    let write = || {
        // Never write through a symlink: root may be writing in the service's folder.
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
