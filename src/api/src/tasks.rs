//! `/api/tasks`, and the log of actions.

use agents::tasks::{Authority, Episodes, Side, StoredStep};
use axum::Json;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::response::Response;
use protocol::{ActionRecord, TaskId, TaskView};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::Body;
use crate::{AppState, Routes, output};

type TaskPath<T = TaskId> = Result<Path<T>, PathRejection>;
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
    actions: Vec<ActionRecord>,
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
async fn list(app: AppState) -> Result<Json<TaskList>, ApiError> {
    Ok(Json(TaskList { tasks: app.tasks.latest().await? }))
}

/// Give the background agent a task
#[utoipa::path(post, path = "/api/tasks", request_body = Goal, responses((status = OK, body = TaskView)))]
async fn create(app: AppState, Body(Goal { goal }): Body<Goal>) -> Reply {
    if app.models.is_none() {
        return Err(ApiError::unavailable("no_model", "a task needs a model; set `url` in [model]"));
    }
    Ok(Json(app.tasks.create(&goal).await?))
}

/// One task
#[utoipa::path(get, path = "/api/tasks/{id}", params(("id" = i64, Path)),
    responses((status = OK, body = TaskView)))]
async fn show(app: AppState, id: TaskPath) -> Reply {
    Ok(Json(app.tasks.get(path_params(id)?).await?))
}

/// Give a task a new goal
#[utoipa::path(patch, path = "/api/tasks/{id}", params(("id" = i64, Path)), request_body = Goal,
    responses((status = OK, body = TaskView)))]
async fn update(app: AppState, id: TaskPath, Body(Goal { goal }): Body<Goal>) -> Reply {
    Ok(Json(app.tasks.update(path_params(id)?, &goal, Authority::User).await?))
}

/// Stop a task
#[utoipa::path(post, path = "/api/tasks/{id}/cancel", params(("id" = i64, Path)),
    responses((status = OK, body = TaskView)))]
async fn cancel(app: AppState, id: TaskPath) -> Reply {
    Ok(Json(app.tasks.cancel(path_params(id)?).await?))
}

/// Answer what a task has asked
#[utoipa::path(post, path = "/api/tasks/{id}/respond", params(("id" = i64, Path)), request_body = Answer,
    responses((status = OK, body = TaskView)))]
async fn respond(app: AppState, id: TaskPath, Body(Answer { user_message }): Body<Answer>) -> Reply {
    Ok(Json(app.tasks.respond(path_params(id)?, &user_message, Authority::User).await?))
}

/// What a task did, step by step
#[utoipa::path(get, path = "/api/tasks/{id}/episode", params(("id" = i64, Path)),
    responses((status = OK, body = Episode)))]
async fn episode(app: AppState, id: TaskPath) -> Result<Json<Episode>, ApiError> {
    let task = app.tasks.get(path_params(id)?).await?;
    let steps = Episodes(app.store.clone()).steps(task.id).await?.into_iter().map(|step| {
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
async fn picture(app: AppState, which: TaskPath<(TaskId, i64, Side)>) -> Result<Response, ApiError> {
    let (task, step, side) = path_params(which)?;
    let picture = Episodes(app.store.clone()).image(task, step, side).await?;
    picture
        .map(output::image)
        .ok_or_else(|| ApiError::not_found("there is no such picture; only recent steps keep theirs"))
}

/// The latest input that was sent to the computer
#[utoipa::path(get, path = "/api/actions", responses((status = OK, body = ActionList)))]
async fn actions(app: AppState) -> Result<Json<ActionList>, ApiError> {
    Ok(Json(ActionList { actions: app.control.log.latest().await? }))
}

fn path_params<T>(which: TaskPath<T>) -> Result<T, ApiError> {
    which.map(|Path(it)| it).map_err(|_| ApiError::not_found("there is no such task; an id is a number"))
}
