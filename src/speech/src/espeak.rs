//! Runs espeak-ng, the local voice that is always available as a fallback.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const ESPEAK_TIMEOUT: Duration = Duration::from_secs(30);

/// Returns a WAV file. The text goes in by a pipe, so it can neither pass for options nor show in `ps`.
pub async fn speak(text: &str, voice: Option<&str>) -> io::Result<Vec<u8>> {
    let mut command = Command::new("espeak-ng");
    command.args(["--stdin", "--stdout", "-b", "1"]).args(voice.iter().flat_map(|voice| ["-v", voice]));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let run = async {
        // espeak-ng drops the last character of its input, so that must be the newline.
        child.stdin.take().expect("piped just above").write_all(format!("{text}\n").as_bytes()).await?;
        child.wait_with_output().await
    };
    let output = tokio::time::timeout(ESPEAK_TIMEOUT, run).await??;
    if output.status.success() { Ok(output.stdout) } else { Err(io::Error::other(output.status.to_string())) }
}
