//! Prints a log with a status line below it. No escape codes are used, as older Windows consoles lack them.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use protocol::text::truncate_chars;

/// A line that wraps cannot be overwritten.
const STATUS_WIDTH: usize = 79;

#[derive(Clone)]
pub struct Terminal(Arc<Mutex<TerminalState>>);

struct TerminalState {
    /// Stdout is a terminal. A file or a pipe gets each status as a line of its own.
    is_tty: bool,
    status: String,
    /// A question or a fatal error occupies the bottom line.
    is_status_hidden: bool,
}

impl Terminal {
    pub fn new() -> Self {
        let state = TerminalState {
            is_tty: io::stdout().is_terminal(),
            status: String::new(),
            is_status_hidden: false,
        };
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn log(&self, line: &str) {
        let state = self.0.lock();
        state.erase_status();
        print(&format!("{}\n", printable(line)));
        state.draw_status();
    }

    pub fn set_status(&self, status: &str) {
        let mut state = self.0.lock();
        if state.status == status {
            return;
        }
        state.erase_status();
        state.status = status.into();
        state.draw_status();
        if !state.is_tty {
            print(&format!("{status}\n"));
        }
    }

    /// Returns whether the user said yes, or `None` if no answer came in time.
    pub fn confirm(&self, question: &str, keyboard: &Keyboard, timeout: Duration) -> Option<bool> {
        // Input that was typed before the question must not answer it.
        keyboard.0.try_iter().for_each(drop);
        self.hide_status();
        let is_tty = self.0.lock().is_tty;
        print(&format!("{question} [y/N]{}", if is_tty { " " } else { "\n" }));
        let answer = keyboard.0.recv_timeout(timeout).ok();
        if is_tty && answer.is_none() {
            print("\n");
        }
        let mut state = self.0.lock();
        state.is_status_hidden = false;
        state.draw_status();
        answer.map(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    pub fn fail(&self, line: &str) {
        self.hide_status();
        let _ = writeln!(io::stderr(), "{}", printable(line));
    }

    fn hide_status(&self) {
        let mut state = self.0.lock();
        state.erase_status();
        state.is_status_hidden = true;
    }
}

impl TerminalState {
    fn erase_status(&self) {
        if self.is_tty && !self.is_status_hidden {
            print(&format!("\r{}\r", " ".repeat(self.status.len().min(STATUS_WIDTH))));
        }
    }

    fn draw_status(&self) {
        if self.is_tty && !self.is_status_hidden {
            print(&truncate_chars(&self.status, STATUS_WIDTH));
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
                // Excess lines are dropped, since a delayed one could answer a later question.
                let _ = lines.try_send(line);
            }
        });
        Self(typed)
    }
}

pub fn pluralize(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Ignores write errors, because a closed terminal must not cause a panic.
fn print(text: &str) {
    let mut output = io::stdout().lock();
    let _ = output.write_all(text.as_bytes()).and_then(|()| output.flush());
}

/// Replaces control characters, so that file names and the box's messages cannot inject escape sequences.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
