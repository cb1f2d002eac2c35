//! File system helpers for private files, durable writes and free space.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use nix::sys::statvfs::statvfs;

/// The disk space that is kept free for the database.
pub const RESERVED_BYTES: u64 = 128 << 20;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates or empties a file with mode 0600, and any folders that it needs.
pub fn create_private(file: &Path) -> io::Result<File> {
    create_private_dir(file.parent().unwrap_or(file))?;
    File::options().create(true).read(true).write(true).truncate(true).mode(0o600).open(file)
}

/// Lists a folder. One that does not exist is empty.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    ignore_not_found(fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect()))
}

pub fn ignore_not_found<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}

/// Runs file operations off the async threads. They finish even if the future is dropped.
pub async fn blocking_io<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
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
        let _ = fs::remove_file(&draft);
        let mut written = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        if nix::unistd::geteuid().is_root() {
            let owner = folder.metadata()?;
            fchown(&written, Some(owner.uid()), Some(owner.gid()))?;
        }
        written.write_all(content)?;
        written.sync_all()?;
        fs::rename(&draft, file)?;
        folder.sync_all().map(|()| written)
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))
}
