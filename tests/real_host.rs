//! Checks the servers of `make host PROFILE=small` with the doctor. `make test-models` runs these tests.

#![allow(clippy::unwrap_used, reason = "test code")]

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// Runs `host/kit` with a state folder of its own, so that the user's own servers are left alone.
struct HostKit(TempDir);

impl HostKit {
    fn run(&self, arguments: &str) -> Output {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/host/kit"));
        command.env("XDG_STATE_HOME", self.0.path()).env("XDG_CONFIG_HOME", self.0.path());
        command.args(arguments.split(' ')).output().unwrap()
    }

    fn output(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for HostKit {
    fn drop(&mut self) {
        self.run("stop");
    }
}

/// Returns the first of five free ports below the ephemeral range, so that no connection takes one meanwhile.
fn five_free_ports() -> u16 {
    (20_000..30_000).step_by(5).find(|&first| are_free(first)).unwrap()
}

fn are_free(first: u16) -> bool {
    (first..first + 5).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok())
}

fn status_of_post(port: u16, route: &str, key: &str) -> u16 {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    write!(stream, "POST /{route} HTTP/1.0\r\nAuthorization: Bearer {key}\r\nContent-Length: 2\r\n\r\n{{}}")
        .unwrap();
    std::io::read_to_string(stream).unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs real models: make test-models"]
fn the_doctor_qualifies_the_small_host_from_the_configuration_that_it_prints() {
    let kit = HostKit(tempfile::tempdir().unwrap());
    let port = five_free_ports();
    let start = format!("start --profile small --port {port} --key");
    let occupied = TcpListener::bind(("127.0.0.1", port + 1)).unwrap();
    assert!(String::from_utf8_lossy(&kit.run(&start).stderr).contains("Choose another PORT"));
    drop(occupied);

    let config = kit.0.path().join("config.toml");
    let started = kit.run(&start);
    let log = String::from_utf8_lossy(&started.stderr);
    assert!(started.status.success() && log.matches("server runs on").count() == 5, "{log}");
    std::fs::write(&config, &started.stdout).unwrap();
    let printed: toml::Table = String::from_utf8(started.stdout).unwrap().parse().unwrap();
    let key = printed["speech"]["stt"]["api_key"].as_str().unwrap();
    for (offset, route, key, expected) in [
        (1, "inference", "another", 401),
        (2, "synthesize", "", 401),
        (1, "load", key, 404),
        (2, "download", key, 404),
    ] {
        assert_eq!(status_of_post(port + offset, route, key), expected, "{route}");
    }

    let mut doctor = Command::new(env!("CARGO_BIN_EXE_afterimage"));
    doctor.args(["doctor", "--json", "--source", "none", "--config"]).arg(&config);
    let report: Value = serde_json::from_slice(&doctor.output().unwrap().stdout).unwrap();
    let checks = report["checks"].as_array().unwrap();
    let verdict = |part: &str| {
        let check = checks.iter().find(|check| check["part"] == part).unwrap_or_else(|| panic!("{report:#}"));
        println!("{part}: {} ({})", check["finding"], check["verdict"]);
        check["verdict"].as_str().unwrap()
    };
    for part in ["chat cancel", "embeddings", "tts"] {
        assert_eq!(verdict(part), "ok");
    }
    // These depend on the machine's speed, or on a small model's judgement.
    for part in [
        "stt",
        "chat output",
        "chat tools",
        "chat replay",
        "chat pointing",
        "chat question",
        "chat context",
        "vision output",
        "vision cancel",
        "vision picture",
    ] {
        assert_ne!(verdict(part), "failed");
    }

    kit.output("stop");
    assert!(are_free(port));
}

#[test]
#[ignore = "needs real models: make test-models"]
fn units_for_the_network_pass_systemds_check_and_ask_for_a_key() {
    let kit = HostKit(tempfile::tempdir().unwrap());
    let config: toml::Table = kit.output("units --profile small --listen 0.0.0.0").parse().unwrap();
    let key = config["model"]["api_key"].as_str().unwrap();

    let units = kit.0.path().join("systemd/user");
    for server in ["chat", "vision", "embeddings", "stt", "tts"] {
        let unit = std::fs::read_to_string(units.join(format!("afterimage-host-{server}.service"))).unwrap();
        assert!(unit.contains("--api-key-file") && !unit.contains(key), "{unit}");
    }
    let files = units.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let verdict =
        Command::new("systemd-analyze").args(["verify", "--recursive-errors=no"]).args(files).output();
    let verdict = verdict.unwrap();
    assert!(
        verdict.status.success() && !String::from_utf8_lossy(&verdict.stderr).contains("afterimage-host")
    );
}
