//! What someone asked for, as the terms that the index may hold for it.

use std::collections::BTreeSet;

use base::store::to_json;
use base::text::{COMMON, TROUBLE, terms};
use rusqlite::{Connection, Result};

use super::rows::LISTED_TERMS;

const MOST_WORDS: usize = 8;
/// Of each kind of stand-in for one word.
const MOST_STAND_INS: usize = 12;
/// With this many texts that have the very word, its misspellings are not looked for.
const ENOUGH: i64 = 50;
/// Counting stops here: a word that is this common tells little.
const MOST_COUNTED: i64 = 2000;
/// How people ask about the timeline, beside the words that any text has.
const ASKING: &[&str] = &[
    "saw", "see", "seen", "doing", "looking", "screen", "there", "when", "where", "were", "earlier", "from",
    "at", "show", "find", "said", "say", "up", "had", "have",
];
const SOMETHING_WRONG: &[&str] = &["error", "errors", "problem", "wrong"];

/// How well a text answers one word, out of 1.
const LONGER: f32 = 0.8;
const MISREAD: f32 = 0.65;
const SAME_KIND: f32 = 0.5;

pub struct Query {
    /// The rarest first.
    pub words: Vec<Word>,
}

pub struct Word {
    /// Each term that counts for it, and how much. The word itself comes first.
    terms: Vec<(String, f32)>,
    weight: f32,
}

impl Query {
    pub fn new(db: &Connection, text: &str) -> Result<Self> {
        let (asked, mut words) = (telling_terms(text), Vec::new());
        for (at, term) in asked.iter().enumerate() {
            let mut word = Word { terms: vec![(term.clone(), 1.0)], weight: 0.0 };
            // OCR may have lost the space on either side of it.
            let pairs = asked.windows(2).take(at + 1).skip(at.saturating_sub(1)).map(|pair| pair.concat());
            word.add(listed(db, pairs.collect())?, 1.0);
            word.add(longer(db, stem(term))?, LONGER);
            if count(db, &word.exactly())? < ENOUGH {
                word.add(listed(db, misreadings(term))?, MISREAD);
            }
            if terms(&SOMETHING_WRONG.join(" ")).contains(term) {
                for kind in terms(&TROUBLE.join(" ")) {
                    word.add(longer(db, &kind)?.into_iter().take(3).collect(), SAME_KIND);
                }
            }
            let texts = count(db, &word.loosely())?;
            word.weight = 1.0 + (MOST_COUNTED as f32 / texts.max(1) as f32).ln() / 4.0;
            words.extend((texts > 0).then_some(word));
        }
        words.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Ok(Self { words })
    }

    /// In FTS5's syntax: the texts that have each word, then those that have more and more of them.
    pub fn expressions(&self) -> BTreeSet<String> {
        let all = |count: usize, form: fn(&Word) -> String| {
            self.words[..count].iter().map(form).collect::<Vec<_>>().join(" AND ")
        };
        let together =
            (1..=self.words.len()).flat_map(|count| [all(count, Word::exactly), all(count, Word::loosely)]);
        self.words.iter().map(Word::loosely).chain(together).collect()
    }

    pub fn score(&self, text: &str) -> f32 {
        let there = terms(text);
        let fit = |word: &Word| {
            word.terms.iter().filter(|it| there.contains(&it.0)).map(|it| it.1).fold(0.0, f32::max)
        };
        self.words.iter().map(|word| word.weight * fit(word)).sum()
    }
}

impl Word {
    fn add(&mut self, terms: Vec<String>, worth: f32) {
        self.terms.extend(terms.into_iter().take(MOST_STAND_INS).map(|term| (term, worth)));
    }

    /// A term is only letters and digits, so none is ever read as syntax.
    fn exactly(&self) -> String {
        format!("(\"{}\")", self.terms[0].0)
    }

    fn loosely(&self) -> String {
        let distinct: BTreeSet<_> = self.terms.iter().map(|(term, _)| format!("\"{term}\"")).collect();
        format!("({})", Vec::from_iter(distinct).join(" OR "))
    }
}

/// None for a question such as "what was I doing?".
pub fn telling_terms(text: &str) -> Vec<String> {
    let (idle, mut telling) = (terms(&[COMMON, ASKING].concat().join(" ")), Vec::new());
    // Spelled as a term, "I" is the same as 1.
    let numbers = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.parse::<u32>().is_ok())
        .collect::<Vec<_>>();
    for term in terms(text) {
        if (!idle.contains(&term) || numbers.contains(&term.as_str())) && !telling.contains(&term) {
            telling.push(term);
        }
    }
    telling.truncate(MOST_WORDS);
    telling
}

fn stem(term: &str) -> &str {
    let endings = terms("ing ed s");
    let stems = endings.iter().filter_map(|ending| term.strip_suffix(ending));
    stems.into_iter().find(|stem| LISTED_TERMS.contains(&stem.chars().count())).unwrap_or(term)
}

/// With one letter lost, changed or added.
fn misreadings(term: &str) -> Vec<String> {
    if !LISTED_TERMS.contains(&term.chars().count()) {
        return Vec::new();
    }
    let letters: BTreeSet<_> =
        ('a'..='z').chain('0'..='9').chain(term.chars()).map(String::from).chain(["".into()]).collect();
    let places = term.char_indices().flat_map(|(at, letter)| [(at, at), (at, at + letter.len_utf8())]);
    let edits = places.flat_map(|(from, to)| {
        letters.iter().map(move |letter| [&term[..from], letter, &term[to..]].concat())
    });
    edits.filter(|edit| edit != term).collect()
}

fn listed(db: &Connection, terms: Vec<String>) -> Result<Vec<String>> {
    let select = "SELECT term FROM timeline_terms WHERE term IN (SELECT value FROM json_each(?))";
    db.prepare_cached(select)?.query_map([to_json(&terms)], |row| row.get(0))?.collect()
}

/// The terms that begin so, the shortest first.
fn longer(db: &Connection, start: &str) -> Result<Vec<String>> {
    if !LISTED_TERMS.contains(&start.chars().count()) {
        return Ok(Vec::new());
    }
    let select = "SELECT term FROM (SELECT term FROM timeline_terms WHERE term >= ?1 AND term < ?1 || char(1114111) LIMIT 200)
        ORDER BY length(term)";
    db.prepare_cached(select)?.query_map([start], |row| row.get(0))?.collect()
}

fn count(db: &Connection, expression: &str) -> Result<i64> {
    let select = "SELECT count(*) FROM (SELECT 1 FROM timeline_index WHERE timeline_index MATCH ? LIMIT ?)";
    db.prepare_cached(select)?.query_row((expression, MOST_COUNTED), |row| row.get(0))
}
