//! Expands the words of a search into the terms that the index may hold for them.

use std::collections::BTreeSet;

use base::store::to_json;
use base::text::{ERROR_WORDS, STOP_WORDS, terms};
use rusqlite::{Connection, Result};

use super::rows::LISTED_TERM_CHARS;

const MAX_WORDS: usize = 8;
/// A word gets at most this many alternatives of each kind.
const MAX_ALTERNATIVES: usize = 12;
/// If this many texts have the exact word, its misspellings are not looked for.
const ENOUGH_EXACT_MATCHES: i64 = 50;
/// Counting stops here: a word that is this common tells little.
const MAX_COUNTED_TEXTS: i64 = 2000;
/// People use these words to ask about the timeline, so they count as stop words too.
const QUESTION_WORDS: &[&str] = &[
    "saw", "see", "seen", "doing", "looking", "screen", "there", "when", "where", "were", "earlier", "from",
    "at", "show", "find", "said", "say", "up", "had", "have",
];
const GENERIC_ERROR_WORDS: &[&str] = &["error", "errors", "problem", "wrong"];

/// These scores say how well an alternative matches a word. The word itself scores 1.
const PREFIX_SCORE: f32 = 0.8;
const OCR_ERROR_SCORE: f32 = 0.65;
const RELATED_SCORE: f32 = 0.5;

pub struct SearchQuery {
    /// The words are sorted rarest first.
    pub words: Vec<QueryWord>,
}

pub struct QueryWord {
    /// The terms that match the word, each with its score. The word itself comes first.
    terms: Vec<(String, f32)>,
    weight: f32,
}

impl SearchQuery {
    pub fn new(db: &Connection, text: &str) -> Result<Self> {
        let asked = keywords(text);
        let mut words = Vec::new();
        for (at, term) in asked.iter().enumerate() {
            let mut word = QueryWord { terms: vec![(term.clone(), 1.0)], weight: 0.0 };
            // OCR may have lost the space on either side of it.
            let pairs = asked.windows(2).take(at + 1).skip(at.saturating_sub(1)).map(|pair| pair.concat());
            word.add(known_terms(db, pairs.collect())?, 1.0);
            word.add(terms_with_prefix(db, stem(term))?, PREFIX_SCORE);
            if count_matches(db, &word.exact_expression())? < ENOUGH_EXACT_MATCHES {
                word.add(known_terms(db, single_edits(term))?, OCR_ERROR_SCORE);
            }
            if terms(&GENERIC_ERROR_WORDS.join(" ")).contains(term) {
                for kind in terms(&ERROR_WORDS.join(" ")) {
                    word.add(terms_with_prefix(db, &kind)?.into_iter().take(3).collect(), RELATED_SCORE);
                }
            }
            let texts = count_matches(db, &word.fuzzy_expression())?;
            word.weight = 1.0 + (MAX_COUNTED_TEXTS as f32 / texts.max(1) as f32).ln() / 4.0;
            words.extend((texts > 0).then_some(word));
        }
        words.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Ok(Self { words })
    }

    /// Returns FTS5 expressions for the texts that have each word, and for those with more and more of them.
    pub fn expressions(&self) -> BTreeSet<String> {
        let all = |count: usize, form: fn(&QueryWord) -> String| {
            self.words[..count].iter().map(form).collect::<Vec<_>>().join(" AND ")
        };
        let together = (1..=self.words.len()).flat_map(|count| {
            [all(count, QueryWord::exact_expression), all(count, QueryWord::fuzzy_expression)]
        });
        self.words.iter().map(QueryWord::fuzzy_expression).chain(together).collect()
    }

    pub fn score(&self, text: &str) -> f32 {
        let text_terms = terms(text);
        let fit = |word: &QueryWord| {
            word.terms.iter().filter(|it| text_terms.contains(&it.0)).map(|it| it.1).fold(0.0, f32::max)
        };
        self.words.iter().map(|word| word.weight * fit(word)).sum()
    }
}

impl QueryWord {
    fn add(&mut self, terms: Vec<String>, score: f32) {
        self.terms.extend(terms.into_iter().take(MAX_ALTERNATIVES).map(|term| (term, score)));
    }

    /// A term is only letters and digits, so none is ever read as syntax.
    fn exact_expression(&self) -> String {
        format!("(\"{}\")", self.terms[0].0)
    }

    fn fuzzy_expression(&self) -> String {
        let distinct: BTreeSet<_> = self.terms.iter().map(|(term, _)| format!("\"{term}\"")).collect();
        format!("({})", Vec::from_iter(distinct).join(" OR "))
    }
}

/// Returns the terms worth searching for. A question such as "what was I doing?" has none.
pub fn keywords(text: &str) -> Vec<String> {
    let stop_words = terms(&[STOP_WORDS, QUESTION_WORDS].concat().join(" "));
    let mut keywords = Vec::new();
    // Spelled as a term, "I" is the same as 1.
    let words = text.split(|c: char| !c.is_alphanumeric());
    let numbers: Vec<_> = words.filter(|word| word.parse::<u32>().is_ok()).collect();
    for term in terms(text) {
        if (!stop_words.contains(&term) || numbers.contains(&term.as_str())) && !keywords.contains(&term) {
            keywords.push(term);
        }
    }
    keywords.truncate(MAX_WORDS);
    keywords
}

fn stem(term: &str) -> &str {
    let endings = terms("ing ed s");
    let stems = endings.iter().filter_map(|ending| term.strip_suffix(ending));
    stems.into_iter().find(|stem| LISTED_TERM_CHARS.contains(&stem.chars().count())).unwrap_or(term)
}

/// Returns every spelling of `term` with one letter lost, changed or added.
fn single_edits(term: &str) -> Vec<String> {
    if !LISTED_TERM_CHARS.contains(&term.chars().count()) {
        return Vec::new();
    }
    let letters: BTreeSet<_> =
        ('a'..='z').chain('0'..='9').chain(term.chars()).map(String::from).chain(["".into()]).collect();
    let ranges = term.char_indices().flat_map(|(at, letter)| [(at, at), (at, at + letter.len_utf8())]);
    let edits = ranges.flat_map(|(from, to)| {
        letters.iter().map(move |letter| [&term[..from], letter, &term[to..]].concat())
    });
    edits.filter(|edit| edit != term).collect()
}

fn known_terms(db: &Connection, terms: Vec<String>) -> Result<Vec<String>> {
    let select = "SELECT term FROM timeline_terms WHERE term IN (SELECT value FROM json_each(?))";
    db.prepare_cached(select)?.query_map([to_json(&terms)], |row| row.get(0))?.collect()
}

/// Returns the indexed terms that begin with `prefix`, shortest first.
fn terms_with_prefix(db: &Connection, prefix: &str) -> Result<Vec<String>> {
    if !LISTED_TERM_CHARS.contains(&prefix.chars().count()) {
        return Ok(Vec::new());
    }
    let select = "SELECT term FROM (SELECT term FROM timeline_terms WHERE term >= ?1 AND term < ?1 || char(1114111) LIMIT 200)
        ORDER BY length(term)";
    db.prepare_cached(select)?.query_map([prefix], |row| row.get(0))?.collect()
}

fn count_matches(db: &Connection, expression: &str) -> Result<i64> {
    let select = "SELECT count(*) FROM (SELECT 1 FROM timeline_index WHERE timeline_index MATCH ? LIMIT ?)";
    db.prepare_cached(select)?.query_row((expression, MAX_COUNTED_TEXTS), |row| row.get(0))
}
