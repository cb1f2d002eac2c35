use std::sync::Arc;
use std::time::Duration;

use base::budget::MIB;
use base::messages::Messages;
use capture::stream::Line;
use picture::ImageFormat;
use protocol::IncidentCause::{self, BlueScreen, Panic, Reset, SignalLost};
use protocol::Size;

use super::detector::{Detector, Input};
use super::history::MAX_INCIDENTS;
use super::*;

const DESKTOP: &str = "File Edit View\nQuarterly report\nSales rose in the north\n10:42";
const POST: &str = "American Megatrends\nPress DEL to run Setup";
const GRUB: &str = "GNU GRUB version 2.12\nUbuntu\nAdvanced options for Ubuntu";
const LOCK_SCREEN: &str = "Monday morning\nPress Enter to unlock";

/// A computer on virtual time, with the rules that watch it.
struct Computer {
    detector: Detector,
    inner: Inner,
    now: Timestamp,
    size: Size,
    lines: Vec<Arc<Line>>,
    last_id: u64,
}

impl Computer {
    fn showing(text: &str) -> Self {
        let size = Size { width: 1920, height: 1080 };
        let (detector, inner, now) = Default::default();
        let mut computer = Self { detector, inner, now, size, lines: Vec::new(), last_id: 0 };
        computer.show(text, 60);
        computer
    }

    fn show(&mut self, text: &str, seconds: u64) -> &mut Self {
        let before = std::mem::take(&mut self.lines);
        for text in text.lines() {
            self.last_id += 1;
            let mut line = Line::typeset(self.last_id, text.trim_start(), self.now, None);
            line.area.x = 100 * (text.len() - line.text.len()) as u32;
            self.lines.push(before.iter().find(|it| it.text == line.text).cloned().unwrap_or(line.into()));
        }
        self.step(Input::Page(Page::new(self.now, self.size, &self.lines)), seconds)
    }

    fn lose_signal(&mut self, seconds: u64) -> &mut Self {
        self.lines.clear();
        self.step(Input::SignalLost(self.now), seconds)
    }

    fn mode(&mut self, width: u32, height: u32) -> &mut Self {
        self.size = Size { width, height };
        self
    }

    fn step(&mut self, input: Input, seconds: u64) -> &mut Self {
        for effect in self.detector.handle(input) {
            self.inner.history.apply(&"main".into(), effect);
        }
        self.now = self.now + Duration::from_secs(seconds) + Duration::from_millis(33);
        self
    }

    /// Returns each incident's cause, count and restarts, newest first.
    fn incidents(&self) -> Vec<(IncidentCause, u32, u32)> {
        self.inner.history.list().iter().map(|it| (it.last.cause, it.count, it.restarts)).collect()
    }

    fn summary(&self) -> String {
        summary::summarize(&self.inner.history.list(), self.now, |_, _| None)
            .expect("an incident")
            .text(&Messages::default())
    }
}

fn log(boot: u32, messages: &[&str]) -> String {
    (0..)
        .zip(messages)
        .map(|(row, message): (u32, _)| format!("[ {boot}.{:06}] {message}\n", 997 * boot + row))
        .collect()
}

fn panic(boot: u32, reason: &str) -> String {
    let reason = format!("Kernel panic - not syncing: {reason}");
    log(boot, &["Freeing unused memory", &reason, &format!("RSP: ffffb{boot:03}c0013e58"), "Call Trace:"])
}

#[test]
fn a_boot_loop_is_one_incident_that_counts_its_restarts() {
    let mut computer = Computer::showing(POST);
    for boot in 1..=14 {
        computer.show(GRUB, 3).lose_signal(2).show(&log(boot, &["Booting the kernel"]), 2);
        computer.show(&panic(boot, &format!("bad page at ffff88{boot:02}12345678")), 1);
        if boot % 2 == 0 {
            computer.lose_signal(3);
        }
        computer.show(POST, 4);
    }
    computer.lose_signal(3600);
    assert_eq!(computer.incidents(), [(SignalLost, 1, 0), (Panic, 14, 14)]);
    assert_eq!(
        computer.summary(),
        "The computer restarted 14 times, most recently 60 minutes ago, each time after \
         \"Kernel panic - not syncing: bad page at ffff881412345678\"."
    );
}

#[test]
fn a_restart_has_its_own_time_and_not_that_of_the_panic_before_or_after_it() {
    for dark_seconds in [None, Some(2)] {
        let mut computer = Computer::showing(DESKTOP);
        computer.show(&panic(1, "Fatal exception"), 20);
        dark_seconds.into_iter().for_each(|seconds| _ = computer.lose_signal(seconds));
        computer.show(POST, 5);
        assert!(computer.summary().starts_with("The computer restarted 5 s ago"), "{}", computer.summary());
        computer.show(&panic(2, "Fatal exception"), 3);
        assert!(computer.summary().starts_with("The computer restarted 8 s ago"), "{}", computer.summary());
    }
}

#[test]
fn the_first_start_of_a_guest_is_no_restart() {
    let mut computer = Computer::showing("Guest has not initialized the display (yet).");
    computer.mode(1280, 800).show(POST, 3).show(GRUB, 3);
    assert_eq!(computer.incidents(), []);
}

#[test]
fn a_panic_that_no_frame_caught_does_not_hide_the_one_that_was_seen() {
    let mut computer = Computer::showing(&panic(1, "No working init found"));
    computer.show(POST, 2).show(&log(2, &["Freeing unused memory"]), 2).show(POST, 2);
    assert_eq!(computer.incidents(), [(Reset, 1, 1), (Panic, 1, 1)]);
    assert!(computer.summary().contains("2 times, most recently 2 s ago, 1 of them after \"Kernel panic"));
}

#[test]
fn each_system_s_stop_screen_is_known_by_its_telling_row() {
    for (cause, headline, rest) in [
        (Panic, "---[ end Kernel panic - not syncing: Fatal exception ]---", ""),
        (Panic, "panic: page fault", "cpuid = 2\nKDB: stack backtrace:\nUptime: 3m2s"),
        (
            Panic,
            "panic(cpu 0 caller 0xffffff80002c4794): Kernel trap",
            "Backtrace (CPU 0), Frame : Return Address",
        ),
        (Panic, "Your computer restarted because of a problem.", "Press a key or wait a few seconds"),
        (Panic, "!!!! X64 Exception Type - 0E(#PF - Page-Fault) !!!!", "RIP - 000000007E8A1B2C"),
        (
            BlueScreen,
            "Stop code: CRITICAL_PROCESS_DIED",
            "Your device ran into a problem and needs to restart.",
        ),
        (BlueScreen, "Stillstandcode: MEMORY_MANAGEMENT", "https://www.windows.com/stopcode"),
        (
            BlueScreen,
            "*** STOP: 0x0000007B (0xF78D2524)",
            "A problem has been detected and Windows has been shut down",
        ),
    ] {
        let mut computer = Computer::showing(DESKTOP);
        computer.show(&format!("{headline}\n{rest}"), 600);
        assert_eq!(computer.summary(), format!("The computer stopped 10 minutes ago, with \"{headline}\"."));
        computer.show("", 2).show("Lenovo", 2).show(POST, 2).show(GRUB, 2).show(DESKTOP, 2);
        assert_eq!(computer.incidents(), [(cause, 1, 1)], "{headline}");
    }
}

#[test]
fn a_panic_is_kept_when_its_trace_scrolls_it_away_and_its_wrapped_row_is_joined() {
    let start = "Kernel panic - not syncing: VFS: Unable to mount root fs on unkno";
    let mut computer = Computer::showing(DESKTOP);
    computer.show(&format!("{}wn-block(0,0)\n{}", log(1, &[start]), log(2, &["Call Trace:"])), 0);
    computer
        .show(&log(2, &["Call Trace:", "dump_stack+0x44"]), 0)
        .show(&log(2, &["Call Trace:", "mount_root+0x10"]), 9);
    let incident = computer.inner.view(&computer.inner.history.list()[0], false);
    assert_eq!(incident.headline, format!("{start}wn-block(0,0)"));
    assert!(
        incident.text.starts_with(DESKTOP) && incident.text.ends_with("mount_root+0x10"),
        "{}",
        incident.text
    );
}

#[test]
fn a_page_that_only_speaks_of_a_fault_or_of_firmware_is_no_incident() {
    let quoted = panic(1, "Attempted to kill init!");
    for page in [
        format!("From: Ann\nSubject: the server\n{quoted}"),
        format!("serverfault.com/questions/1\n{quoted}"),
        format!("Questions\nTags\nUsers\n{}", quoted.replace("[ ", "    [ ")),
        format!("{quoted}root@db1:~#"),
        "Kernel panic - not syncing\nThis is the message that you get when the disk is gone.".into(),
        "What a Kernel panic - not syncing means".into(),
        "panic: runtime error: index out of range\ngoroutine 1 [running]:".into(),
        "File Edit View\nStop code: MEMORY_MANAGEMENT".into(),
        "How to change the boot order\nPress F2 to enter Setup".into(),
        format!("{DESKTOP}\nSeaBIOS (version 1.16)"),
    ] {
        let mut computer = Computer::showing(DESKTOP);
        (0..3).for_each(|_| _ = computer.show(&page, 5).show(DESKTOP, 5));
        assert_eq!(computer.incidents(), [], "{page}");
    }
}

#[test]
fn a_reset_is_found_without_a_loss_of_signal() {
    let mut blanked = Computer::showing(DESKTOP);
    blanked
        .show("", 2)
        .show("Press F2 for System Setup", 5)
        .show("RAID controller 7.1", 20)
        .show(POST, 5)
        .show(GRUB, 5);
    blanked.show("", 0).show("GNU GRUB version 2.12\nRecovery mode", 5).show(DESKTOP, 5);
    assert_eq!(blanked.incidents(), [(Reset, 1, 1)]);

    let mut fallen = Computer::showing(DESKTOP);
    for _ in 0..2 {
        fallen.mode(720, 400).show("", 1).show("Acme Server 9000", 5).mode(1920, 1080).show(DESKTOP, 20);
    }
    assert_eq!(fallen.incidents(), [(Reset, 2, 2)]);

    let opening = "Acme set-top box\nStarting services";
    let mut looping = Computer::showing(opening);
    for _ in 0..3 {
        looping.show("Tuner failed to lock", 2).show("", 1).show(opening, 2);
    }
    assert_eq!(looping.incidents(), [(Reset, 3, 3)]);
    assert!(looping.summary().ends_with("each time after \"Tuner failed to lock\"."));
}

#[test]
fn a_new_resolution_a_locked_screen_and_a_night_switched_off_are_no_restarts() {
    let mut computer = Computer::showing(DESKTOP);
    computer.mode(1024, 768).show("", 1).show(DESKTOP, 60).mode(1920, 1080).show(DESKTOP, 60);
    (0..3).for_each(|_| _ = computer.show("", 1).show(LOCK_SCREEN, 20).show(DESKTOP, 20));
    assert_eq!(computer.incidents(), []);
    computer.lose_signal(40_000).show(POST, 5).lose_signal(2).show(GRUB, 5).show(DESKTOP, 5);
    assert_eq!(computer.incidents(), [(SignalLost, 1, 0)]);
}

#[test]
fn a_loss_of_signal_before_a_boot_is_that_reset_and_keeps_a_message_that_has_gone() {
    let mut computer = Computer::showing(DESKTOP);
    computer.show(&format!("{DESKTOP}\nFan 2 has failed"), 1).show(DESKTOP, 2).lose_signal(8);
    assert_eq!(computer.incidents(), [(SignalLost, 1, 0)]);
    computer.show("DELL", 2).lose_signal(1).show(POST, 5);
    assert_eq!(computer.incidents(), [(Reset, 1, 1)]);
    assert!(computer.summary().ends_with("after \"Fan 2 has failed\"."));
}

#[test]
fn the_last_eight_are_kept_and_a_sleeping_monitor_pushes_none_out() {
    let mut computer = Computer::showing(DESKTOP);
    for code in 0..10 {
        computer.show(&format!("*** STOP: 0x0000007{code} (0xF78D2524)"), 5).show(POST, 5).show(DESKTOP, 60);
    }
    for day in 0..30 {
        computer.show(&format!("Notes of day {day}"), 60).lose_signal(50_000);
        assert_eq!(computer.incidents()[0], (SignalLost, 1, 0));
        computer.show(LOCK_SCREEN, 5);
    }
    assert_eq!(computer.incidents(), [(BlueScreen, 1, 1); MAX_INCIDENTS]);
    assert!(computer.summary().contains("0x00000079"));
}

#[test]
fn pictures_make_way_until_all_fits_and_go_with_their_incident() {
    let mut computer = Computer::showing(DESKTOP);
    for code in 0..MAX_INCIDENTS {
        computer.show(&format!("*** STOP: 0x0000007{code}"), 5).show(POST, 5).show(DESKTOP, 60);
    }
    let inner = &mut computer.inner;
    let image = EncodedImage { format: ImageFormat::Jpeg, bytes: vec![0; 3 * MIB / 2].into() };
    let picture = || Some(PagePicture { id: Uuid::new_v4(), image: image.clone(), denial: None });
    inner.pictures = inner.pages().map(|(screen, page)| ((screen.clone(), page.at), picture())).collect();
    inner.trim();
    assert_eq!(inner.pictures.values().flatten().count(), 10);
    assert!(inner.history.list().iter().all(|entry| inner.view(entry, false).picture.is_some()));
    inner.erase(Some("main"), |_| true);
    assert!(inner.pictures.is_empty());
}
