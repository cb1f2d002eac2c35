//! `afterimage frame` and `afterimage clip` save an image or a video of the screen.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;
use protocol::Omission;
use reqwest::RequestBuilder;
use serde_json::json;

use super::client::Client;
use super::terminal::{is_stdout, sanitize, spinner};
use super::time::parse_time;

#[derive(Args)]
pub struct FrameArgs {
    /// So long before the last picture, such as 5 or 1m, not counting gaps in the signal
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    ago: Option<f64>,
    #[command(flatten)]
    saving: SaveArgs,
}

#[derive(Args)]
pub struct ClipArgs {
    /// How much to save, such as 20 or 1m [default: all that is kept]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    seconds: Option<f64>,
    #[command(flatten)]
    saving: SaveArgs,
}

#[derive(Args)]
pub struct SaveArgs {
    /// Which screen [default: the first]
    #[arg(long, value_name = "NAME")]
    pub screen: Option<String>,
    /// The file to write, or - for standard output [default: a new one, named by the time]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

pub async fn frame(client: &Client, FrameArgs { ago, saving }: FrameArgs) -> Result<()> {
    let extension = saving.output.as_deref().and_then(Path::extension).unwrap_or_default();
    let format =
        if ["jpg", "jpeg"].iter().any(|jpeg| extension.eq_ignore_ascii_case(jpeg)) { "jpeg" } else { "png" };
    let request = client.get("api/screen/frame").query(&[("format", format)]).query(&[("ago", ago)]);
    save(client, request, saving, format).await
}

pub async fn clip(client: &Client, ClipArgs { seconds, saving }: ClipArgs) -> Result<()> {
    save(client, client.get("api/screen/clip").query(&[("seconds", seconds)]), saving, "mp4").await
}

/// Nothing is written until everything has arrived, so a failure leaves an existing file as it was.
pub async fn save(client: &Client, request: RequestBuilder, saving: SaveArgs, extension: &str) -> Result<()> {
    let to_stdout = saving.output.as_deref().map_or(Ok(false), is_stdout)?;
    let waiting = spinner("Fetching");
    let response = client.send(request.query(&[("screen", saving.screen)])).await?;
    let header = response.headers().get(Omission::HEADER);
    let left_out: Vec<Omission> =
        header.map_or(Ok(Vec::new()), |it| serde_json::from_slice(it.as_bytes()))?;
    let bytes = response.bytes().await.map_err(|error| client.transport_error(error))?;
    drop(waiting);
    left_out.iter().for_each(|omission| eprintln!("{}", sanitize(&omission.message)));
    if to_stdout {
        return Ok(std::io::stdout().write_all(&bytes)?);
    }
    let time = jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S%.3f");
    let path = saving.output.clone().unwrap_or_else(|| format!("afterimage-{time}.{extension}").into());
    let file = if saving.output.is_some() { File::create(&path) } else { File::create_new(&path) };
    file.and_then(|mut file| file.write_all(&bytes))
        .map_err(|error| anyhow!("cannot write {}: {error}", path.display()))?;
    let mut saved = json!({"path": path.to_string_lossy(), "bytes": bytes.len()});
    if !left_out.is_empty() {
        saved["left_out"] = json!(left_out);
    }
    client.report(&saved, &format!("{}\n", path.display()))
}
