//! Writes to the ledger in order, so that the conversation never waits for the disk.

use std::sync::Arc;
use std::time::Duration;

use base::evidence::Clearance;
use base::privacy::WITHHELD;
use models::Message;
use protocol::{ChatState, Outcome};
use tokio::sync::{mpsc, oneshot};

use super::desk::Desk;
use super::history::Exchange;
use super::ledger::Ledger;
use crate::tasks::Tasks;

/// Whoever cancels is waiting, and wants no answer kept.
const PATIENCE_AFTER_CANCEL: Duration = Duration::from_millis(200);

pub enum Note {
    Open {
        id: String,
        question: String,
    },
    Reword {
        id: String,
        question: String,
    },
    Abridge(Exchange),
    /// That news was delivered is stored after the turn which delivered it.
    Tasks(Tasks),
    /// The request ends once its tools have let go of everything, and this is stored.
    Close {
        id: String,
        outcome: Outcome,
        remembered: Option<Vec<Message>>,
        clearance: Clearance,
        rested: oneshot::Receiver<()>,
    },
}

/// A request makes a few notes and holds its place at the desk until the last, which bounds the queue.
pub struct Scribe(mpsc::UnboundedSender<Note>);

impl Scribe {
    pub fn start(ledger: Ledger, desk: Arc<Desk>) -> Self {
        let (notes, mut to_write) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(note) = to_write.recv().await {
                let written = match note {
                    Note::Open { id, question } => ledger.open(&id, &question).await.map(drop),
                    Note::Reword { id, question } => ledger.reword(id, question).await,
                    Note::Abridge(exchange) => ledger.abridge(exchange).await,
                    Note::Tasks(tasks) => tasks.store().await,
                    Note::Close { id, outcome, remembered, clearance, rested } => {
                        let closing = async {
                            if is_cleared(&clearance, outcome.state, &desk).await {
                                return ledger.close(&id, &outcome, remembered).await;
                            }
                            desk.keep_unstored(&id, outcome.clone());
                            ledger.close(&id, &withheld(&outcome), None).await
                        };
                        let (written, _) = tokio::join!(closing, rested);
                        desk.end(&id, outcome);
                        written
                    }
                };
                if let Err(error) = written {
                    tracing::error!("part of the conversation could not be stored: {error}");
                }
            }
        });
        Self(notes)
    }

    pub fn note(&self, note: Note) {
        let _ = self.0.send(note);
    }
}

async fn is_cleared(clearance: &Clearance, state: ChatState, desk: &Desk) -> bool {
    clearance.prepare();
    let given_up = async {
        if state != ChatState::Cancelled {
            desk.shutdown.cancelled().await;
        }
        tokio::time::sleep(PATIENCE_AFTER_CANCEL).await;
    };
    tokio::select! {
        is_granted = clearance.is_granted() => is_granted,
        () = given_up => false,
    }
}

fn withheld(Outcome { state, response, error, .. }: &Outcome) -> Outcome {
    let response = if response.is_empty() { String::new() } else { WITHHELD.into() };
    Outcome { state: *state, response, evidence: Vec::new(), error: error.clone() }
}
