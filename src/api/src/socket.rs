//! What the WebSockets have in common: the upgrade, a bound on each write, and an end with the session.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use app::access::Principal;
use app::{App, AppError};
use axum::extract::FromRequestParts;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::request::Parts as Head;
use axum::response::Response;
use futures_util::future::BoxFuture;
use serde::Serialize;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::error::ApiError;

const WRITE_TIMEOUT: Duration = Duration::from_secs(5);
/// The buffer is cleared before each read, which a larger one makes costly.
const READ_BUFFER_BYTES: usize = 8 << 10;
/// A close frame has room for no more.
const MAX_REASON_BYTES: usize = 123;

/// Why a socket ends.
pub enum SocketEnd {
    /// The client has gone, or has stopped reading.
    Gone,
    Close(u16, String),
}

impl SocketEnd {
    pub fn close(code: u16, reason: impl ToString) -> Self {
        Self::Close(code, reason.to_string())
    }
}

/// A request for a WebSocket, on a guarded route.
pub struct Upgrade {
    upgrade: WebSocketUpgrade,
    revoked: CancellationToken,
    shutdown: CancellationToken,
}

impl FromRequestParts<Arc<App>> for Upgrade {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Head, app: &Arc<App>) -> Result<Self, ApiError> {
        let upgrade = WebSocketUpgrade::from_request_parts(head, app).await;
        let upgrade =
            upgrade.map_err(|it| ApiError::invalid(format!("this is a WebSocket: {}", it.body_text())))?;
        let principal: &Principal = head.extensions.get().expect("the route is guarded");
        Ok(Self { upgrade, revoked: principal.revoked.clone(), shutdown: app.shutdown.clone() })
    }
}

impl Upgrade {
    /// Runs `serve` on the socket. It is dropped if the client's token is revoked or the service stops.
    pub fn accept<F>(self, max_message_bytes: usize, serve: F) -> Response
    where
        F: for<'a> FnOnce(&'a mut Socket) -> BoxFuture<'a, Result<Infallible, SocketEnd>> + Send + 'static,
    {
        let Self { upgrade, revoked, shutdown } = self;
        let upgrade = upgrade.max_message_size(max_message_bytes).max_frame_size(max_message_bytes);
        upgrade.read_buffer_size(READ_BUFFER_BYTES).on_upgrade(async move |socket| {
            let mut socket = Socket(socket);
            let end = tokio::select! {
                () = shutdown.cancelled() => SocketEnd::close(close_code::AWAY, AppError::Stopping),
                () = revoked.cancelled() => SocketEnd::close(close_code::POLICY, "you have been signed out"),
                Err(end) = serve(&mut socket) => end,
            };
            if let SocketEnd::Close(code, reason) = end {
                let _ = timeout(WRITE_TIMEOUT, socket.close(code, &reason)).await;
            }
        })
    }
}

pub struct Socket(WebSocket);

impl Socket {
    pub async fn send(&mut self, message: Message) -> Result<(), SocketEnd> {
        timeout(WRITE_TIMEOUT, self.0.send(message)).await.ok().and_then(Result::ok).ok_or(SocketEnd::Gone)
    }

    /// This is cancel-safe.
    pub async fn receive(&mut self) -> Result<Message, SocketEnd> {
        self.0.recv().await.and_then(Result::ok).ok_or(SocketEnd::Gone)
    }

    /// Waits for the client to close too. Hanging up on what it still sends would reset the connection, and it
    /// would never see the reason.
    async fn close(&mut self, code: u16, reason: &str) -> Result<Infallible, SocketEnd> {
        let reason = reason[..reason.floor_char_boundary(MAX_REASON_BYTES)].into();
        self.send(Message::Close(Some(CloseFrame { code, reason }))).await?;
        loop {
            self.receive().await?;
        }
    }
}

pub fn json_message(value: &impl Serialize) -> Message {
    Message::text(serde_json::to_string(value).expect("wire types have only text for keys"))
}
