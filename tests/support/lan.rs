//! Makes connections on loopback that the service takes for another machine's, by their source address.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::{Certificate, Client, redirect};
use tokio::net::{TcpListener, TcpSocket};

use super::service::Service;

const OTHER_MACHINE: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 2));

/// Returns a client that trusts only the certificate in this file of the service's folder.
pub fn client(service: &Service, certificate: &str) -> Client {
    let pem = std::fs::read_to_string(service.path(certificate)).unwrap();
    Client::builder()
        .no_proxy()
        .local_address(OTHER_MACHINE)
        .redirect(redirect::Policy::none())
        .tls_certs_only([Certificate::from_pem(pem.trim_start_matches('\u{feff}').as_bytes()).unwrap()])
        .build()
        .unwrap()
}

/// A port that leads to a service, for a program that cannot choose its source address.
pub struct Relay {
    pub address: String,
    target: Arc<Mutex<SocketAddr>>,
}

impl Relay {
    pub async fn start(service: &Service) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = Arc::new(Mutex::new(address_of(service)));
        let relay = Self { address: listener.local_addr().unwrap().to_string(), target: Arc::clone(&target) };
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let socket = TcpSocket::new_v4().unwrap();
                socket.bind((OTHER_MACHINE, 0).into()).unwrap();
                let connecting = socket.connect(*target.lock());
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut client, &mut connecting.await?).await
                });
            }
        });
        relay
    }

    /// Leads to the port that the service has after a restart.
    pub fn follow(&self, service: &Service) {
        *self.target.lock() = address_of(service);
    }
}

fn address_of(service: &Service) -> SocketAddr {
    service.url.trim_start_matches("http://").parse().unwrap()
}
