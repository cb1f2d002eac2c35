//! `afterimage eyes` reads the screen, and manages and searches the timeline.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use protocol::Doubt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::reply::{Formatter, items, pluralize, status_line, string};
use super::terminal::{print, print_json, spinner};
use super::time::format_local;

/// Forgetting rewrites the database, which is slow on an SD card. A vision model on a CPU is slow too.
const SLOW_REQUEST_TIMEOUT: Duration = Duration::from_secs(1800);
const MAX_DOUBTS: usize = 10;
const TIME_FORMAT: &str = "%F %T";

#[derive(Subcommand)]
pub enum EyesCommand {
    /// Show how the timeline and the deny list stand
    Status,
    /// Begin to keep the screen's text
    Start,
    /// Stop keeping it; what is stored stays
    Stop,
    /// Read the screen as it is now
    Now {
        /// Have the vision model describe it too
        #[arg(long)]
        vlm: bool,
        /// Read all its text, even where the companion's report would do
        #[arg(long, conflicts_with = "vlm")]
        ocr: bool,
        /// Which screen [default: the first]
        #[arg(long, value_name = "NAME")]
        screen: Option<String>,
    },
    /// Search the timeline, as in "that error an hour ago"
    #[command(visible_alias = "search")]
    Ask {
        #[arg(required_unless_present = "when")]
        words: Vec<String>,
        /// Such as "10 minutes ago" or "yesterday afternoon"
        #[arg(long)]
        when: Option<String>,
    },
    /// Never store a screen that shows this phrase; with none, list the phrases
    Deny {
        phrase: Vec<String>,
        /// Take it off the list instead
        #[arg(long, requires = "phrase")]
        remove: bool,
    },
    /// Show or set for how many days the timeline is kept
    Retention { days: Option<u32> },
    /// Delete all that is kept of a span, such as "last 10 minutes", "yesterday" or "all"
    Forget {
        #[arg(required = true)]
        when: Vec<String>,
    },
}

pub async fn run(client: &Client, command: Option<EyesCommand>, json: bool) -> Result<()> {
    let change = |change: Value| client.patch("api/eyes").json(&change);
    let tool = |name: &str, arguments: Value| client.post(&format!("api/tools/{name}")).json(&arguments);
    let wants_vision = matches!(command, Some(EyesCommand::Now { vlm: true, .. }));
    let (request, format): (_, Formatter) = match command.unwrap_or(EyesCommand::Status) {
        EyesCommand::Status => (client.get("api/eyes"), format_overview),
        EyesCommand::Start => (change(json!({"timeline": true})), format_overview),
        EyesCommand::Stop => (change(json!({"timeline": false})), format_overview),
        EyesCommand::Now { vlm, ocr, screen } => {
            let depth = vlm.then_some("vlm").or(ocr.then_some("ocr")).unwrap_or("auto");
            let request = tool("eyes_screen", json!({"depth": depth, "screen": screen}));
            (request.timeout(SLOW_REQUEST_TIMEOUT), format_screen)
        }
        EyesCommand::Ask { words, when } => {
            (tool("eyes_history", json!({"query": words.join(" "), "when": when})), format_matches)
        }
        EyesCommand::Deny { phrase, .. } if phrase.is_empty() => (client.get("api/eyes"), format_deny_list),
        EyesCommand::Deny { phrase, remove: true } => {
            (change(json!({"allow": [phrase.join(" ")]})), |_| "Removed.\n".into())
        }
        EyesCommand::Deny { phrase, remove: false } => (change(json!({"deny": [phrase.join(" ")]})), |_| {
            "Denied from now on. To delete what is already stored, use `afterimage eyes forget`.\n".into()
        }),
        EyesCommand::Retention { days: None } => (client.get("api/eyes"), format_retention),
        EyesCommand::Retention { days } => (change(json!({"retention_days": days})), format_retention),
        EyesCommand::Forget { when } => {
            let request = client.post("api/eyes/forget").json(&json!({"when": when.join(" ")}));
            (request.timeout(SLOW_REQUEST_TIMEOUT), format_forgotten)
        }
    };
    let working = spinner("Working");
    let reply = client.json(request).await?;
    drop(working);
    if json { print_json(&reply) } else { print(&format(&reply)) }?;
    reply["vision_error"]
        .as_str()
        .filter(|_| wants_vision)
        .map_or(Ok(()), |why| Err(anyhow::anyhow!("{why}")))
}

fn format_overview(reply: &Value) -> String {
    let [eyes, timeline, privacy, watches] =
        ["eyes", "timeline", "privacy", "watches"].map(|part| &reply[part]);
    let on_or_off = |flag: &Value| if flag == true { "on" } else { "off" };
    let megabytes = |field: &str| timeline[field].as_f64().unwrap_or_default() / f64::from(1 << 20);
    let stored = format!(
        "{}, {:.1} of {:.0} MB, kept {}, frames {}",
        pluralize(&timeline["entries"], "line"),
        megabytes("bytes"),
        megabytes("max_bytes"),
        pluralize(&timeline["retention_days"], "day"),
        on_or_off(&timeline["store_frames"])
    );
    let seen =
        privacy["phrase"].as_str().map(|phrase| format!("; {phrase:?} is on the screen")).unwrap_or_default();
    let denied = format!(
        "{} phrases denied, strict {}{seen}",
        items(&privacy["deny"]).count(),
        on_or_off(&privacy["strict"])
    );
    let parts = [
        ("eyes", eyes, format!("grounding {}", on_or_off(&eyes["grounding"]))),
        ("timeline", timeline, stored),
        ("privacy", privacy, denied),
        ("watches", watches, format!("{} set", watches["count"])),
    ];
    parts.map(|(name, part, detail)| status_line(name, part, &detail)).concat()
}

fn format_screen(reply: &Value) -> String {
    if reply["signal"] == false {
        return "The screen has no signal.\n".into();
    }
    let selected = items(&reply["phrases"]).filter(|phrase| phrase["highlighted"] == true);
    let selected = selected.map(|phrase| format!("Selected: {}\n", string(&phrase["text"])));
    let seen = reply["description"].as_str().map(|words| format!("The vision model sees: {words}\n"));
    let doubts = items(&reply["phrases"]).flat_map(|phrase| items(&phrase["doubtful"]));
    let doubts = doubts.filter_map(|it| Some(format!("Doubtful: {}\n", Doubt::deserialize(it).ok()?)));
    let mut doubts = Vec::from_iter(doubts);
    if doubts.len() > MAX_DOUBTS {
        let more = doubts.drain(MAX_DOUBTS..).len();
        doubts.push(format!("Doubtful: {more} more, which --json lists\n"));
    }
    let remarks: String = selected.chain(doubts).chain(seen).collect();
    let front = format_window(reply).map(|window| format!("In front: {window}\n")).unwrap_or_default();
    let files: String =
        items(&reply["selected"]).map(|file| format!("Selected: {}\n", string(file))).collect();
    let text = reply["evidence"][0]["text"].as_str().unwrap_or(string(&reply["focused_text"]));
    format!("{text}\n\n{front}{files}{remarks}Rung: {}\n", string(&reply["rung"]))
}

fn format_window(source: &Value) -> Option<String> {
    Some(format!("{} [{}]", source["title"].as_str()?, string(&source["app"])))
}

fn format_matches(reply: &Value) -> String {
    let entry = |found: &Value| {
        let lasted = found["duration"].as_f64().unwrap_or_default();
        let lasted =
            if found["still_showing"] == true { "still there".into() } else { format!("for {lasted:.2} s") };
        let text = string(&found["text"]);
        let around = found["surroundings"].as_str().unwrap_or(text);
        let lines: String = around
            .lines()
            .map(|line| format!("  {} {line}\n", if line == text { '>' } else { ' ' }))
            .collect();
        format!(
            "{} ({}), {lasted}, on {}{}\n{lines}",
            format_local(&found["from"], TIME_FORMAT),
            string(&found["when"]),
            string(&found["screen"]),
            format_window(found).map(|window| format!(", in {window}")).unwrap_or_default()
        )
    };
    match (items(&reply["matches"]).map(entry).collect::<String>(), string(&reply["timeline"])) {
        (found, _) if !found.is_empty() => found,
        (_, "off") => "Nothing was found. The timeline is off; `afterimage eyes start` starts it.\n".into(),
        _ => "Nothing was found.\n".into(),
    }
}

fn format_deny_list(reply: &Value) -> String {
    items(&reply["privacy"]["deny"]).map(|phrase| format!("{}\n", string(phrase))).collect()
}

fn format_retention(reply: &Value) -> String {
    format!("The timeline is kept for {}.\n", pluralize(&reply["timeline"]["retention_days"], "day"))
}

fn format_forgotten(reply: &Value) -> String {
    let counts =
        reply["forgotten"].as_object().into_iter().flatten().map(|(kind, count)| format!("{kind} {count}"));
    format!(
        "Forgot {} to {}: {}.\n",
        format_local(&reply["from"], TIME_FORMAT),
        format_local(&reply["until"], TIME_FORMAT),
        Vec::from_iter(counts).join(", ")
    )
}
