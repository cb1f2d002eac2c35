//! `afterimage task` creates, follows and steers background tasks.

use std::time::Duration;

use anyhow::{Result, bail};
use clap::Subcommand;
use serde_json::{Value, json};

use super::client::{Client, JsonLines};
use super::reply::{items, string};
use super::terminal::{print, print_json, sanitize, spinner};

/// The service bounds each run, so this guards against a frozen service or a task that nobody resumes.
const FOLLOW_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

#[derive(Subcommand)]
pub enum TaskCommand {
    /// List the latest tasks
    List,
    /// Queue a task, such as "turn on virtualisation in the BIOS"
    #[command(visible_alias = "create")]
    Add {
        #[arg(required = true)]
        goal: Vec<String>,
        /// Follow it to its end
        #[arg(long)]
        wait: bool,
    },
    /// Show a task and its steps
    Show { id: u64 },
    /// Follow a task to its end
    Wait { id: u64 },
    /// Replace a task's goal
    #[command(visible_alias = "update")]
    Steer {
        id: u64,
        #[arg(required = true)]
        goal: Vec<String>,
    },
    /// Stop a task
    Cancel { id: u64 },
    /// Answer a task that waits for you; for a confirmation, with yes or no
    Respond {
        id: u64,
        #[arg(required = true)]
        message: Vec<String>,
    },
}

pub async fn run(client: &Client, command: Option<TaskCommand>, json: bool) -> Result<()> {
    let route = |id, rest| format!("api/tasks/{id}{rest}");
    let command = command.unwrap_or(TaskCommand::List);
    let request = match &command {
        TaskCommand::List => client.get("api/tasks"),
        TaskCommand::Add { goal, .. } => client.post("api/tasks").json(&json!({"goal": goal.join(" ")})),
        TaskCommand::Show { id } => client.get(&route(id, "/episode")),
        TaskCommand::Wait { id } => client.get(&route(id, "")),
        TaskCommand::Steer { id, goal } => {
            client.patch(&route(id, "")).json(&json!({"goal": goal.join(" ")}))
        }
        TaskCommand::Cancel { id } => client.post(&route(id, "/cancel")),
        TaskCommand::Respond { id, message } => {
            client.post(&route(id, "/respond")).json(&json!({"user_message": message.join(" ")}))
        }
    };
    let mut reply = client.json(request).await?;
    let follows = matches!(command, TaskCommand::Add { wait: true, .. } | TaskCommand::Wait { .. });
    if follows {
        reply = follow(client, &reply["id"]).await?;
    }
    match reply["tasks"].as_array() {
        _ if json => print_json(&reply)?,
        Some(tasks) if tasks.is_empty() => print("There are no tasks.\n")?,
        Some(tasks) => print(&tasks.iter().rev().map(describe).collect::<String>())?,
        None => print(&describe(&reply))?,
    }
    if follows && reply["state"] != "completed" {
        bail!("the task was not completed");
    }
    Ok(())
}

async fn follow(client: &Client, id: &Value) -> Result<Value> {
    // The subscription comes before the first poll, so that no change is missed in between.
    let mut events = JsonLines::open(client, client.get("api/events").timeout(FOLLOW_TIMEOUT)).await?;
    let waiting = spinner(&format!("Task {id}"));
    let mut shown = Value::Null;
    loop {
        let task = client.json(client.get(&format!("api/tasks/{id}"))).await?;
        if task["result"].is_string() {
            return Ok(task);
        }
        if task["pending_action"].is_object() && task != shown {
            let hint = format!("{}  Answer with: afterimage task respond {id} ...", describe(&task));
            waiting.suspend(|| eprintln!("{}", sanitize(&hint)));
        }
        shown = task;
        loop {
            let Some(event) = events.next().await? else {
                bail!("the service went away before the task had ended")
            };
            match event["type"].as_str() {
                Some("task" | "missed") => break,
                Some("tool_call") if event["task_id"] == *id => {
                    waiting.set_message(sanitize(string(&event["name"])))
                }
                Some("tool_progress") if event["task_id"] == *id => {
                    waiting.set_message(sanitize(string(&event["message"])))
                }
                Some("tool_result") if event["task_id"] == *id => waiting.set_message("Thinking"),
                _ => {}
            }
        }
    }
}

fn describe(task: &Value) -> String {
    let mut lines =
        format!("{:>4}  {:<10}  {}\n", task["id"].to_string(), string(&task["state"]), string(&task["goal"]));
    let steps = items(&task["steps"]).map(|step| {
        let error = step["result"]["error"].as_str().map(|error| format!(": {error}")).unwrap_or_default();
        format!("{} {}{error}", string(&step["tool"]), step["arguments"])
    });
    let remarks = [&task["pending_action"]["message"], &task["result"]].into_iter().filter_map(Value::as_str);
    steps.chain(remarks.map(str::to_owned)).for_each(|line| lines += &format!("{:18}{line}\n", ""));
    lines
}
