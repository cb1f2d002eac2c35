//! Formats each stage of a replay as a tool output for the model.

use base::evidence::{ModelImage, ToolOutput};
use protocol::{Citation, Doubt, Rect, Seconds};
use serde::Serialize;

use super::findings::Finding;
use super::render::{FullFrame, Rendered, RenderedImage};
use super::snapshot::Coverage;

const ENDPOINT_NOTE: &str = "This shows only how the screen looks at the end; it cannot tell what happened \
    before. More follows. If this already answers part of the question, say that in one sentence; \
    otherwise reply SKIP.";
const OVERVIEW_NOTE: &str = "These pictures are too small to read: do not quote from them. Close-ups follow. \
    Add a new finding or correct an earlier one; otherwise reply SKIP.";
const DETAIL_NOTE: &str = "This is the last stage. Add what is new or correct what you said, quoting text \
    from the moments and their close-ups; otherwise reply SKIP.";
const FINAL_NOTE: &str = "Each moment is something that came or went. Quote text from the moments and their \
    close-ups, not from the reduced frames. A moment without text has only its picture.";
const NO_CHANGE_NOTE: &str = "No change larger than a caret, a clock or a pointer was found in the seconds \
    examined. Very faint changes can be missed, and nothing is known of earlier ones.";
const LAST_STAGE_NOTE: &str =
    " This is the last stage. Add what is new or correct what you said; otherwise reply SKIP.";

pub enum ReplayStage {
    Endpoint { coverage: Coverage, last_frames: Vec<FullFrame> },
    Overview { coverage: Coverage, mosaic: ModelImage, full_frames: Vec<FullFrame> },
    NoChangeOverview(Rendered),
    Detail(Rendered),
    Final(Rendered),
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
    /// The number of times that it came and went, if that is more than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    times: Option<u32>,
    region: Rect,
    text: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    doubtful: &'a [Doubt],
}

#[derive(Serialize)]
struct ScreenTextJson<'a> {
    screen: &'a str,
    ago: Seconds,
    text: &'a str,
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
                tool_output(&json, None, rendered_images(&last_frames), Vec::new())
            }
            Self::Overview { coverage, mosaic, full_frames } => {
                let boundaries =
                    full_frames.iter().filter(|it| it.frame_ref.frame == 0 || it.rendered.is_last_frame());
                let json = interim_json("overview", &coverage, OVERVIEW_NOTE);
                tool_output(&json, Some(mosaic), boundaries.map(|frame| &frame.rendered), Vec::new())
            }
            Self::NoChangeOverview(rendered) => {
                final_output("overview", &rendered, &format!("{NO_CHANGE_NOTE}{LAST_STAGE_NOTE}"))
            }
            Self::Detail(rendered) => final_output("detail", &rendered, DETAIL_NOTE),
            Self::Final(rendered) => {
                let note = if rendered.findings.moments.is_empty() { NO_CHANGE_NOTE } else { FINAL_NOTE };
                final_output("final", &rendered, note)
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

fn final_output(
    stage: &'static str,
    Rendered { findings, full_frames, crops }: &Rendered,
    note: &str,
) -> ToolOutput {
    let mut moments = Vec::from_iter(findings.moments.iter().enumerate());
    moments.sort_by_key(|(_, moment)| std::cmp::Reverse(moment.citation.age));
    let is_wanted = |it: &&Finding| {
        let bears = it.found.bearing.has_words || it.found.bearing.has_error;
        !it.citation.text.is_empty() && (moments.is_empty() || bears || !it.still_showing)
    };
    let screens = Vec::from_iter(findings.screens.iter().filter(is_wanted).map(|it| &it.citation));
    let json = StageJson {
        more_follows: false,
        moments: Some(moments.iter().map(|(_, moment)| moment_json(moment)).collect()),
        screen_text: screens
            .iter()
            .map(|it| ScreenTextJson { screen: &it.screen, ago: it.ago, text: &it.text })
            .collect(),
        ocr_error: findings.ocr_error.clone(),
        ..interim_json(stage, &findings.coverage, note)
    };
    let cited = moments.iter().map(|(at, moment)| match crops.get(at) {
        Some(crop) => (crop.citation.clone(), Some(crop.image.clone())),
        None => (findings.cite(moment), None),
    });
    let mut output = tool_output(&json, None, rendered_images(full_frames), cited.collect());
    for frame in &mut output.citations {
        let is_same =
            |it: &&&Citation| (it.kind, &it.screen, it.age) == (frame.kind, &frame.screen, frame.age);
        if let Some(screen) = screens.iter().find(is_same) {
            frame.text.clone_from(&screen.text);
        }
    }
    output
}

fn moment_json(Finding { citation, still_showing, found, .. }: &Finding) -> MomentJson<'_> {
    MomentJson {
        screen: &citation.screen,
        ago: citation.ago,
        age: citation.age,
        duration: citation.duration,
        still_showing: *still_showing,
        times: Some(found.times).filter(|times| *times > 1),
        region: citation.region,
        text: &citation.text,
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
    moments: Vec<(Citation, Option<ModelImage>)>,
) -> ToolOutput {
    let (frames, frame_citations): (Vec<_>, Vec<_>) =
        frames.map(|rendered| (rendered.image.clone(), rendered.citation.clone())).unzip();
    let (citations, crops): (Vec<_>, Vec<_>) = moments.into_iter().unzip();
    ToolOutput {
        images: mosaic.into_iter().chain(frames).chain(crops.into_iter().flatten()).collect(),
        citations: citations.into_iter().chain(frame_citations).collect(),
        denial: json.coverage.withheld.clone(),
        ..ToolOutput::new(json, json.coverage.provenance())
    }
}
