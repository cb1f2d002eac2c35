//! The user's documents.

use std::sync::Arc;

use base::evidence::AUTHORIZED;
use library::vault::{Document, Vault};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Access, Agent, BOTH_AGENTS, Context, Gist, Output, Tool, ToolError, lenient};

const MOST_LISTED: usize = 20;
/// As pictures. More would crowd a small model's context.
const MOST_PAGES: usize = 2;

pub struct SearchVault(pub Arc<Vault>);
pub struct Status(pub Arc<Vault>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// Words to look for. For a summary, a document's whole name.
    query: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    /// Of documents. The default is the newest.
    #[serde(default, deserialize_with = "lenient::ids")]
    #[schemars(skip_serializing_if = "Vec::is_empty")]
    ids: Vec<i64>,
}

impl Tool for SearchVault {
    const NAME: &'static str = "vault_search";
    const DESCRIPTION: &'static str = "Search the user's stored documents.";
    const ACCESS: Access = Access::Reads;
    const AGENTS: &'static [Agent] = BOTH_AGENTS;
    const GIST: Gist = Gist::Except(&[]);
    type Arguments = Query;

    async fn run(&self, Query { query }: Query, context: Context) -> Result<Output, ToolError> {
        let most_pages = if context.is_the_owners_own() { 0 } else { MOST_PAGES };
        Ok(Output::Staged(self.0.stages(&query, context.delivery, most_pages).await?))
    }
}

impl Tool for Status {
    const NAME: &'static str = "vault_status";
    const DESCRIPTION: &'static str = "List the documents in the vault.";
    const ACCESS: Access = Access::Reads;
    const AGENTS: &'static [Agent] = &[Agent::Background];
    type Arguments = Which;

    async fn run(&self, Which { ids }: Which, _: Context) -> Result<Output, ToolError> {
        let all = self.0.list().await?;
        let wanted = all.iter().filter(|document| ids.is_empty() || ids.contains(&document.id));
        let documents: Vec<_> = wanted.take(MOST_LISTED.max(ids.len())).map(describe).collect();
        // Whoever made a file chose its name.
        let mut facts = json!({"totals": self.0.status().totals, "documents": documents, AUTHORIZED: false});
        let unknown: Vec<_> =
            ids.iter().filter(|&&id| all.iter().all(|document| document.id != id)).collect();
        if !unknown.is_empty() {
            facts["unknown_ids"] = json!(unknown);
        }
        Ok(Output::facts(facts))
    }
}

fn describe(Document { id, name, pages, passages, .. }: &Document) -> Value {
    json!({"id": id, "name": name, "pages": pages, "passages": passages})
}
