//! Encodes scenes as video files, which the service plays through its live path.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::scenes::{Canvas, FPS, FRAMES, HEIGHT, Scene, WIDTH};

/// These options are nearly lossless on a desktop, yet light enough on noise to be decoded in real time.
const ENCODING: &str = "-c:v libx264 -preset ultrafast -crf 16 -maxrate 40M -bufsize 40M -g 60 -f mp4";

pub struct BenchCase {
    pub name: String,
    pub scene: Scene,
}

impl BenchCase {
    /// Returns the scene as an MP4, which is encoded once and cached.
    pub fn clip(&self) -> Result<PathBuf> {
        let clip = workspace("clips")?.join(format!("{}-{:016x}.mp4", self.name, self.fingerprint()));
        if !clip.exists() {
            let temporary = clip.with_extension("draft");
            encode(self.scene.frames(), &temporary)?;
            fs::rename(temporary, &clip)?;
        }
        Ok(clip)
    }

    /// Returns a hash that changes with the seed and with the code that draws the scene.
    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let message_frames = self.scene.messages().iter().flat_map(|message| message.visible());
        message_frames
            .chain((0..FRAMES).step_by(37))
            .for_each(|number| self.scene.frame(number).planes.hash(&mut hasher));
        ENCODING.hash(&mut hasher);
        hasher.finish()
    }
}

pub fn encode(frames: impl Iterator<Item = Canvas>, path: &Path) -> Result<()> {
    let input = format!("-f rawvideo -pix_fmt yuv420p -s {WIDTH}x{HEIGHT} -r {FPS} -i -");
    let mut encoder = ffmpeg(&format!("{input} {ENCODING}"))
        .arg(path)
        .stdin(Stdio::piped())
        .spawn()
        .context("starting ffmpeg")?;
    let mut pipe = encoder.stdin.take().expect("it was piped");
    let written = frames.flat_map(|frame| frame.planes).try_for_each(|plane| pipe.write_all(&plane));
    drop(pipe);
    ensure!(encoder.wait()?.success(), "ffmpeg could not encode {}", path.display());
    Ok(written?)
}

/// Returns a quiet ffmpeg command with these space-separated arguments.
pub fn ffmpeg(arguments: &str) -> Command {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error", "-y"]).args(arguments.split_whitespace()).stdin(Stdio::null());
    command
}

/// Returns a folder under `target` that outlives the run.
pub fn workspace(name: &str) -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench").join(name);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}
