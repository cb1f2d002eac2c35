//! Tests audio through real ALSA on a private PulseAudio, and the service with every peripheral absent.

use std::io::Write;
use std::process::{Command, Stdio};

use base64::prelude::*;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::host::{MockHost, Reply};
use crate::support::screens::Clip;
use crate::support::service::{Service, reply};
use crate::support::{Process, until};

const DEVICES: [&str; 6] = ["microphone", "speaker", "button", "light", "keyboard", "pointer"];

/// A private PulseAudio server whose sink is the speaker, and whose monitor is the microphone.
struct SoundServer {
    folder: TempDir,
    process: Option<Process>,
}

impl SoundServer {
    /// Returns `None` if PulseAudio is not installed.
    fn new() -> Option<Self> {
        if Command::new("pulseaudio").arg("--version").output().is_err() {
            // This bypasses `eprintln!`, since the harness hides what a passing test prints.
            std::io::stderr().write_all(b"skipped: needs pulseaudio and its ALSA plugin\n").unwrap();
            return None;
        }
        let mut server = Self { folder: tempfile::tempdir().unwrap(), process: None };
        server.plug_in();
        Some(server)
    }

    fn socket(&self) -> String {
        self.folder.path().join("socket").display().to_string()
    }

    fn plug_in(&mut self) {
        let mut server = Command::new("pulseaudio");
        server.args(["-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"]);
        server.arg("--load=module-null-sink sink_name=room rate=48000 norewinds=1");
        server.arg(format!("--load=module-native-protocol-unix auth-anonymous=1 socket={}", self.socket()));
        server.env_clear().env("HOME", self.folder.path()).env("XDG_RUNTIME_DIR", self.folder.path());
        self.process = Some(Process(server.stderr(Stdio::null()).spawn().unwrap()));
    }

    fn unplug(&mut self) {
        self.process = None;
    }

    async fn service(&self) -> Service {
        let server = format!("unix:{}", self.socket());
        let home = self.folder.path().to_str().unwrap();
        let variables = [
            ("AFTERIMAGE_AUDIO__CAPTURE", "pulse:room.monitor"),
            ("AFTERIMAGE_AUDIO__PLAYBACK", "pulse:room"),
            ("PULSE_SERVER", &server),
            ("HOME", home),
            ("XDG_CONFIG_HOME", home),
        ];
        let service = Service::start_with("none", "", &variables).await;
        wait_for_devices(&service, &["microphone", "speaker"], "ready").await;
        service
    }

    fn recording_streams(&self) -> usize {
        let mut list = Command::new("pactl");
        list.args(["--server", &self.socket(), "list", "short", "source-outputs"]);
        let output = list.env_clear().env("HOME", self.folder.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).lines().count()
    }
}

async fn wait_for_devices(service: &Service, devices: &[&str], state: &str) -> Value {
    let reached = |status: &Value| devices.iter().all(|&device| status[device]["state"] == state);
    until(state, async || Some(service.status().await).filter(reached)).await
}

async fn self_test(service: &Service, device: &str) -> (u16, Value) {
    let (status, body) = reply(service.request(Method::POST, &format!("/api/devices/{device}/test"))).await;
    (status.as_u16(), body)
}

/// Repeats the tone, so that the microphone's two-second test is sure to capture it.
async fn assert_hears_own_tone(service: &Service) {
    let play = async {
        loop {
            assert_eq!(self_test(service, "speaker").await, (200, json!({"seconds": 1.0})));
        }
    };
    let listen = until("the tone", async || {
        let (_, heard) = self_test(service, "microphone").await;
        (heard == json!({"level_db": -15.0, "pitch_hz": 440})).then_some(())
    });
    tokio::select! {
        () = play => {}
        () = listen => {}
    }
}

#[tokio::test]
async fn sound_passes_both_ways_and_survives_unplugging() {
    let Some(mut pulse) = SoundServer::new() else { return };
    let mut service = pulse.service().await;
    assert_hears_own_tone(&service).await;

    pulse.unplug();
    until("the fault", async || (self_test(&service, "speaker").await.0 == 503).then_some(())).await;
    assert_eq!(self_test(&service, "microphone").await.0, 503);
    wait_for_devices(&service, &["microphone", "speaker"], "no_device").await;

    pulse.plug_in();
    wait_for_devices(&service, &["microphone", "speaker"], "ready").await;
    assert_hears_own_tone(&service).await;
    assert!(service.terminate().await.success());
    assert!(!service.log().contains("ALSA lib") && !service.log().contains("did not let go"));
}

#[tokio::test]
async fn the_microphone_is_open_only_while_listening_and_never_while_paused() {
    let Some(pulse) = SoundServer::new() else { return };
    let service = pulse.service().await;
    let wait_for_close =
        async || until("it to close", async || (pulse.recording_streams() == 0).then_some(())).await;
    wait_for_close().await;
    let tried = service.run(&["doctor", "--try", "microphone"]).await;
    assert!(String::from_utf8_lossy(&tried.stdout).contains("silence"), "{tried:?}");

    wait_for_close().await;
    let listen_until_refused = async {
        loop {
            if let (409, refusal) = self_test(&service, "microphone").await {
                break refusal;
            }
        }
    };
    let (refusal, _) = tokio::join!(listen_until_refused, async {
        until("it to open", async || (pulse.recording_streams() == 1).then_some(())).await;
        service.post("/api/pause", json!({})).await
    });
    assert_eq!(refusal["error"]["code"], "paused");
    wait_for_close().await;
    assert_eq!(self_test(&service, "microphone").await.1["error"]["code"], "paused");
}

#[tokio::test]
async fn absent_devices_say_why_once_and_stop_nothing() {
    let host = MockHost::start(|_| Reply::Text("Hello.")).await;
    let variables = [
        ("AFTERIMAGE_AUDIO__CAPTURE", "no-such-microphone"),
        ("AFTERIMAGE_AUDIO__PLAYBACK", "no-such-speaker"),
        ("AFTERIMAGE_BUTTON__CHIP", "no-such-chip"),
    ];
    let service = Service::start_with("none", &host.config(), &variables).await;
    let status = wait_for_devices(&service, &["microphone", "speaker"], "no_device").await;
    until("the button's fault", async || service.status().await["button"].get("cure").map(drop)).await;
    assert!(status["microphone"]["error"].as_str().unwrap().contains("no-such-microphone"));
    assert_eq!(service.ask("hello").await["response"], "Hello.");
    for _ in 0..3 {
        let (status, body) = self_test(&service, "speaker").await;
        assert_eq!((status, &body["error"]["code"]), (503, &json!("no_device")));
    }
    assert_eq!(service.log().matches("no-such-speaker").count(), 1);

    // The doctor uses the status of the service if it finds one. Otherwise it probes the devices itself.
    let address = service.url.trim_start_matches("http://");
    for variables in [&[("AFTERIMAGE_HTTP__LISTEN", address), ("AFTERIMAGE_AUDIO__CAPTURE", "none")][..], &[]]
    {
        let mut doctor = service.command(&["doctor", "--json", "--config", "config.toml"]);
        doctor.envs(variables.iter().copied());
        let output = tokio::task::spawn_blocking(move || doctor.output().unwrap()).await.unwrap();
        assert!(output.status.success(), "{output:?}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let checks = report["checks"].as_array().unwrap();
        let found = DEVICES.map(|device| checks.iter().find(|check| check["part"] == device).unwrap());
        assert_eq!(found.map(|check| &check["verdict"]), ["warning", "warning", "warning", "ok", "ok", "ok"]);
        assert!(found[0]["cure"].as_str().unwrap().contains("arecord -L"));
    }
}

#[tokio::test]
async fn self_tests_need_the_token_a_device_that_is_on_and_text_that_can_be_typed() {
    let service = Service::start("none", "").await;
    let status = service.status().await;
    assert_eq!(DEVICES.map(|device| &status[device]), [&json!({"state": "off"}); 6]);
    for device in ["microphone", "speaker", "light", "keyboard", "pointer"] {
        let route = format!("/api/devices/{device}/test");
        assert_eq!(reply(service.anonymous(Method::POST, &route)).await.0, 401);
        let (status, body) = service.post(&route, json!({"text": "a"})).await;
        assert_eq!((status.as_u16(), &body["error"]["code"]), (409, &json!("off")), "{device}");
    }
    for (text, error) in [("hunter2☃", "character 8"), ("", "1 to 200"), (&"a".repeat(201), "1 to 200")] {
        let (status, body) = service.post("/api/devices/keyboard/test", json!({"text": text})).await;
        assert!(status == 400 && body["error"]["message"].as_str().unwrap().contains(error), "{body}");
    }
    let (status, body) = service.get("/api/devices/light/test").await;
    assert_eq!((status.as_u16(), &body["error"]["code"]), (405, &json!("method_not_allowed")));

    for (arguments, error) in [
        (&["doctor", "--try", "keyboard"][..], "--text"),
        (&["doctor", "--try", "light", "--text", "a"], "only with --try keyboard"),
        (&["doctor", "--try", "keyboard", "--text", "a"], "turned off"),
    ] {
        let output = service.run(arguments).await;
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(error));
    }
}

#[tokio::test]
async fn a_recording_has_the_sound_of_its_hdmi_input() {
    let Some(pulse) = SoundServer::new() else { return };
    let clip = Clip::still();
    let host = MockHost::start(crate::analysis::analysis_script).await;
    let server = format!("unix:{}", pulse.socket());
    let home = pulse.folder.path().to_str().unwrap();
    let variables = [
        ("AFTERIMAGE_AUDIO__PLAYBACK", "pulse:room"),
        ("PULSE_SERVER", &server),
        ("HOME", home),
        ("XDG_CONFIG_HOME", home),
    ];
    let config = host.config() + "[recording]\naudio = 'pulse:room.monitor'";
    let service = Service::start_with(&clip.source(), &config, &variables).await;
    until("the input", async || {
        (service.status().await["recordings"]["audio"]["state"] == "ready").then_some(())
    })
    .await;
    let id = service.record().await;
    until("sound on disk", async || {
        self_test(&service, "speaker").await;
        (service.recording(&id).await["has_audio"] == true).then_some(())
    })
    .await;
    service.stop_recording(&id).await;
    until("the input to be closed", async || (pulse.recording_streams() == 0).then_some(())).await;
    service.analyze(json!({"query": "Did it beep?", "modality": "audio"})).await;
    let wav = BASE64_STANDARD.decode(host.requests()[0].media("input_audio").unwrap()).unwrap();
    let loud =
        wav[44..].as_chunks().0.iter().filter(|&&bytes| i16::from_le_bytes(bytes).unsigned_abs() > 500);
    assert!(loud.count() > 1600, "a tenth of a second");
}
