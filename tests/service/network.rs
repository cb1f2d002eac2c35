//! Tests TLS and mDNS.

use std::net::{IpAddr, Ipv4Addr};
use std::process::Command;

use reqwest::{Certificate, Client, Method, redirect};
use serde_json::{Value, json};

use crate::support::clients;
use crate::support::service::{Service, reply};

/// Returns a client that looks remote, because its source address differs from the one it connects to.
fn remote_client(trusted: &[u8]) -> Client {
    Client::builder()
        .no_proxy()
        .local_address(IpAddr::from(Ipv4Addr::new(127, 0, 0, 2)))
        .redirect(redirect::Policy::none())
        .tls_certs_only([Certificate::from_pem(trusted).unwrap()])
        .build()
        .unwrap()
}

async fn restart_with(service: &mut Service, changes: Value) -> String {
    assert_eq!(reply(service.request(Method::PATCH, "/api/settings").json(&changes)).await.0, 200);
    service.restart().await;
    service.url.replace("http", "https")
}

#[tokio::test]
async fn with_its_own_certificate_only_this_machine_is_served_in_the_clear() {
    let mut service = Service::start("none", "").await;
    let secure = restart_with(&mut service, json!({"http.tls": true})).await;
    let certificate = std::fs::read(service.path("data/certificate.pem")).unwrap();
    let client = remote_client(&certificate);

    let sign_in = client.post(format!("{secure}/api/session")).header("origin", &secure);
    let signed_in = sign_in.json(&json!({"token": service.token})).send().await.unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("; Secure"), "{cookie}");

    let plain = client.get(format!("{}/api/status", service.url)).bearer_auth(&service.token);
    assert_eq!(reply(plain).await.1["error"]["code"], "tls_required");
    assert_eq!(client.get(&service.url).send().await.unwrap().headers()["location"], secure.clone() + "/");
    assert!(service.run(&["status"]).await.status.success());

    let remote = || service.command(&["status", "--url", &secure, "--token", &service.token]);
    assert!(String::from_utf8(remote().output().unwrap().stderr).unwrap().contains("SSL_CERT_FILE"));
    assert!(remote().env("SSL_CERT_FILE", "data/certificate.pem").output().unwrap().status.success());
    service.crash_and_restart().await;
    assert_eq!(std::fs::read(service.path("data/certificate.pem")).unwrap(), certificate);
}

#[tokio::test]
async fn the_owners_certificate_is_served_if_the_key_is_its_own() {
    let mut service = Service::start("none", "").await;
    let [owners, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let as_notepad_saves = |pem: String| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    std::fs::write(service.path("data/mine.pem"), as_notepad_saves(owners.cert.pem())).unwrap();
    std::fs::write(service.path("data/mine.key"), other.signing_key.serialize_pem()).unwrap();
    let changes = json!({"http.certificate": "mine.pem", "http.private_key": "mine.key"});
    let refusal = reply(service.request(Method::PATCH, "/api/settings").json(&changes)).await.1;
    assert!(refusal.to_string().contains("not the certificate's key"), "{refusal}");

    std::fs::write(service.path("data/mine.key"), owners.signing_key.serialize_pem()).unwrap();
    let secure = restart_with(&mut service, changes).await;
    assert_eq!(reply(remote_client(owners.cert.pem().as_bytes()).get(secure + "/health")).await.0, 200);
}

/// The script runs in a network namespace of its own, so nothing reaches the real network.
#[test]
fn its_name_resolves_on_a_network_but_never_for_a_loopback_listener() {
    let isolated = || {
        let mut command = Command::new("unshare");
        command.args(["--net", "--map-root-user"]);
        command
    };
    let probe = isolated().args(["ip", "link", "add", "lan", "type", "veth"]).output();
    if !probe.is_ok_and(|probe| probe.status.success()) {
        return eprintln!("skipped: this user cannot make a network namespace with a veth pair");
    }
    clients::install();
    let folder = tempfile::tempdir().unwrap();
    let mut script = isolated();
    script.args(clients::PYTHON).args(["tests/clients/mdns.py", env!("CARGO_BIN_EXE_afterimage")]);
    clients::assert_succeeds(script.arg(folder.path()));
}
