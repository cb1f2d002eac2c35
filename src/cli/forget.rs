//! `afterimage eyes forget` deletes a span or a text. On a terminal it first shows what would go, and asks.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use protocol::{ForgetRequest, ForgetResponse, ForgottenCounts, WallTime};

use super::client::{Client, parse};
use super::terminal::{confirm, spinner};
use super::time::format_local;

/// Forgetting rewrites the database, which is slow on an SD card.
pub const FORGET_TIMEOUT: Duration = Duration::from_secs(1800);

#[derive(Args)]
pub struct ForgetArgs {
    /// The time to forget
    #[arg(required_unless_present = "text")]
    when: Vec<String>,
    /// Delete only what holds this text; with no span, of any time
    #[arg(long)]
    text: Option<String>,
    /// Show what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(client: &Client, ForgetArgs { when, text, dry_run, yes }: ForgetArgs) -> Result<()> {
    let send = async |when, dry_run| {
        let _working = spinner("Working");
        let request = ForgetRequest { when, text: text.clone(), dry_run };
        client.json(client.post("api/eyes/forget").json(&request).timeout(FORGET_TIMEOUT)).await
    };
    let describe = |verb: &str, ForgetResponse { from, until, forgotten }: &ForgetResponse| {
        let [from, until] = [from, until].map(|time| format_local(*time, "%F %T"));
        let what = match &text {
            Some(text) if when.is_empty() => format!("{text:?}"),
            Some(text) => format!("{text:?} from {from} to {until}"),
            None => format!("{from} to {until}"),
        };
        format!("{verb} {what}: {}.\n", format_counts(forgotten))
    };
    let mut phrase = (!when.is_empty()).then(|| when.join(" "));
    if !dry_run && !yes && std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
        let found: ForgetResponse = parse(&send(phrase.clone(), true).await?)?;
        confirm(&describe("This forgets", &found))?;
        // "The last 10 minutes" has moved on while the user was reading.
        if found.from > WallTime::UNIX_EPOCH {
            phrase = Some(format!("from {} to {}", found.from, found.until.next()));
        }
    }
    let verb = if dry_run { "Would forget" } else { "Forgot" };
    client.print(&send(phrase, dry_run).await?, |reply| describe(verb, reply))
}

fn format_counts(counts: &ForgottenCounts) -> String {
    let ForgottenCounts {
        clips,
        entries,
        segments,
        steps,
        turns,
        memories,
        goals,
        firings,
        incidents,
        replaced,
        damaged,
    } = counts;
    let named = [
        (clips, "clip", "clips"),
        (entries, "line of the timeline", "lines of the timeline"),
        (segments, "part of a recording", "parts of recordings"),
        (steps, "step of a task", "steps of tasks"),
        (turns, "question with its answer", "questions with their answers"),
        (memories, "memory", "memories"),
        (goals, "goal of a task", "goals of tasks"),
        (firings, "alert of a watch", "alerts of watches"),
        (incidents, "incident", "incidents"),
        (replaced, "copy from before a restore", "copies from before a restore"),
        (damaged, "damaged database", "damaged databases"),
    ];
    let found = named.into_iter().filter(|(count, ..)| **count > 0);
    let found = found.map(|(count, one, many)| format!("{count} {}", if *count == 1 { one } else { many }));
    found
        .reduce(|all, next| format!("{all}, {next}"))
        .unwrap_or_else(|| "nothing of it is on the disk".into())
}
