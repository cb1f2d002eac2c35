//! Measures the timeline's size and search time at a million lines, compared with 100,000 and a plain scan.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use protocol::{Rect, Seconds, WallTime};
use rusqlite::Connection;
use screen::timeline::rows::{self, Occurrence};
use serde_json::{Value, json};

use crate::report::{Table, millis, percentile};
use crate::scenes::Vocabulary;
use crate::service::Service;

const SIZES: [usize; 2] = [100_000, 1_000_000];
const QUERIES: usize = 400;
const BATCH: usize = 2000;
/// A working month is thirty days of eight hours.
const MONTH_SECONDS: f64 = 30.0 * 8.0 * 3600.0;
const METHOD: &str = "\
The lines are dictionary words by Zipf's law, of the length and at the pace measured above, written by the product's own
code. A query is one to three words of a stored line; one in four has a typo, and one in four names a time. It is timed
through HTTP. The baseline is SQLite's LIKE for one of those words. The month is thirty days of eight hours.";

/// The rate at which the timeline gained text in a measured run.
pub struct TextRate {
    pub texts_per_second: f64,
    pub bytes_per_text: f64,
    pub occurrences_per_text: f64,
}

pub fn run(vocabulary: &Vocabulary, rate: &TextRate) -> Result<()> {
    let TextRate { texts_per_second, bytes_per_text, occurrences_per_text } = rate;
    let method = format!(
        "{METHOD}\nPace: {texts_per_second:.2} new lines a second, of {bytes_per_text:.0} bytes, each seen {occurrences_per_text:.2} times."
    );
    let table = Table::new(
        "Timeline search",
        &method,
        &["Search p50", "Search p95", "LIKE p50", "Bytes a line", "Estimated", "MB a month"],
    );
    let folder = tempfile::tempdir()?;
    let mut rng = Rng::with_seed(1);
    let keys = "timeline = { retention_days = 3650, max_megabytes = 4096 }";
    let start = || {
        let service = Service::without_screen(keys, folder.path())?;
        service.until_serving().map(|()| service)
    };
    drop(start()?);
    let file = folder.path().join("afterimage.db");
    let mut history = History { vocabulary, rate, texts: Vec::new(), last_id: 0, now: WallTime::now() };
    for size in SIZES {
        let estimate = history.grow(&file, size, &mut rng)?;
        let service = start()?;
        let mut times = Vec::new();
        let mut scans = Vec::new();
        for _ in 0..QUERIES {
            let query = history.query(&mut rng);
            let began = Instant::now();
            let reply = service.tool("eyes_history", &query)?;
            times.push(began.elapsed());
            ensure!(reply["matches"].is_array(), "{reply}");
        }
        for _ in 0..9 {
            scans.push(scan(&file, &vocabulary.word(&mut rng))?);
        }
        let bytes = file.metadata()?.len() as f64 / size as f64;
        let [p50, p95, like] = [(&times, 50), (&times, 95), (&scans, 50)]
            .map(|(times, percent)| millis(percentile(times, percent)));
        let sizes = [bytes, estimate as f64 / size as f64, bytes * texts_per_second * MONTH_SECONDS / 1e6];
        table.row(&size.to_string(), &[[p50, p95, like], sizes.map(|size| format!("{size:.0}"))].concat());
    }
    Ok(())
}

struct History<'a> {
    vocabulary: &'a Vocabulary,
    rate: &'a TextRate,
    texts: Vec<String>,
    last_id: i64,
    now: WallTime,
}

impl History<'_> {
    /// Grows the database to `size` lines, and returns the product's own estimate of its bytes.
    fn grow(&mut self, file: &Path, size: usize, rng: &mut Rng) -> Result<i64> {
        let mut db = Connection::open(file)?;
        db.execute_batch("PRAGMA synchronous = OFF; PRAGMA cache_size = -400000")?;
        while self.texts.len() < size {
            let mut batch = Vec::new();
            let end = self.texts.len() + BATCH;
            while self.texts.len() < end {
                let is_new = self.texts.len() < 100 || rng.f64() * self.rate.occurrences_per_text < 1.0;
                if is_new {
                    // A line falls short of its limit by about half a word.
                    let letters = (self.rate.bytes_per_text * (0.5 + rng.f64())) as usize + 4;
                    self.texts.push(self.vocabulary.line(rng, letters));
                }
                let text =
                    self.texts[self.texts.len() - 1 - if is_new { 0 } else { rng.usize(..100) }].clone();
                self.last_id += 1;
                let place =
                    Rect { x: rng.u32(..900), y: rng.u32(..1000), width: rng.u32(200..900), height: 18 };
                let began = self.time_of(self.texts.len());
                let lasted = Some(Seconds(Duration::from_millis(rng.u64(100..40_000))));
                batch.push(Occurrence {
                    id: self.last_id,
                    screen: "main".into(),
                    text,
                    began,
                    lasted,
                    place,
                });
            }
            let transaction = db.transaction()?;
            rows::put(&transaction, &batch)?;
            transaction.commit()?;
        }
        db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(rows::totals(&db)?.bytes)
    }

    fn time_of(&self, text: usize) -> WallTime {
        self.now - Duration::from_secs_f64((SIZES[1] - text) as f64 / self.rate.texts_per_second)
    }

    fn query(&self, rng: &mut Rng) -> Value {
        let at = rng.usize(..self.texts.len());
        let mut words = self.texts[at].split(' ').collect::<Vec<_>>();
        rng.shuffle(&mut words);
        let mut query = words[..rng.usize(1..=3).min(words.len())].join(" ");
        if rng.u8(..4) == 0 && query.len() > 4 {
            query.replace_range(2..3, "q");
        }
        let when = (rng.u8(..4) == 0)
            .then(|| format!("{} hours ago", (self.now - self.time_of(at)).as_secs() / 3600 + 1));
        json!({"query": query, "when": when})
    }
}

fn scan(file: &Path, word: &str) -> Result<Duration> {
    let db = Connection::open(file)?;
    let began = Instant::now();
    db.query_row("SELECT count(*) FROM timeline_texts WHERE text LIKE '%' || ? || '%'", [word], |row| {
        row.get::<_, i64>(0)
    })?;
    Ok(began.elapsed())
}
