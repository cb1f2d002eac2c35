//! The installer, which runs as root. It reads a bundle from standard input and replies with one line.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use base::disk;
use serde::Serialize;

use super::status::{Boot, PROGRESS_FILE, UpdateAttempt, UpdateRecord};
use super::{MAX_BUNDLE_BYTES, UpdateError, health, rauc};
use crate::system::SYSTEM_FOLDER;

/// Success means that the other slot is ready, and systemd then restarts the board.
pub fn run() -> Result<(), UpdateError> {
    let bundle = Path::new(SYSTEM_FOLDER).join("update.raucb");
    let accepted = accept(&bundle);
    if accepted.is_err() {
        // The file goes before the reply does, so that the next attempt does not find this one in progress.
        let _ = fs::remove_file(PROGRESS_FILE);
    }
    // The service may have gone, and the update goes on without it.
    let reply = serde_json::to_string(&accepted.as_ref().map(drop)).expect("plain data");
    let _ = writeln!(io::stdout(), "{reply}");

    let installed = accepted.and_then(|record| install(&bundle, record));
    let _ = fs::remove_file(&bundle);
    installed
}

fn accept(bundle: &Path) -> Result<UpdateRecord, UpdateError> {
    // The service has checked this too, but root does not trust it.
    super::status().state.ensure_can_begin()?;
    let boot = Boot::current().ok_or(UpdateError::Unsupported)?;
    let receiving = UpdateAttempt { message: "Receiving".into(), ..UpdateAttempt::default() };
    write_json(Path::new(PROGRESS_FILE), &receiving)?;
    receive(bundle)?;

    let version = Some(rauc::verify(bundle)?);
    let attempt = UpdateAttempt { version, percent: 0, message: "Installing".into() };
    write_json(Path::new(PROGRESS_FILE), &attempt)?;
    let record = UpdateRecord {
        // This message remains if nothing more is written.
        attempt: UpdateAttempt { message: "the installation was cut short".into(), ..attempt },
        is_installed: false,
        from_slot: boot.slot,
        boot_id: boot.id,
        had_network: health::has_network(),
    };
    let _ = fs::remove_file(UpdateRecord::failure_path());
    write_json(&UpdateRecord::path(), &record)?;
    Ok(record)
}

fn receive(bundle: &Path) -> Result<(), UpdateError> {
    match io::copy(&mut io::stdin().lock().take(MAX_BUNDLE_BYTES + 1), &mut File::create(bundle)?) {
        Ok(bytes) if bytes > MAX_BUNDLE_BYTES => Err(UpdateError::TooLarge),
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::StorageFull => {
            Err(UpdateError::Failed("the card has no room for the bundle; delete recordings or clips".into()))
        }
        Err(error) => Err(error.into()),
    }
}

fn install(bundle: &Path, mut record: UpdateRecord) -> Result<(), UpdateError> {
    let attempt = &mut record.attempt;
    let outcome = rauc::install(bundle, |percent, step| {
        attempt.percent = percent;
        attempt.message = step.into();
        let _ = write_json(Path::new(PROGRESS_FILE), attempt);
    });
    record.is_installed = outcome.is_ok();
    if let Err(why) = &outcome {
        record.attempt.message = why.to_string();
    }
    // The slot is written even if this record cannot be, and must then be booted.
    if let Err(error) = write_json(&UpdateRecord::path(), &record) {
        eprintln!("the outcome could not be recorded: {error}");
    }
    Ok(outcome?)
}

/// Replaces a file atomically. The service reads the old content or the new, even after a power cut.
fn write_json(file: &Path, value: &impl Serialize) -> io::Result<()> {
    let temporary = file.with_extension("new");
    fs::write(&temporary, serde_json::to_vec(value)?)?;
    disk::sync(&temporary)?;
    fs::rename(temporary, file)?;
    disk::sync(file.parent().unwrap_or(file))
}
