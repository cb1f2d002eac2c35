//! Settings that the C libraries read only while a program is being loaded, and loading it again.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

const TUNING_VARIABLES: [(&str, &str); 2] = [
    // Tesseract's OpenMP threads spin while they wait, which starves capture and reads no faster.
    ("OMP_THREAD_LIMIT", "1"),
    // glibc would keep a heap for each short-lived thread that has handled a picture.
    ("MALLOC_ARENA_MAX", "2"),
];

/// Starts this program over, in the same process, with any of the settings that are missing. If
/// that fails it returns, and the program is only slower.
pub fn reexec_with_tuning() {
    let missing: Vec<_> =
        TUNING_VARIABLES.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()).collect();
    if let (false, Ok(program)) = (missing.is_empty(), std::env::current_exe()) {
        reexec(&program, missing);
    }
}

/// Returns only if it fails.
pub fn reexec(
    program: &Path,
    variables: impl IntoIterator<Item = (&'static str, &'static str)>,
) -> std::io::Error {
    Command::new(program).args(std::env::args_os().skip(1)).envs(variables).exec()
}
