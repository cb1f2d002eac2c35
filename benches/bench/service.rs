//! Runs the built binary on a clip in a temporary folder, with a mock model host.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::clip::workspace;
use crate::host::{ModelRequest, QUESTION, ReplayHost};
use crate::scenes::FPS;

const TOKEN: &str = "bench-only-on-loopback";
const NO_AUDIO: &str = "audio = { capture = 'none', playback = 'none' }";
pub const SERVICE_TIMEOUT: Duration = Duration::from_secs(60);

/// A child process that is killed when dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Playback {
    Once,
    Looped,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReplayMode {
    Final,
    Progressive,
}

#[derive(Deserialize)]
pub struct ScreenStatus {
    pub frames: usize,
    pub dropped: usize,
}

pub struct Service<H = ReplayHost> {
    pub process: Process,
    pub host: H,
    pub listen: SocketAddr,
    _host_runtime: Runtime,
    folder: TempDir,
}

impl Service {
    pub fn start(clip: &Path, playback: Playback) -> Result<Self> {
        let runtime = Runtime::new()?;
        let host = runtime.block_on(ReplayHost::start())?;
        let keys = format!("model.url = '{}'\n{NO_AUDIO}", host.address);
        Self::launch(clip, playback, (host, runtime), &keys, &[])
    }

    /// Asks the question, and returns each request that carried the replay to the model.
    pub fn ask(&self, mode: ReplayMode) -> Result<Vec<ModelRequest>> {
        let body = json!({"message": QUESTION, "progressive": mode == ReplayMode::Progressive});
        self.post("/api/chat", &body)?;
        self.host.end_turn()
    }
}

impl Service<()> {
    pub fn without_model(clip: &Path, keys: &str) -> Result<Self> {
        Self::launch(clip, Playback::Once, ((), Runtime::new()?), &format!("{NO_AUDIO}\n{keys}"), &[])
    }

    /// Starts a service that has no model and captures an X display.
    pub fn on_display(display: &str) -> Result<Self> {
        Self::serve(&format!("x11:{display}"), ((), Runtime::new()?), NO_AUDIO, &[])
    }

    /// Starts a service that has no model and no video, on a data folder that outlives it.
    pub fn without_screen(keys: &str, data_dir: &Path) -> Result<Self> {
        let keys = format!("{NO_AUDIO}\n{keys}");
        let variables = [("AFTERIMAGE_DATA_DIR", data_dir.display().to_string())];
        Self::launch(&data_dir.join("no clip"), Playback::Once, ((), Runtime::new()?), &keys, &variables)
    }

    pub fn until_serving(&self) -> Result<()> {
        self.until("/health", |_| true).map(drop)
    }

    /// Polls the route until its reply passes `test`, and returns that reply.
    pub fn until(&self, route: &str, test: impl Fn(&Value) -> bool) -> Result<Value> {
        let began = Instant::now();
        loop {
            match self.get(route).and_then(|reply| Ok(serde_json::from_slice(&reply)?)) {
                Ok(reply) if test(&reply) => return Ok(reply),
                last => ensure!(began.elapsed() < SERVICE_TIMEOUT, "gave up on {route}: {last:?}"),
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }
}

impl<H> Service<H> {
    /// Starts a service on a clip. `more_keys` configures the hosts and the sound devices.
    pub fn launch(
        clip: &Path,
        playback: Playback,
        host: (H, Runtime),
        more_keys: &str,
        variables: &[(&str, String)],
    ) -> Result<Self> {
        let keys = format!("screen.loop = {}\n{more_keys}", playback == Playback::Looped);
        Self::serve(&format!("file:{}", clip.display()), host, &keys, variables)
    }

    fn serve(
        source: &str,
        (host, runtime): (H, Runtime),
        more_keys: &str,
        variables: &[(&str, String)],
    ) -> Result<Self> {
        let folder = TempDir::new()?;
        let listen = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let config = folder.path().join("config.toml");
        let keys = format!(
            "data_dir = 'data'
            http = {{ listen = '{listen}', token = '{TOKEN}' }}
            button.chip = 'none'
            light.chip = 'none'
            {more_keys}"
        );
        fs::write(&config, keys)?;

        let mut command = Command::new(binary());
        command.args(["serve", "--source", source, "--config"]).arg(config);
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AFTERIMAGE_"))
        {
            command.env_remove(name);
        }
        // With a runtime folder of its own, it does not become the service that the user's clients find.
        command
            .env("XDG_RUNTIME_DIR", folder.path())
            .envs(variables.iter().cloned())
            .stderr(File::create(workspace("")?.join("service.log"))?);
        let process = Process(command.spawn().context("starting the service")?);
        Ok(Self { process, host, listen, _host_runtime: runtime, folder })
    }

    /// Waits until this many frames have been captured or dropped.
    pub fn wait_for_frames(&mut self, frames: usize) -> Result<ScreenStatus> {
        let deadline = Instant::now() + SERVICE_TIMEOUT + play_time(frames);
        while self.process.0.try_wait()?.is_none() && Instant::now() < deadline {
            // Polling rarely keeps the polls out of the service's CPU time.
            let missing = match self.screen() {
                Ok(screen) if screen.frames + screen.dropped >= frames => return Ok(screen),
                Ok(screen) => frames - screen.frames - screen.dropped,
                Err(_) => 3,
            };
            std::thread::sleep(play_time(missing));
        }
        bail!(
            "the service did not capture {frames} frames; see {}",
            workspace("")?.join("service.log").display()
        )
    }

    pub fn post(&self, route: &str, body: &Value) -> Result<()> {
        self.send(&format!("POST {route}"), &body.to_string()).map(drop)
    }

    pub fn tool(&self, name: &str, arguments: &Value) -> Result<Value> {
        Ok(serde_json::from_slice(&self.send(&format!("POST /api/tools/{name}"), &arguments.to_string())?)?)
    }

    /// Returns a command that runs the CLI as a client of this service.
    pub fn command(&self) -> Command {
        let mut command = Command::new(binary());
        command.args(["--url", &self.listen.to_string(), "--token", TOKEN]);
        command
    }

    pub fn get(&self, route: &str) -> Result<Vec<u8>> {
        self.send(&format!("GET {route}"), "")
    }

    fn screen(&self) -> Result<ScreenStatus> {
        let status: Value = serde_json::from_slice(&self.get("/api/status")?)?;
        Ok(ScreenStatus::deserialize(&status["screens"][0])?)
    }

    /// Sends a request in HTTP/1.0, where a reply's body is simply the rest of the stream.
    pub fn send(&self, request: &str, body: &str) -> Result<Vec<u8>> {
        let mut stream = TcpStream::connect(self.listen)?;
        stream.set_read_timeout(Some(SERVICE_TIMEOUT))?;
        let headers = format!("Authorization: Bearer {TOKEN}\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{request} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes())?;
        let mut reply = Vec::new();
        stream.read_to_end(&mut reply)?;
        ensure!(reply.starts_with(b"HTTP/1.0 20"), "{request} gave {}", String::from_utf8_lossy(&reply));
        let blank_line =
            reply.windows(4).position(|bytes| bytes == b"\r\n\r\n").context("a reply was cut off")?;
        Ok(reply.split_off(blank_line + 4))
    }
}

fn play_time(frames: usize) -> Duration {
    Duration::from_secs_f64(frames as f64 / FPS as f64)
}

/// Returns the program to measure, which is `BINARY` if that is set.
fn binary() -> String {
    std::env::var("BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_afterimage").into())
}
