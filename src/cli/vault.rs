//! `afterimage vault` adds, lists, searches and removes documents.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use clap::Subcommand;
use serde_json::{Value, json};

use super::client::{Client, JsonLines};
use super::reply::{Formatter, items, pluralize, string};
use super::terminal::{print, print_json, sanitize, spinner};
use super::transfer::{self, TRANSFER_TIMEOUT};

#[derive(Subcommand)]
pub enum VaultCommand {
    /// List the documents
    List,
    /// Add PDF, DOCX, HTML, Markdown, text, PNG or JPEG files. One that fails does not stop the others
    Add {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Search the documents
    Search {
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// Delete a document
    #[command(visible_alias = "delete")]
    Remove { id: u64 },
}

pub async fn run(client: &Client, command: Option<VaultCommand>, json: bool) -> Result<()> {
    let (request, format): (_, Formatter) = match command.unwrap_or(VaultCommand::List) {
        VaultCommand::Add { files } => return add_all(client, &files, json).await,
        VaultCommand::List => (client.get("api/vault"), format_documents),
        VaultCommand::Search { query } => {
            (client.get("api/vault/search").query(&[("query", query.join(" "))]), format_matches)
        }
        VaultCommand::Remove { id } => {
            let request = client.delete(&format!("api/vault/{id}")).timeout(TRANSFER_TIMEOUT);
            (request, |document| format!("Removed {}.\n", string(&document["name"])))
        }
    };
    let reply = client.json(request).await?;
    if json { print_json(&reply) } else { print(&format(&reply)) }
}

async fn add_all(client: &Client, files: &[PathBuf], json: bool) -> Result<()> {
    let (mut added, mut failed) = (Vec::new(), Vec::new());
    for file in files {
        match add(client, file).await {
            Ok(document) if json => added.push(document),
            Ok(document) => print(&format_added(file, &document))?,
            Err(error) => {
                eprintln!("{}", sanitize(&format!("{}: {error}", file.display())));
                failed.push(json!({"file": file.to_string_lossy(), "error": error.to_string()}));
            }
        }
    }
    if json {
        print_json(&json!({"added": added, "failed": failed}))?;
    }
    let total = pluralize(&files.len().into(), "file");
    ensure!(failed.is_empty(), "{} of {total} could not be added", failed.len());
    Ok(())
}

async fn add(client: &Client, file: &Path) -> Result<Value> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let request = client.post("api/vault").query(&[("name", &*name), ("stream", "true")]);
    let mut lines = JsonLines::open(client, transfer::upload(request, file).await?).await?;
    let spinner = spinner(&name);
    while let Some(mut line) = lines.next().await? {
        match string(&line.as_object_mut().and_then(|line| line.remove("type")).unwrap_or_default()) {
            "done" => return Ok(line),
            "error" => bail!("{}", string(&line["error"]["message"])),
            _ => spinner.set_message(sanitize(string(&line["message"]))),
        }
    }
    Err(anyhow!("the service stopped before it was stored"))
}

fn format_added(file: &Path, document: &Value) -> String {
    let file = file.display();
    let id = &document["id"];
    if document["duplicate"] == true {
        format!("{file}: already there as {id}, {}\n", string(&document["name"]))
    } else {
        format!("{file}: added as {id}, {}\n", pluralize(&document["pages"], "page"))
    }
}

fn format_documents(reply: &Value) -> String {
    let line = |document: &Value| {
        let id = document["id"].to_string();
        let pages = pluralize(&document["pages"], "page");
        format!("{id:>4}  {:<8}  {pages:<10}  {}\n", string(&document["format"]), string(&document["name"]))
    };
    let lines: String = items(&reply["documents"]).map(line).collect();
    if lines.is_empty() { "The vault is empty.\n".into() } else { lines }
}

fn format_matches(reply: &Value) -> String {
    let cited = |it: &Value| {
        let text: String = string(&it["text"]).lines().map(|line| format!("    {line}\n")).collect();
        format!("{}, page {}\n{text}", string(&it["document"]), it["page"])
    };
    let matches: Vec<_> = items(&reply["matches"]).map(cited).collect();
    if matches.is_empty() { "Nothing was found.\n".into() } else { matches.join("\n") }
}
