//! Replaces images with text for a model without vision: a vision host's description, or else OCR text.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use base::evidence::ModelImage;
use base::text::shorten;
use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::error::{CallError, ModelError};
use crate::host::Host;
use crate::message::Priority;
use crate::negotiation::ImageReplacer;
use crate::stream::TextSink;
use crate::transcript::{IMAGE_PLACEHOLDER, ToolImage, ToolUse, Transcript, TranscriptEntry};

const MAX_CACHED_CAPTIONS: usize = 256;
const MAX_CAPTION_BYTES: usize = 4000;
const MAX_QUESTION_BYTES: usize = 1000;

#[derive(Debug)]
pub struct Captioner {
    pub host: Option<Arc<Host>>,
    hasher: RandomState,
    /// An LRU cache, with the most recently used entry last.
    cache: Mutex<VecDeque<(CaptionKey, String)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum CaptionKey {
    /// The hash of an image and a question. Its description is reused whenever both recur.
    Content(u64),
    /// The hash of the content key and a tool call's id. Its caption is repeated at later steps, even if it
    /// is only OCR text, so that the prompt's prefix does not change.
    Call(u64),
}

struct PendingCaption<'a> {
    image: &'a mut ToolImage,
    question: &'a str,
    content_key: CaptionKey,
    call_key: CaptionKey,
}

impl Captioner {
    pub fn new(host: Option<Arc<Host>>) -> Self {
        Self { host, hasher: RandomState::new(), cache: Mutex::default() }
    }

    /// Gives every image but the `keep` most useful a caption, from the given vision host within its time limit.
    pub async fn caption(
        &self,
        vision: Option<(&Host, Duration)>,
        transcript: &mut Transcript,
        keep: usize,
        priority: Priority,
    ) {
        let mut images = Vec::new();
        for (age, ToolUse { call, question, images: of_use, .. }) in transcript.uses_mut().rev().enumerate() {
            let uncaptioned = of_use.iter_mut().filter(|image| image.caption.is_none());
            images.extend(uncaptioned.map(|image| (age, image, &*call, &**question)));
        }
        images.sort_by_key(|(age, image, ..)| (*age, Reverse(image.original.kind)));
        let mut jobs = Vec::new();
        for (_, image, call, question) in images.into_iter().skip(keep) {
            let hash = self.hasher.hash_one((&image.original.image.bytes, question));
            let content_key = CaptionKey::Content(hash);
            let call_key = CaptionKey::Call(self.hasher.hash_one((hash, &call.id)));
            image.caption = self.cache_get(call_key).or_else(|| self.cache_get(content_key));
            if image.caption.is_none() {
                jobs.push(PendingCaption { image, question, content_key, call_key });
            }
        }
        if let Some((host, limit)) = vision.filter(|_| !jobs.is_empty()) {
            jobs.sort_by_key(|job| Reverse(job.image.original.kind));
            if timeout(limit, self.describe_all(host, &jobs, priority)).await.is_err() {
                tracing::warn!(host = %host.config.url, "the vision host ran out of time; OCR text fills in");
                // A slow host is tolerated, but one that hangs must not cost every question the full wait.
                if jobs.iter().all(|job| self.cache_get(job.content_key).is_none()) {
                    host.record_failure(CallError::TimedOut(limit));
                }
            }
        }
        join_all(jobs.into_iter().map(|job| self.assign_caption(job))).await;
    }

    /// Caches each description as it arrives, so that a timeout loses none. The host's queue admits the
    /// requests in the order of `jobs`.
    async fn describe_all(&self, host: &Host, jobs: &[PendingCaption<'_>], priority: Priority) {
        if !host.capabilities().await.is_ok_and(|host| host.vision) {
            return;
        }
        let mut asked = HashSet::new();
        let mut descriptions = Vec::new();
        for job in jobs {
            if asked.insert(job.content_key) {
                descriptions.push(async {
                    match describe(host, &job.image.original, job.question, priority).await {
                        Ok(text) if text.is_empty() => {}
                        Ok(text) => {
                            self.cache_insert(job.content_key, format_caption("A vision model saw:", &text))
                        }
                        Err(error) => tracing::warn!("a picture was not described: {error}"),
                    }
                });
            }
        }
        join_all(descriptions).await;
    }

    async fn assign_caption(&self, job: PendingCaption<'_>) {
        let text = match self.cache_get(job.content_key) {
            Some(description) => description,
            None => match job.image.original.ocr.read().await {
                Some(text) if text.trim().is_empty() => "OCR found no text in it.".to_owned(),
                Some(text) => format_caption("OCR read:", &text),
                None => IMAGE_PLACEHOLDER.to_owned(),
            },
        };
        self.cache_insert(job.call_key, text.clone());
        job.image.caption = Some(text);
    }

    fn cache_get(&self, key: CaptionKey) -> Option<String> {
        let mut cache = self.cache.lock();
        let index = cache.iter().position(|(cached, _)| *cached == key)?;
        let (_, text) = cache.remove(index)?;
        cache.push_back((key, text.clone()));
        Some(text)
    }

    fn cache_insert(&self, key: CaptionKey, text: String) {
        let mut cache = self.cache.lock();
        if cache.len() == MAX_CACHED_CAPTIONS {
            cache.pop_front();
        }
        cache.push_back((key, text));
    }
}

impl ImageReplacer for Captioner {
    fn replace_images<'a>(
        &'a self,
        transcript: &'a mut Transcript,
        keep: usize,
        priority: Priority,
    ) -> BoxFuture<'a, ()> {
        let vision = self.host.as_deref().map(|host| (host, host.config.timeout));
        Box::pin(self.caption(vision, transcript, keep, priority))
    }
}

pub(super) async fn describe(
    host: &Host,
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
    let transcript =
        Transcript::from_entry(TranscriptEntry::ImageQuestion { image: image.clone(), question });
    Ok(host.ask(transcript, priority, None, &mut TextSink::new(&mut |_| {})).await?.text)
}

fn format_caption(source: &str, text: &str) -> String {
    let mut caption = format!("{source} {}", text.trim());
    shorten(&mut caption, MAX_CAPTION_BYTES);
    caption
}
