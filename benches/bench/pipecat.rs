//! Runs a Pipecat bot as a baseline, on the same sound server and hosts as the service.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::clip::workspace;
use crate::service::Process;
use crate::sound_server::{MICROPHONE, SPEAKER, SoundServer};

const START_TIMEOUT: Duration = Duration::from_secs(120);

/// A Python environment with Pipecat installed.
pub struct Pipecat {
    python: PathBuf,
}

pub struct Bot(Process);

impl Pipecat {
    /// This is separate from `start`, because a bot's home folder has neither our cache nor pip's settings.
    pub fn install() -> Result<Self> {
        let mut python = Command::new(project("scripts/python"));
        python
            .arg(project("benches/pipecat/requirements.txt"))
            .args(["-c", "import sys; print(sys.executable)"]);
        let output = python.stderr(Stdio::inherit()).output().context("starting scripts/python")?;
        ensure!(output.status.success(), "could not install Pipecat, which needs Python 3.11 or later");
        Ok(Self { python: String::from_utf8(output.stdout)?.trim_end().into() })
    }

    /// Starts a bot, and returns once it is listening.
    pub fn start(&self, sound_server: &SoundServer, host: SocketAddr, end_of_turn: Duration) -> Result<Bot> {
        let mut command = Command::new(&self.python);
        command
            .arg(project("benches/pipecat/bot.py"))
            .args([format!("http://{host}/v1"), end_of_turn.as_secs_f64().to_string()])
            // Otherwise the user's proxy or API key could send it elsewhere.
            .env_clear()
            // Otherwise ONNX Runtime, which runs its VAD, sends telemetry.
            .env("ORT_DISABLE_TELEMETRY", "1")
            .envs(sound_server.variables())
            .env("ALSA_CONFIG_PATH", project("benches/pipecat/alsa.conf"))
            .env("PULSE_SOURCE", format!("{MICROPHONE}.monitor"))
            .env("PULSE_SINK", SPEAKER);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(log()?)?);
        let mut process = Process(command.spawn().context("starting Pipecat")?);
        let output = process.0.stdout.take().expect("it was piped");
        let (sender, first_line) = mpsc::channel();
        thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| sender.send(line)));
        first_line.recv_timeout(START_TIMEOUT).context("it did not begin to listen")??;
        Ok(Bot(process))
    }
}

impl Bot {
    pub fn press(&self) -> Result<()> {
        Ok(self.0.0.stdin.as_ref().expect("it was piped").write_all(b"\n")?)
    }
}

pub fn log() -> Result<PathBuf> {
    Ok(workspace("")?.join("pipecat.log"))
}

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
