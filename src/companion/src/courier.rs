//! Waits for the box to want a selected file, and hands it over or says why not.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fs::File;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::link::{Backoff, Link, LinkError, Wanted};
use crate::selection::{self, Refusal, Selection, name_of};
use crate::terminal::{Keyboard, Terminal, counted};
use crate::watch::Shared;

/// The box waits a minute for a file to begin.
const TIME_TO_ANSWER: Duration = Duration::from_secs(50);
/// Keeps a box that never waits from making a busy loop.
const SHORTEST_ROUND: Duration = Duration::from_millis(50);

pub struct Courier {
    link: Arc<Link>,
    shared: Arc<Shared>,
    terminal: Terminal,
    /// Present if the user is to be asked here too.
    keyboard: Option<Keyboard>,
    decision: Option<Decision>,
}

/// The user's answer holds for each file of that selection once. A box that wants one again asks anew.
struct Decision {
    selection: String,
    outcome: Result<(), Refusal>,
    used_for: BTreeSet<usize>,
}

impl Courier {
    pub fn new(link: Arc<Link>, shared: Arc<Shared>, terminal: Terminal, confirm_here: bool) -> Self {
        Self { link, shared, terminal, keyboard: confirm_here.then(Keyboard::listen), decision: None }
    }

    pub fn run(mut self) -> anyhow::Result<Infallible> {
        let mut backoff = Backoff::default();
        loop {
            let began = Instant::now();
            match self.link.wanted().and_then(|wanted| wanted.map_or(Ok(()), |it| self.answer(&it))) {
                Ok(()) => backoff = Backoff::default(),
                Err(error) if error.is_final() => return Err(error.into()),
                // The reporter tells the user of a box that is away.
                Err(_) => backoff.wait(),
            }
            sleep(SHORTEST_ROUND.saturating_sub(began.elapsed()));
        }
    }

    fn answer(&mut self, wanted: &Wanted) -> Result<(), LinkError> {
        let (name, file, length) = match self.fetch(wanted) {
            Ok(fetched) => fetched,
            Err(refusal) => {
                self.terminal.say(&format!("Refused the box a file: {refusal}"));
                return self.link.refuse(&wanted.id, &refusal);
            }
        };
        let outcome = self.link.hand_over(&wanted.id, file, length);
        self.terminal.say(&match &outcome {
            Ok(()) => format!("Handed over {name} ({})", counted(length, "byte")),
            Err(error) => format!("Sent {name}, but it was not taken: {error}"),
        });
        outcome
    }

    fn fetch(&mut self, wanted: &Wanted) -> Result<(String, File, u64), Refusal> {
        let selection = self.offer(wanted)?;
        let path = selection.paths.get(wanted.index).ok_or(Refusal::NoSuchIndex)?;
        self.confirm(&selection, wanted.index)?;
        // The user may have been long in answering.
        self.offer(wanted)?;
        let (file, length) = selection::open(path)?;
        Ok((name_of(path), file, length))
    }

    fn offer(&self, wanted: &Wanted) -> Result<Selection, Refusal> {
        self.shared.sight.lock().offer(&wanted.selection, Instant::now())
    }

    fn confirm(&mut self, selection: &Selection, index: usize) -> Result<(), Refusal> {
        let Some(keyboard) = &self.keyboard else { return Ok(()) };
        if let Some(decision) = &mut self.decision
            && decision.selection == selection.id
            && decision.used_for.insert(index)
        {
            return decision.outcome;
        }
        for path in &selection.paths {
            self.terminal.say(&format!("  {}", path.display()));
        }
        let question = format!("Hand {} to the box?", counted(selection.paths.len(), "file"));
        let outcome = match self.terminal.ask(&question, keyboard, TIME_TO_ANSWER) {
            Some(true) => Ok(()),
            Some(false) => Err(Refusal::Declined),
            None => Err(Refusal::Unconfirmed),
        };
        self.decision = Some(Decision { selection: selection.id.clone(), outcome, used_for: [index].into() });
        outcome
    }
}
