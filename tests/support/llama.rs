//! Runs real llama-servers on loopback, and a proxy that records what the service sends them.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};

use super::host::ChatRequest;
use super::service::http_client;
use super::{Process, until};

pub fn model_file(name: &str) -> String {
    let folder = std::env::var("TEST_MODELS_DIR").expect("`make test-models` provides the models");
    PathBuf::from(folder).join(name).display().to_string()
}

pub struct LlamaServer {
    pub address: String,
    _process: Process,
}

impl LlamaServer {
    /// Starts a server with one slot and no randomness, and returns once its model is loaded.
    pub async fn start(model: &str, options: &[&str]) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = Command::new("llama-server");
        command.args([
            "--host",
            "127.0.0.1",
            "--port",
            "0",
            "--model",
            &model_file(&format!("{model}.gguf")),
        ]);
        command.args(["--parallel", "1", "--ctx-size", "4096", "--temp", "0", "--no-warmup"]);
        // Flash attention works in half floats, which a generic CPU build converts in software.
        command.args(["--flash-attn", "off"]).args(options);
        command.stdout(log.as_file().try_clone().unwrap()).stderr(log.as_file().try_clone().unwrap());
        let mut process = Process(command.spawn().expect("llama-server is needed"));

        let address = until("llama-server to load its model", async || {
            let output = std::fs::read_to_string(log.path()).ok()?;
            assert!(process.0.try_wait().unwrap().is_none(), "llama-server exited:\n{output}");
            let address = output.split_once("listening on http://")?.1.split_once(char::is_whitespace)?.0;
            let health = http_client().get(format!("http://{address}/health")).send().await.ok()?;
            health.status().is_success().then(|| address.to_owned())
        })
        .await;
        Self { address, _process: process }
    }

    pub async fn count_tokens(&self, text: &str) -> usize {
        let request = http_client().post(format!("http://{}/tokenize", self.address));
        let reply = request.json(&json!({"content": text})).send().await.unwrap();
        reply.json::<Value>().await.unwrap()["tokens"].as_array().unwrap().len()
    }

    pub async fn slot(&self) -> Value {
        let slots = http_client().get(format!("http://{}/slots", self.address)).send().await.unwrap();
        slots.json::<Value>().await.unwrap()[0].take()
    }
}

/// Forwards bytes unchanged between the service and a llama-server.
pub struct LlamaProxy {
    pub address: String,
    state: Arc<ProxyState>,
    _llama: LlamaServer,
}

#[derive(Default)]
struct ProxyState {
    requests: Mutex<Vec<ChatRequest>>,
}

impl LlamaProxy {
    pub async fn start(llama: LlamaServer) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let state = Arc::<ProxyState>::default();
        let upstream = llama.address.clone();
        let shared = state.clone();
        tokio::spawn(async move {
            while let Ok((service, _)) = listener.accept().await {
                tokio::spawn(shared.clone().relay(service, upstream.clone()));
            }
        });
        Self { address, state, _llama: llama }
    }

    pub fn requests(&self) -> Vec<ChatRequest> {
        self.state.requests.lock().iter().filter(|request| !request.is_warming()).cloned().collect()
    }
}

impl ProxyState {
    /// Relays one connection. When either side disconnects, the other is disconnected too.
    async fn relay(self: Arc<Self>, mut service: TcpStream, upstream: String) -> io::Result<()> {
        let mut llama = TcpStream::connect(upstream).await?;
        let (from_service, mut to_service) = service.split();
        let (mut from_llama, to_llama) = llama.split();
        tokio::select! {
            ended = self.forward_requests(BufReader::new(from_service), to_llama) => ended,
            ended = io::copy(&mut from_llama, &mut to_service) => ended.map(drop),
        }
    }

    async fn forward_requests(
        &self,
        mut from: BufReader<ReadHalf<'_>>,
        mut to: WriteHalf<'_>,
    ) -> io::Result<()> {
        let mut line = String::new();
        let mut length = 0;
        while from.read_line(&mut line).await? > 0 {
            to.write_all(line.as_bytes()).await?;
            if let Some(value) = line.strip_prefix("content-length:") {
                length = value.trim().parse().unwrap();
            } else if line == "\r\n" && length > 0 {
                let mut body = vec![0; std::mem::take(&mut length)];
                from.read_exact(&mut body).await?;
                self.requests.lock().push(ChatRequest(serde_json::from_slice(&body).unwrap()));
                to.write_all(&body).await?;
            }
            line.clear();
        }
        Ok(())
    }
}
