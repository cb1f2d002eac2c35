//! The accept loop, which sets limits and timeouts that axum's own server does not.
//!
//! With TLS on, one port takes both HTTP and HTTPS, told apart by the first byte. This machine may use either,
//! so that its command line needs no certificate. `auth/plain_http.rs` has the rules for other machines.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use app::App;
use app::base_url::{BaseUrl, is_own_address};
use axum::Router;
use axum::http::Request;
use base::config::{CertificateSource, Config, HttpConfig};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;

use crate::mdns;
use crate::tls::{Identity, TlsError};

/// This is well under the usual limit of 1024 descriptors. Further clients wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 512;
/// This also bounds an idle connection and a TLS handshake.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// Drops a client that accepts no data, because it has stopped reading or has vanished.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// A client that is still sending has this long to read its response and disconnect.
const LINGER_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
const TLS_HANDSHAKE: u8 = 0x16;

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error("cannot listen on {address}: {cause}; set `listen` in [http], or pass --listen")]
    Bind { address: SocketAddr, cause: io::Error },
    #[error(transparent)]
    Tls(#[from] TlsError),
}

/// The client at the other end of a connection.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    pub address: IpAddr,
    pub is_local: bool,
    /// The client used plain HTTP where TLS is required.
    pub lacks_tls: bool,
}

pub struct Server {
    pub base_url: BaseUrl,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    advertised_name: Option<String>,
}

impl Server {
    pub async fn bind(config: &Config) -> Result<Self, ListenError> {
        let http = &config.http;
        let bind_error = |cause| ListenError::Bind { address: http.listen, cause };
        let listener = TcpListener::bind(http.listen).await.map_err(bind_error)?;
        let listening = listener.local_addr().map_err(bind_error)?;
        let base_url = BaseUrl { listening, fingerprint: None, mdns_name: Arc::default() };
        let identity =
            http.tls.as_ref().map(|source| Identity::open(source, config, &base_url)).transpose()?;
        let (tls, fingerprint) = identity.map(|it| (it.acceptor, it.fingerprint)).unzip();
        let base_url = BaseUrl { fingerprint, ..base_url };
        let is_advertised = http.advertise && !base_url.is_loopback();
        Ok(Self { base_url, listener, tls, advertised_name: is_advertised.then(|| http.name.clone()) })
    }

    /// Checks that the next start could bind. A box that could not would be out of its owner's reach.
    pub(super) fn check_bindable(http: &HttpConfig, current: SocketAddr) -> Result<(), ListenError> {
        if let Some(CertificateSource::Files { chain, key }) = &http.tls {
            Identity::load(chain, key)?;
        }
        // The current port will be free by then.
        let port = Some(http.listen.port()).filter(|&port| port != current.port()).unwrap_or_default();
        let socket = if http.listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
        let bound = socket.and_then(|socket| {
            socket.set_reuseaddr(true)?;
            socket.bind((http.listen.ip(), port).into())
        });
        bound.map_err(|cause| ListenError::Bind { address: http.listen, cause })
    }

    /// Serves until the shutdown, then waits for the responses in flight.
    pub async fn serve(self, app: Arc<App>) {
        let Self { base_url, listener, tls, advertised_name } = self;
        let shutdown = app.shutdown.clone();
        let mut tasks = JoinSet::new();
        let metrics = Arc::default();
        tasks.spawn(super::metrics::count_events(Arc::clone(&app), Arc::clone(&metrics)));
        if let Some(name) = advertised_name {
            tasks.spawn(mdns::advertise(base_url, name, shutdown.clone()));
        }
        let router = super::router(app, metrics);
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                () = shutdown.cancelled() => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => {
                        let served = serve_connection(stream, tls.clone(), router.clone(), shutdown.clone());
                        connections.spawn(served);
                    }
                    Err(error) => {
                        tracing::warn!("a connection could not be accepted: {error}");
                        tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                    }
                },
            }
        }
        drop(listener);
        while connections.join_next().await.is_some() || tasks.join_next().await.is_some() {}
    }
}

/// Errors are ignored, because each means that the client has misbehaved or gone.
async fn serve_connection(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    shutdown: CancellationToken,
) {
    let handshake = tokio::time::timeout(HEADER_TIMEOUT, negotiate(stream, tls));
    let Some(Ok(Ok((stream, peer)))) = shutdown.run_until_cancelled(handshake).await else { return };
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer);
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    let mut connection = builder.serve_connection(TokioIo::new(stream), service).with_upgrades();
    match shutdown.run_until_cancelled(&mut connection).await {
        None => {
            Pin::new(&mut connection).graceful_shutdown();
            let _ = connection.await;
        }
        Some(Ok(())) => {
            let Some(mut stream) = connection.into_parts().map(|parts| parts.io.into_inner()) else { return };
            shutdown.run_until_cancelled(linger(&mut stream)).await;
        }
        Some(Err(_)) => {}
    }
}

/// Discards what the client still sends. Closing with data unread resets the connection, and a client whose
/// upload was rejected would then see only the reset, and not the reason.
async fn linger(stream: &mut (impl AsyncRead + Unpin)) {
    let _ = tokio::time::timeout(LINGER_TIMEOUT, tokio::io::copy(stream, &mut tokio::io::sink())).await;
}

async fn negotiate(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
) -> io::Result<(impl AsyncRead + AsyncWrite + Unpin + Send + 'static, Peer)> {
    // Streamed tokens must not wait for a full packet.
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_user_timeout(Some(WRITE_TIMEOUT))?;
    let address = stream.peer_addr()?.ip().to_canonical();
    let is_local = address == stream.local_addr()?.ip().to_canonical() || is_own_address(address);
    let peer = Peer { address, is_local, lacks_tls: false };
    let Some(tls) = tls else { return Ok((Either::Left(stream), peer)) };
    let mut first = [0];
    stream.peek(&mut first).await?;
    Ok(match first {
        [TLS_HANDSHAKE] => (Either::Right(tls.accept(stream).await?), peer),
        _ => (Either::Left(stream), Peer { lacks_tls: !is_local, ..peer }),
    })
}
