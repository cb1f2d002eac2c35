//! Writes text, JSON and spinners to a terminal.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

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

/// Works like [`spinner`], with one of indicatif's templates.
pub fn progress_bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("a valid template");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Says what is about to happen, and fails unless the user agrees.
pub fn confirm(consequence: &str) -> Result<()> {
    eprint!("{} Go ahead? [y/N] ", sanitize(consequence.trim_end()));
    let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
    ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was changed");
    Ok(())
}

pub fn pluralize(count: impl Display, thing: &str) -> String {
    format!("{count} {thing}{}", if count.to_string() == "1" { "" } else { "s" })
}

/// Formats a component's state, with any reason, error or fix on the lines below.
pub fn status_line(name: &str, state: impl Display, detail: &str, remarks: &[&Option<String>]) -> String {
    let state = state.to_string().replace('_', " ");
    let line = format!("{name:<14} {state:<12} {detail}").trim_end().to_owned() + "\n";
    remarks.iter().copied().flatten().fold(line, |lines, remark| lines + &format!("{:<14} {remark}\n", ""))
}

/// Returns whether `path` means standard output, which must not be a terminal.
pub fn is_stdout(path: &Path) -> Result<bool> {
    let is_stdout = path == Path::new("-");
    ensure!(
        !(is_stdout && std::io::stdout().is_terminal()),
        "standard output is a terminal; redirect it, or name a file"
    );
    Ok(is_stdout)
}

/// Joins the lines of a list, or says that it is empty.
pub fn lines_or(lines: impl Iterator<Item = String>, if_empty: &str) -> String {
    lines.reduce(|all, line| all + &line).unwrap_or_else(|| format!("{if_empty}\n"))
}
