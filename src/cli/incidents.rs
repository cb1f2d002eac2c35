//! `afterimage incidents` lists the losses of signal, resets and stop screens, or shows one of them.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use clap::Args;
use protocol::{Incident, IncidentList};

use super::client::{Client, parse};
use super::terminal::pluralize;
use super::time::format_local;

#[derive(Args)]
pub struct IncidentsArgs {
    /// Show all the text of this incident; 1 is the newest
    number: Option<NonZeroUsize>,
}

pub async fn run(client: &Client, IncidentsArgs { number }: IncidentsArgs) -> Result<()> {
    let reply = client.json(client.get("api/incidents")).await?;
    let Some(number) = number else { return client.print(&reply, format_list) };
    let count = parse::<IncidentList>(&reply)?.incidents.len();
    let incident = reply["incidents"].get(number.get() - 1);
    let incident = incident.with_context(|| format!("there is no incident {number}; the box has {count}"))?;
    client.print(incident, |it: &Incident| format!("{}\n{}\n", format_heading(it), it.text))
}

fn format_list(IncidentList { summary, incidents }: &IncidentList) -> String {
    let Some(summary) = summary else { return "There are no incidents.\n".into() };
    let rows = (1..)
        .zip(incidents)
        .map(|(number, it)| format!("{number}  {}   {}\n", format_heading(it), it.headline));
    format!("{summary}\n\n{}", String::from_iter(rows))
}

fn format_heading(
    Incident { screen, cause, time, first_time, count, restarts, withheld, .. }: &Incident,
) -> String {
    let notes = [
        (*count > 1).then(|| format!(", {count} times since {}", format_local(*first_time, "%F %T"))),
        (*restarts > 0).then(|| format!(", {}", pluralize(restarts, "restart"))),
        withheld.then(|| ", some of it withheld by the deny list".into()),
    ];
    let (time, cause) = (format_local(*time, "%F %T"), cause.to_string().replace('_', " "));
    format!("{time}  {screen}  {cause}{}\n", String::from_iter(notes.into_iter().flatten()))
}
