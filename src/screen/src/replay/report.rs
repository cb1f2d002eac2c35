//! Formats each stage of a replay as a tool output for the model. A stage has only what the earlier ones lack.

use std::sync::Arc;

use base::evidence::{ModelImage, ToolOutput};
use protocol::{Citation, Doubt, Rect, Seconds};
use serde::Serialize;
use uuid::Uuid;

use super::findings::Finding;
use super::render::{FullFrame, Rendered};
use super::snapshot::{Coverage, UnreadFrames, describe_denial};

const ENDPOINT_NOTE: &str = "This shows only how the screen looks at the end, not what happened before. Say what it answers, or SKIP.";
const OVERVIEW_NOTE: &str = "Each moment came or went. Quote its text, and not the pictures, which are too \
    small to read. Add what is new, or SKIP.";
const DETAIL_NOTE: &str =
    "These pictures show the moments. Add what is new or correct what you said, or SKIP.";
const FINAL_NOTE: &str = "Each moment came or went. Quote its text or its close-up, not a reduced frame. For \
    the whole frame of a moment, call again with its `ago`.";
const NO_CHANGE_NOTE: &str = "No change larger than a caret, a clock or a pointer was found in the seconds \
    examined. Very faint changes can be missed, and nothing is known of earlier ones.";
const LAST_STAGE_NOTE: &str = " Add what is new or correct what you said, or SKIP.";

pub enum ReplayStage {
    Endpoint { coverage: Coverage, last_frames: Vec<FullFrame> },
    Overview(Arc<Rendered>),
    NoChangeOverview(Rendered),
    Detail(Arc<Rendered>),
    Final(Rendered),
}

#[derive(Serialize)]
struct StageJson<'a> {
    stage: &'static str,
    more_follows: bool,
    #[serde(flatten)]
    coverage: CoverageJson<'a>,
    snapshot_age: Seconds,
    #[serde(flatten)]
    findings: Option<FindingsJson<'a>>,
    note: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum CoverageJson<'a> {
    Whole(&'a Coverage),
    /// What has become known by reading the snapshot.
    Gaps {
        snapshot_id: Uuid,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        unread: &'a [UnreadFrames],
        #[serde(skip_serializing_if = "Option::is_none")]
        withheld: Option<String>,
    },
    Id {
        snapshot_id: Uuid,
    },
}

#[derive(Serialize)]
struct FindingsJson<'a> {
    moments: Vec<MomentJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    screen_text: Vec<ScreenTextJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ocr_error: Option<&'a str>,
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
        matches!(self, Self::Endpoint { .. } | Self::Overview(_))
    }

    /// Builds the output. Call this when the stage is delivered, so that its age is true.
    pub fn into_output(self) -> ToolOutput {
        let coverage = match &self {
            Self::Endpoint { coverage, .. } => coverage,
            Self::Overview(rendered) | Self::Detail(rendered) => &rendered.findings.coverage,
            Self::NoChangeOverview(rendered) | Self::Final(rendered) => &rendered.findings.coverage,
        };
        let Coverage { snapshot_id, ref unread, ref withheld, .. } = *coverage;
        let gaps =
            CoverageJson::Gaps { snapshot_id, unread, withheld: withheld.as_ref().map(describe_denial) };
        let output = |stage, told, rendered: Option<&Rendered>, note: &str, images| {
            let json = StageJson {
                stage,
                more_follows: self.has_next(),
                coverage: told,
                snapshot_age: Seconds(coverage.taken.elapsed()),
                findings: rendered.map(findings_json),
                note,
            };
            ToolOutput {
                images,
                citations: rendered.map(citations).unwrap_or_default(),
                denial: withheld.clone(),
                ..ToolOutput::new(json, coverage.provenance())
            }
        };
        match &self {
            Self::Endpoint { last_frames, .. } => {
                let images = frames(last_frames, |_| true).collect();
                ToolOutput {
                    citations: last_frames.iter().map(|it| it.rendered.citation.clone()).collect(),
                    ..output("endpoint", CoverageJson::Whole(coverage), None, ENDPOINT_NOTE, images)
                }
            }
            Self::Overview(rendered) => {
                let firsts = frames(&rendered.full_frames, |it| it.is_first() && !it.is_last());
                let images = rendered.mosaic.iter().cloned().chain(firsts).collect();
                output("overview", gaps, Some(rendered), OVERVIEW_NOTE, images)
            }
            Self::NoChangeOverview(rendered) => {
                let images = frames(&rendered.full_frames, |it| !it.is_last()).collect();
                output(
                    "overview",
                    gaps,
                    Some(rendered),
                    &format!("{NO_CHANGE_NOTE}{LAST_STAGE_NOTE}"),
                    images,
                )
            }
            Self::Detail(rendered) => {
                let between = frames(&rendered.full_frames, |it| !it.is_first() && !it.is_last());
                let images = crops(rendered).chain(between).collect();
                output("detail", CoverageJson::Id { snapshot_id }, None, DETAIL_NOTE, images)
            }
            Self::Final(rendered) => {
                let note = if rendered.findings.moments.is_empty() { NO_CHANGE_NOTE } else { FINAL_NOTE };
                let images = crops(rendered).chain(frames(&rendered.full_frames, |_| true)).collect();
                output("final", CoverageJson::Whole(coverage), Some(rendered), note, images)
            }
        }
    }
}

/// Returns the moments with their places in the findings, oldest first.
fn in_order(rendered: &Rendered) -> impl Iterator<Item = (usize, &Finding)> {
    let mut moments = Vec::from_iter(rendered.findings.moments.iter().enumerate());
    moments.sort_by_key(|(_, moment)| std::cmp::Reverse(moment.citation.age));
    moments.into_iter()
}

fn crops(rendered: &Rendered) -> impl Iterator<Item = ModelImage> {
    in_order(rendered).filter_map(|(at, _)| Some(rendered.crops.get(&at)?.image.clone()))
}

fn frames(all: &[FullFrame], is_wanted: fn(&FullFrame) -> bool) -> impl Iterator<Item = ModelImage> {
    all.iter().filter(move |it| is_wanted(it)).map(|it| it.rendered.image.clone())
}

/// Returns the whole screens whose text is given: if nothing changed, if it bears on the question, or if it is past.
fn quoted_screens(Rendered { findings, .. }: &Rendered) -> impl Iterator<Item = &Citation> {
    let is_wanted = |it: &&Finding| {
        let bears = it.found.bearing.has_words || it.found.bearing.has_error;
        !it.citation.text.is_empty() && (findings.moments.is_empty() || bears || !it.still_showing)
    };
    findings.screens.iter().filter(is_wanted).map(|it| &it.citation)
}

fn findings_json(rendered: &Rendered) -> FindingsJson<'_> {
    let screens =
        quoted_screens(rendered).map(|it| ScreenTextJson { screen: &it.screen, ago: it.ago, text: &it.text });
    FindingsJson {
        moments: in_order(rendered).map(|(_, moment)| moment_json(moment)).collect(),
        screen_text: screens.collect(),
        ocr_error: rendered.findings.ocr_error.as_deref(),
    }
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

fn citations(rendered: &Rendered) -> Vec<Citation> {
    let moments = in_order(rendered).map(|(at, moment)| {
        rendered.crops.get(&at).map_or_else(|| rendered.findings.cite(moment), |crop| crop.citation.clone())
    });
    let frames = rendered.full_frames.iter().map(|it| &it.rendered.citation).map(|frame| {
        let screen = quoted_screens(rendered).find(|it| (&it.screen, it.age) == (&frame.screen, frame.age));
        Citation { text: screen.map(|it| it.text.clone()).unwrap_or_default(), ..frame.clone() }
    });
    moments.chain(frames).collect()
}
