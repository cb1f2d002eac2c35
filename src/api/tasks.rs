//! `/api/tasks`, and the log of actions.

use std::sync::Arc;

use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::ApiError;
use super::input::Body;
use super::{Parts, Shared, screen};
use crate::events::{TaskId, TaskView};
use crate::tasks::{Authority, Episodes, Side};

type Which<T = TaskId> = Result<Path<T>, PathRejection>;
type Reply = Result<Json<TaskView>, ApiError>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Goal {
    goal: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    user_message: String,
}

pub fn routes() -> Router<Arc<Parts>> {
    Router::new()
        .route("/api/tasks", get(list).post(create))
        .route("/api/tasks/{id}", get(show).patch(update))
        .route("/api/tasks/{id}/cancel", post(cancel))
        .route("/api/tasks/{id}/respond", post(respond))
        .route("/api/tasks/{id}/episode", get(episode))
        .route("/api/tasks/{id}/episode/{step}/{side}", get(picture))
        .route("/api/actions", get(actions))
}

async fn list(parts: Shared) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"tasks": parts.tasks.latest().await?})))
}

async fn create(parts: Shared, Body(Goal { goal }): Body<Goal>) -> Reply {
    if parts.models.is_none() {
        return Err(ApiError::unavailable("no_model", "a task needs a model; set `url` in [model]"));
    }
    Ok(Json(parts.tasks.create(&goal).await?))
}

async fn show(parts: Shared, id: Which) -> Reply {
    Ok(Json(parts.tasks.get(known(id)?).await?))
}

async fn update(parts: Shared, id: Which, Body(Goal { goal }): Body<Goal>) -> Reply {
    Ok(Json(parts.tasks.update(known(id)?, &goal, Authority::User).await?))
}

async fn cancel(parts: Shared, id: Which) -> Reply {
    Ok(Json(parts.tasks.cancel(known(id)?).await?))
}

async fn respond(parts: Shared, id: Which, Body(Answer { user_message }): Body<Answer>) -> Reply {
    Ok(Json(parts.tasks.respond(known(id)?, &user_message, Authority::User).await?))
}

async fn episode(parts: Shared, id: Which) -> Result<Json<Value>, ApiError> {
    let task = parts.tasks.get(known(id)?).await?;
    let steps = Episodes(parts.store.clone()).steps(task.id).await?.into_iter().map(|step| {
        let mut shown = json!(step);
        for side in ["before", "after"].into_iter().filter(|_| step.has_pictures) {
            shown[format!("{side}_url")] =
                format!("/api/tasks/{}/episode/{}/{side}", task.id, step.id).into();
        }
        shown
    });
    let mut episode = json!(task);
    episode["steps"] = steps.collect();
    Ok(Json(episode))
}

async fn picture(parts: Shared, which: Which<(TaskId, i64, Side)>) -> Result<Response, ApiError> {
    let (task, step, side) = known(which)?;
    let picture = Episodes(parts.store.clone()).picture(task, step, side).await?;
    picture
        .map(screen::picture)
        .ok_or_else(|| ApiError::not_found("there is no such picture; only recent steps keep theirs"))
}

async fn actions(parts: Shared) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"actions": parts.control.log.latest().await?})))
}

fn known<T>(which: Which<T>) -> Result<T, ApiError> {
    which.map(|Path(it)| it).map_err(|_| ApiError::not_found("there is no such task; an id is a number"))
}
