//! Runs third-party clients, which are Python packages. The scripts that drive them are in `tests/clients/`.

use std::process::Command;

pub const PYTHON: [&str; 2] = ["scripts/python", "tests/clients/requirements.txt"];

pub fn python() -> Command {
    let mut command = Command::new(PYTHON[0]);
    command.arg(PYTHON[1]);
    command
}

/// Installs the packages, for a script that will have no network.
pub fn install() {
    assert_succeeds(python().args(["-c", ""]));
}

pub fn assert_succeeds(command: &mut Command) {
    let output = command.env("NO_PROXY", "*").env("PYTHONDONTWRITEBYTECODE", "1").output().unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}\n{errors}");
}
