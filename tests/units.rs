//! The systemd units, as systemd's own tools judge them.

use std::path::Path;
use std::process::Command;

const UNITS: [&str; 2] = ["afterimage.service", "afterimage-gadget.service"];

/// Gives what it printed, and whether it passed.
fn analyze(arguments: &[&str], unit: &Path) -> (String, bool) {
    let output = Command::new("systemd-analyze").args(arguments).arg(unit).output();
    let output = output.expect("systemd-analyze, from the systemd package");
    (String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(), output.status.success())
}

#[test]
fn each_unit_has_an_exposure_of_three_or_less() {
    for unit in UNITS {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("systemd").join(unit);
        let (report, passed) = analyze(&["security", "--offline=true", "--threshold=30"], &path);
        assert!(passed, "{report}");
    }
}

#[test]
fn systemd_understands_every_line() {
    let folder = tempfile::tempdir().unwrap();
    for unit in UNITS {
        // The check insists that each command exists.
        let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("systemd").join(unit));
        let path = folder.path().join(unit);
        std::fs::write(&path, text.unwrap().replace("/usr/bin/afterimage", env!("CARGO_BIN_EXE_afterimage")))
            .unwrap();
        let (report, passed) = analyze(&["verify", "--recursive-errors=no"], &path);
        assert!(passed && !report.contains(unit), "{report}");
    }
}
