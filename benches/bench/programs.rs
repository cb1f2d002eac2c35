//! Compares the accuracy of `eyes_screen` with PP-OCR and Tesseract, on real programs and virtual machines.

use std::collections::BTreeMap;
use std::fs;
use std::ops::AddAssign;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::clip::{ffmpeg, workspace};
use crate::report::Table;
use crate::service::{Process, Service};
use crate::timeline::tesseract;
use crate::usage::own_cpu_seconds;

const METHOD: &str = "\
Each screen is captured, played to a new service as lossless video, and read with `eyes_screen`. PP-OCRv6 small and
`tesseract` in sparse mode read the captured picture, each on one thread. The true text comes from the program. A word
is wrong unless it was read with every character and in the same case; spaces are ignored. A code is a word with a
digit. Each figure is ours / PP-OCR's / Tesseract's. Our CPU time is that of the OCR threads, with loading the networks.";
const HEADINGS: [&str; 7] = [
    "Screens",
    "Codes",
    "Wrong codes    ",
    "Words",
    "Wrong words    ",
    "CPU a screen, ms  ",
    "Selected: right, missed, wrong",
];

#[derive(Deserialize)]
struct CapturedScreen {
    name: String,
    kind: String,
    text: String,
    selected: Option<String>,
    pp_ocr: OcrResult,
}

#[derive(Deserialize)]
struct OcrResult {
    text: String,
    cpu_seconds: f64,
}

/// The totals for some screens. Arrays hold our figure, PP-OCR's and Tesseract's.
#[derive(Clone, Copy, Default)]
struct Score {
    screens: f64,
    codes: f64,
    words: f64,
    wrong_codes: [f64; 3],
    wrong_words: [f64; 3],
    cpu_seconds: [f64; 3],
    /// The numbers of selections that we got right, missed and got wrong.
    selections: [f64; 3],
}

pub fn run() -> Result<()> {
    let folder = workspace("programs")?;
    let screens = capture(&folder)?;
    let table = Table::new("Real programs", METHOD, &HEADINGS);
    let mut kinds = BTreeMap::<_, Score>::new();
    for screen in &screens {
        let score = score(screen, &folder).with_context(|| screen.name.clone())?;
        table.row(&screen.name, &score.cells());
        *kinds.entry(&screen.kind).or_default() += score;
    }
    let mut all = Score::default();
    for (kind, score) in kinds {
        table.row(kind, &score.cells());
        all += score;
    }
    table.row("All", &all.cells());
    let [codes, words, cpu] = [all.wrong_codes, all.wrong_words, all.cpu_seconds].map(|it| it[0] / it[1]);
    println!(
        "\nBeside PP-OCR: {codes:.2} of its wrong codes (aim 0.5), {words:.2} of its wrong words (aim 1), and"
    );
    println!("{cpu:.3} of its CPU time (aim 0.1).");
    crate::panic::run(&folder.join("vmlinuz"))
}

fn capture(folder: &Path) -> Result<Vec<CapturedScreen>> {
    let mut python = Command::new("../scripts/python");
    python.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches"));
    python.args(["screens/requirements.txt", "-m", "screens"]).arg(folder).env("PYTHONPATH", "../scripts");
    // Otherwise ONNX Runtime sends telemetry.
    let output = python.env("ORT_DISABLE_TELEMETRY", "1").stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the screens could not be captured");
    Ok(serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?)
}

fn score(screen: &CapturedScreen, folder: &Path) -> Result<Score> {
    let image = folder.join(format!("{}.png", screen.name));
    let (ours, marked) = read(&image)?;
    let before = own_cpu_seconds()?;
    let tesseract = OcrResult { text: tesseract(&image)?, cpu_seconds: own_cpu_seconds()? - before };
    let readings = [&ours, &screen.pp_ocr, &tesseract];

    let truth = normalize(&screen.text);
    let words = truth
        .split(|it: char| !it.is_ascii_graphic())
        .map(|it| it.trim_matches(|it: char| !it.is_alphanumeric()));
    let (codes, words): (Vec<_>, Vec<_>) =
        words.filter(|it| !it.is_empty()).partition(|it| it.contains(char::is_numeric));
    let is_right =
        screen.selected.as_ref().is_some_and(|selected| marked.iter().any(|it| it.contains(selected)));
    let outcomes = [is_right, !is_right && marked.is_empty(), !is_right && !marked.is_empty()];
    Ok(Score {
        screens: 1.0,
        codes: codes.len() as f64,
        words: words.len() as f64,
        wrong_codes: readings.map(|it| missing(&codes, &it.text)),
        wrong_words: readings.map(|it| missing(&words, &it.text)),
        cpu_seconds: readings.map(|it| it.cpu_seconds),
        selections: outcomes.map(|it| f64::from(it && screen.selected.is_some())),
    })
}

/// Reads the image with the service, and also returns the phrases that it marked as selected.
fn read(image: &Path) -> Result<(OcrResult, Vec<String>)> {
    let clip = image.with_extension("mp4");
    let mut encoder = ffmpeg("-loop 1 -r 5 -i");
    encoder.arg(image).args("-t 1 -vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p -qp 0".split(' '));
    ensure!(encoder.arg(&clip).status()?.success(), "ffmpeg could not encode it");
    let mut service = Service::without_model(&clip, "")?;
    service.wait_for_frames(5)?;
    let seen = service.tool("eyes_screen", &json!({"depth": "ocr"}))?;
    let text = |item: &Value| item["text"].as_str().unwrap_or_default().to_owned();
    let marked = seen["phrases"].as_array().into_iter().flatten().filter(|it| it["highlighted"] == true);
    let reading = OcrResult { text: text(&seen["evidence"][0]), cpu_seconds: ocr_seconds(&service.process)? };
    Ok((reading, marked.map(text).collect()))
}

fn ocr_seconds(service: &Process) -> Result<f64> {
    let mut nanoseconds = 0.0;
    for thread in fs::read_dir(format!("/proc/{}/task", service.0.id()))? {
        let thread = thread?.path();
        if matches!(fs::read_to_string(thread.join("comm")).unwrap_or_default().trim(), "ocr" | "rten-0") {
            let statistics = fs::read_to_string(thread.join("schedstat"))?;
            nanoseconds += statistics.split(' ').next().unwrap_or_default().parse::<f64>()?;
        }
    }
    ensure!(nanoseconds > 0.0, "the service has no OCR threads");
    Ok(nanoseconds / 1e9)
}

/// Folds variants of characters, since PP-OCR writes some punctuation in full-width forms.
fn normalize(text: &str) -> String {
    text.nfkc().collect::<String>().replace(['‘', '’'], "'")
}

/// Counts the words that were not read. A word that shows three times must be read three times.
fn missing(words: &[&str], read: &str) -> f64 {
    let read = normalize(read).replace(char::is_whitespace, "");
    let mut counts = BTreeMap::<_, usize>::new();
    words.iter().for_each(|word| *counts.entry(word).or_default() += 1);
    counts.into_iter().map(|(word, count)| count.saturating_sub(read.matches(word).count())).sum::<usize>()
        as f64
}

impl Score {
    fn cells(self) -> [String; 7] {
        let three = |figures: [f64; 3]| figures.map(|it| format!("{it:.0}")).join(" / ");
        [
            self.screens.to_string(),
            self.codes.to_string(),
            three(self.wrong_codes),
            self.words.to_string(),
            three(self.wrong_words),
            three(self.cpu_seconds.map(|it| 1000.0 * it / self.screens)),
            three(self.selections),
        ]
    }
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        let sum = |a: [f64; 3], b: [f64; 3]| std::array::from_fn(|at| a[at] + b[at]);
        *self = Self {
            screens: self.screens + other.screens,
            codes: self.codes + other.codes,
            words: self.words + other.words,
            wrong_codes: sum(self.wrong_codes, other.wrong_codes),
            wrong_words: sum(self.wrong_words, other.wrong_words),
            cpu_seconds: sum(self.cpu_seconds, other.cpu_seconds),
            selections: sum(self.selections, other.selections),
        };
    }
}
