//! `afterimage watch` manages watches, and `afterimage wait` waits for a condition.

use std::time::Duration;

use anyhow::{Result, bail};
use api::{WaitRequest, WatchList};
use clap::{ArgGroup, Args, Subcommand};
use protocol::{Seconds, WaitResponse};
use screen::watch::{Reaction, Trigger, Watch, WatchSpec};

use super::client::{Client, parse};
use super::terminal::{lines_or, spinner};

/// The client waits this much longer than the timeout that it gives the service.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(30);

/// This error has its own exit code, so that a script can tell it from a failure.
#[derive(Debug, thiserror::Error)]
#[error("that did not happen within {0} s")]
pub struct WaitTimeoutError(u32);

impl WaitTimeoutError {
    /// The `timeout` command exits with the same code.
    pub const EXIT_CODE: u8 = 124;
}

#[derive(Args)]
#[group(skip)]
#[command(group(ArgGroup::new("condition").args(["text", "gone", "still", "no_signal"])))]
pub struct Condition {
    /// When this text appears
    #[arg(long)]
    text: Option<String>,
    /// When this text goes
    #[arg(long, value_name = "TEXT")]
    gone: Option<String>,
    /// When the screen has been still for so long
    #[arg(long, value_name = "SECONDS")]
    still: Option<f64>,
    /// When the signal drops
    #[arg(long)]
    no_signal: bool,
    /// Which screen [default: the first]
    #[arg(long, value_name = "NAME", requires = "condition")]
    screen: Option<String>,
}

#[derive(Args)]
pub struct WatchArgs {
    #[command(subcommand)]
    command: Option<WatchCommand>,
    #[command(flatten)]
    condition: Condition,
    /// Then keep the clip, instead of saying so
    #[arg(long, requires = "condition")]
    clip: bool,
    /// Then call this [[webhook]] of the configuration
    #[arg(long, value_name = "NAME", requires = "condition", conflicts_with = "clip")]
    webhook: Option<String>,
    /// Every time, and not just the next
    #[arg(long, requires = "condition")]
    repeat: bool,
}

#[derive(Subcommand)]
enum WatchCommand {
    /// List the watches
    List,
    /// End a watch
    #[command(visible_alias = "remove")]
    Cancel { id: u64 },
}

#[derive(Args)]
#[command(mut_group("condition", |group| group.required(true)))]
pub struct WaitArgs {
    #[command(flatten)]
    condition: Condition,
    /// Give up after so long, with exit code 124
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u32,
}

impl Condition {
    fn into_spec(self) -> Option<WatchSpec> {
        let when = match self {
            Self { text: Some(_), .. } => Trigger::TextAppears,
            Self { gone: Some(_), .. } => Trigger::TextGoes,
            Self { still: Some(_), .. } => Trigger::Still,
            Self { no_signal: true, .. } => Trigger::SignalLost,
            _ => return None,
        };
        let text = self.text.or(self.gone);
        let screen = self.screen.map(Into::into);
        let then = Reaction::default();
        Some(WatchSpec { when, text, seconds: self.still, screen, then, webhook: None, repeat: false })
    }
}

pub async fn watch(client: &Client, watch: WatchArgs) -> Result<()> {
    match (watch.command, watch.condition.into_spec()) {
        (Some(_), Some(_)) => bail!("a condition makes a new watch, and cannot go with `list` or `cancel`"),
        (Some(WatchCommand::Cancel { id }), None) => {
            client.confirm(client.delete(&format!("api/watches/{id}")), "Ended.\n").await
        }
        (None, Some(spec)) => {
            let then = if watch.clip { Reaction::Clip } else { Reaction::Speak };
            let spec = WatchSpec { then, repeat: watch.repeat, webhook: watch.webhook, ..spec };
            client.show(client.post("api/watches").json(&spec), format_watch).await
        }
        _ => client.show(client.get("api/watches"), format_watches).await,
    }
}

pub async fn wait(client: &Client, WaitArgs { condition, timeout }: WaitArgs) -> Result<()> {
    let WatchSpec { when, text, seconds, screen, .. } =
        condition.into_spec().expect("the parser asks for a condition");
    let limit = Duration::from_secs(timeout.into());
    let body = WaitRequest { when, text, seconds, screen, timeout: Some(Seconds(limit)) };
    let waiting = spinner("Watching the screen");
    let reply = client.json(client.post("api/wait").json(&body).timeout(limit + TIMEOUT_MARGIN)).await?;
    drop(waiting);
    client.report(&reply, "")?;
    if parse::<WaitResponse>(&reply)?.met { Ok(()) } else { Err(WaitTimeoutError(timeout).into()) }
}

fn format_watches(WatchList { watches }: &WatchList) -> String {
    lines_or(watches.iter().map(format_watch), "There are no watches.")
}

fn format_watch(Watch { id, description, .. }: &Watch) -> String {
    format!("{id:>4}  {description}\n")
}
