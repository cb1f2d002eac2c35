//! Puts observations and actions' results into the form that a task's model gets.

use base::blocking::run_blocking;
use base::evidence::{LazyOcr, ModelImage, ModelImageKind, ToolOutput};
use base::text::shorten;
use capture::CaptureError;
use capture::screen_text::LatestFrame;
use picture::ImageFormat;
use protocol::{ReadMethod, Rect, ScreenPhrases, ScreenResult};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::observer::{PictureNeed, tokens};
use crate::tasks::TaskRun;

const MAX_CHANGES: usize = 3;
const MAX_CHANGED_TEXT_BYTES: usize = 100;
/// The observation has the same text again, if it is on the screen.
const MAX_FOCUS_BYTES: usize = 400;
const MAX_SELECTED_FILES: usize = 10;

/// One of an action's `changes`. A task is told its centre, in its own coordinates, in place of its region.
#[derive(Serialize, Deserialize)]
struct Change {
    #[serde(skip_serializing)]
    region: Rect,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<[u32; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_after: Option<String>,
}

/// Shortens an action's result, and charges the observation that follows with it.
pub fn condense_action(run: &TaskRun, output: &mut ToolOutput, picture: PictureNeed) {
    let mut observer = run.observer.lock();
    let mut changes = Vec::<Change>::deserialize(&output.json["changes"]).unwrap_or_default();
    changes.truncate(MAX_CHANGES);
    for Change { region, at, text_before, text_after } in &mut changes {
        *at = observer.to_model(region.centre());
        text_before.iter_mut().chain(text_after).for_each(|text| shorten(text, MAX_CHANGED_TEXT_BYTES));
    }
    output.json["changes"] = json!(changes);
    // The model has seen a screen that has not changed.
    let picture = if output.screen_changed == Some(false) { PictureNeed::None } else { picture };
    observer.note_action(tokens::of_json(&output.json), picture);
}

/// Adds as much of `text` to `result` as the step has room for, and returns the picture if it has room for that.
pub async fn fit_observation(
    run: &TaskRun,
    result: &mut ScreenResult,
    mut text: ScreenPhrases,
    latest: &LatestFrame,
    question: &str,
    picture: PictureNeed,
) -> Result<Option<ModelImage>, CaptureError> {
    if let Some(focus) = &mut result.focus {
        focus.focused_text.iter_mut().for_each(|text| shorten(text, MAX_FOCUS_BYTES));
        focus.selected.truncate(MAX_SELECTED_FILES);
    }
    let screen = text.size;
    let all_text = Vec::from_iter(text.phrases.iter().map(|phrase| phrase.text.as_str())).join("\n");
    let phrases = std::mem::take(&mut text.phrases);
    let spent = tokens::of_json(result) + tokens::of_json(&text);
    let coordinates = run.observer.lock().coordinates(screen);
    let excerpt = run.observer.lock().excerpt(screen, phrases, question, picture, spent);
    result.text = Some(ScreenPhrases { size: coordinates.extent, phrases: excerpt.phrases, ..text });
    result.more = excerpt.note;
    if !excerpt.has_picture {
        return Ok(None);
    }
    // The model can copy a command from the picture, also one whose text was left out.
    run.typing.lock().note_read(&all_text);
    result.rung = Some(ReadMethod::Vlm);
    let frame = latest.frame.clone();
    let encode = move || -> Result<_, CaptureError> {
        Ok(frame.to_picture()?.resized(screen.to_rect(), coordinates.picture).encode(ImageFormat::Jpeg))
    };
    let id = result.observation_id.as_ref().map_or("", |id| id.as_str());
    Ok(Some(ModelImage {
        label: format!("Screen '{}' at observation {id}", result.screen),
        kind: ModelImageKind::Endpoint,
        image: run_blocking(encode).await?,
        area: Some(screen.to_rect()),
        ocr: LazyOcr::ready(None),
    }))
}
