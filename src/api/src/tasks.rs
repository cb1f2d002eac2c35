//! `/api/tasks`, and the log of actions.

use agents::tasks::{Authority, Episodes, Side, StoredStep};
use axum::Json;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::response::Response;
use protocol::{Action, TaskId, TaskView};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::Body;
use crate::{Routes, Shared, output};

type Which<T = TaskId> = Result<Path<T>, PathRejection>;
type Reply = Result<Json<TaskView>, ApiError>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Goal {
    goal: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    user_message: String,
}

#[derive(Serialize, ToSchema)]
struct TaskList {
    tasks: Vec<TaskView>,
}

#[derive(Serialize, ToSchema)]
struct Episode {
    #[serde(flatten)]
    task: TaskView,
    steps: Vec<EpisodeStep>,
}

#[derive(Serialize, ToSchema)]
struct EpisodeStep {
    #[serde(flatten)]
    step: StoredStep,
    #[serde(skip_serializing_if = "Option::is_none")]
    before_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after_url: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ActionList {
    actions: Vec<Action>,
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list, create))
        .routes(routes!(show, update))
        .routes(routes!(cancel))
        .routes(routes!(respond))
        .routes(routes!(episode))
        .routes(routes!(picture))
        .routes(routes!(actions))
}

/// The latest tasks, newest first
#[utoipa::path(get, path = "/api/tasks", responses((status = OK, body = TaskList)))]
async fn list(parts: Shared) -> Result<Json<TaskList>, ApiError> {
    Ok(Json(TaskList { tasks: parts.tasks.latest().await? }))
}

/// Give the background agent a task
#[utoipa::path(post, path = "/api/tasks", request_body = Goal, responses((status = OK, body = TaskView)))]
async fn create(parts: Shared, Body(Goal { goal }): Body<Goal>) -> Reply {
    if parts.models.is_none() {
        return Err(ApiError::unavailable("no_model", "a task needs a model; set `url` in [model]"));
    }
    Ok(Json(parts.tasks.create(&goal).await?))
}

/// One task
#[utoipa::path(get, path = "/api/tasks/{id}", params(("id" = i64, Path)),
    responses((status = OK, body = TaskView)))]
async fn show(parts: Shared, id: Which) -> Reply {
    Ok(Json(parts.tasks.get(known(id)?).await?))
}

/// Give a task a new goal
#[utoipa::path(patch, path = "/api/tasks/{id}", params(("id" = i64, Path)), request_body = Goal,
    responses((status = OK, body = TaskView)))]
async fn update(parts: Shared, id: Which, Body(Goal { goal }): Body<Goal>) -> Reply {
    Ok(Json(parts.tasks.update(known(id)?, &goal, Authority::User).await?))
}

/// Stop a task
#[utoipa::path(post, path = "/api/tasks/{id}/cancel", params(("id" = i64, Path)),
    responses((status = OK, body = TaskView)))]
async fn cancel(parts: Shared, id: Which) -> Reply {
    Ok(Json(parts.tasks.cancel(known(id)?).await?))
}

/// Answer what a task has asked
#[utoipa::path(post, path = "/api/tasks/{id}/respond", params(("id" = i64, Path)), request_body = Answer,
    responses((status = OK, body = TaskView)))]
async fn respond(parts: Shared, id: Which, Body(Answer { user_message }): Body<Answer>) -> Reply {
    Ok(Json(parts.tasks.respond(known(id)?, &user_message, Authority::User).await?))
}

/// What a task did, step by step
#[utoipa::path(get, path = "/api/tasks/{id}/episode", params(("id" = i64, Path)),
    responses((status = OK, body = Episode)))]
async fn episode(parts: Shared, id: Which) -> Result<Json<Episode>, ApiError> {
    let task = parts.tasks.get(known(id)?).await?;
    let steps = Episodes(parts.store.clone()).steps(task.id).await?.into_iter().map(|step| {
        let url = |side| format!("/api/tasks/{}/episode/{}/{side}", task.id, step.id);
        let (before_url, after_url) = step.has_pictures.then(|| (url("before"), url("after"))).unzip();
        EpisodeStep { step, before_url, after_url }
    });
    Ok(Json(Episode { steps: steps.collect(), task }))
}

/// The screen before or after a step
#[utoipa::path(get, path = "/api/tasks/{id}/episode/{step}/{side}",
    params(("id" = i64, Path), ("step" = i64, Path), ("side" = inline(Side), Path)),
    responses((status = OK, content(("image/jpeg")))))]
async fn picture(parts: Shared, which: Which<(TaskId, i64, Side)>) -> Result<Response, ApiError> {
    let (task, step, side) = known(which)?;
    let picture = Episodes(parts.store.clone()).picture(task, step, side).await?;
    picture
        .map(output::picture)
        .ok_or_else(|| ApiError::not_found("there is no such picture; only recent steps keep theirs"))
}

/// The latest input that was sent to the computer
#[utoipa::path(get, path = "/api/actions", responses((status = OK, body = ActionList)))]
async fn actions(parts: Shared) -> Result<Json<ActionList>, ApiError> {
    Ok(Json(ActionList { actions: parts.control.log.latest().await? }))
}

fn known<T>(which: Which<T>) -> Result<T, ApiError> {
    which.map(|Path(it)| it).map_err(|_| ApiError::not_found("there is no such task; an id is a number"))
}
