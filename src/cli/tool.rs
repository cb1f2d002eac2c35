//! `afterimage tool` lists the tools, or calls one.

use std::time::Duration;

use agents::tools::VIDEO_ANALYZER;
use anyhow::{Context, Result};
use clap::Args;
use library::analysis::AnalysisState;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::client::{Client, escape, parse};
use super::terminal::{print_json, spinner};
use super::time::parse_time;

/// This is longer than any tool may take.
const CALL_TIMEOUT: Duration = Duration::from_secs(1000);
/// These arguments are numbers of seconds in every tool that has them.
const DURATION_ARGUMENTS: [&str; 4] = ["seconds", "ago", "start", "end"];

#[derive(Args)]
pub struct ToolArgs {
    /// The tool to call
    name: Option<String>,
    /// One JSON object, or pairs such as query=error or seconds=1m
    arguments: Vec<String>,
}

#[derive(Deserialize)]
struct ToolList {
    tools: Vec<Tool>,
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    description: String,
    parameters: Value,
}

#[derive(Deserialize)]
struct AnalysisOutcome {
    state: AnalysisState,
}

pub async fn run(client: &Client, ToolArgs { name, arguments }: ToolArgs) -> Result<()> {
    let listing = client.json(client.get("api/tools")).await?;
    let Some(name) = name else {
        return client.print(&listing, |ToolList { tools }| tools.iter().map(describe).collect());
    };
    let ToolList { tools } = parse(&listing)?;
    let schema = tools.iter().find(|tool| tool.name == name).map_or(&Value::Null, |tool| &tool.parameters);
    let waiting = spinner(&name);
    let request = client.post(&format!("api/tools/{}", escape(&name))).timeout(CALL_TIMEOUT);
    let result = client.json(request.body(request_body(&arguments, schema)?)).await?;
    drop(waiting);
    print_json(&result)?;
    let has_failed = matches!(parse(&result), Ok(AnalysisOutcome { state: AnalysisState::Failed }));
    anyhow::ensure!(!(name == VIDEO_ANALYZER && has_failed), "nothing could be analysed");
    Ok(())
}

fn describe(Tool { name, description, parameters }: &Tool) -> String {
    let names = parameters["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    format!("{name}({})\n    {description}\n", Vec::from_iter(names).join(", "))
}

/// A pair's value is a string where the schema wants one, and otherwise JSON if it parses as JSON.
fn request_body(arguments: &[String], schema: &Value) -> Result<String> {
    if let [object] = arguments
        && object.trim_start().starts_with('{')
    {
        return Ok(object.clone());
    }
    let mut fields = Map::new();
    for pair in arguments {
        let (key, value) = pair
            .split_once('=')
            .with_context(|| format!("'{pair}' is neither KEY=VALUE nor a JSON object"))?;
        let is_text = schema["properties"][key]["type"] == "string";
        let parsed = serde_json::from_str(value).ok().filter(|_| !is_text);
        let seconds = || {
            parse_time(value).ok().filter(|_| !is_text && DURATION_ARGUMENTS.contains(&key)).map(Value::from)
        };
        fields.insert(key.to_owned(), parsed.or_else(seconds).unwrap_or_else(|| value.into()));
    }
    Ok(Value::Object(fields).to_string())
}
