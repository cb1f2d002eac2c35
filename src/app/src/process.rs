//! Re-executes the program, to restart it or to set variables that C libraries read only at load time.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

const TUNING_VARIABLES: [(&str, &str); 2] = [
    // Tesseract's OpenMP threads spin while they wait, which starves capture and reads no faster.
    ("OMP_THREAD_LIMIT", "1"),
    // glibc would keep an arena for each short-lived thread that has handled a frame.
    ("MALLOC_ARENA_MAX", "2"),
];

/// Re-executes this program with any tuning variables that are missing. If that fails, this returns and the
/// program is only slower.
pub fn reexec_with_tuning() {
    let missing: Vec<_> =
        TUNING_VARIABLES.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()).collect();
    if let (false, Ok(program)) = (missing.is_empty(), std::env::current_exe()) {
        reexec(&program, missing);
    }
}

/// Replaces this process with `program`, and returns only if that fails.
pub fn reexec(
    program: &Path,
    variables: impl IntoIterator<Item = (&'static str, &'static str)>,
) -> std::io::Error {
    Command::new(program).args(std::env::args_os().skip(1)).envs(variables).exec()
}
