//! Keeps the recordings and documents that only a replaced database lists.
//!
//! They wait in a folder `replaced` inside `recordings/` and `vault/`, each of which may be a disk of its own.
//! A file exists once, however many databases list it. Each function is safe to interrupt and rerun.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use base::disk;
use base::store::{REPLACED_FOLDER, inspect_database, is_set_aside};
use library::{recording, vault};
use rusqlite::Connection;

type Listing = fn(&Connection) -> rusqlite::Result<HashSet<PathBuf>>;

const FOLDERS: [(&str, Listing); 2] = [
    (recording::FOLDER, recording::listed_files),
    (vault::FOLDER, |db| Ok(vault::digests(db)?.into_iter().map(PathBuf::from).collect())),
];

/// Sets aside each file that the database in use does not list, and brings back each that it does.
pub fn exchange(data_dir: &Path) -> io::Result<()> {
    for (name, listing) in FOLDERS {
        let listed = listed_in(data_dir, listing)?;
        let live = data_dir.join(name);
        let aside = live.join(REPLACED_FOLDER);
        move_files(&live, &aside, |file| !listed.contains(file))?;
        move_files(&aside, &live, |file| listed.contains(file))?;
    }
    Ok(())
}

/// Deletes each file that was set aside, unless the database in one of these folders lists it.
pub fn sweep(data_dir: &Path, databases: &[PathBuf]) -> io::Result<()> {
    for (name, listing) in FOLDERS {
        let aside = data_dir.join(name).join(REPLACED_FOLDER);
        let listed: io::Result<Vec<_>> = databases.iter().map(|folder| listed_in(folder, listing)).collect();
        // A damaged database may list any of them.
        let Ok(listed) = listed else { continue };
        for file in files_in(&aside)?.iter().filter(|file| !listed.iter().any(|it| it.contains(*file))) {
            fs::remove_file(aside.join(file))?;
        }
        // These fail, as intended, unless the folder is empty.
        disk::entries(&aside)?.iter().chain([&aside]).for_each(|folder| drop(fs::remove_dir(folder)));
    }
    Ok(())
}

/// Returns the size of all that is set aside.
pub fn total_bytes(data_dir: &Path) -> io::Result<u64> {
    let mut bytes = 0;
    for parent in FOLDERS.iter().map(|(name, _)| data_dir.join(name)).chain([data_dir.into()]) {
        let aside = parent.join(REPLACED_FOLDER);
        bytes +=
            files_in(&aside)?.iter().flat_map(|it| aside.join(it).metadata()).map(|it| it.len()).sum::<u64>();
    }
    Ok(bytes)
}

fn listed_in(folder: &Path, listing: Listing) -> io::Result<HashSet<PathBuf>> {
    inspect_database(folder).and_then(|db| listing(&db)).map_err(io::Error::other)
}

/// Lists the files in a folder and in its subfolders, relative to it.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in disk::entries(folder)? {
        let name = entry.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if !is_set_aside(&name) && name != "lost+found" {
            files.extend(if entry.is_dir() { disk::entries(&entry)? } else { vec![entry] });
        }
    }
    Ok(files.iter().flat_map(|file| file.strip_prefix(folder)).map(Into::into).collect())
}

fn move_files(from: &Path, to: &Path, is_to_move: impl Fn(&Path) -> bool) -> io::Result<()> {
    let mut changed = HashSet::new();
    for file in files_in(from)?.into_iter().filter(|file| is_to_move(file)) {
        let target = to.join(&file);
        disk::create_private_dir(target.parent().unwrap_or(to))?;
        fs::rename(from.join(&file), &target)?;
        changed.extend(file.ancestors().skip(1).flat_map(|folder| [to.join(folder), from.join(folder)]));
    }
    changed.iter().try_for_each(|folder| disk::sync(folder))
}
