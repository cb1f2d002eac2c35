//! Measures the built binary from outside, each figure beside a baseline from the same run.
//!
//! Arguments name the parts to run. `SCENES=a,b` replaces each part's own choice of scenes, and
//! `SEED=N` draws them differently.

mod analysis;
mod clip;
mod footprint;
mod host;
mod index_cost;
mod legibility;
mod panic;
mod pipecat;
mod programs;
mod recall;
mod report;
mod room;
#[path = "../scenes/mod.rs"]
mod scenes;
mod search;
mod service;
mod stages;
mod start;
mod talker;
mod timeline;
mod vault;
mod voice;

#[allow(unused, clippy::unwrap_used, reason = "the rest is for the tests")]
#[path = "../../tests/support/documents.rs"]
mod documents;

use std::env;

use anyhow::{Context, Result, bail};
use clip::Subject;
use scenes::Scene;

struct Part {
    name: &'static str,
    /// Empty means all.
    scenes: &'static [&'static str],
    run: fn(&[Subject]) -> Result<()>,
}

const PARTS: &[Part] = &[
    Part {
        name: "index",
        scenes: &["desktop", "scroll-smooth", "video-fast", "video-fine"],
        run: index_cost::run,
    },
    Part { name: "start", scenes: &["desktop"], run: start::run },
    Part { name: "stages", scenes: &["desktop", "video-fast"], run: stages::run },
    Part { name: "footprint", scenes: &["desktop", "video-fast"], run: footprint::run },
    Part { name: "voice", scenes: &["desktop"], run: voice::run },
    Part { name: "timeline", scenes: &["desktop"], run: |_| timeline::cost(seed()?) },
    Part { name: "brief", scenes: &[], run: timeline::brief },
    Part { name: "programs", scenes: &["desktop"], run: |_| programs::run() },
    Part { name: "analysis", scenes: &["desktop"], run: analysis::run },
    Part { name: "vault", scenes: &["desktop"], run: vault::run },
    Part { name: "recall", scenes: &[], run: recall::run },
];

fn main() -> Result<()> {
    let (flags, wanted): (Vec<_>, Vec<_>) =
        env::args().skip(1).partition(|argument| argument.starts_with('-'));
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(()); // `cargo test --all-targets` runs this program too.
    }
    let names = Vec::from_iter(PARTS.iter().map(|part| part.name));
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no part `{unknown}`; the parts are {}", names.join(", "));
    }
    let seed = seed()?;
    report::preamble(seed);
    for part in PARTS.iter().filter(|part| wanted.is_empty() || wanted.iter().any(|name| name == part.name)) {
        (part.run)(&subjects(part, seed)?).with_context(|| format!("measuring {}", part.name))?;
    }
    Ok(())
}

fn seed() -> Result<u64> {
    env::var("SEED").map_or(Ok(1), |seed| seed.parse()).context("SEED must be a whole number")
}

fn subjects(part: &Part, seed: u64) -> Result<Vec<Subject>> {
    let chosen = env::var("SCENES").unwrap_or_default();
    let names = match part.scenes {
        _ if !chosen.is_empty() => chosen.split(',').map(str::trim).collect(),
        [] => Scene::names().collect(),
        own => own.to_vec(),
    };
    let subject = |name: &str| {
        let scene = Scene::new(name, seed).with_context(|| {
            format!(
                "there is no scene `{name}`; the scenes are {}",
                Vec::from_iter(Scene::names()).join(", ")
            )
        })?;
        Ok(Subject { name: name.into(), scene })
    };
    names.into_iter().map(subject).collect()
}
