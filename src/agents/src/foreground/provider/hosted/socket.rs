//! A WebSocket that carries JSON.

use std::sync::Arc;
use std::time::Duration;

use base::http::tls;
use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::http::HeaderValue;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream, connect_async_tls_with_config};
use url::Url;

use super::SessionError;

const MAX_FRAME_BYTES: usize = 8 << 20;
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Socket {
    pub async fn connect(
        url: &Url,
        credentials: Option<(&'static str, String)>,
    ) -> Result<Self, SessionError> {
        let mut request = url.as_str().into_client_request().map_err(connect_failure)?;
        if let Some((name, value)) = credentials {
            let mut value = HeaderValue::try_from(value).expect("a secret is printable ASCII");
            value.set_sensitive(true);
            request.headers_mut().insert(name, value);
        }
        let limits = WebSocketConfig::default().max_message_size(Some(MAX_FRAME_BYTES));
        let disable_nagle = true;
        let tls = Connector::Rustls(Arc::new(tls()));
        let connected = connect_async_tls_with_config(request, Some(limits), disable_nagle, Some(tls)).await;
        connected.map(|(stream, _)| Self(stream)).map_err(connect_failure)
    }

    pub async fn send(&mut self, frames: impl Iterator<Item = Value>) -> Result<(), SessionError> {
        for frame in frames {
            let sent =
                tokio::time::timeout(WRITE_TIMEOUT, self.0.send(Message::text(frame.to_string()))).await;
            sent.map_err(|_| SessionError::Stalled)?.map_err(connection_lost)?;
        }
        Ok(())
    }

    /// Waits for the next JSON frame. This is cancel-safe.
    pub async fn receive(&mut self) -> Result<Value, SessionError> {
        loop {
            match self.0.next().await.transpose().map_err(connection_lost)? {
                // Gemini sends its JSON in binary frames.
                Some(frame @ (Message::Text(_) | Message::Binary(_))) => {
                    return Ok(serde_json::from_slice(&frame.into_data())?);
                }
                Some(Message::Close(close)) => return Err(SessionError::Closed(close)),
                None => return Err(SessionError::Closed(None)),
                Some(_) => {}
            }
        }
    }
}

fn connect_failure(error: Error) -> SessionError {
    match error {
        Error::Http(reply) if matches!(reply.status().as_u16(), 401 | 403) => SessionError::Unauthorized,
        error => SessionError::Unreachable(error.into()),
    }
}

fn connection_lost(error: Error) -> SessionError {
    SessionError::Dropped(error.into())
}
