//! `afterimage search` finds the text that was on the screen, by its words or by time.

use anyhow::Result;
use clap::Args;
use protocol::status::TimelineState;
use protocol::{FrontWindow, TimelineMatch, TimelineResult};
use serde_json::json;

use super::client::{Client, parse};
use super::terminal::spinner;
use super::time::format_local;

const TIME_FORMAT: &str = "%F %T";

#[derive(Args)]
pub struct SearchArgs {
    /// Words that were on the screen, or "what did I do" for a summary
    #[arg(required_unless_present = "when")]
    words: Vec<String>,
    /// Such as "10 minutes ago" or "yesterday afternoon". With no words, every line of that time is listed
    #[arg(long)]
    when: Option<String>,
    /// Go on with a listing from where an earlier one stopped
    #[arg(long, value_name = "NEXT")]
    after: Option<i64>,
}

pub async fn run(client: &Client, SearchArgs { words, when, after }: SearchArgs) -> Result<()> {
    let arguments = json!({"query": words.join(" "), "when": when, "after": after});
    let working = spinner("Searching");
    let reply = client.json(client.call_tool("eyes_history", arguments)).await?;
    drop(working);
    client.print(&reply, format_matches)?;
    if let Some(next) = parse::<TimelineResult>(&reply)?.next.filter(|_| !client.prints_json) {
        eprintln!("There is more: add `--after {next}`, or get it all with `afterimage text --when`.");
    }
    Ok(())
}

pub fn format_window(FrontWindow { app, title }: &FrontWindow) -> String {
    format!("{title} [{app}]")
}

fn format_matches(result: &TimelineResult) -> String {
    match result.timeline {
        _ if !result.matches.is_empty() => result.matches.iter().map(format_match).collect(),
        TimelineState::Off => {
            "Nothing was found. The timeline is off; `afterimage eyes start` keeps more than the last minute.\n".into()
        }
        _ => "Nothing was found.\n".into(),
    }
}

fn format_match(found: &TimelineMatch) -> String {
    let TimelineMatch { text, screen, when, duration, .. } = found;
    let began = format_local(found.from, TIME_FORMAT);
    let lasted = if found.still_showing {
        "still there".into()
    } else {
        format!("for {:.2} s", duration.0.as_secs_f64())
    };
    let window = found.window.as_ref().map(|it| format!(", in {}", format_window(it))).unwrap_or_default();
    let lines = found.surroundings.as_ref().unwrap_or(text).lines();
    let lines: String =
        lines.map(|line| format!("  {} {line}\n", if line == text { '>' } else { ' ' })).collect();
    format!("{began} ({when}), {lasted}, on {screen}{window}\n{lines}")
}
