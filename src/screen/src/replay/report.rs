//! Formats each stage of a replay as a tool output for the model.

use base::evidence::{ModelImage, ToolOutput};
use protocol::{Doubt, Rect, Seconds};
use serde::Serialize;

use super::job::ReplayFindings;
use super::render::{FullFrame, MomentFinding, RenderedImage};
use super::snapshot::Coverage;

/// Longer text from one image loses its middle, since an error tends to be at the top or the bottom.
const MAX_TEXT_BYTES: usize = 2400;

const ENDPOINT_NOTE: &str = "This shows only how the screen looks at the end; it cannot tell what happened \
    before. More follows. If this already answers part of the question, say that in one sentence; \
    otherwise reply SKIP.";
const OVERVIEW_NOTE: &str = "These pictures are too small to read: do not quote from them. Close-ups follow. \
    Add a new finding or correct an earlier one; otherwise reply SKIP.";
const DETAIL_NOTE: &str = "This is the last stage. Add what is new or correct what you said, quoting text \
    from the moments and their close-ups; otherwise reply SKIP.";
const FINAL_NOTE: &str = "Each moment is something that came or went. Quote text from the moments and their \
    close-ups, not from the reduced frames.";
const NO_CHANGE_NOTE: &str = "No change larger than a caret, a clock or a pointer was found in the seconds \
    examined. Very faint changes can be missed, and nothing is known of earlier ones.";
const LAST_STAGE_NOTE: &str =
    " This is the last stage. Add what is new or correct what you said; otherwise reply SKIP.";

pub enum ReplayStage {
    Endpoint { coverage: Coverage, last_frames: Vec<FullFrame> },
    Overview { coverage: Coverage, mosaic: ModelImage, full_frames: Vec<FullFrame> },
    NoChangeOverview(ReplayFindings),
    Detail(ReplayFindings),
    Final(ReplayFindings),
}

#[derive(Serialize)]
struct StageJson<'a> {
    stage: &'static str,
    more_follows: bool,
    #[serde(flatten)]
    coverage: &'a Coverage,
    snapshot_age: Seconds,
    note: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    moments: Option<Vec<MomentJson<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    screen_text: Vec<ScreenTextJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ocr_error: Option<String>,
}

#[derive(Serialize)]
struct MomentJson<'a> {
    screen: &'a str,
    ago: Seconds,
    age: Seconds,
    duration: Seconds,
    still_showing: bool,
    region: Rect,
    text: String,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    doubtful: &'a [Doubt],
}

#[derive(Serialize)]
struct ScreenTextJson<'a> {
    screen: &'a str,
    text: String,
}

impl ReplayStage {
    pub fn has_next(&self) -> bool {
        matches!(self, Self::Endpoint { .. } | Self::Overview { .. })
    }

    /// Builds the output. Call this when the stage is delivered, so that its age is true.
    pub fn into_output(self) -> ToolOutput {
        match self {
            Self::Endpoint { coverage, last_frames } => {
                let json = interim_json("endpoint", &coverage, ENDPOINT_NOTE);
                tool_output(&json, None, rendered_images(&last_frames), &[])
            }
            Self::Overview { coverage, mosaic, full_frames } => {
                let boundaries =
                    full_frames.iter().filter(|it| it.frame_ref.frame == 0 || it.rendered.is_last_frame());
                let json = interim_json("overview", &coverage, OVERVIEW_NOTE);
                tool_output(&json, Some(mosaic), boundaries.map(|frame| &frame.rendered), &[])
            }
            Self::NoChangeOverview(findings) => {
                final_output("overview", &findings, &format!("{NO_CHANGE_NOTE}{LAST_STAGE_NOTE}"))
            }
            Self::Detail(findings) => final_output("detail", &findings, DETAIL_NOTE),
            Self::Final(findings) => {
                let note = if findings.moments.is_empty() { NO_CHANGE_NOTE } else { FINAL_NOTE };
                final_output("final", &findings, note)
            }
        }
    }
}

fn interim_json<'a>(stage: &'static str, coverage: &'a Coverage, note: &'a str) -> StageJson<'a> {
    StageJson {
        stage,
        more_follows: true,
        coverage,
        snapshot_age: Seconds(coverage.taken.elapsed()),
        note,
        moments: None,
        screen_text: Vec::new(),
        ocr_error: None,
    }
}

fn final_output(stage: &'static str, findings: &ReplayFindings, note: &str) -> ToolOutput {
    let moments = findings.chronological();
    let screen_text = rendered_images(&findings.full_frames)
        .map(|rendered| &rendered.citation)
        .filter(|citation| !citation.text.is_empty())
        .map(|it| ScreenTextJson { screen: &it.screen, text: truncate_middle(&it.text) });
    let json = StageJson {
        more_follows: false,
        moments: Some(moments.iter().map(|moment| moment_json(moment)).collect()),
        screen_text: screen_text.collect(),
        ocr_error: findings.ocr_error.as_ref().map(ToString::to_string),
        ..interim_json(stage, &findings.coverage, note)
    };
    tool_output(&json, None, rendered_images(&findings.full_frames), &moments)
}

fn moment_json(MomentFinding { citation, still_showing, .. }: &MomentFinding) -> MomentJson<'_> {
    MomentJson {
        screen: &citation.screen,
        ago: citation.ago,
        age: citation.age,
        duration: citation.duration,
        still_showing: *still_showing,
        region: citation.region,
        text: truncate_middle(&citation.text),
        doubtful: &citation.doubtful,
    }
}

fn rendered_images(full_frames: &[FullFrame]) -> impl Iterator<Item = &RenderedImage> {
    full_frames.iter().map(|full_frame| &full_frame.rendered)
}

fn tool_output<'a>(
    json: &StageJson<'_>,
    mosaic: Option<ModelImage>,
    frames: impl Iterator<Item = &'a RenderedImage>,
    moments: &[&MomentFinding],
) -> ToolOutput {
    let (frames, frame_citations): (Vec<_>, Vec<_>) =
        frames.map(|rendered| (rendered.image.clone(), rendered.citation.clone())).unzip();
    let crops = moments.iter().filter_map(|moment| moment.crop.clone());
    ToolOutput {
        images: mosaic.into_iter().chain(frames).chain(crops).collect(),
        citations: moments.iter().map(|moment| moment.citation.clone()).chain(frame_citations).collect(),
        denial: json.coverage.withheld.clone(),
        ..ToolOutput::new(json, json.coverage.provenance())
    }
}

fn truncate_middle(text: &str) -> String {
    if text.len() <= MAX_TEXT_BYTES {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(MAX_TEXT_BYTES / 2);
    let tail = text.ceil_char_boundary(text.len() - MAX_TEXT_BYTES / 2);
    format!("{} […] {}", &text[..head], &text[tail..])
}
