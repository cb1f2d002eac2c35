//! A mock host on loopback. It writes raw HTTP, so that it can also send malformed responses.

use std::sync::Arc;
use std::time::Duration;

use base::config;
use serde_json::{Value, json};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{event, final_events};

/// Only a failing test waits this long.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub enum MockResponse {
    /// Sends a complete response, and keeps the connection open for the next request.
    Complete { status: u16, headers: &'static str, body: String },
    /// Sends events over HTTP/1.0, and ends the body by closing the connection.
    Stream(String),
    /// Sends events, and then stays silent until the client hangs up.
    Stall(String),
    /// Closes the connection without sending a byte.
    Drop,
}

impl MockResponse {
    pub fn text(text: &str) -> Self {
        Self::Stream(event(json!({"content": text})) + &final_events("stop"))
    }

    pub fn status(status: u16, body: impl ToString) -> Self {
        Self::Complete { status, headers: "", body: body.to_string() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::status(status, json!({"error": {"code": status, "message": message}}))
    }
}

#[derive(Default)]
pub struct RequestLog {
    pub chats: Vec<Value>,
    /// The request line and headers of every request.
    pub heads: Vec<String>,
    pub hang_ups: usize,
}

/// Takes the path, the body, and the number of earlier chat requests.
type Handler = dyn Fn(&str, &Value, usize) -> MockResponse + Send + Sync;

/// A bound port that refuses connections until it is served.
pub struct ReservedPort(TcpSocket);

pub struct MockHost {
    pub host: config::HostConfig,
    log: watch::Sender<RequestLog>,
    _accepting: AbortOnDropHandle<()>,
}

pub fn props(vision: bool, slots: usize) -> Value {
    json!({"modalities": {"vision": vision}, "total_slots": slots, "default_generation_settings": {"n_ctx": 4096}})
}

impl ReservedPort {
    pub fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }

    /// Configures only one attempt, so that only the tests of retries wait for them.
    pub fn host(&self) -> config::HostConfig {
        let url = self.0.local_addr().unwrap().to_string().parse().unwrap();
        config::HostConfig { attempts: 1, ..config::HostConfig::new(url) }
    }

    pub fn serve(
        self,
        handler: impl Fn(&str, &Value, usize) -> MockResponse + Send + Sync + 'static,
    ) -> MockHost {
        let host = self.host();
        let listener = self.0.listen(128).unwrap();
        let handler: Arc<Handler> = Arc::new(handler);
        let log = watch::Sender::default();
        let shared_log = log.clone();
        let accepting = tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                let peer = BufReader::new(connection);
                tokio::spawn(serve_connection(peer, handler.clone(), shared_log.clone()));
            }
        });
        MockHost { host, log, _accepting: AbortOnDropHandle::new(accepting) }
    }

    pub fn serve_llama(
        self,
        props: Value,
        chat: impl Fn(&Value, usize) -> MockResponse + Send + Sync + 'static,
    ) -> MockHost {
        self.serve(move |path, body, earlier| match path {
            "/v1/models" => MockResponse::status(200, json!({"data": [{"id": "scripted"}]})),
            "/props" => MockResponse::status(200, &props),
            "/v1/chat/completions" => chat(body, earlier),
            _ => MockResponse::error(404, "File Not Found"),
        })
    }
}

impl MockHost {
    pub fn with(props: Value, chat: impl Fn(&Value, usize) -> MockResponse + Send + Sync + 'static) -> Self {
        ReservedPort::new().serve_llama(props, chat)
    }

    /// Gives these responses in turn, and then repeats the last.
    pub fn answering<const N: usize>(responses: [MockResponse; N]) -> Self {
        Self::with(props(true, 1), move |_, earlier| responses[earlier.min(N - 1)].clone())
    }

    pub fn host(&self) -> config::HostConfig {
        self.host.clone()
    }

    pub fn chats(&self) -> Vec<Value> {
        self.log.borrow().chats.clone()
    }

    pub fn requests_with(&self, text: &str) -> usize {
        self.log.borrow().heads.iter().filter(|head| head.contains(text)).count()
    }

    pub async fn until(&self, condition: impl FnMut(&RequestLog) -> bool) {
        let mut log = self.log.subscribe();
        // The timeout uses the real clock, which tests cannot advance.
        let (_waiting, done) = std::sync::mpsc::channel::<()>();
        let timeout = tokio::task::spawn_blocking(move || done.recv_timeout(TEST_TIMEOUT));
        tokio::select! {
            met = log.wait_for(condition) => drop(met.unwrap()),
            _ = timeout => panic!("the host waited in vain"),
        }
    }
}

async fn serve_connection(
    mut peer: BufReader<TcpStream>,
    handler: Arc<Handler>,
    log: watch::Sender<RequestLog>,
) -> io::Result<()> {
    const STREAM: &str = "HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n";
    loop {
        let (head, body) = read_request(&mut peer).await?;
        let path = head.split([' ', '?']).nth(1).unwrap();
        let response = handler(path, &body, log.borrow().chats.len());
        let is_chat = path.contains("chat");
        log.send_modify(|log| {
            log.chats.extend(is_chat.then_some(body));
            log.heads.push(head);
        });
        match response {
            MockResponse::Complete { status, headers, body } => {
                let head = format!("HTTP/1.1 {status} \r\n{headers}Content-Length: {}\r\n\r\n", body.len());
                peer.write_all((head + &body).as_bytes()).await?;
            }
            MockResponse::Stream(events) => {
                return peer.write_all(format!("{STREAM}{events}").as_bytes()).await;
            }
            MockResponse::Stall(events) => {
                // An error in either call also means that the client hung up.
                let _ = peer.write_all(format!("{STREAM}{events}").as_bytes()).await;
                let _ = peer.read_to_end(&mut Vec::new()).await;
                log.send_modify(|log| log.hang_ups += 1);
                return Ok(());
            }
            MockResponse::Drop => return Ok(()),
        }
    }
}

async fn read_request(peer: &mut BufReader<TcpStream>) -> io::Result<(String, Value)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if peer.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    peer.read_exact(&mut body).await?;
    Ok((head, serde_json::from_slice(&body).unwrap_or_default()))
}
