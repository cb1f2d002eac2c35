//! Afterimage remembers the last minute of a screen and answers questions about it.
//!
//! This package is the command line. `docs/architecture.md` shows how the crates fit together.

mod cli;

fn main() -> std::process::ExitCode {
    cli::run()
}
