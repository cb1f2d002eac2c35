//! Sends each change to the box, and keeps the status line up to date.

use std::convert::Infallible;
use std::thread::sleep;
use std::time::{Duration, Instant};

use protocol::companion::CompanionReport;

use crate::client::{Client, retry_delays};
use crate::pairing::PairingStore;
use crate::selection::SelectionError;
use crate::terminal::{Terminal, pluralize};
use crate::watch::SharedState;

/// The box drops a report after ten seconds.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(3);

pub fn run(
    client: &Client,
    store: &PairingStore,
    shared: &SharedState,
    terminal: &Terminal,
) -> anyhow::Result<Infallible> {
    let mut stored = store.load()?;
    let mut backoff = retry_delays();
    let mut sent = None;
    let mut last_problem = None;
    loop {
        let (report, selection_problem) = wait_for_report(shared, sent.take().as_ref());
        let Some(report) = report else {
            terminal.set_status("Not reporting: the desktop does not answer");
            continue;
        };
        match client.report(&report) {
            Ok(()) => {
                // The box has turned to HTTPS since the pairing.
                if client.pairing().certificate != stored.certificate {
                    stored = client.pairing();
                    store.save(&stored)?;
                    terminal.log(&stored.describe_trust());
                }
                terminal.set_status(&status_line(&report, selection_problem));
                sent = Some(report);
                last_problem = None;
                backoff = retry_delays();
            }
            Err(error) if error.is_fatal() => return Err(error.into()),
            Err(error) => {
                let problem = Some(error.to_string());
                if problem != last_problem {
                    terminal.log(&format!("Cannot report: {error}"));
                    last_problem = problem;
                }
                terminal.set_status("Not reporting: trying the box again");
                sleep(backoff.next().expect("the delays never end"));
            }
        }
    }
}

/// Waits until the report differs from `sent` or a heartbeat is due.
fn wait_for_report(
    shared: &SharedState,
    sent: Option<&CompanionReport>,
) -> (Option<CompanionReport>, Option<SelectionError>) {
    let due = Instant::now() + HEARTBEAT_INTERVAL;
    let mut state = shared.state.lock();
    loop {
        let now = Instant::now();
        let report = state.report(now);
        if report.as_ref() != sent || now >= due {
            return (report, state.selection_problem);
        }
        shared.changed.wait_until(&mut state, due);
    }
}

/// Titles and file names are left out, since the box would read them off the screen whatever is in front.
fn status_line(report: &CompanionReport, selection_problem: Option<SelectionError>) -> String {
    let windows = pluralize(report.windows().count(), "window");
    match selection_problem {
        _ if report.locked == Some(true) => "Reporting only that the screen is locked".into(),
        Some(problem) => format!("Reporting {windows}, no files: {problem}"),
        None => format!("Reporting {windows}, {} selected", pluralize(report.selected().len(), "file")),
    }
}
