//! The foreground's hold on tasks, and a task's ways to wait for the user.

use base::evidence;
use base::evidence::Source;
use base::privacy::mask_cards;
use base::text::shorten;
use protocol::{TaskId, TaskView};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Access, Agent, Context, Nothing, Output, Tool, ToolError, lenient};
use crate::tasks::{Authority, Pause, Tasks};

const FOREGROUND: &[Agent] = &[Agent::Foreground];
const BACKGROUND: &[Agent] = &[Agent::Background];
const MOST_REQUEST_BYTES: usize = 1000;

pub struct Create(pub Tasks);
pub struct Update(pub Tasks);
pub struct Cancel(pub Tasks);
pub struct Query(pub Tasks);
pub struct Respond(pub Tasks);
pub struct RequestUserAction;
pub struct WaitForWakeup;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Goal {
    /// The whole goal, for someone who has not heard the conversation.
    goal: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGoal {
    #[serde(alias = "id", deserialize_with = "lenient::id")]
    task_id: i64,
    /// The whole new goal, not just what has changed.
    goal: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    #[serde(alias = "id", deserialize_with = "lenient::id")]
    task_id: i64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WhichOrAll {
    /// Leave it out for all that are outstanding.
    #[serde(default, alias = "id", deserialize_with = "lenient::number")]
    #[schemars(with = "i64", skip_serializing_if = "Option::is_none")]
    task_id: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    #[serde(alias = "id", deserialize_with = "lenient::id")]
    task_id: i64,
    /// What the user said, in brief.
    user_message: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// What the user is to do.
    message: String,
}

impl Tool for Create {
    const NAME: &'static str = "create_agent_task";
    const DESCRIPTION: &'static str = "Have the background agent do something on the computer with its keyboard \
        and mouse, or add the selected files to the vault. It returns at once, and you are told the result later. Do not repeat a task that is outstanding.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = FOREGROUND;
    type Arguments = Goal;

    async fn run(&self, Goal { goal }: Goal, _: Context) -> Result<Output, ToolError> {
        Ok(Output::facts(shown(&self.0.create(&goal).await?)))
    }
}

impl Tool for Update {
    const NAME: &'static str = "update_agent_task";
    const DESCRIPTION: &'static str =
        "Replace the goal of an outstanding task when the user changes their mind.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = FOREGROUND;
    type Arguments = NewGoal;

    async fn run(&self, NewGoal { task_id, goal }: NewGoal, context: Context) -> Result<Output, ToolError> {
        Ok(Output::facts(shown(&self.0.update(TaskId(task_id), &goal, authority(&context)).await?)))
    }
}

impl Tool for Cancel {
    const NAME: &'static str = "cancel_agent_task";
    const DESCRIPTION: &'static str = "Stop a task, or keep a finished one's result from being announced.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = FOREGROUND;
    type Arguments = Which;

    async fn run(&self, Which { task_id }: Which, _: Context) -> Result<Output, ToolError> {
        Ok(Output::facts(shown(&self.0.cancel(TaskId(task_id)).await?)))
    }
}

impl Tool for Query {
    const NAME: &'static str = "query_agent_task";
    const DESCRIPTION: &'static str = "Get one task's state and result, or list the outstanding tasks.";
    const ACCESS: Access = Access::Reads;
    const AGENTS: &'static [Agent] = FOREGROUND;
    type Arguments = WhichOrAll;

    async fn run(&self, WhichOrAll { task_id }: WhichOrAll, _: Context) -> Result<Output, ToolError> {
        // A model that must give some number gives 0.
        let Some(id) = task_id.filter(|&id| id != 0.0) else {
            let tasks = self.0.outstanding();
            return Ok(Output::facts(marked(json!({"tasks": tasks}), &tasks)));
        };
        Ok(Output::facts(shown(&self.0.get(TaskId(id as i64)).await?)))
    }
}

impl Tool for Respond {
    const NAME: &'static str = "response_user_action";
    const DESCRIPTION: &'static str =
        "Resume a task once the user says that they have done what it asked of them.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = FOREGROUND;
    type Arguments = Answer;

    async fn run(
        &self,
        Answer { task_id, user_message }: Answer,
        context: Context,
    ) -> Result<Output, ToolError> {
        // A model's account of what the user said is never the user's own word.
        let authority = if context.caller.agent().is_some() { Authority::Doubtful } else { Authority::User };
        Ok(Output::facts(shown(&self.0.respond(TaskId(task_id), &user_message, authority).await?)))
    }
}

impl Tool for RequestUserAction {
    const NAME: &'static str = "request_user_action";
    const DESCRIPTION: &'static str = "Pause until the user has done what only they can, such as entering a \
        password, plugging something in or making a choice.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    type Arguments = Request;

    async fn run(&self, Request { mut message }: Request, context: Context) -> Result<Output, ToolError> {
        if message.trim().is_empty() {
            return Err(ToolError::BadArguments("message: it must not be empty".into()));
        }
        shorten(&mut message, MOST_REQUEST_BYTES);
        pause(&context, Pause::UserAction(mask_cards(&message)))
    }
}

impl Tool for WaitForWakeup {
    const NAME: &'static str = "wait_for_wakeup";
    const DESCRIPTION: &'static str = "Pause, without telling the user, until they next wake the box.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    type Arguments = Nothing;

    async fn run(&self, _: Nothing, context: Context) -> Result<Output, ToolError> {
        pause(&context, Pause::Wakeup)
    }
}

fn pause(context: &Context, pause: Pause) -> Result<Output, ToolError> {
    context.caller.task().ok_or(ToolError::Refused("only a running task can pause"))?.pause(pause);
    Ok(Output::facts(json!({"paused": true})))
}

fn authority(context: &Context) -> Authority {
    if context.source == Source::User { Authority::User } else { Authority::Doubtful }
}

fn shown(task: &TaskView) -> Value {
    marked(json!(task), std::slice::from_ref(task))
}

/// What the background agent has to say, it has from the screen.
fn marked(mut facts: Value, tasks: &[TaskView]) -> Value {
    if tasks.iter().any(|task| task.result.is_some() || task.pending_action.is_some()) {
        facts[evidence::AUTHORIZED] = false.into();
    }
    facts
}
