//! `afterimage status` says whether the box is working. What needs attention comes first, and parts with nothing
//! to report share a line.

use std::collections::BTreeMap;

use anyhow::Result;
use devices::Peripheral;
use protocol::status::{DeviceState, HostState, PartSummary, ScreenState, ScreenStatus, Status};

use super::client::Client;
use super::terminal::{pluralize, status_line};

/// These parts have other names than in the API, or none if their state only repeats the screens'.
const LABELS: [(&str, Option<&str>); 9] = [
    ("access", Some("tokens")),
    ("chat", Some("questions")),
    ("data_partition", Some("data disk")),
    ("embeddings", Some("search model")),
    ("eyes", Some("screen text")),
    ("ocr", Some("OCR")),
    ("replay", None),
    ("store", Some("database")),
    ("vault", Some("documents")),
];

pub async fn run(client: &Client) -> Result<()> {
    let reply = client.json(client.get("api/status")).await?;
    client.print(&reply, |status| describe(status, PartSummary::by_name(&reply)))
}

/// A screen or a part that gets lines of its own.
struct Entry {
    name: String,
    needs_attention: bool,
    text: String,
}

fn describe(status: &Status, parts: BTreeMap<String, PartSummary>) -> String {
    let mut entries = Vec::from_iter(status.screens.iter().map(describe_screen));
    let mut by_state = BTreeMap::<_, Vec<_>>::new();
    for (name, part) in parts.iter().filter(|(name, part)| !is_absent_device(name, part)) {
        let Some(label) = LABELS.iter().find(|(key, _)| key == name).map_or(Some(name.as_str()), |it| it.1)
        else {
            continue;
        };
        if name == "model" || !part.hosts.is_empty() || is_faulty(part) {
            entries.push(describe_part(label, part));
        } else {
            by_state.entry(part.state.replace('_', " ")).or_default().push(label);
        }
    }
    entries.sort_by_key(|entry| !entry.needs_attention);
    let details: String = entries.iter().map(|entry| entry.text.as_str()).collect();
    let rest: String =
        by_state.iter().map(|(state, names)| format!("{state:<14} {}\n", names.join(", "))).collect();
    format!("{}\n{details}\n{rest}", headline(status, &entries))
}

fn headline(status: &Status, entries: &[Entry]) -> String {
    let live = status.screens.iter().filter(|screen| screen.state == ScreenState::Live).count();
    let watching = match live {
        _ if status.paused => "Capture is paused until `afterimage resume`.".into(),
        0 => "No screen is being watched.".into(),
        _ => format!("Watching {}.", pluralize(live, "screen")),
    };
    let faulty = Vec::from_iter(entries.iter().filter(|it| it.needs_attention).map(|it| it.name.as_str()));
    match faulty.join(", ") {
        names if names.is_empty() => format!("{watching} Nothing needs attention.\n"),
        names => format!("{watching} Needs attention: {names}.\n"),
    }
}

fn is_absent_device(name: &str, part: &PartSummary) -> bool {
    part.state == DeviceState::Absent.to_string() && Peripheral::ALL.iter().any(|it| it.name() == name)
}

/// A part that is switched off may give that as its error.
fn is_faulty(part: &PartSummary) -> bool {
    let has_error = part.error.is_some() || part.hosts.iter().any(|host| host.error.is_some());
    part.cure.is_some() || has_error && part.state != DeviceState::Off.to_string()
}

fn describe_screen(screen: &ScreenStatus) -> Entry {
    let ScreenStatus { width, height, rotation, dropped, reason, error, cure, .. } = screen;
    let facts = [
        (*width > 0).then(|| format!("{width}x{height}")),
        (*rotation > 0).then(|| format!("turned by {rotation} degrees")),
        (*width > 0).then(|| format!("the last {:.0} s are kept", screen.kept_seconds.to_f64())),
        (*dropped > 0).then(|| format!("{dropped} of {} frames missed", screen.frames + dropped)),
    ];
    let detail = Vec::from_iter(facts.into_iter().flatten()).join(", ");
    let name = format!("screen {}", screen.name);
    let text = status_line(&name, screen.state, &detail, &[reason, error, cure, &screen.shortened]);
    Entry { name, needs_attention: error.is_some(), text }
}

fn describe_part(name: &str, part: &PartSummary) -> Entry {
    let lacks_model = name == "model" && part.state == HostState::Off.to_string();
    let detail =
        if lacks_model { "answers come from the screen's text alone; `model.url` sets a model" } else { "" };
    let mut text = status_line(name, &part.state, detail, &[&part.error, &part.cure]);
    for host in &part.hosts {
        let detail = format!("{} {}", host.url, host.name.as_deref().unwrap_or_default());
        let limits = (!host.limits.is_empty()).then(|| format!("limits: {}", host.limits.join("; ")));
        text += &status_line(&format!("  {}", host.role), &host.state, &detail, &[&limits, &host.error]);
    }
    Entry { name: name.into(), needs_attention: is_faulty(part), text }
}
