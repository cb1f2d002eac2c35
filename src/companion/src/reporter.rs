//! Sends each change to the box, and keeps the status line true.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use crate::link::{Backoff, Link};
use crate::report::Report;
use crate::terminal::{Terminal, counted};
use crate::watch::Shared;

/// The box drops a report after ten seconds.
const HEARTBEAT: Duration = Duration::from_secs(3);

pub fn run(link: &Link, shared: &Shared, terminal: &Terminal) -> anyhow::Result<Infallible> {
    let mut backoff = Backoff::default();
    let mut sent = None;
    let mut last_problem = None;
    loop {
        let (report, remark) = await_news(shared, sent.take().as_ref());
        let Some(report) = report else {
            terminal.status("Not reporting: the desktop does not answer");
            continue;
        };
        match link.report(&report) {
            Ok(()) => {
                terminal.status(&describe(&report, remark));
                (sent, last_problem, backoff) = (Some(report), None, Backoff::default());
            }
            Err(error) if error.is_final() => return Err(error.into()),
            Err(error) => {
                let problem = Some(error.to_string());
                if problem != last_problem {
                    terminal.say(&format!("Cannot report: {error}"));
                    last_problem = problem;
                }
                terminal.status("Not reporting: trying the box again");
                backoff.wait();
            }
        }
    }
}

/// The present report, once it differs from the one sent or that one is due again.
fn await_news(shared: &Shared, sent: Option<&Report>) -> (Option<Report>, Option<&'static str>) {
    let due = Instant::now() + HEARTBEAT;
    let mut sight = shared.sight.lock();
    loop {
        let now = Instant::now();
        let report = sight.report(now);
        if report.as_ref() != sent || now >= due {
            return (report, sight.remark());
        }
        shared.seen.wait_until(&mut sight, due);
    }
}

/// No title or name goes in, since the box would read it off the screen whatever is in front.
fn describe(report: &Report, remark: Option<&str>) -> String {
    let windows = counted(report.windows.len(), "window");
    match remark {
        _ if report.locked => "Reporting only that the screen is locked".into(),
        Some(remark) => format!("Reporting {windows}, no files: {remark}"),
        None => format!("Reporting {windows}, {} selected", counted(report.selected.len(), "file")),
    }
}
