//! Compares the timeline's recall with running OCR on the whole frame once a second.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use image::GrayImage;
use rusqlite::Connection;
use serde_json::json;

use crate::clip::{self, BenchCase, workspace};
use crate::legibility::mentions;
use crate::report::Table;
use crate::scenes::work::{SECONDS, WorkScene};
use crate::scenes::{FPS, FRAMES, HEIGHT, Vocabulary, WIDTH};
use crate::search;
use crate::service::Service;

const TIMELINE_ON: &str = "timeline.enabled = true";
const METHOD: &str = "\
A minute of desktop work, from a cold start. Words are the distinct ones that the scene shows. The baseline is
`tesseract`, in sparse mode, over an uncompressed frame of each second.";
const BRIEF_METHOD: &str = "The messages whose code a search finds ten seconds after the scene has ended.";

pub fn run(seed: u64) -> Result<()> {
    let vocabulary = Vocabulary::load()?;
    let work = WorkScene::new(&vocabulary, seed);
    let clip = workspace("clips")?.join("work.mp4");
    clip::encode((0..SECONDS * FPS).map(|number| work.frame(number)), &clip)?;

    let mut service = Service::without_model(&clip, TIMELINE_ON)?;
    service.wait_for_frames((SECONDS + 1) * FPS)?;
    // A search flushes the timeline's buffered writes.
    service.tool("eyes_history", &json!({}))?;
    let db = Connection::open(service.data_dir().join("afterimage.db"))?;
    let text = db
        .query_row("SELECT group_concat(text, ' ') FROM timeline_texts", [], |row| row.get::<_, String>(0))?;
    let rate = text_rate(&db)?;
    drop(service);
    let their_text = read_each_second(&work)?;

    let table = Table::new("Timeline", METHOD, &["Words", "Found", "By the baseline"]);
    let shown = work.words();
    let found = |text: &str| {
        let read = BTreeSet::from_iter(text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase));
        shown.intersection(&read).count().to_string()
    };
    table.row("work", &[shown.len().to_string(), found(&text), found(&their_text)]);
    search::run(&vocabulary, &rate)
}

pub fn brief(cases: &[BenchCase]) -> Result<()> {
    let table = Table::new("Brief messages in the timeline", BRIEF_METHOD, &["Messages", "Found"]);
    for case @ BenchCase { name, scene } in cases {
        let mut service = Service::without_model(&case.clip()?, TIMELINE_ON)?;
        service.wait_for_frames(FRAMES + 10 * FPS)?;
        let mut found = 0;
        for message in scene.messages() {
            let reply = service.tool("eyes_history", &json!({"query": message.code}))?;
            let mut texts =
                reply["matches"].as_array().into_iter().flatten().filter_map(|it| it["text"].as_str());
            found += usize::from(texts.any(|text| mentions(text, &message.code)));
        }
        table.row(name, &[scene.messages().len(), found]);
    }
    Ok(())
}

/// Measures the text rate without the first screen, which a day of work pays for only once.
fn text_rate(db: &Connection) -> Result<search::TextRate> {
    let select = "WITH start (time) AS (SELECT min(began) FROM timeline_sightings)
        SELECT count(*), avg(octet_length(text)), (SELECT count(*) FROM timeline_sightings WHERE began > time)
        FROM timeline_texts JOIN timeline_sightings USING (id), start WHERE began > time";
    let (texts, bytes_per_text, occurrences): (f64, f64, f64) =
        db.query_row(select, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    Ok(search::TextRate {
        texts_per_second: texts / SECONDS as f64,
        bytes_per_text,
        occurrences_per_text: occurrences / texts,
    })
}

/// Runs Tesseract on one frame of each second.
fn read_each_second(work: &WorkScene) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let mut list = String::new();
    for second in 0..SECONDS {
        let path = folder.path().join(format!("{second}.png"));
        let frame = work.frame(second * FPS + FPS / 2);
        GrayImage::from_raw(WIDTH as u32, HEIGHT as u32, frame.luma().to_vec())
            .expect("a whole plane")
            .save(&path)?;
        list += &format!("{}\n", path.display());
    }
    fs::write(folder.path().join("list.txt"), list)?;
    tesseract(&folder.path().join("list.txt"))
}

/// Returns the text of an image, or of each image that a list file names.
pub fn tesseract(input: &Path) -> Result<String> {
    let output = Command::new("tesseract")
        .arg(input)
        .args(["-", "--psm", "11"])
        .env("OMP_THREAD_LIMIT", "1")
        .output()?;
    ensure!(output.status.success(), "tesseract failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
