//! Runs espeak-ng, the local voice that is always available.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

const ESPEAK_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Voice {
    /// Without a name, it speaks English.
    pub name: Option<String>,
    pub words_per_minute: u16,
}

/// A process that waits for its text. Loading the voice takes longer than saying a sentence.
pub struct Espeak {
    pub voice: Voice,
    child: Child,
}

impl Espeak {
    pub fn start(voice: Voice) -> io::Result<Self> {
        let child = Command::new("espeak-ng")
            .args(["--stdin", "--stdout", "-b", "1", "-s", &voice.words_per_minute.to_string()])
            .args(voice.name.iter().flat_map(|name| ["-v", name]))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        Ok(Self { voice, child })
    }

    /// Returns a WAV file. The text goes in by a pipe, so it can neither pass for options nor show in `ps`.
    pub async fn speak(mut self, text: &str) -> io::Result<Vec<u8>> {
        let run = async {
            // espeak-ng drops the last character of its input, so that must be the newline.
            self.child.stdin.take().expect("it is piped").write_all(format!("{text}\n").as_bytes()).await?;
            self.child.wait_with_output().await
        };
        let output = tokio::time::timeout(ESPEAK_TIMEOUT, run).await??;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(io::Error::other(output.status.to_string()))
        }
    }
}
