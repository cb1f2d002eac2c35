//! Tests `key`, `type` and `click` against a real X server, whose own clients say what arrived.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::screens::Display;
use crate::support::service::{Service, reply};
use crate::support::{Process, until};

const CONTROL_ON: &[(&str, &str)] = &[("AFTERIMAGE_CONTROL__MODE", "confirm")];

/// What a program has written to a file.
struct Written {
    file: NamedTempFile,
    _program: Process,
}

impl Written {
    /// Runs `script` in a terminal that gets the keys. `$0` is the file, and the script prints `ready`.
    async fn by_terminal(service: &Service, display: &Display, script: &str) -> Self {
        let file = NamedTempFile::new().unwrap();
        let mut xterm = x_client(display, "xterm");
        xterm.args([
            "-fa",
            "DejaVu Sans Mono",
            "-fs",
            "13",
            "-geometry",
            "58x15",
            "-hold",
            "-e",
            "bash",
            "-c",
        ]);
        let program = Process(xterm.arg(script).arg(file.path()).spawn().expect("xterm is needed"));
        // With no window manager, keys go to the window under the pointer, which starts in the middle.
        service.output(&["wait", "--text", "ready"]).await;
        Self { file, _program: program }
    }

    /// Has xev list the keys and buttons that no window takes.
    async fn by_xev(display: &Display) -> Self {
        let file = NamedTempFile::new().unwrap();
        let mut xev = x_client(display, "stdbuf");
        xev.args(["-oL", "xev", "-root", "-event", "keyboard", "-event", "button"]);
        let program = Process(xev.stdout(file.reopen().unwrap()).spawn().unwrap());
        until("xev to listen", async || {
            let root = x_client(display, "xwininfo").args(["-root", "-events"]).output().unwrap();
            String::from_utf8_lossy(&root.stdout).contains("KeyPress").then_some(())
        })
        .await;
        Self { file, _program: program }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.file).unwrap()).into_owned()
    }

    /// Waits for that many of xev's events, and returns each as `+Shift_L`, `-Shift_L` or `+3 (20,30)`.
    async fn events(&self, count: usize) -> Vec<String> {
        let describe = |event: &str| {
            let after = |label, end| event.split_once(label)?.1.split_once(end).map(|it| it.0);
            let what = match after("(keysym ", ')') {
                Some(keysym) => keysym.split_once(", ")?.1.to_owned(),
                None => format!("{} {})", after(", button ", ',')?, after("root:", ')')?),
            };
            Some(format!("{}{what}", if event.contains("Press event") { '+' } else { '-' }))
        };
        let events = || Vec::from_iter(self.text().split("\n\n").filter_map(describe));
        until("the events", async || Some(events()).filter(|events| events.len() >= count)).await
    }
}

fn x_client(display: &Display, program: &str) -> Command {
    let mut command = Command::new(program);
    command
        .env("DISPLAY", &display.name)
        .env("LC_ALL", "C.UTF-8")
        .env_remove("XMODIFIERS")
        .stderr(Stdio::null());
    command
}

async fn start() -> (Display, Service) {
    let display = Display::start("640x360", None);
    let service = Service::start_with(&display.source(), "", CONTROL_ON).await;
    service.wait_for_frames(2).await;
    (display, service)
}

async fn actions(service: &Service) -> Vec<Value> {
    let log = service.get("/api/actions").await.1;
    log["actions"].as_array().unwrap().iter().rev().map(|it| it["description"].clone()).collect()
}

fn type_from_input(service: &Service, arguments: &[&str], input: &[u8]) -> Output {
    let mut command = service.command(&[&["type"], arguments].concat());
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

#[tokio::test]
async fn xlib_reads_back_what_is_typed_on_each_layout() {
    let (display, mut service) = start().await;
    let typed = Written::by_terminal(&service, &display, "echo ready; cat >$0").await;
    let mut expected = String::new();
    for (layout, text) in [
        ("hu", "Árvíztűrő <@0>\n"),
        ("br", "Ação/pão? ü\n"),
        ("de(neo)", "{Größe} ^ê\n"),
        ("gr", "Καλημέρα ΐ\n"),
    ] {
        assert!(x_client(&display, "setxkbmap").arg(layout).status().expect("setxkbmap is needed").success());
        service.output(&["settings", "set", &format!("control.layout={layout}")]).await;
        service.restart().await;
        service.wait_for_frames(2).await;
        service.output(&["type", text]).await;
        expected += text;
        until("the line", async || (typed.text().lines().count() == expected.lines().count()).then_some(()))
            .await;
        assert_eq!(typed.text(), expected, "{layout}");
    }
    let (status, refusal) =
        reply(service.request(Method::PATCH, "/api/settings").json(&json!({"control.layout": "hungarian"})))
            .await;
    assert!(status == 400 && refusal.to_string().contains("no layout `hungarian`"), "{refusal}");
}

#[tokio::test]
async fn text_comes_from_standard_input_as_it_was_saved_and_a_secret_is_stored_nowhere() {
    let (display, service) = start().await;
    let typed = Written::by_terminal(&service, &display, "stty -echo; echo ready; cat >$0").await;
    let utf16 = Vec::from_iter("\u{feff}b\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    for (arguments, input) in [
        (&[][..], "\u{feff}a\r\n".as_bytes()),
        (&["--enter", "--delay", "20ms"], &utf16),
        (&["--enter", "--secret"], b"Plain-Walnut"),
    ] {
        assert!(type_from_input(&service, arguments, input).status.success(), "{arguments:?}");
    }
    for (input, cause) in
        [(&b"caf\xe9"[..], "neither UTF-8"), ("café".as_bytes(), "character 4"), (b"", "empty")]
    {
        let refusal = String::from_utf8(type_from_input(&service, &[], input).stderr).unwrap();
        assert!(refusal.contains(cause), "{refusal}");
    }
    until("the lines", async || (typed.text() == "a\nb\nPlain-Walnut\n").then_some(())).await;
    assert_eq!(actions(&service).await, [r#"type "a\n""#, r#"type "b\n""#, "type a secret"]);
    assert!(!service.has_stored("Walnut") && !service.log().contains("Walnut"));
}

#[tokio::test]
async fn a_key_is_repeated_from_before_there_is_a_computer_until_its_text_appears() {
    // No other test's server takes a number this high.
    let name = format!(":{}", 20_000 + std::process::id() % 20_000);
    let service = Service::start_with(&format!("x11:{name}"), "", CONTROL_ON).await;
    let never = json!({"keys": "y", "until": "Setup Utility", "timeout": 2});
    assert_eq!(service.post("/api/input/keys", never).await.0, 503);

    let repeat = ["key", "y", "--until", "Setup Utility", "--every", "100ms", "--json"];
    let (outcome, _computer) = tokio::join!(service.output(&repeat), async {
        until("the presses to begin", async || (actions(&service).await.len() == 2).then_some(())).await;
        let display = Display::start("640x360", Some(&name));
        // A key that comes before `stty` is echoed, and must not join the next word.
        let firmware = "stty -echo; echo; echo ready; read -rn3; echo Setup Utility";
        (Written::by_terminal(&service, &display, firmware).await, display)
    });
    let outcome: Value = serde_json::from_str(&outcome).unwrap();
    assert!(outcome["met"] == true && outcome["presses"].as_u64() >= Some(2), "{outcome}");

    let again: Value = serde_json::from_str(&service.output(&repeat).await).unwrap();
    assert_eq!((&again["met"], &again["presses"]), (&json!(true), &json!(0)));
    let missing = service.run(&["key", "shift", "--until", "Boot Menu", "--timeout", "1.5"]).await;
    assert_eq!(missing.status.code(), Some(124));
    assert_eq!(actions(&service).await[1], "press y until \"Setup Utility\" appears");
}

#[tokio::test]
async fn a_held_key_is_released_however_its_input_ends() {
    let (display, service) = start().await;
    let xev = Written::by_xev(&display).await;
    let hold = ["key", "rightshift", "--hold", "5m"];
    let client = Process(service.command(&hold).spawn().unwrap());
    assert_eq!(xev.events(1).await, ["+Shift_R"]);
    assert_eq!(service.post("/api/input/text", json!({"text": "a"})).await.1["error"]["code"], "busy");
    drop(client);
    xev.events(2).await;

    let (stopped, _) = tokio::join!(service.run(&hold), async {
        xev.events(3).await;
        service.post("/api/button", json!({"press": "short"})).await
    });
    assert!(String::from_utf8_lossy(&stopped.stderr).contains("stopped the input"));
    service.output(&["key", "rightshift", "--hold", "300ms"]).await;
    service.output(&["key", "ctrl+kpenter"]).await;
    let events = xev.events(10).await;
    assert_eq!(events[..6], ["+Shift_R", "-Shift_R"].repeat(3));
    assert_eq!(events[6..8], ["+Control_L", "+KP_Enter"]);
    assert_eq!(actions(&service).await[2..], ["press rightshift for 0.30 s", "press ctrl+kpenter"]);

    let _client = Process(service.command(&hold).stderr(Stdio::null()).spawn().unwrap());
    xev.events(11).await;
    service.post("/api/tokens/owner", json!({})).await;
    assert_eq!(xev.events(12).await[10..], ["+Shift_R", "-Shift_R"]);
}

#[tokio::test]
async fn a_click_lands_on_its_text_or_its_point() {
    let (display, service) = start().await;
    // The terminal reports each click with its button, column and row.
    let script = r"stty raw -echo; printf '\e[?9h\e[?1006hready\e[5;30HOK'; cat >$0";
    let reported = Written::by_terminal(&service, &display, script).await;
    service.output(&["click", "OK"]).await;
    let report = until("the click", async || Some(reported.text()).filter(|it| it.ends_with('M'))).await;
    assert!(["\x1b[<0;30;5M", "\x1b[<0;31;5M"].contains(&&*report), "{report:?}");

    let xev = Written::by_xev(&display).await;
    service.output(&["click", "--at", "500,350", "--button", "right", "--double"]).await;
    assert_eq!(xev.events(4).await, ["+3 (500,350)", "-3 (500,350)"].repeat(2));
    assert_eq!(actions(&service).await, ["click \"OK\"", "double-right-click (500, 350)"]);
}

#[tokio::test]
async fn only_the_owner_sends_input_and_only_what_makes_sense() {
    let (_display, service) = start().await;
    for (route, body, cause) in [
        ("keys", json!({"keys": []}), "1 to 64"),
        ("keys", json!({"keys": ["enter", "any"]}), "no key 'any'"),
        ("keys", json!({"keys": "a", "hold": 301}), "hold: it must be from 0 to 300"),
        ("keys", json!({"keys": "a", "every": 1}), "only with `until`"),
        ("keys", json!({"keys": "a", "until": " "}), "1 to 200 characters"),
        ("keys", json!({"keys": "a", "until": "a", "every": 0}), "every: it must be from 0.02"),
        ("pointer", json!({"action": "drag", "x": 1, "y": 1}), "give `to_text`"),
        ("pointer", json!({"action": "click", "x": 640, "y": 0}), "not on the screen"),
    ] {
        let (status, refusal) = service.post(&format!("/api/input/{route}"), body).await;
        assert!(status == 400 && refusal.to_string().contains(cause), "{refusal}");
    }
    let off = Service::start("none", "").await;
    for (route, body) in [
        ("/api/input/keys", json!({"keys": "a"})),
        ("/api/input/text", json!({"text": "a"})),
        ("/api/input/pointer", json!({"action": "move", "x": 1, "y": 1})),
    ] {
        assert_eq!(off.post(route, body.clone()).await.1["error"]["code"], "off");
        for role in ["read-only", "chat"] {
            let token = service.post(&format!("/api/tokens/{role}"), json!({})).await.1["token"].take();
            let request = service.anonymous(Method::POST, route).bearer_auth(token.as_str().unwrap());
            assert_eq!(reply(request.json(&body)).await.0, 403, "{role}");
        }
    }
    assert!(actions(&service).await.is_empty() && actions(&off).await.is_empty());
}
