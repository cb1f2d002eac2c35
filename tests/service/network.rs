//! Tests TLS and mDNS.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::lan::Relay;
use crate::support::service::{Service, reply};
use crate::support::{clients, lan};

const CERTIFICATE: &str = "data/certificate.pem";

async fn restart_with(service: &mut Service, changes: Value) -> String {
    assert_eq!(reply(service.request(Method::PATCH, "/api/settings").json(&changes)).await.0, 200);
    service.restart().await;
    service.url.replace("http", "https")
}

#[tokio::test]
async fn by_default_only_this_machine_is_served_in_the_clear() {
    let mut service = Service::start("none", "").await;
    let secure = service.url.replace("http", "https");
    let client = lan::client(&service, CERTIFICATE);

    let sign_in = client.post(format!("{secure}/api/session")).header("origin", &secure);
    let signed_in = sign_in.json(&json!({"token": service.token})).send().await.unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("; Secure"), "{cookie}");

    let proxied = |request: reqwest::RequestBuilder| request.header("x-forwarded-prefix", "/box");
    let sign_in = proxied(client.post(format!("{secure}/api/session"))).header("origin", &secure);
    let under_path = sign_in.json(&json!({"token": service.token})).send().await.unwrap();
    let under_path = under_path.headers()["set-cookie"].to_str().unwrap();
    assert!(under_path.starts_with("__Secure-") && under_path.contains("; Path=/box/;"), "{under_path}");
    assert_eq!(
        proxied(client.get(&service.url)).send().await.unwrap().status(),
        403,
        "no redirect to the proxy"
    );

    for route in ["/api/status", "/api/session", "/api/chat/history", "/api/host/pair", "/console/logo.svg"] {
        let (status, refusal) =
            reply(client.get(format!("{}{route}", service.url)).bearer_auth(&service.token)).await;
        assert_eq!((status.as_u16(), &refusal["error"]["code"]), (403, &json!("tls_required")), "{route}");
        assert!(refusal.to_string().contains("afterimage token chat"), "{refusal}");
    }
    assert_eq!(reply(client.get(format!("{}/health", service.url))).await.0, 200);
    assert!(service.run(&["status"]).await.status.success());

    let with_cookie = |url: &str| client.get(url).header("cookie", cookie.split(';').next().unwrap());
    assert_eq!(reply(with_cookie(&format!("{secure}/api/status"))).await.0, 200);
    assert_eq!(with_cookie(&service.url).send().await.unwrap().headers()["location"], secure.clone() + "/");
    assert_eq!(reply(with_cookie(&format!("{secure}/api/status"))).await.0, 401, "the network has seen it");

    restart_with(&mut service, json!({"http.tls": false})).await;
    assert_eq!(
        reply(client.get(format!("{}/api/status", service.url)).bearer_auth(&service.token)).await.0,
        200
    );
}

#[tokio::test]
async fn the_command_line_pins_the_certificate_and_pairs_again_when_it_changes() {
    let mut service = Service::start("none", "").await;
    let relay = Relay::start(&service).await;
    let address = relay.address.as_str();
    let errors = async |service: &Service, arguments: &[&str]| {
        let output = service.run(arguments).await;
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let offer = service.post("/api/pairing", json!({})).await.1;
    let (is_ok, notice) = errors(&service, &["status", "--url", address, "--token", &service.token]).await;
    assert!(is_ok && notice.contains(offer["fingerprint"].as_str().unwrap()), "{notice}");
    assert!(errors(&service, &["status", "--url", address]).await.1.contains("needs its token"));

    service.crash_and_restart().await;
    relay.follow(&service);
    let plain = format!("http://{address}");
    let status = ["status", "--url", &plain, "--token", &service.token.clone()];
    assert_eq!(errors(&service, &status).await, (true, String::new()));

    std::fs::write(service.path(CERTIFICATE), "damaged").unwrap();
    service.crash_and_restart().await;
    relay.follow(&service);
    let (is_ok, refusal) = errors(&service, &status).await;
    assert!(!is_ok && refusal.contains(&format!("afterimage pair https://{address}/ CODE")), "{refusal}");

    let code = service.post("/api/pairing", json!({})).await.1["code"].take();
    let paired = service.output(&["pair", address, code.as_str().unwrap()]).await;
    assert_eq!(paired, format!("Paired with https://{address}/\n"));
    assert_eq!(errors(&service, &["status", "--url", address]).await, (true, String::new()));
    let stored = service.path("user-config/afterimage/boxes.json").metadata().unwrap();
    assert_eq!(stored.permissions().mode() & 0o777, 0o600);
    assert!(!service.log().contains("came in plain HTTP"));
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
    let relay = Relay::start(&service).await;
    let status = ["status", "--url", &relay.address, "--token", &service.token.clone()];
    service.output(&status).await;
    let secure = restart_with(&mut service, changes).await;
    assert_eq!(reply(lan::client(&service, "data/mine.pem").get(secure + "/health")).await.0, 200);

    // A certificate that the system trusts passes, although another is pinned.
    relay.follow(&service);
    assert!(!service.run(&status).await.status.success());
    std::fs::write(service.path("authority.pem"), owners.cert.pem()).unwrap();
    let mut trusting = service.command(&status);
    let trusting =
        tokio::task::spawn_blocking(move || trusting.env("SSL_CERT_FILE", "authority.pem").output());
    assert!(trusting.await.unwrap().unwrap().status.success());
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
