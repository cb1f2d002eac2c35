//! A log, and below it one line that stays current. It uses no escape codes, which older Windows consoles lack.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use crate::report::clip;

/// A line that wraps cannot be overwritten.
const STATUS_WIDTH: usize = 79;

#[derive(Clone)]
pub struct Terminal(Arc<Mutex<Screen>>);

struct Screen {
    /// Otherwise it is a file or a pipe, which gets each status as a line.
    is_live: bool,
    status: String,
    /// A question or a last word has the bottom line.
    is_taken: bool,
}

impl Terminal {
    pub fn new() -> Self {
        let screen = Screen { is_live: io::stdout().is_terminal(), status: String::new(), is_taken: false };
        Self(Arc::new(Mutex::new(screen)))
    }

    pub fn say(&self, line: &str) {
        let screen = self.0.lock();
        screen.erase_status();
        print(&format!("{}\n", printable(line)));
        screen.draw_status();
    }

    pub fn status(&self, status: &str) {
        let mut screen = self.0.lock();
        if screen.status == status {
            return;
        }
        screen.erase_status();
        screen.status = status.into();
        screen.draw_status();
        if !screen.is_live {
            print(&format!("{status}\n"));
        }
    }

    /// Whether the user said yes; nothing if no answer came in time.
    pub fn ask(&self, question: &str, keyboard: &Keyboard, patience: Duration) -> Option<bool> {
        // What was typed before the question does not answer it.
        keyboard.0.try_iter().for_each(drop);
        self.take_bottom_line();
        let is_live = self.0.lock().is_live;
        print(&format!("{question} [y/N]{}", if is_live { " " } else { "\n" }));
        let answer = keyboard.0.recv_timeout(patience).ok();
        if is_live && answer.is_none() {
            print("\n");
        }
        let mut screen = self.0.lock();
        screen.is_taken = false;
        screen.draw_status();
        answer.map(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    pub fn fail(&self, line: &str) {
        self.take_bottom_line();
        let _ = writeln!(io::stderr(), "{}", printable(line));
    }

    fn take_bottom_line(&self) {
        let mut screen = self.0.lock();
        screen.erase_status();
        screen.is_taken = true;
    }
}

impl Screen {
    fn erase_status(&self) {
        if self.is_live && !self.is_taken {
            print(&format!("\r{}\r", " ".repeat(self.status.len().min(STATUS_WIDTH))));
        }
    }

    fn draw_status(&self) {
        if self.is_live && !self.is_taken {
            print(&clip(&self.status, STATUS_WIDTH));
        }
    }
}

/// The lines that the user types.
pub struct Keyboard(mpsc::Receiver<String>);

impl Keyboard {
    pub fn listen() -> Self {
        let (lines, typed) = mpsc::sync_channel(64);
        thread::spawn(move || {
            for line in io::stdin().lines().map_while(Result::ok) {
                // A line that had to wait for room could pass for the answer to a later question.
                let _ = lines.try_send(line);
            }
        });
        Self(typed)
    }
}

pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// A closed terminal is no reason to panic.
fn print(text: &str) {
    let mut output = io::stdout().lock();
    let _ = output.write_all(text.as_bytes()).and_then(|()| output.flush());
}

/// File names and the box's messages must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
