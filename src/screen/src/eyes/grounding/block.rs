//! Chooses what goes into a block, and words it. No IO happens here.

use std::collections::HashSet;
use std::time::Duration;

use base::evidence::{Denial, Provenance};
use base::messages::Messages;
use base::privacy::Redactor;
use ocr::OcrPage;
use protocol::{Citation, IncidentCause};

use super::rows::{self, Row};
use super::{GroundingEvidence, Quote};
use crate::incidents::IncidentSummary;
use crate::replay::{Finding, Question, ReplayFindings};

/// These limits are for all screens together. The largest block is about 900 tokens.
const MAX_SCREEN_BYTES: usize = 1200;
const MAX_MOMENT_BYTES: usize = 1200;
/// Beside a moment that answers, this much of the screen says what is in front.
const MAX_BACKDROP_BYTES: usize = 120;
/// The best match is not always the answer, so this many moments go with it. A match needs this share of its score.
const MAX_RIVALS: usize = 2;
const MIN_RIVAL_SCORE: f32 = 0.6;
/// A longer moment is more likely a piece of a page than a message.
const MAX_MESSAGE_BYTES: usize = 200;
const MAX_DOUBTS: usize = 2;
const MAX_UNREAD_SPANS: usize = 3;
/// For this long, a restart or a stop screen may be the subject of a question in any words.
const INCIDENT_TOPICAL_FOR: Duration = Duration::from_secs(6 * 3600);

/// How much of the screen's text a question needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    /// A message or an error matches it.
    Narrow,
    /// It is about the present screen, or in other words than the screen's. A page may have any word by chance.
    Wide,
}

impl Focus {
    pub fn of(findings: &ReplayFindings, question: &Question) -> Self {
        let answering = findings.screens.iter().chain(&findings.moments).filter(|it| it.answers(question));
        let best = answering.max_by(|a, b| a.found.score.total_cmp(&b.found.score));
        let is_asked_error = |it: &Finding| question.is_about_error && it.found.bearing.has_error;
        let is_telling = |it: &Finding| {
            // An error that lacks the question's words may well be another than the one that is meant.
            let is_meant = it.found.bearing.has_words || !question.has_keywords();
            is_meant && !it.is_whole_screen() && (is_message(it) || is_asked_error(it))
        };
        if best.is_some_and(is_telling) && question.time.is_none() { Self::Narrow } else { Self::Wide }
    }
}

fn is_message(moment: &Finding) -> bool {
    moment.found.is_salient && moment.citation.text.len() <= MAX_MESSAGE_BYTES
}

pub struct Block {
    pub question: Question,
    pub evidence: GroundingEvidence,
    lines: Vec<String>,
    /// What the block before this one has told, if there is one.
    earlier: Option<HashSet<String>>,
    seen: HashSet<String>,
}

impl Block {
    pub fn new(question: Question, earlier: Option<&HashSet<String>>) -> Self {
        let evidence =
            GroundingEvidence { provenance: Provenance::UNTRUSTED, quotes: Vec::new(), denial: None };
        Self { question, evidence, lines: Vec::new(), earlier: earlier.cloned(), seen: HashSet::new() }
    }

    pub fn follows_another(&self) -> bool {
        self.earlier.is_some()
    }

    /// Returns the lines, their evidence, and what a later block need not repeat.
    pub fn finish(self) -> (Vec<String>, GroundingEvidence, HashSet<String>) {
        (self.lines, self.evidence, self.seen)
    }

    pub fn add_note(&mut self, note: String) {
        if self.is_new(&note) {
            self.lines.push(note.clone());
        }
        self.seen.insert(note);
    }

    pub fn add_denial(&mut self, denial: Denial) {
        self.add_note(match denial {
            Denial::Unchecked => "The screen has not been read yet; call eyes_screen for it.".into(),
            Denial::Phrase(_) => format!("A screen is left out, because {denial}."),
        });
        self.evidence.denial.get_or_insert(denial);
    }

    pub fn add_caveats(&mut self, findings: &ReplayFindings) {
        let coverage = &findings.coverage;
        self.evidence.provenance.merge(coverage.provenance());
        self.evidence.denial.clone_from(&coverage.withheld);
        findings.caveats(&Messages::default()).into_iter().for_each(|caveat| self.add_note(caveat));
        let mut unread = Vec::from_iter(&coverage.unread);
        unread.sort_by_key(|span| std::cmp::Reverse(span.duration));
        for span in unread.into_iter().take(MAX_UNREAD_SPANS) {
            let on = findings.on_screen(&span.screen, &Messages::default());
            self.add_note(format!("Not read{on}: {} from {} ago.", span.duration, span.ago));
        }
    }

    /// An incident outlasts the ring, so it may be all that there is of an answer.
    pub fn add_incident(&mut self, incident: Option<IncidentSummary>, focus: Focus) {
        let is_topical = |it: &IncidentSummary| {
            let is_recent = it.cause != IncidentCause::SignalLost && it.age < INCIDENT_TOPICAL_FOR;
            self.question.is_about_error || focus == Focus::Wide && is_recent && !self.follows_another()
        };
        if let Some(incident) = incident.filter(is_topical) {
            self.add_note(incident.text(&Messages::default()));
            self.evidence.provenance.merge(incident.provenance);
        }
    }

    /// Adds what a screen shows: its present `page`, or else what the stream has of that frame.
    pub fn add_screen(
        &mut self,
        findings: &ReplayFindings,
        screen: &Finding,
        page: Option<&OcrPage>,
        focus: Focus,
    ) {
        let Citation { screen: name, age, region, .. } = &screen.citation;
        let mut rows = match page {
            Some(page) => Row::of_page(page, region.size()),
            None => Row::of_texts(&screen.found.excerpt.rows),
        };
        rows::weigh(&mut rows, &self.question);
        self.seen.extend(rows.iter().map(|row| row.plain.clone()));
        let is_backdrop = focus == Focus::Narrow;
        rows.retain(|row| row.weight > 0.0 && !is_backdrop || self.is_new(&row.plain));
        let max_bytes = if is_backdrop { MAX_BACKDROP_BYTES } else { MAX_SCREEN_BYTES };
        let quoted = rows::cut(&rows, max_bytes / findings.screens.len());
        if quoted.is_empty() {
            return;
        }
        let when = if page.is_some() { "now".into() } else { format!("{age} ago") };
        let part = if is_backdrop || self.follows_another() { ", in part" } else { "" };
        self.lines.push(format!(
            "On the screen {when}{}{part}:{}",
            findings.on_screen(name, &Messages::default()),
            rows::barred(&quoted)
        ));
        let citation = Citation { text: quoted.join("\n"), ..findings.cite(screen) };
        self.evidence
            .quotes
            .push(Quote { citation, answers: !is_backdrop && screen.answers(&self.question) });
    }

    /// Adds the best moments. The very best comes last, next to the question.
    pub fn add_moments(&mut self, findings: &ReplayFindings, focus: Focus) {
        let mut chosen = Vec::new();
        let mut bytes = 0;
        for moment in self.candidates(&findings.moments, focus) {
            let text = describe(findings, moment);
            if chosen.is_empty() || bytes + rows::size(&text) <= MAX_MOMENT_BYTES {
                bytes += rows::size(&text);
                chosen.push((moment, text));
            }
        }
        self.seen.extend(findings.moments.iter().map(|it| it.citation.text.clone()));
        for (moment, text) in chosen.into_iter().rev() {
            self.lines.push(text);
            let quote = Quote { citation: findings.cite(moment), answers: moment.answers(&self.question) };
            self.evidence.quotes.insert(0, quote);
        }
    }

    /// Takes the moments best first, and returns them in the order in which they deserve room.
    fn candidates<'a>(&self, moments: &'a [Finding], focus: Focus) -> Vec<&'a Finding> {
        let question = &self.question;
        let is_wanted = |it: &&Finding| {
            let stands_out = it.found.is_salient || it.found.bearing.has_error || question.time.is_some();
            it.answers(question) || stands_out && self.is_new(&it.citation.text)
        };
        let mut others = Vec::from_iter(moments.iter().filter(is_wanted));
        let best = others.iter().position(|it| it.answers(question)).map(|at| others.remove(at));
        others.sort_by_key(|it| (!is_message(it), !it.answers(question)));
        if let Some(best) = best.filter(|_| focus == Focus::Narrow) {
            let min_score = best.found.score * MIN_RIVAL_SCORE;
            // The match may be a small word of a language that we do not know, so the likeliest message stays too.
            let likeliest = others.iter().copied().find(|it| is_message(it) && !it.answers(question));
            others.retain(|it| it.answers(question) && it.found.score >= min_score);
            others.extend(likeliest);
            others.truncate(MAX_RIVALS);
        }
        best.into_iter().chain(others).collect()
    }

    fn is_new(&self, text: &str) -> bool {
        self.earlier.as_ref().is_none_or(|earlier| !earlier.contains(text))
    }
}

fn describe(findings: &ReplayFindings, moment: &Finding) -> String {
    let Citation { screen, text, doubtful, .. } = &moment.citation;
    let redactor = Redactor::for_context(text);
    let rows = Vec::from_iter(moment.found.excerpt.rows.iter().map(|row| redactor.apply(row)));
    // A doubt matters in a code. It names its word, which must not give away what was redacted.
    let focus = &rows[moment.found.excerpt.focus];
    let doubts = doubtful.iter().filter(|it| it.word.contains(char::is_numeric) && focus.contains(&it.word));
    let doubts = String::from_iter(doubts.take(MAX_DOUBTS).map(|doubt| format!("  [{doubt}]")));
    let english = &Messages::default();
    format!(
        "{}{}:{}{doubts}",
        moment.timing(english),
        findings.on_screen(screen, english),
        rows::barred(&rows)
    )
}
