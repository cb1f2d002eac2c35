//! Writes text, JSON and spinners to a terminal.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};

/// Removes control characters, so that text from a screen or a model cannot send the terminal commands.
pub fn sanitize(text: &str) -> String {
    text.chars().filter(|&c| !c.is_control() || c == '\n' || c == '\t').collect()
}

pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(sanitize(text).as_bytes())?;
    Ok(out.flush()?)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// Returns whether the reader of the output has gone, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

/// Returns a spinner that shows on standard error, if that is a terminal, until it is dropped.
pub fn spinner(message: &str) -> ProgressBar {
    let spinner =
        ProgressBar::new_spinner().with_message(sanitize(message)).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

pub fn pluralize(count: impl Display, thing: &str) -> String {
    format!("{count} {thing}{}", if count.to_string() == "1" { "" } else { "s" })
}

/// Formats a component's state, with any reason, error or fix on the lines below.
pub fn status_line(name: &str, state: impl Display, detail: &str, remarks: &[&Option<String>]) -> String {
    let line = format!("{name:<14} {state:<12} {detail}").trim_end().to_owned() + "\n";
    remarks.iter().copied().flatten().fold(line, |lines, remark| lines + &format!("{:<14} {remark}\n", ""))
}
