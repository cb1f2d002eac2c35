//! Checks the main use case on real input: a kernel panics in a QEMU window, and the box is asked about it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::service::{Process, Service};

const BOOT_TIMEOUT: Duration = Duration::from_secs(180);
const QUESTION: &str = "what was that error?";
/// The names and kernel options of Linux's VGA text console and its framebuffer console.
const CONSOLES: [(&str, &str); 2] = [("text mode", ""), ("framebuffer", "vga=0x317")];

pub fn run(kernel: &Path) -> Result<()> {
    println!("\n## A kernel panic\n");
    for (console, option) in CONSOLES {
        let (line, answer) = ask_about_panic(kernel, option)?;
        // A console breaks the line at its edge, where a space cannot be seen. The answer indents each row.
        let is_quoted = ["", " "].iter().any(|space| answer.replace("\n    ", space).contains(&line));
        ensure!(is_quoted, "in {console}, the answer does not quote `{line}`:\n{answer}");
        println!("In {console}, with no model, `ask \"{QUESTION}\"` quotes `{line}`.");
    }
    Ok(())
}

/// Returns the panic's line as the kernel wrote it to its serial port, and the box's answer.
fn ask_about_panic(kernel: &Path, option: &str) -> Result<(String, String)> {
    let (_server, display) = xvfb()?;
    let service = Service::on_display(&display)?;
    service.until("/api/status", |status| status["screens"][0]["state"] == "live")?;

    let folder = tempfile::tempdir()?;
    let mut qemu = Command::new("qemu-system-x86_64");
    qemu.args("-accel tcg -m 256 -nic none -display gtk -serial file:serial -kernel".split(' ')).arg(kernel);
    qemu.args(["-append", &format!("console=ttyS0 console=tty0 {option}")]);
    qemu.current_dir(folder.path())
        .env("DISPLAY", &display)
        .env_remove("WAYLAND_DISPLAY")
        .stderr(Stdio::null());
    let _guest = Process(qemu.spawn().context("starting QEMU")?);
    let began = Instant::now();
    let serial =
        || String::from_utf8_lossy(&fs::read(folder.path().join("serial")).unwrap_or_default()).into_owned();
    while !serial().contains("end Kernel panic") {
        ensure!(began.elapsed() < BOOT_TIMEOUT, "the guest did not panic");
        sleep(Duration::from_millis(200));
    }
    sleep(Duration::from_secs(2));

    let written = serial();
    let line =
        written[written.find("Kernel panic").expect("it was awaited")..].lines().next().unwrap_or_default();
    let answer = String::from_utf8(service.command().args(["ask", QUESTION]).output()?.stdout)?;
    Ok((line.into(), answer))
}

fn xvfb() -> Result<(Process, String)> {
    let mut xvfb = Command::new("Xvfb");
    xvfb.args("-displayfd 1 -noreset -nolisten tcp -screen 0 1280x800x24".split(' '));
    let mut server =
        Process(xvfb.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().context("starting Xvfb")?);
    let mut number = String::new();
    BufReader::new(server.0.stdout.take().expect("it was piped")).read_line(&mut number)?;
    Ok((server, format!(":{}", number.trim())))
}
