//! Checks the systemd units with systemd's own tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The units that take input from the network. The image's other units mount, erase and restart.
const SANDBOXED: [&str; 3] =
    ["afterimage.service", "afterimage-gadget.service", "image/afterimage-update@.service"];

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Runs `systemd-analyze`, and returns its output and whether it passed.
fn analyze(arguments: &[&str], unit: &Path) -> (String, bool) {
    let output = Command::new("systemd-analyze").args(arguments).arg(unit).output();
    let output = output.expect("systemd-analyze, from the systemd package");
    (String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(), output.status.success())
}

#[test]
fn each_unit_has_an_exposure_of_three_or_less() {
    for unit in SANDBOXED {
        let path = project().join("systemd").join(unit);
        let (report, passed) = analyze(&["security", "--offline=true", "--threshold=30"], &path);
        assert!(passed, "{report}");
    }
}

#[test]
fn systemd_understands_every_line_that_is_installed() {
    let root = tempfile::tempdir().unwrap();
    let mut install = Command::new(project().join("board/install"));
    assert!(install.args(["--image", "/bin/true"]).env("DESTDIR", root.path()).status().unwrap().success());
    let installed = fs::read_dir(root.path().join("usr/lib/systemd/system")).unwrap();
    let units: Vec<PathBuf> = installed.map(|it| it.unwrap().path()).filter(|path| path.is_file()).collect();
    assert!(units.len() > SANDBOXED.len());

    // The check insists that each command exists.
    let rooted = format!("{}/usr/", root.path().display());
    for unit in &units {
        fs::write(unit, fs::read_to_string(unit).unwrap().replace("/usr/", &rooted)).unwrap();
    }
    for unit in &units {
        let (report, passed) = analyze(&["verify", "--recursive-errors=no"], unit);
        assert!(passed && !report.contains(unit.to_str().unwrap()), "{report}");
    }
}
