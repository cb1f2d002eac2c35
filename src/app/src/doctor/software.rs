//! Checks the data folder and its database, the tokens, OCR, and the programs that read PDFs.

use std::path::Path;
use std::time::Duration;

use base::{config, disk};
use library::vault;
use nix::unistd::{AccessFlags, access};
use ocr::{self, Ocr};
use protocol::status::{AccessStatus, DataPartition, DataStatus, Status, StoreState, StoreStatus};
use tokio::process::Command;
use tokio::time::timeout;

use super::Check;
use crate::access::token;

const TEST_TEXT: &str = "Reading works";
const OCR_FIX: &str = "Install Afterimage again, since its OCR is part of the program.";
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(20);

pub fn check_data_folder(folder: &Path) -> Check {
    // The service creates the folder, so what matters is the nearest ancestor that exists.
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new("."));
    let fix = "Set `data_dir` to a folder that the service's user can write, or run this as that user.";
    match access(nearest, AccessFlags::W_OK | AccessFlags::X_OK) {
        _ if !nearest.is_dir() => {
            Check::failed("data", format!("{} is not a folder", nearest.display()), fix)
        }
        Ok(()) => evaluate_free_space(folder, disk::free_bytes(folder).ok()),
        Err(error) => Check::failed("data", format!("{}: {}", nearest.display(), error.desc()), fix),
    }
}

fn evaluate_free_space(folder: &Path, free_bytes: Option<u64>) -> Check {
    let folder = folder.display();
    let fix = "Delete recordings, clips or documents, or make room on that disk.";
    match free_bytes {
        Some(0) => Check::failed("data", format!("the disk of {folder} is full"), fix),
        Some(free @ ..=disk::RESERVED_BYTES) => {
            let finding = format!("{folder} has {} MiB left, which are kept for the database", free >> 20);
            Check::warning("data", finding, fix)
        }
        _ => Check::ok("data", format!("{folder} can be written")),
    }
}

/// Reports only a problem that was found with the image's data partition at this boot.
pub fn check_data_partition(DataStatus { state, error, cure }: DataStatus) -> Option<Check> {
    let check = if state == DataPartition::Volatile { Check::failed } else { Check::warning };
    Some(check("data_partition", error?, cure?))
}

/// Reports only a problem that the running service has found with the database.
pub fn check_database(store: &StoreStatus) -> Option<Check> {
    let error = store.error.as_ref()?;
    Some(if store.state == StoreState::Failed {
        Check::failed("database", error, "Make room on its disk, or see the service's log.")
    } else {
        let fix = "Restore a backup, if you have one. `DELETE /api/damaged` deletes the old files.";
        Check::warning("database", error, fix)
    })
}

/// Reports only a weak token. A running service knows best, since it may have other variables and flags.
pub fn check_tokens(config: &config::Config, service: Option<&Status>) -> Option<Check> {
    let check = |AccessStatus { error, cure, .. }: &AccessStatus| Check::warning("access", error, cure);
    match service {
        Some(status) => status.parts.access.as_ref().map(check),
        None => token::status(config).as_ref().map(check),
    }
}

pub async fn check_ocr(config: &config::OcrConfig) -> Check {
    match read_test_card(config).await {
        Ok(text) if text == TEST_TEXT => Check::ok("ocr", "OCR read a test picture"),
        Ok(text) => Check::failed("ocr", format!("OCR read '{TEST_TEXT}' as '{text}'"), OCR_FIX),
        Err(failed) => failed,
    }
}

/// Starts an OCR engine, and returns what it reads in a test image.
pub async fn read_test_card(config: &config::OcrConfig) -> Result<String, Check> {
    // Scanned documents need Tesseract in every language, even where screens do not.
    let fix = "Install Tesseract, and its data for each language of the setting `ocr.languages`, such as tesseract-ocr-eng.";
    ocr::check_language_data(&config.languages).map_err(|error| Check::failed("ocr", error, fix))?;
    let ocr = Ocr::new(&config.languages);
    let page = ocr.read(picture::text_card(TEST_TEXT).to_grey()).await;
    page.map(|page| page.text()).map_err(|error| Check::failed("ocr", error, OCR_FIX))
}

pub async fn check_pdf() -> Check {
    for program in vault::reader::PROGRAMS {
        let ran = timeout(PROGRAM_TIMEOUT, Command::new(program).arg("-v").kill_on_drop(true).output()).await;
        if !matches!(ran, Ok(Ok(output)) if output.status.success()) {
            let finding = format!("{program} cannot be run, so no PDF can be added");
            return Check::warning("vault", finding, "Install poppler-utils.");
        }
    }
    Check::ok("vault", "poppler's programs run")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::doctor::CheckVerdict::{self, Failed, Warning};

    #[test]
    fn the_verdict_on_a_disk_depends_on_its_free_space() {
        let verdicts = [Some(0), Some(1 << 20), Some(1 << 30), None]
            .map(|free| evaluate_free_space(Path::new("/data"), free).verdict);
        assert_eq!(verdicts, [Failed, Warning, CheckVerdict::Ok, CheckVerdict::Ok]);
    }

    #[test]
    fn a_box_that_runs_from_ram_fails_and_is_told_the_way_out() {
        let check = |state| check_data_partition(crate::data_partition::describe(state));
        assert!(check(DataPartition::Ready).is_none());
        assert_eq!(check(DataPartition::Repaired).unwrap().verdict, Warning);
        let volatile = check(DataPartition::Volatile).unwrap();
        assert!(volatile.verdict == Failed && volatile.cure.unwrap().contains("factory reset"));
    }

    #[test]
    fn a_database_is_reported_only_if_it_fails_or_was_quarantined() {
        let verdict =
            |store| check_database(&serde_json::from_value(store).unwrap()).map(|check| check.verdict);
        assert_eq!(verdict(json!({"state": "ready"})), None);
        assert_eq!(verdict(json!({"state": "ready", "error": "it was damaged"})), Some(Warning));
        assert_eq!(verdict(json!({"state": "failed", "error": "the disk is full"})), Some(Failed));
    }
}
