//! `afterimage key`, `type` and `click` work the computer by hand. Ending the command stops its input.

use std::io::{IsTerminal, Read};
use std::time::Duration;

use agents::control::{Button, PointerAction, PointerRequest, Repeat};
use anyhow::{Context, Result, anyhow, ensure};
use base::text::{UTF_8, decode, unify_line_ends};
use clap::{ArgGroup, Args, ValueEnum};
use devices::hid::{InputError, MAX_TEXT_CHARS};
use protocol::{Chords, KeysRequest, KeysResponse, TextRequest};
use serde::Serialize;
use serde_json::Value;

use super::client::{Client, parse};
use super::terminal::spinner;
use super::time::{parse_time, to_seconds};
use super::watch::WaitTimeoutError;

/// The service bounds every input, and the slowest text takes hours.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(86_400);
/// This holds the longest text in any encoding, with a byte order mark.
const MAX_INPUT_BYTES: usize = 4 * (MAX_TEXT_CHARS + 1);

#[derive(Args)]
pub struct KeyArgs {
    /// Keys or chords to press in turn, such as f2, down, enter or ctrl+alt+delete
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<String>,
    /// Keep each key down for so long, such as 3s
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    hold: Option<f64>,
    /// Wait so long between keys
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    delay: Option<f64>,
    /// Repeat the keys until this text appears, also while the computer starts
    #[arg(long, value_name = "TEXT")]
    until: Option<String>,
    /// The time from one press to the next [default: 200ms]
    #[arg(long, value_name = "TIME", value_parser = parse_time, requires = "until")]
    every: Option<f64>,
    /// Give up after so long, with exit code 124 [default: 1m]
    #[arg(long, value_name = "TIME", value_parser = parse_time, requires = "until")]
    timeout: Option<f64>,
}

#[derive(Args)]
pub struct TypeArgs {
    /// What to type [default: standard input, with each line end as Enter]
    text: Vec<String>,
    /// Keep it out of every record. At a terminal, ask for it without showing it
    #[arg(long)]
    secret: bool,
    /// End with Enter
    #[arg(long)]
    enter: bool,
    /// Wait so long between keys, such as 50ms
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    delay: Option<f64>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("target").args(["text", "at"]).required(true)))]
pub struct ClickArgs {
    /// The text to click
    text: Vec<String>,
    /// The point to click, in the screen's pixels
    #[arg(long, value_name = "X,Y", value_parser = parse_point)]
    at: Option<[u32; 2]>,
    /// Which button
    #[arg(long, default_value = "left")]
    button: ButtonName,
    /// Click twice
    #[arg(long)]
    double: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ButtonName {
    Left,
    Right,
    Middle,
}

pub async fn key(
    client: &Client,
    KeyArgs { keys, hold, delay, until, every, timeout }: KeyArgs,
) -> Result<()> {
    let patience = timeout.unwrap_or(Repeat::DEFAULT_TIMEOUT.as_secs_f64());
    let [hold, delay, every, timeout] = [hold, delay, every, timeout].map(|time| time.map(to_seconds));
    let request = KeysRequest { keys: Chords::Several(keys), hold, delay, until, every, timeout };
    let KeysResponse { met, .. } = parse(&send(client, "keys", &request, "Pressing").await?)?;
    ensure!(met != Some(false), WaitTimeoutError(patience));
    Ok(())
}

pub async fn type_text(client: &Client, TypeArgs { text, secret, enter, delay }: TypeArgs) -> Result<()> {
    let mut text = if text.is_empty() { read_text(secret)? } else { text.join(" ") };
    if enter && !text.ends_with('\n') {
        text.push('\n');
    }
    let request = TextRequest { text, secret, delay: delay.map(to_seconds) };
    send(client, "text", &request, "Typing").await.map(drop)
}

pub async fn click(client: &Client, ClickArgs { text, at, button, double }: ClickArgs) -> Result<()> {
    let request = PointerRequest {
        action: if double { PointerAction::DoubleClick } else { PointerAction::Click },
        text: Some(text.join(" ")),
        x: at.map(|[x, _]| x.into()),
        y: at.map(|[_, y]| y.into()),
        button: Some(match button {
            ButtonName::Left => Button::Left,
            ButtonName::Right => Button::Right,
            ButtonName::Middle => Button::Middle,
        }),
        ..PointerRequest::default()
    };
    send(client, "pointer", &request, "Clicking").await.map(drop)
}

async fn send(client: &Client, route: &str, request: &impl Serialize, activity: &str) -> Result<Value> {
    let waiting = spinner(activity);
    let request = client.post(&format!("api/input/{route}")).json(request).timeout(REQUEST_TIMEOUT);
    let reply = client.json(request).await?;
    drop(waiting);
    client.report(&reply, "")?;
    Ok(reply)
}

fn read_text(is_secret: bool) -> Result<String> {
    let input = std::io::stdin();
    if input.is_terminal() && is_secret {
        eprint!("The secret: ");
        return Ok(console::Term::stderr().read_secure_line()?);
    } else if input.is_terminal() {
        eprintln!("Write the text, and end it with Ctrl+D.");
    }
    let mut bytes = Vec::new();
    input
        .take(MAX_INPUT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .context("standard input cannot be read")?;
    ensure!(bytes.len() <= MAX_INPUT_BYTES, InputError::TooLong);
    // A guess at another encoding could type a wrong password.
    let text = decode(&bytes, Some(UTF_8));
    ensure!(
        !text.contains([char::REPLACEMENT_CHARACTER, '\0']),
        "standard input is neither UTF-8 nor UTF-16 with a byte order mark; nothing was typed"
    );
    Ok(unify_line_ends(&text))
}

fn parse_point(typed: &str) -> Result<[u32; 2]> {
    let parse = |(x, y): (&str, &str)| Some([x.trim().parse().ok()?, y.trim().parse().ok()?]);
    typed.split_once(',').and_then(parse).ok_or_else(|| anyhow!("expected a point such as 640,360"))
}
