//! `afterimage doctor`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::arguments::{Common, Overrides};
use super::terminal::{print, print_json, spinner};
use crate::doctor::{self, Check, Verdict};

pub async fn run(common: &Common, overrides: Overrides) -> Result<()> {
    let waiting = spinner("Checking");
    let checks = match common.load_config(overrides) {
        Ok(config) => doctor::examine(&config).await,
        Err(error) => vec![Check::failed("configuration", error, "Correct it, and run this again.")],
    };
    drop(waiting);
    if common.json {
        print_json(&json!({"checks": checks}))?;
    } else {
        print(&checks.iter().map(describe).collect::<String>())?;
    }
    let failed = checks.iter().filter(|check| check.verdict == Verdict::Failed).count();
    ensure!(failed == 0, "{failed} of {} checks failed", checks.len());
    Ok(())
}

fn describe(Check { part, verdict, finding, cure }: &Check) -> String {
    let mark = match verdict {
        Verdict::Ok => "ok",
        Verdict::Warning => "warn",
        Verdict::Failed => "FAIL",
    };
    let cure = cure.as_ref().map(|cure| format!("{:<21} {cure}\n", "")).unwrap_or_default();
    format!("{mark:<5} {part:<15} {finding}\n{cure}")
}
