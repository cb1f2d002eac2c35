//! `afterimage status` prints a line for each component.

use anyhow::Result;
use serde_json::Value;

use super::client::Client;
use super::reply::{items, status_line, string};
use super::terminal::{print, print_json};

pub async fn run(client: &Client, json: bool) -> Result<()> {
    let status = client.json(client.get("api/status")).await?;
    if json {
        return print_json(&status);
    }
    let mut text = String::new();
    for screen in items(&status["screens"]) {
        text += &status_line(&format!("screen {}", string(&screen["name"])), screen, &format_capture(screen));
    }
    // Anything with a state is a component, so a newer service's components appear too.
    for (name, part) in status.as_object().into_iter().flatten().filter(|(_, part)| part["state"].is_string())
    {
        text += &status_line(name, part, "");
        for host in items(&part["hosts"]) {
            let detail = format!("{} {}", string(&host["url"]), string(&host["name"]));
            text += &status_line(&format!("  {}", string(&host["role"])), host, &detail);
        }
    }
    print(&text)
}

fn format_capture(screen: &Value) -> String {
    if screen["width"] == 0 {
        return String::new();
    }
    let kept = screen["kept_seconds"].as_f64().unwrap_or_default();
    let [width, height, frames, dropped] =
        ["width", "height", "frames", "dropped"].map(|field| &screen[field]);
    format!(
        "{width}x{height}, {}, {kept:.0} s kept, {frames} frames, {dropped} dropped",
        string(&screen["encoder"])
    )
}
