//! "Add these files to the vault": from the selection on the computer, through one question, to documents.

use std::sync::Arc;
use std::time::Duration;

use base::evidence::{AUTHORIZED, Evidence, Progress};
use library::vault::{Added, Upload, Vault, VaultError};
use screen::companion_link::{Companion, HandoverError};
use screen::eyes::EyesError;
use serde_json::json;
use tokio::time::timeout;

use super::vault::Status;
use super::{Access, Agent, Context, FollowUp, Nothing, Output, Tool, ToolError};
use crate::control::CONSENT_PATIENCE;

const NEXT: &str =
    "Say what was added, and what was not and why. If any was, end by offering a summary of it.";
/// Half of the uploads that the vault holds at once.
const FETCHED_TOGETHER: usize = 16;

pub struct AddSelection {
    pub companion: Arc<Companion>,
    pub vault: Arc<Vault>,
}

#[derive(Debug, thiserror::Error)]
enum NotAdded {
    #[error(transparent)]
    Handover(#[from] HandoverError),
    #[error(transparent)]
    Vault(#[from] VaultError),
}

impl Tool for AddSelection {
    const NAME: &'static str = "vault_add";
    const DESCRIPTION: &'static str = "Add the files that the user has selected on the computer to the vault. \
        It finds them and asks the user by itself, so do not look at the screen first.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = &[Agent::Background];
    /// Enough for a stack of scans. Each file has bounds of its own.
    const TIMEOUT: Duration = Duration::from_secs(4 * 3600);
    type Arguments = Nothing;

    async fn run(&self, _: Nothing, context: Context) -> Result<Output, ToolError> {
        let report = self.companion.report().map_err(EyesError::from)?;
        let (Some(selection), names @ [_, ..]) = (&report.selection, report.selected()) else {
            return Err(ToolError::Refused(
                "no file is selected; the user must select some in a file manager",
            ));
        };
        let adding = self.add_all(selection, names, &context.progress);
        match context.caller.task() {
            Some(run) => {
                let asked = timeout(CONSENT_PATIENCE, run.ask_once(question(names))).await;
                asked.map_err(|_| ToolError::Unconfirmed)?;
                Ok(run.off_the_clock(adding).await)
            }
            // The owner's own call is their confirmation. A model's, through MCP, is not.
            None if context.is_the_owners_own() => Ok(adding.await),
            None => Err(ToolError::Refused("the user must confirm that; create a task, which asks them")),
        }
    }
}

impl AddSelection {
    async fn add_all(&self, selection: &str, names: &[String], progress: &Progress) -> Output {
        let (mut added, mut failed) = (Vec::new(), Vec::new());
        let mut is_silent = false;
        for batch in Vec::from_iter(names.iter().enumerate()).chunks(FETCHED_TOGETHER) {
            // A file is handed over only while it is selected, and reading a scan takes minutes.
            let mut uploads = Vec::new();
            for &(index, name) in batch {
                progress.report(format!("{name}: fetching, {} of {}", index + 1, names.len()));
                // A companion that has gone would be waited for again with each file.
                let upload = match is_silent {
                    true => Err(HandoverError::Silent.into()),
                    false => self.fetch(selection, index, name).await,
                };
                is_silent = matches!(upload, Err(NotAdded::Handover(HandoverError::Silent)));
                uploads.push((name, upload));
            }
            for (name, upload) in uploads {
                match self.take_in(upload, progress).await {
                    Ok(Added { document, duplicate }) => {
                        progress
                            .report(format!("{name}: {}", if duplicate { "already there" } else { "added" }));
                        added.push(json!({"id": document.id, "name": name, "duplicate": duplicate}));
                    }
                    Err(error) => {
                        progress.report(format!("{name}: {error}"));
                        failed.push(json!({"name": name, "error": error.to_string()}));
                    }
                }
            }
        }
        let ids = Vec::from_iter(added.iter().map(|document| &document["id"]));
        // Whoever made a file chose its name.
        let facts = json!({"added": added, "failed": failed, "note": NEXT, AUTHORIZED: false});
        match ids.is_empty() {
            true => Output::facts(facts),
            false => Output::Chained(
                Evidence::of_facts(facts),
                FollowUp { tool: Status::NAME, arguments: json!({"ids": ids}) },
            ),
        }
    }

    async fn fetch(&self, selection: &str, index: usize, name: &str) -> Result<Upload, NotAdded> {
        let contents = self.companion.handover.fetch(selection, index).await?;
        Ok(self.vault.receive(name, 0, contents).await?)
    }

    async fn take_in(
        &self,
        upload: Result<Upload, NotAdded>,
        progress: &Progress,
    ) -> Result<Added, NotAdded> {
        Ok(self.vault.take_in(upload?, progress).await?)
    }
}

fn question(names: &[String]) -> String {
    match names {
        [name] => format!("Add the file '{name}' to the vault?"),
        _ => format!("Add {} files to the vault?", names.len()),
    }
}
