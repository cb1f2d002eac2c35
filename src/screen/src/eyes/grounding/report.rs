//! Words the companion's report for the block.

use base::messages::WordList;
use base::privacy::Redactor;
use base::text::{FuzzyPhrase, terms, truncate_chars};
use serde::Serialize;
use serde_json::json;

use crate::companion_link::{CompanionReport, Window};

const MAX_REPORTED_CHARS: usize = 300;
const MAX_NAMED_FILES: usize = 10;

static FILE_WORDS: WordList = WordList::new("word-file");
static VAULT_WORDS: WordList = WordList::new("word-vault");

/// If the file manager is not in front, only the word "vault" is a sure sign of a question about files.
pub fn is_about_files(question: &str, report: &CompanionReport) -> bool {
    let mut keywords =
        VAULT_WORDS.phrases(None).chain(FILE_WORDS.phrases(None).filter(|_| report.shows_files()));
    let terms = terms(question);
    !report.selected().is_empty()
        && keywords.any(|it| FuzzyPhrase::new(&it.join(" ")).is_some_and(|it| it.matches(&terms)))
}

#[derive(Serialize)]
struct QuotedReport {
    app: String,
    title: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    earlier_titles: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    focused_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    selected_files: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    selected: Vec<String>,
}

/// Formats the report as one line of JSON, so that nothing in it can pass for the end of the block.
pub fn format(report: &CompanionReport, may_quote: bool, earlier: &[Window]) -> String {
    let truncate = |text: &str| truncate_chars(&Redactor::text(text), MAX_REPORTED_CHARS);
    let files = report.selected();
    let quoted = QuotedReport {
        app: truncate(&report.app),
        title: truncate(&report.title),
        earlier_titles: earlier.iter().map(|window| truncate(&window.title)).collect(),
        focused_text: report.focused_text.as_deref().filter(|_| may_quote).map(truncate),
        selected_files: (!files.is_empty()).then_some(files.len()),
        selected: files.iter().take(MAX_NAMED_FILES).map(|file| truncate(file)).collect(),
    };
    format!("The computer reports: {}", json!(quoted))
}
