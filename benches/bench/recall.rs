//! Counts the brief messages that reach the model legibly, compared with sampling the screen twice a second.

use std::fs;

use anyhow::{Context, Result};
use image::GrayImage;

use crate::clip::{BenchCase, workspace};
use crate::legibility::{self, legible, mentions};
use crate::report::Table;
use crate::scenes::{Canvas, FPS, FRAMES, Message, Rect, Scene};
use crate::service::{Playback, ReplayMode, Service};

const METHOD: &str = "\
A message counts if Tesseract reads its code, with one wrong character at most. \"In pictures\" and \"In text\" are what
the model is given after one question. \"At 2 Hz\" is given every sample, uncompressed and cut to the message's
rectangle. \"At source\" is given that cut of a frame that shows the message: it is what this judge can read at best.";

pub fn run(cases: &[BenchCase]) -> Result<()> {
    let headings =
        ["Messages", "In pictures", "In text", "At 2 Hz", "At source", "Pictures", "Dropped frames"];
    let table = Table::new("Recall", METHOD, &headings);
    let mut totals = headings.map(|_| 0);
    let mut misses = Vec::new();
    for case in cases {
        let messages = case.scene.messages();
        let codes: Vec<_> = messages.iter().map(|message| message.code.as_str()).collect();
        let input = model_input(case)?;
        let shown = legible(&input.images, &codes)?;
        let row = [
            messages.len(),
            shown.iter().filter(|shown| **shown).count(),
            codes.iter().filter(|code| mentions(&input.text, code)).count(),
            count_legible(&case.scene, |message| message.visible().filter(|n| n % (FPS / 2) == 0).collect())?,
            count_legible(&case.scene, |message| vec![message.first_frame])?,
            input.images.len(),
            input.dropped,
        ];
        table.row(&case.name, &row);
        totals.iter_mut().zip(row).for_each(|(total, count)| *total += count);
        let missed = messages.iter().zip(shown).filter(|(_, shown)| !shown);
        misses.extend(missed.map(|(message, _)| describe(&case.name, message)));
    }
    table.row("All", &totals);
    if !misses.is_empty() {
        println!(
            "\nMissed (the pictures are in {}):\n{}",
            workspace("pictures")?.display(),
            misses.join("\n")
        );
    }
    Ok(())
}

struct ModelInput {
    images: Vec<GrayImage>,
    text: String,
    dropped: usize,
}

fn model_input(case: &BenchCase) -> Result<ModelInput> {
    let mut service = Service::start(&case.clip()?, Playback::Once)?;
    let dropped = service.wait_for_frames(FRAMES)?.dropped;
    let step = service.ask(ReplayMode::Final)?.pop().context("no replay reached the model")?;
    drop(service);

    let folder = workspace("pictures")?.join(&case.name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder)?;
    fs::write(folder.join("text.txt"), &step.text)?;
    let images = step.images.iter().enumerate().map(|(number, bytes)| {
        let path =
            folder.join(format!("{number:02}.{}", if bytes.starts_with(b"\x89PNG") { "png" } else { "jpg" }));
        fs::write(&path, bytes)?;
        legibility::open(&path)
    });
    Ok(ModelInput { images: images.collect::<Result<_>>()?, text: step.text, dropped })
}

/// Counts the messages that are legible in the frames that `sample` picks for each.
fn count_legible(scene: &Scene, sample: impl Fn(&Message) -> Vec<usize>) -> Result<usize> {
    let count = |message: &Message| {
        let crops: Vec<_> =
            sample(message).into_iter().map(|number| crop(&scene.frame(number), message.rect)).collect();
        Ok(usize::from(legible(&crops, &[&message.code])?[0]))
    };
    scene.messages().iter().map(count).sum()
}

/// Crops the luma plane, and expands it from video range to full range as a decoder would.
fn crop(frame: &Canvas, area: Rect) -> GrayImage {
    GrayImage::from_fn(area.width as u32, area.height as u32, |x, y| {
        let level = frame.luma()[(area.y + y as usize) * frame.width + area.x + x as usize];
        [((f32::from(level) - 16.0) * 255.0 / 219.0) as u8].into()
    })
}

fn describe(scene: &str, Message { code, first_frame, frames, rect, .. }: &Message) -> String {
    let Rect { x, y, width, height } = rect;
    format!("- {scene}: \"{code}\", {frames} frames from frame {first_frame}, {width}x{height} at {x},{y}")
}
