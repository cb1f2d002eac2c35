//! Moves a staged restore into place at the start of the service, and what it replaces aside.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use base::config::SETTINGS_FILE;
use base::disk;
use base::store::{self, REPLACED_FOLDER};
use library::vault;

use super::{BackupError, CLIPS_FOLDER, READY_FOLDER, SNAPSHOT_FILE, STAGING_FOLDER, files, replaced};

/// The next start needs this much room for the folders that it moves files into.
pub(super) const MIN_FREE_BYTES: u64 = 8 << 20;
const DRAFT_FILE: &str = "restore.partial";

type Step = fn(&Path, &Path) -> io::Result<()>;

/// Each takes the data folder and the staged one. After a power cut, all are run again from the first.
const STEPS: [Step; 7] = [
    |data_dir, ready| store::replace_database(data_dir, ready, &ready.join(REPLACED_FOLDER)),
    |data_dir, ready| {
        disk::ignore_not_found(fs::rename(ready.join(SETTINGS_FILE), data_dir.join(SETTINGS_FILE)))
    },
    |data_dir, ready| add_files(&ready.join(CLIPS_FOLDER), &data_dir.join(CLIPS_FOLDER)),
    |data_dir, ready| add_files(&ready.join(vault::FOLDER), &data_dir.join(vault::FOLDER)),
    |data_dir, _| files::exchange(data_dir),
    |data_dir, ready| replaced::admit(data_dir, &ready.join(REPLACED_FOLDER)),
    |data_dir, ready| disk::sync(data_dir).and_then(|()| fs::remove_dir_all(ready)),
];

/// Returns whether there was a restore to finish.
pub fn finish_restore(data_dir: &Path) -> Result<bool, BackupError> {
    let ready = data_dir.join(READY_FOLDER);
    let _lock = store::lock(data_dir)?;
    let _ = fs::remove_dir_all(data_dir.join(STAGING_FOLDER));
    let _ = fs::remove_file(data_dir.join(SNAPSHOT_FILE));
    let is_staged = ready.exists();
    if is_staged {
        STEPS.iter().try_for_each(|step| step(data_dir, &ready))?;
    }
    Ok(is_staged)
}

/// Two boxes without a clock may give their clips the same name, so a different file is never overwritten.
fn add_files(from: &Path, to: &Path) -> io::Result<()> {
    disk::create_private_dir(to)?;
    for file in disk::entries(from)? {
        let length = file.metadata()?.len();
        let mut name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        while name.ends_with(".mp4") && to.join(&name).metadata().is_ok_and(|other| other.len() != length) {
            name = name.replace(".mp4", "_2.mp4");
        }
        move_file(&file, &to.join(name))?;
    }
    disk::sync(to)
}

/// The target may be on another disk. The file is then removed only once its copy is whole there.
fn move_file(file: &Path, target: &Path) -> io::Result<()> {
    match fs::rename(file, target) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
        renamed => return renamed,
    }
    let draft = target.with_file_name(DRAFT_FILE);
    let mut copy = disk::create_private(&draft)?;
    io::copy(&mut File::open(file)?, &mut copy)?;
    copy.sync_all()?;
    fs::rename(draft, target)?;
    target.parent().map_or(Ok(()), disk::sync)?;
    fs::remove_file(file)
}

/// Fails if a folder on a disk of its own has no room for its staged files. The next start would fail instead.
pub(super) fn check_room(data_dir: &Path, staging: &Path) -> io::Result<()> {
    for name in [CLIPS_FOLDER, vault::FOLDER] {
        let (live, device) = (data_dir.join(name), staging.metadata()?.dev());
        if !live.metadata().is_ok_and(|folder| folder.dev() != device) {
            continue;
        }
        // A file that is there already needs room only while it is being replaced.
        let (mut added, mut largest) = (0, 0);
        for file in disk::entries(&staging.join(name))? {
            let length = file.metadata()?.len();
            let present = live.join(file.file_name().unwrap_or_default()).metadata();
            if present.is_ok_and(|it| it.len() == length) {
                largest = length.max(largest)
            } else {
                added += length
            }
        }
        if disk::free_bytes(&live)? < added + largest + MIN_FREE_BYTES {
            let cause = format!("the disk of {} has no room for the backup's files", live.display());
            return Err(io::Error::new(io::ErrorKind::StorageFull, cause));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use base::config::{Flags, Settings};
    use base::store::{Store, inspect_database};

    use super::*;

    /// Makes a database in `folder` that lists one document, which it also writes.
    async fn fill(folder: &Path, digest: &'static str) {
        let insert = "INSERT INTO vault_documents VALUES (1, ?, 'a', 'text', 1, 1, 1, 0, TRUE)";
        Store::open(folder).unwrap().transact(move |db| db.execute(insert, [digest])).await.unwrap();
        disk::create_private(&folder.join("vault").join(digest)).unwrap();
    }

    async fn stage(data_dir: &Path, digest: &'static str) {
        let ready = data_dir.join(READY_FOLDER);
        fill(&ready, digest).await;
        let flags = Flags { data_dir: Some(data_dir.into()), ..Flags::default() };
        let config = Settings::load(Some(Path::new("/dev/null")), flags).unwrap().config();
        let aside = ready.join(REPLACED_FOLDER);
        disk::create_private_dir(&aside).unwrap();
        replaced::Record::new(&config, Default::default(), None).unwrap().write(&aside).unwrap();
    }

    fn document_in(folder: &Path) -> String {
        vault::digests(&inspect_database(folder).unwrap()).unwrap().into_iter().collect()
    }

    #[tokio::test]
    async fn a_power_cut_after_any_step_loses_neither_state() {
        for done in 0..=STEPS.len() {
            let folder = tempfile::tempdir().unwrap();
            let data_dir = folder.path();
            fill(data_dir, "old").await;
            stage(data_dir, "new").await;
            STEPS[..done].iter().for_each(|step| step(data_dir, &data_dir.join(READY_FOLDER)).unwrap());

            finish_restore(data_dir).unwrap();
            replaced::discard(data_dir, &[]).unwrap();
            assert_eq!([document_in(data_dir), document_in(&replaced::folder(data_dir, 1))], ["new", "old"]);
            assert!(
                ["vault/new", "vault/replaced/old"].iter().all(|file| data_dir.join(file).exists()),
                "{done}"
            );
        }
    }

    #[tokio::test]
    async fn the_vault_may_be_a_disk_of_its_own() {
        let (folder, other_disk) = (tempfile::tempdir().unwrap(), tempfile::tempdir_in("/dev/shm").unwrap());
        let data_dir = folder.path();
        std::os::unix::fs::symlink(&other_disk, data_dir.join("vault")).unwrap();
        fill(data_dir, "old").await;
        stage(data_dir, "new").await;
        let ready = data_dir.join(READY_FOLDER);
        let document = File::create(ready.join("vault/new")).unwrap();
        document.set_len(2 * disk::free_bytes(other_disk.path()).unwrap()).unwrap();
        let is_separate = data_dir.metadata().unwrap().dev() != other_disk.path().metadata().unwrap().dev();
        assert_eq!(check_room(data_dir, &ready).is_err(), is_separate);

        fs::write(ready.join("vault/new"), "A lease").unwrap();
        check_room(data_dir, &ready).unwrap();
        finish_restore(data_dir).unwrap();
        assert_eq!(fs::read(other_disk.path().join("new")).unwrap(), b"A lease");
        assert!(other_disk.path().join("replaced/old").exists());
    }

    #[tokio::test]
    async fn only_the_last_three_states_and_their_files_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let data_dir = folder.path();
        fill(data_dir, "a").await;
        for digest in ["b", "c", "d", "e"] {
            stage(data_dir, digest).await;
            finish_restore(data_dir).unwrap();
        }
        replaced::discard(data_dir, &[]).unwrap();
        assert_eq!(Vec::from_iter(replaced::records(data_dir).unwrap().iter().map(|it| it.id)), [4, 3, 2]);
        let is_kept =
            ["a", "b", "c", "d"].map(|digest| data_dir.join("vault/replaced").join(digest).exists());
        assert_eq!(is_kept, [false, true, true, true]);
    }
}
