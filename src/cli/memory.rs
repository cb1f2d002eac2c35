//! `afterimage memory` lists, saves, searches and deletes memories.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::client::Client;
use super::reply::{Formatter, items, string};
use super::terminal::{print, print_json};

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// List every memory
    List,
    /// Remember something
    #[command(visible_alias = "add")]
    Save {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Search the memories
    #[command(visible_alias = "search")]
    Recall {
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// Delete a memory
    Forget { id: u64 },
}

pub async fn run(client: &Client, command: Option<MemoryCommand>, json: bool) -> Result<()> {
    let tool = |name: &str, arguments: Value| client.post(&format!("api/tools/{name}")).json(&arguments);
    let (request, format): (_, Formatter) = match command.unwrap_or(MemoryCommand::List) {
        MemoryCommand::List => (client.get("api/memories"), |reply| format_memories(&reply["memories"])),
        MemoryCommand::Save { text } => (tool("save_memory", json!({"text": text.join(" ")})), |reply| {
            format!("Saved as {}.\n", reply["id"])
        }),
        MemoryCommand::Recall { query } => {
            (tool("recall_memory", json!({"query": query.join(" ")})), |reply| {
                format_memories(&reply["matches"])
            })
        }
        MemoryCommand::Forget { id } => (tool("forget_memory", json!({"id": id})), |_| "Forgotten.\n".into()),
    };
    let reply = client.json(request).await?;
    if json { print_json(&reply) } else { print(&format(&reply)) }
}

fn format_memories(memories: &Value) -> String {
    let line = |memory: &Value| {
        let [origin, text] = ["origin", "text"].map(|field| string(&memory[field]));
        format!("{:>4}  {origin:<6}  {text}\n", memory["id"].to_string())
    };
    let lines: String = items(memories).map(line).collect();
    if lines.is_empty() { "There are none.\n".into() } else { lines }
}
