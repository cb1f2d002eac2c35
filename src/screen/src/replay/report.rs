//! What each stage of a replay tells the model.

use base::evidence::{Evidence, Exhibit};
use protocol::{Doubt, Rect, Seconds};
use serde::Serialize;

use super::darkroom::{Finding, Print, Still};
use super::examination::Findings;
use super::snapshot::Coverage;

/// Of one picture's text. The middle goes: an error tends to be at the top or the bottom.
const MOST_CHARACTERS: usize = 2400;

const ENDPOINT: &str = "This shows only how the screen looks at the end; it cannot tell what happened \
    before. More follows. If this already answers part of the question, say that in one sentence; \
    otherwise reply SKIP.";
const OVERVIEW: &str = "These pictures are too small to read: do not quote from them. Close-ups follow. \
    Add a new finding or correct an earlier one; otherwise reply SKIP.";
const DETAIL: &str = "This is the last stage. Add what is new or correct what you said, quoting text \
    from the moments and their close-ups; otherwise reply SKIP.";
const FINAL: &str = "Each moment is something that came or went. Quote text from the moments and their \
    close-ups, not from the reduced frames.";
const STILL: &str = "No change larger than a caret, a clock or a pointer was found in the seconds \
    examined. Very faint changes can be missed, and nothing is known of earlier ones.";
const STILL_LAST: &str =
    " This is the last stage. Add what is new or correct what you said; otherwise reply SKIP.";

pub enum Stage {
    Endpoint { coverage: Coverage, endpoints: Vec<Still> },
    Overview { coverage: Coverage, mosaic: Exhibit, stills: Vec<Still> },
    StillOverview(Findings),
    Detail(Findings),
    Final(Findings),
}

#[derive(Serialize)]
struct Facts<'a> {
    stage: &'static str,
    more_follows: bool,
    #[serde(flatten)]
    coverage: &'a Coverage,
    snapshot_age: Seconds,
    /// Past pixels say nothing of what is under the pointer now.
    action_authorized: bool,
    note: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    moments: Option<Vec<MomentFacts<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    screen_text: Vec<ScreenText<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ocr_error: Option<&'a str>,
}

#[derive(Serialize)]
struct MomentFacts<'a> {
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
struct ScreenText<'a> {
    screen: &'a str,
    text: String,
}

impl Stage {
    pub fn has_next(&self) -> bool {
        matches!(self, Self::Endpoint { .. } | Self::Overview { .. })
    }

    /// Made when the stage is handed over, so that its age is true.
    pub fn into_evidence(self) -> Evidence {
        let clearance = match &self {
            Self::Endpoint { endpoints: stills, .. } | Self::Overview { stills, .. } => {
                stills.iter().map(|still| &still.clearance).collect()
            }
            Self::StillOverview(findings) | Self::Detail(findings) | Self::Final(findings) => {
                findings.clearance()
            }
        };
        Evidence { clearance, ..self.shown() }
    }

    fn shown(self) -> Evidence {
        match self {
            Self::Endpoint { coverage, endpoints } => {
                show(&preview("endpoint", &coverage, ENDPOINT), None, prints(&endpoints), &[])
            }
            Self::Overview { coverage, mosaic, stills } => {
                let boundaries =
                    stills.iter().filter(|still| still.place.frame == 0 || still.print.is_endpoint());
                show(
                    &preview("overview", &coverage, OVERVIEW),
                    Some(mosaic),
                    boundaries.map(|still| &still.print),
                    &[],
                )
            }
            Self::StillOverview(findings) => {
                conclusion("overview", &findings, &format!("{STILL}{STILL_LAST}"))
            }
            Self::Detail(findings) => conclusion("detail", &findings, DETAIL),
            Self::Final(findings) => {
                conclusion("final", &findings, if findings.moments.is_empty() { STILL } else { FINAL })
            }
        }
    }
}

fn preview<'a>(stage: &'static str, coverage: &'a Coverage, note: &'a str) -> Facts<'a> {
    Facts {
        stage,
        more_follows: true,
        coverage,
        snapshot_age: Seconds(coverage.taken.elapsed()),
        action_authorized: false,
        note,
        moments: None,
        screen_text: Vec::new(),
        ocr_error: None,
    }
}

fn conclusion(stage: &'static str, findings: &Findings, note: &str) -> Evidence {
    let moments = findings.in_order_of_time();
    let read = prints(&findings.stills).map(|print| &print.entry).filter(|entry| !entry.text.is_empty());
    let facts = Facts {
        more_follows: false,
        moments: Some(moments.iter().map(|moment| moment_facts(moment)).collect()),
        screen_text: read
            .map(|entry| ScreenText { screen: &entry.screen, text: abridge(&entry.text) })
            .collect(),
        ocr_error: findings.ocr_error.as_deref(),
        ..preview(stage, &findings.coverage, note)
    };
    show(&facts, None, prints(&findings.stills), &moments)
}

fn moment_facts(Finding { entry, still_showing, .. }: &Finding) -> MomentFacts<'_> {
    MomentFacts {
        screen: &entry.screen,
        ago: entry.ago,
        age: entry.age,
        duration: entry.duration,
        still_showing: *still_showing,
        region: entry.region,
        text: abridge(&entry.text),
        doubtful: &entry.doubtful,
    }
}

fn prints(stills: &[Still]) -> impl Iterator<Item = &Print> {
    stills.iter().map(|still| &still.print)
}

fn show<'a>(
    facts: &Facts<'_>,
    mosaic: Option<Exhibit>,
    frames: impl Iterator<Item = &'a Print>,
    moments: &[&Finding],
) -> Evidence {
    let (frames, frame_entries): (Vec<_>, Vec<_>) =
        frames.map(|print| (print.exhibit.clone(), print.entry.clone())).unzip();
    let crops = moments.iter().filter_map(|moment| moment.crop.clone());
    Evidence {
        facts: serde_json::to_value(facts).expect("plain data"),
        exhibits: mosaic.into_iter().chain(frames).chain(crops).collect(),
        entries: moments.iter().map(|moment| moment.entry.clone()).chain(frame_entries).collect(),
        ..Evidence::default()
    }
}

fn abridge(text: &str) -> String {
    if text.len() <= MOST_CHARACTERS {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(MOST_CHARACTERS / 2);
    let tail = text.ceil_char_boundary(text.len() - MOST_CHARACTERS / 2);
    format!("{} […] {}", &text[..head], &text[tail..])
}
