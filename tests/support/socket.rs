//! Opens the service's WebSockets.

use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Error;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::service::Service;

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// Connects with `token`, or returns the HTTP status of the refusal.
pub async fn connect(service: &Service, route: &str, token: &str) -> Result<Socket, u16> {
    let mut request = (service.url.replace("http", "ws") + route).into_client_request().unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    match tokio_tungstenite::connect_async(request).await {
        Ok((socket, _)) => Ok(socket),
        Err(Error::Http(response)) => Err(response.status().as_u16()),
        Err(other) => panic!("{other}"),
    }
}
