//! Tests the `vnc:` source and the input back ends against real servers. What arrives is read inside them.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    ButtonPressEvent, ChangeWindowAttributesAux, ConnectionExt, CreateGCAux, EventMask, GX, Rectangle,
};

use crate::support::screens::Display;
use crate::support::service::Service;
use crate::support::{Process, until};

const PASSWORD: &str = "op en&42";
const TEXT: &str = "Ab1 <_>|\"~\n";

fn is_installed(program: &str) -> bool {
    let found = Command::new(program).arg("-version").output().is_ok();
    if !found {
        std::io::stderr().write_all(format!("skipped: needs {program}\n").as_bytes()).unwrap();
    }
    found
}

/// While the socket lives, the kernel hands its port to nobody, but a server that asks for it can listen there.
fn reserve_port() -> (u16, TcpSocket) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (socket.local_addr().unwrap().port(), socket)
}

fn spawn(program: &str, arguments: &str) -> Process {
    let mut command = Command::new(program);
    Process(command.args(arguments.split(' ')).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}

fn run_on(display: &Display, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).env("DISPLAY", &display.name).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

async fn start(source: &str, config: &str) -> Service {
    Service::start_with(source, config, &[("AFTERIMAGE_CONTROL__MODE", "confirm")]).await
}

async fn observe(service: &Service, text: &str) -> Value {
    let mut seen = service.tool("wait_for", json!({"text": text, "seconds": 60})).await;
    assert_eq!(seen["met"], true, "{text}");
    seen["then"]["result"]["observation_id"].take()
}

async fn wait_for_fault(service: &Service, words: &str) -> Value {
    service
        .wait_for_screen(words, |screen| screen["error"].as_str().is_some_and(|it| it.contains(words)))
        .await
}

/// Returns the presses and releases in xev's log, as in `+1 at 600,300`.
fn buttons(log: &str) -> Vec<String> {
    let describe = |event: &str| {
        let sign = if event.contains("ButtonPress") { '+' } else { '-' };
        let number = event.split_once(" button ")?.1.split_once(',')?.0;
        Some(format!("{sign}{number} at {}", event.split_once("root:(")?.1.split_once(')')?.0))
    };
    log.split("\n\n").filter_map(describe).collect()
}

/// Clicks, scrolls and types. The click goes through only if the pointer is seen in the frames.
async fn assert_can_be_worked(display: &Display, service: &Service, tells_caps_lock: bool) {
    let folder = tempfile::tempdir().unwrap();
    let [typed, events] = ["typed", "events"].map(|name| folder.path().join(name));
    let _terminal = display.run_in_terminal(&["sh", "-c", &format!("echo Ready; cat >{}", typed.display())]);
    let mut xev = Command::new("xev");
    xev.args(["-display", &display.name, "-root", "-event", "button"]).stdout(File::create(&events).unwrap());
    let _xev = Process(xev.spawn().unwrap());
    let is_listening = || run_on(display, "xwininfo", &["-root", "-events"]).contains("ButtonPress");
    until("xev", async || is_listening().then_some(())).await;
    run_on(display, "xsetroot", &["-cursor_name", "left_ptr", "-solid", "grey50"]);
    if tells_caps_lock {
        run_on(display, "xdotool", &["key", "Caps_Lock"]);
    }

    let mut observation = observe(service, "Ready").await;
    for mut action in [
        json!({"action": "click", "button": "right", "x": 600, "y": 300}),
        json!({"action": "scroll", "amount": 1, "x": 500, "y": 250}),
        json!({"action": "move", "x": 400, "y": 110}),
    ] {
        action["observation_id"] = observation;
        observation = service.tool("pointer", action).await["then"]["result"]["observation_id"].take();
    }
    let expected = ["+3 at 600,300", "-3 at 600,300", "+5 at 500,250", "-5 at 500,250"];
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let seen = until("the buttons", async || Some(buttons(&read(&events))).filter(|it| it.len() >= 4)).await;
    assert_eq!(seen, expected);

    assert_eq!(service.post("/api/devices/keyboard/test", json!({"text": TEXT})).await.0, 200);
    assert_eq!(until("the line", async || Some(read(&typed)).filter(|it| it.ends_with('\n'))).await, TEXT);
}

#[tokio::test]
async fn an_x11_display_is_worked_by_xtest_and_what_was_left_down_is_released_at_the_start() {
    let display = Display::start("640x360", None);
    run_on(&display, "xdotool", &["keydown", "Control_L", "mousedown", "2"]);
    let service = start(&display.source(), "").await;
    until("the keyboard", async || (service.status().await["keyboard"]["state"] == "ready").then_some(()))
        .await;
    assert_can_be_worked(&display, &service, true).await;
}

#[tokio::test]
async fn a_frozen_x_server_is_named_by_the_screen_and_the_keyboard_and_is_followed_once_it_thaws() {
    let display = Display::start("320x240", None);
    let service = start(&display.source(), "").await;
    let press = async || service.post("/api/input/keys", json!({"keys": ["shift"]})).await;
    service.wait_for_frames(1).await;
    assert_eq!(press().await.0, 200);

    display.signal(Signal::STOP);
    let (status, refusal) = press().await;
    assert!(status == 503 && refusal.to_string().contains("does not answer"), "{status}: {refusal}");
    assert_eq!(wait_for_fault(&service, "does not answer").await["state"], "no_signal");

    display.signal(Signal::CONT);
    until("a press", async || (press().await.0 == 200).then_some(())).await;
    service.wait_for_screen("pictures", |screen| screen["state"] == "live").await;
}

#[tokio::test]
async fn a_tick_in_a_box_is_a_change_and_the_pointers_own_move_is_none() {
    let display = Display::start("320x240", None);
    let service = start(&display.source(), "").await;
    let _window = display.show("Gift wrap");
    let (x11, _) = x11rb::connect(Some(&display.name)).unwrap();
    let (root, pen) = (x11.setup().roots[0].root, x11.generate_id().unwrap());
    x11.create_gc(pen, root, &CreateGCAux::new().function(GX::INVERT)).unwrap();
    let events = ChangeWindowAttributesAux::new().event_mask(EventMask::BUTTON_PRESS | EventMask::KEY_PRESS);
    x11.change_window_attributes(root, &events).unwrap().check().unwrap();
    // The left button and any key tick the box, or clear it.
    std::thread::spawn(move || {
        while let Ok(event) = x11.wait_for_event() {
            if matches!(event, Event::ButtonPress(ButtonPressEvent { detail: 1, .. }) | Event::KeyPress(_)) {
                let tick = Rectangle { x: 190, y: 190, width: 7, height: 7 };
                x11.poly_fill_rectangle(root, pen, &[tick]).unwrap().check().unwrap();
            }
        }
    });

    let mut observation = observe(&service, "Gift wrap").await;
    for (tool, mut action, has_changed) in [
        ("pointer", json!({"action": "click", "button": "middle", "x": 100, "y": 200}), false),
        ("pointer", json!({"action": "click", "x": 198, "y": 198}), true),
        ("keyboard_press", json!({"keys": "space"}), true),
    ] {
        action["observation_id"] = observation;
        let mut result = service.tool(tool, action.clone()).await;
        assert_eq!(result["screen_changed"], has_changed, "{action}: {}", result["changes"]);
        observation = result["then"]["result"]["observation_id"].take();
    }
}

#[tokio::test]
async fn the_doctor_names_missing_layouts_and_logs_in_only_once_where_that_fails() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!("vnc:{}", server.local_addr().unwrap());
    let (sender, logins) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            client.write_all(b"RFB 003.008\n\x01\x02").unwrap();
            sender.send(client).ok();
        }
    });
    let display = Display::start("320x240", None);
    let folder = tempfile::tempdir().unwrap();
    let doctor = |source: &str| {
        let mut doctor = Command::new(env!("CARGO_BIN_EXE_afterimage"));
        doctor.args(["doctor", "--source", source, "--data-dir"]).arg(folder.path());
        // Neither another service nor any layout is to be found there.
        doctor.envs(["XDG_RUNTIME_DIR", "XKB_CONFIG_ROOT"].map(|name| (name, folder.path())));
        let (port, _reservation) = reserve_port();
        String::from_utf8(doctor.args(["--listen", &format!("127.0.0.1:{port}")]).output().unwrap().stdout)
            .unwrap()
    };
    let report = doctor(&source);
    assert!(report.contains("wants a password"), "{report}");
    assert_eq!(logins.try_iter().count(), 1);
    let report = doctor(&display.source());
    assert!(report.contains("Install the package xkb-data"), "{report}");
}

#[tokio::test]
async fn tigervnc_is_worked_and_followed_through_an_odd_size_and_a_restart() {
    if !is_installed("Xtigervnc") {
        return;
    }
    let (port, _reservation) = reserve_port();
    let service = start(&format!("vnc:127.0.0.1:{port}"), "").await;
    assert_eq!(wait_for_fault(&service, "refuses the connection").await["state"], "no_signal");
    let (status, refusal) = service.post("/api/devices/keyboard/test", json!({"text": "a"})).await;
    assert_eq!((status.as_u16(), &refusal["error"]["code"]), (503, &json!("no_host")));

    let display = Display::with_vnc("640x360", port, "None");
    assert_can_be_worked(&display, &service, true).await;
    run_on(&display, "xrandr", &["--output", "VNC-0", "--off", "--fb", "501x333"]);
    service.wait_for_screen("the new size", |screen| screen["width"] == 501 && screen["height"] == 333).await;

    drop(display);
    let display = Display::with_vnc("800x400", port, "None");
    let _window = display.show("Back again");
    observe(&service, "Back again").await;
    drop(display);
    let _display = Display::with_vnc("800x400", port, "TLSNone");
    assert_eq!(wait_for_fault(&service, "only: VeNCrypt").await["state"], "no_device");
}

#[tokio::test]
async fn x11vnc_is_worked_by_keysyms_with_a_password_that_is_never_shown() {
    if !is_installed("x11vnc") {
        return;
    }
    let (display, (port, _reservation)) = (Display::start("640x360", None), reserve_port());
    // A killed service would leave this down, and the text below would then not arrive.
    run_on(&display, "xdotool", &["keydown", "Control_L"]);
    let mut x11vnc = Command::new("x11vnc");
    x11vnc.args(["-display", &display.name, "-rfbport", &port.to_string(), "-passwd", PASSWORD]);
    // It would leave its shared memory behind when it is killed.
    x11vnc.args(["-localhost", "-forever", "-shared", "-noshm", "-quiet"]);
    let _server = Process(x11vnc.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let source = format!("vnc:127.0.0.1:{port}");
    let service = start(&source, &format!("password = {PASSWORD:?}")).await;
    assert_can_be_worked(&display, &service, false).await;
    let shown =
        format!("{}{}{}", service.status().await, service.get("/api/settings").await.1, service.log());
    assert!(shown.contains("screen.0.password") && !shown.contains(PASSWORD));

    let stranger = start(&source, "password = 'another'").await;
    let screen = wait_for_fault(&stranger, "does not accept the password").await;
    assert!(screen["cure"].as_str().unwrap().contains("`screen.password`"));
}

#[tokio::test]
async fn a_key_opens_the_boot_menu_of_a_qemu_guest() {
    if !is_installed("qemu-system-x86_64") {
        return;
    }
    let (port, _reservation) = reserve_port();
    let screen = format!("-vnc 127.0.0.1:{}", port - 5900);
    let _guest =
        spawn("qemu-system-x86_64", &format!("-m 32 -nic none -boot menu=on,splash-time=65000 {screen}"));
    let service = start(&format!("vnc:127.0.0.1:{port}"), "").await;
    let observation = observe(&service, "for boot menu").await;
    service.tool("keyboard_press", json!({"observation_id": observation, "keys": "escape"})).await;
    observe(&service, "Select boot device").await;
    assert!(service.status().await["pointer"]["cure"].as_str().unwrap().contains("usb-tablet"));
}

#[tokio::test]
async fn a_pc_is_told_nothing_of_a_pis_hardware() {
    let has_any = |folder| fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    if has_any("/sys/class/udc") || has_any("/proc/device-tree") {
        return std::io::stderr().write_all(b"skipped: this machine is not a plain PC\n").unwrap();
    }
    let on = [("CONTROL__MODE", "confirm"), ("BUTTON__CHIP", "auto"), ("LIGHT__CHIP", "auto")];
    let on = on.map(|(key, value)| (format!("AFTERIMAGE_{key}"), value));
    let service = Service::start_with("none", "", &on.each_ref().map(|(key, value)| (&**key, *value))).await;
    let devices = ["button", "light", "keyboard", "pointer"];
    let are_absent = |status: &Value| devices.iter().all(|&it| status[it] == json!({"state": "absent"}));
    until("the states", async || Some(service.status().await).filter(are_absent)).await;

    let doctor = service.output(&["doctor", "--config", "config.toml"]).await;
    let told = service.output(&["status"]).await + &doctor + &service.log();
    for word in devices.iter().chain(&["dtoverlay", "GPIO", "gadget"]) {
        assert!(!told.contains(word), "{word} in {told}");
    }
    let (status, refusal) = service.post("/api/devices/keyboard/test", json!({"text": "a"})).await;
    assert_eq!((status.as_u16(), &refusal["error"]["code"]), (503, &json!("no_device")));
    assert!(refusal["error"]["message"].as_str().unwrap().contains("vnc:"));
}
