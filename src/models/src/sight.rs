//! Puts pictures into words for a model that cannot see: the vision host's, else their OCR text.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use base::evidence::Exhibit;
use base::text::shorten;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::capabilities::Capabilities;
use crate::error::{Fault, ModelError};
use crate::host::Host;
use crate::message::Priority;
use crate::transcript::{Entry, Figure, LEFT_OUT, Transcript};

const REMEMBERED: usize = 256;
const MAX_WORDS_BYTES: usize = 4000;
const MAX_QUESTION_BYTES: usize = 1000;

#[derive(Debug)]
pub struct Sight {
    pub host: Option<Host>,
    hasher: RandomState,
    /// The most recently used last.
    remembered: Mutex<VecDeque<(Key, String)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    /// A picture and a question. Their description serves whoever asks again.
    Subject(u64),
    /// Those two in the result of one call. Whatever was said there is said again at the next
    /// step, even if it was only OCR text, so that the start of the prompt does not change.
    Place(u64),
}

/// A figure that needs words.
struct Job<'a> {
    figure: &'a mut Figure,
    question: &'a str,
    subject: Key,
    place: Key,
}

impl Sight {
    pub fn new(host: Option<Host>) -> Self {
        Self { host, hasher: RandomState::new(), remembered: Mutex::default() }
    }

    /// Leaves no picture in the transcript.
    pub async fn put_into_words(&self, transcript: &mut Transcript, priority: Priority) {
        let seer = self.host.as_ref().map(|host| (host, host.config.timeout));
        self.put_into_words_by(seer, transcript, priority).await;
    }

    /// The same, by this host and within this time.
    pub async fn put_into_words_by(
        &self,
        seer: Option<(&Host, Duration)>,
        transcript: &mut Transcript,
        priority: Priority,
    ) {
        let mut jobs = Vec::new();
        for used in transcript.uses_mut() {
            for figure in used.figures.iter_mut().filter(|figure| figure.stand_in.is_none()) {
                let subject = self.hasher.hash_one((&figure.exhibit.image.bytes, &used.question));
                let place = Key::Place(self.hasher.hash_one((subject, &used.call.id)));
                let subject = Key::Subject(subject);
                figure.stand_in = self.recall(place).or_else(|| self.recall(subject));
                if figure.stand_in.is_none() {
                    jobs.push(Job { figure, question: &used.question, subject, place });
                }
            }
        }
        if let Some((host, patience)) = seer.filter(|_| !jobs.is_empty()) {
            jobs.sort_by_key(|job| Reverse(job.figure.exhibit.kind));
            if timeout(patience, self.describe_all(host, &jobs, priority)).await.is_err() {
                tracing::warn!(host = %host.config.url, "the vision host ran out of time; OCR text fills in");
                // Slow is one thing; a host that hangs must not cost every question the whole wait.
                if jobs.iter().all(|job| self.recall(job.subject).is_none()) {
                    host.give_up(Fault::TimedOut(patience));
                }
            }
        }
        join_all(jobs.into_iter().map(|job| self.settle(job))).await;
    }

    /// Remembers each description as it arrives, so running out of time loses none. The host's
    /// gate lets the requests through in the order of `jobs`.
    async fn describe_all(&self, host: &Host, jobs: &[Job<'_>], priority: Priority) {
        let Some(capabilities) = host.capabilities().await.ok().filter(|known| known.vision) else { return };
        let mut asked = HashSet::new();
        let mut descriptions = Vec::new();
        for job in jobs {
            if asked.insert(job.subject) {
                descriptions.push(async {
                    match describe(host, &capabilities, &job.figure.exhibit, job.question, priority).await {
                        Ok(words) if words.is_empty() => {}
                        Ok(words) => self.remember(job.subject, bounded("A vision model saw:", &words)),
                        Err(error) => tracing::warn!("a picture was not described: {error}"),
                    }
                });
            }
        }
        join_all(descriptions).await;
    }

    async fn settle(&self, job: Job<'_>) {
        let words = match self.recall(job.subject) {
            Some(description) => description,
            None => match job.figure.exhibit.wording.read().await {
                Some(text) if text.trim().is_empty() => "OCR found no text in it.".to_owned(),
                Some(text) => bounded("OCR read:", &text),
                None => LEFT_OUT.to_owned(),
            },
        };
        self.remember(job.place, words.clone());
        job.figure.stand_in = Some(words);
    }

    fn recall(&self, key: Key) -> Option<String> {
        let mut remembered = self.remembered.lock();
        let index = remembered.iter().position(|(known, _)| *known == key)?;
        let (_, words) = remembered.remove(index)?;
        remembered.push_back((key, words.clone()));
        Some(words)
    }

    fn remember(&self, key: Key, words: String) {
        let mut remembered = self.remembered.lock();
        if remembered.len() == REMEMBERED {
            remembered.pop_front();
        }
        remembered.push_back((key, words));
    }
}

pub(super) async fn describe(
    host: &Host,
    capabilities: &Capabilities,
    exhibit: &Exhibit,
    question: &str,
    priority: Priority,
) -> Result<String, ModelError> {
    let mut asked = question.to_owned();
    shorten(&mut asked, MAX_QUESTION_BYTES);
    let question = format!(
        "This is a picture of a screen. Someone asked: \"{asked}\"\n\
         Say briefly what it shows, and copy any message in it word for word."
    );
    let entries = vec![Entry::Picture { exhibit: exhibit.clone(), question }];
    let transcript = Transcript { entries, ..Transcript::default() };
    Ok(host.complete(&transcript, capabilities, priority, &mut |_| {}).await?.text)
}

fn bounded(source: &str, words: &str) -> String {
    let mut text = format!("{source} {}", words.trim());
    shorten(&mut text, MAX_WORDS_BYTES);
    text
}
