//! `afterimage status` prints a line for each component.

use anyhow::Result;
use devices::Peripheral;
use protocol::status::{DeviceState, PartSummary, ScreenStatus, Status};

use super::client::Client;
use super::terminal::status_line;

pub async fn run(client: &Client) -> Result<()> {
    let reply = client.json(client.get("api/status")).await?;
    client.print(&reply, |Status { screens, .. }| {
        let parts =
            PartSummary::by_name(&reply).into_iter().filter(|(name, part)| !is_absent_device(name, part));
        let parts = parts.map(|(name, part)| describe_part(&name, part));
        screens.iter().map(describe_screen).chain(parts).collect()
    })
}

fn is_absent_device(name: &str, part: &PartSummary) -> bool {
    part.state == DeviceState::Absent.to_string() && Peripheral::ALL.iter().any(|it| it.name() == name)
}

fn describe_screen(screen: &ScreenStatus) -> String {
    let ScreenStatus { name, width, height, frames, dropped, reason, error, cure, .. } = screen;
    let encoder = screen.encoder.as_deref().unwrap_or_default();
    let kept = screen.kept_seconds.to_f64();
    let detail = match width {
        0 => String::new(),
        _ => format!("{width}x{height}, {encoder}, {kept:.0} s kept, {frames} frames, {dropped} dropped"),
    };
    status_line(&format!("screen {name}"), screen.state, &detail, &[reason, error, cure, &screen.shortened])
}

fn describe_part(name: &str, part: PartSummary) -> String {
    let mut text = status_line(name, part.state, "", &[&part.error, &part.cure]);
    for host in part.hosts {
        let detail = format!("{} {}", host.url, host.name.unwrap_or_default());
        let limits = (!host.limits.is_empty()).then(|| format!("limits: {}", host.limits.join("; ")));
        text += &status_line(&format!("  {}", host.role), host.state, &detail, &[&limits, &host.error]);
    }
    text
}
