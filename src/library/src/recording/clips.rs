//! Stores the clips that a double press of the button saves, as MP4 files in one folder.
//!
//! A clip gets its name only once it is complete on disk. Clips are never deleted automatically, so a full
//! folder refuses new ones.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base::disk;
use base::privacy::ForgetRange;
use base::store::{Store, StoreError};
use capture::CaptureError;
use capture::screen_text::{ClipUse, Mp4Clip, ScreenText};
use protocol::WallTime;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use utoipa::ToSchema;

const MAX_CLIPS: usize = 50;
const TEMP_NAME: &str = ".partial";

#[derive(Debug, thiserror::Error)]
pub enum ClipError {
    #[error("there are {MAX_CLIPS} saved clips, which is the limit; delete some")]
    Full,
    #[error("a clip is being saved already")]
    Busy,
    #[error("there is no such clip")]
    Unknown,
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the clips folder cannot be used: {0}")]
    Folder(#[from] io::Error),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
pub struct SavedClip {
    pub name: String,
    pub bytes: u64,
}

pub struct SaveOutcome {
    pub name: String,
    /// Whether denied frames were left out.
    pub is_cut: bool,
}

pub struct Clips {
    folder: PathBuf,
    screen_text: Arc<ScreenText>,
    store: Store,
    save_lock: Arc<tokio::sync::Mutex<()>>,
}

impl Clips {
    pub fn new(data_dir: &Path, screen_text: Arc<ScreenText>, store: Store) -> Self {
        Self { folder: data_dir.join("clips"), screen_text, store, save_lock: Arc::default() }
    }

    /// Saves everything in the first screen's ring, except frames that match the deny list.
    pub async fn save(&self) -> Result<SaveOutcome, ClipError> {
        let guard = Arc::clone(&self.save_lock).try_lock_owned().map_err(|_| ClipError::Busy)?;
        if self.list().await?.len() >= MAX_CLIPS {
            return Err(ClipError::Full);
        }
        let Mp4Clip { file, span, is_cut } = self.screen_text.clip(None, None, ClipUse::Store).await?;
        let written = self.in_folder(move |folder| {
            let name = write(file, folder).inspect_err(|_| drop(fs::remove_file(folder.join(TEMP_NAME))))?;
            Ok((name, guard))
        });
        let (name, _guard) = written.await?;
        let row = (name.clone(), span.start.wall_time(), span.end.wall_time());
        self.store.transact(|db| db.execute("REPLACE INTO clip_spans VALUES (?, ?, ?)", row)).await?;
        Ok(SaveOutcome { name, is_cut })
    }

    /// Returns the clips by name, which is oldest first if the clock was right.
    pub async fn list(&self) -> Result<Vec<SavedClip>, ClipError> {
        self.in_folder(|folder| {
            let mut clips = Vec::new();
            for entry in if folder.exists() { fs::read_dir(folder)?.collect() } else { Vec::new() } {
                let entry = entry?;
                if let Some(name) = entry.file_name().to_str().filter(|name| name.ends_with(".mp4")) {
                    clips.push(SavedClip { name: name.to_owned(), bytes: entry.metadata()?.len() });
                }
            }
            clips.sort();
            Ok(clips)
        })
        .await
    }

    pub async fn open(&self, name: &str) -> Result<File, ClipError> {
        let name = self.listed_name(name).await?;
        self.in_folder(|folder| File::open(folder.join(name))).await
    }

    pub async fn delete(&self, name: &str) -> Result<(), ClipError> {
        let name = self.listed_name(name).await?;
        let file = name.clone();
        self.in_folder(|folder| fs::remove_file(folder.join(file))).await?;
        let delete = |db: &Connection| db.execute("DELETE FROM clip_spans WHERE name = ?", [name]).map(drop);
        Ok(self.store.transact(delete).await?)
    }

    /// Deletes every clip that overlaps the range, and returns their number.
    pub async fn forget(&self, range: &ForgetRange) -> Result<usize, ClipError> {
        let _guard = self.save_lock.lock().await;
        let mut count = 0;
        for SavedClip { name, .. } in self.list().await? {
            let select = "SELECT began < ? AND ended >= ? FROM clip_spans WHERE name = ?";
            let key = (range.span.end, range.span.start, name.clone());
            let stored =
                self.store.transact(move |db| db.query_row(select, key, |row| row.get(0)).optional());
            let overlaps = match stored.await? {
                Some(overlaps) => overlaps,
                None => {
                    range.affected().contains(&WallTime(self.open(&name).await?.metadata()?.mtime() * 1000))
                }
            };
            if overlaps {
                self.delete(&name).await?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// Checks a name against the listing, so that no other name can become a path.
    async fn listed_name(&self, name: &str) -> Result<String, ClipError> {
        let mut names = self.list().await?.into_iter().map(|clip| clip.name);
        names.find(|listed| listed == name).ok_or(ClipError::Unknown)
    }

    async fn in_folder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, ClipError> {
        let folder = self.folder.clone();
        Ok(tokio::task::spawn_blocking(move || work(&folder)).await.map_err(io::Error::other)??)
    }
}

fn write(mut video: File, folder: &Path) -> io::Result<String> {
    disk::create_private_dir(folder)?;
    let mut file =
        File::options().create(true).write(true).truncate(true).mode(0o600).open(folder.join(TEMP_NAME))?;
    io::copy(&mut video, &mut file)?;
    file.sync_all()?;
    // A board without a network has the same time after each boot.
    let time = jiff::ZonedDateTime::now().strftime("%F-%H%M%S").to_string();
    let mut names =
        (1..).map(|number| if number == 1 { format!("{time}.mp4") } else { format!("{time}_{number}.mp4") });
    let name = names.find(|name| !folder.join(name).exists()).expect("the numbers never end");
    fs::rename(folder.join(TEMP_NAME), folder.join(&name))?;
    disk::sync(folder)?;
    Ok(name)
}
