//! Runs RAUC, which checks signatures, writes the other slot and tells U-Boot.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use super::UpdateError;

#[derive(Debug, thiserror::Error)]
pub enum RaucError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    Refused(String),
}

impl From<RaucError> for UpdateError {
    fn from(error: RaucError) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Checks that the owner has signed the bundle and that it is for this board. Returns its version.
pub fn verify(bundle: &Path) -> Result<String, UpdateError> {
    let system = query(Command::new("rauc").arg("status"))?;
    let manifest = query(Command::new("rauc").arg("info").arg(bundle)).map_err(|error| {
        let RaucError::Refused(why) = error else { return error.into() };
        let cause = if why.contains("signature verification failed") {
            "it is not signed with this box's key"
        } else {
            "it is not a whole RAUC bundle"
        };
        UpdateError::BadBundle(format!("{cause} ({why})"))
    })?;
    let (ours, theirs) = (field(&system, "RAUC_SYSTEM_COMPATIBLE"), field(&manifest, "RAUC_MF_COMPATIBLE"));
    if ours != theirs {
        return Err(UpdateError::BadBundle(format!("it is for {theirs}, and this box is {ours}")));
    }
    Ok(field(&manifest, "RAUC_MF_VERSION").into())
}

/// Installs the bundle, and calls `report` with each step's percentage and name.
pub fn install(bundle: &Path, mut report: impl FnMut(u8, &str)) -> Result<(), RaucError> {
    let mut rauc = Command::new("rauc");
    rauc.arg("install").arg(bundle).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut rauc = rauc.spawn()?;
    for line in BufReader::new(rauc.stdout.take().expect("piped just above")).lines().map_while(Result::ok) {
        if let Some((percent, step)) = line.split_once('%')
            && let Ok(percent) = percent.trim().parse()
        {
            report(percent, step.trim());
        }
    }
    check(rauc.wait_with_output()?).map(drop)
}

fn query(rauc: &mut Command) -> Result<String, RaucError> {
    check(rauc.arg("--output-format=shell").output()?)
}

fn field<'a>(variables: &'a str, name: &str) -> &'a str {
    let value = variables.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    value.unwrap_or_default().trim_matches('\'')
}

/// Returns what RAUC printed, or why it failed.
fn check(output: Output) -> Result<String, RaucError> {
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let text = String::from_utf8_lossy(&output.stderr);
    let cause = text.lines().find_map(|line| line.strip_prefix("LastError: "));
    let cause = cause.or_else(|| text.lines().rfind(|line| !line.is_empty()));
    Err(RaucError::Refused(cause.map_or(output.status.to_string(), Into::into)))
}
