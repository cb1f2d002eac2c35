//! Puts pictures into words for a model that cannot see: the vision host's, else their OCR text.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use base::evidence::ModelImage;
use base::text::shorten;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::capabilities::Capabilities;
use crate::error::{CallError, ModelError};
use crate::host::Host;
use crate::message::Priority;
use crate::transcript::{IMAGE_PLACEHOLDER, ToolImage, Transcript, TranscriptEntry};

const MAX_CACHED_CAPTIONS: usize = 256;
const MAX_CAPTION_BYTES: usize = 4000;
const MAX_QUESTION_BYTES: usize = 1000;

#[derive(Debug)]
pub struct Captioner {
    pub host: Option<Host>,
    hasher: RandomState,
    /// The most recently used last.
    cache: Mutex<VecDeque<(CaptionKey, String)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum CaptionKey {
    /// A picture and a question. Their description serves whoever asks again.
    Content(u64),
    /// Those two in the result of one call. Whatever was said there is said again at the next
    /// step, even if it was only OCR text, so that the start of the prompt does not change.
    Call(u64),
}

/// A figure that needs words.
struct PendingCaption<'a> {
    tool_image: &'a mut ToolImage,
    question: &'a str,
    content_key: CaptionKey,
    call_key: CaptionKey,
}

impl Captioner {
    pub fn new(host: Option<Host>) -> Self {
        Self { host, hasher: RandomState::new(), cache: Mutex::default() }
    }

    /// Leaves no picture in the transcript.
    pub async fn caption_all(&self, transcript: &mut Transcript, priority: Priority) {
        let seer = self.host.as_ref().map(|host| (host, host.config.timeout));
        self.caption_all_with(seer, transcript, priority).await;
    }

    /// The same, by this host and within this time.
    pub async fn caption_all_with(
        &self,
        seer: Option<(&Host, Duration)>,
        transcript: &mut Transcript,
        priority: Priority,
    ) {
        let mut jobs = Vec::new();
        for used in transcript.uses_mut() {
            for figure in used.images.iter_mut().filter(|figure| figure.caption.is_none()) {
                let subject = self.hasher.hash_one((&figure.image.image.bytes, &used.question));
                let place = CaptionKey::Call(self.hasher.hash_one((subject, &used.call.id)));
                let subject = CaptionKey::Content(subject);
                figure.caption = self.cache_get(place).or_else(|| self.cache_get(subject));
                if figure.caption.is_none() {
                    jobs.push(PendingCaption {
                        tool_image: figure,
                        question: &used.question,
                        content_key: subject,
                        call_key: place,
                    });
                }
            }
        }
        if let Some((host, patience)) = seer.filter(|_| !jobs.is_empty()) {
            jobs.sort_by_key(|job| Reverse(job.tool_image.image.kind));
            if timeout(patience, self.describe_all(host, &jobs, priority)).await.is_err() {
                tracing::warn!(host = %host.config.url, "the vision host ran out of time; OCR text fills in");
                // Slow is one thing; a host that hangs must not cost every question the whole wait.
                if jobs.iter().all(|job| self.cache_get(job.content_key).is_none()) {
                    host.record_failure(CallError::TimedOut(patience));
                }
            }
        }
        join_all(jobs.into_iter().map(|job| self.assign_caption(job))).await;
    }

    /// Remembers each description as it arrives, so running out of time loses none. The host's
    /// gate lets the requests through in the order of `jobs`.
    async fn describe_all(&self, host: &Host, jobs: &[PendingCaption<'_>], priority: Priority) {
        let Some(capabilities) = host.capabilities().await.ok().filter(|known| known.vision) else { return };
        let mut asked = HashSet::new();
        let mut descriptions = Vec::new();
        for job in jobs {
            if asked.insert(job.content_key) {
                descriptions.push(async {
                    match describe(host, &capabilities, &job.tool_image.image, job.question, priority).await {
                        Ok(words) if words.is_empty() => {}
                        Ok(words) => {
                            self.cache_insert(job.content_key, format_caption("A vision model saw:", &words))
                        }
                        Err(error) => tracing::warn!("a picture was not described: {error}"),
                    }
                });
            }
        }
        join_all(descriptions).await;
    }

    async fn assign_caption(&self, job: PendingCaption<'_>) {
        let words = match self.cache_get(job.content_key) {
            Some(description) => description,
            None => match job.tool_image.image.ocr.read().await {
                Some(text) if text.trim().is_empty() => "OCR found no text in it.".to_owned(),
                Some(text) => format_caption("OCR read:", &text),
                None => IMAGE_PLACEHOLDER.to_owned(),
            },
        };
        self.cache_insert(job.call_key, words.clone());
        job.tool_image.caption = Some(words);
    }

    fn cache_get(&self, key: CaptionKey) -> Option<String> {
        let mut remembered = self.cache.lock();
        let index = remembered.iter().position(|(known, _)| *known == key)?;
        let (_, words) = remembered.remove(index)?;
        remembered.push_back((key, words.clone()));
        Some(words)
    }

    fn cache_insert(&self, key: CaptionKey, words: String) {
        let mut remembered = self.cache.lock();
        if remembered.len() == MAX_CACHED_CAPTIONS {
            remembered.pop_front();
        }
        remembered.push_back((key, words));
    }
}

pub(super) async fn describe(
    host: &Host,
    capabilities: &Capabilities,
    image: &ModelImage,
    question: &str,
    priority: Priority,
) -> Result<String, ModelError> {
    let mut asked = question.to_owned();
    shorten(&mut asked, MAX_QUESTION_BYTES);
    let question = format!(
        "This is a picture of a screen. Someone asked: \"{asked}\"\n\
         Say briefly what it shows, and copy any message in it word for word."
    );
    let entries = vec![TranscriptEntry::ImageQuestion { image: image.clone(), question }];
    let transcript = Transcript { entries, ..Transcript::default() };
    Ok(host.complete(&transcript, capabilities, priority, &mut |_| {}).await?.text)
}

fn format_caption(source: &str, words: &str) -> String {
    let mut text = format!("{source} {}", words.trim());
    shorten(&mut text, MAX_CAPTION_BYTES);
    text
}
