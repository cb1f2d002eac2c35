//! Changes a refused request until the host accepts it, and so finds the host's limits.

use base::clock::Timestamp;
use futures_util::future::BoxFuture;
use protocol::status::ServerKind;

use crate::capabilities::Capabilities;
use crate::compact::compact;
use crate::error::{CallError, ModelError, TokenCounts};
use crate::host::Host;
use crate::lessons::{Finding, Lessons};
use crate::limit::{Field, Limit};
use crate::message::{Priority, Reply};
use crate::stream::TextSink;
use crate::tokens::{PromptSize, TokenScale};
use crate::transcript::Transcript;

const MAX_CONCESSIONS: usize = 12;
const MAX_SHORTENINGS: usize = 3;
/// Sizes are estimates, so a shortened prompt aims this far below the limit.
const TARGET_FRACTION: f64 = 0.9;
/// After a refusal that names nothing, these are tried in turn. Those that cost an answer least come first.
const GUESSES: &[&[Limit]] = &[
    &[Limit::NoUserAfterTool],
    &[Limit::NoField(Field::ChatTemplateKwargs), Limit::NoField(Field::StreamOptions)],
    &[Limit::NoSystemRole],
    &[Limit::MaxImages(1)],
    &[Limit::NoVision],
    &[Limit::NoTools],
];

/// Puts text in the place of images that a host does not take.
pub trait ImageReplacer: Sync {
    /// Leaves the `keep` most useful images as they are.
    fn replace_images<'a>(
        &'a self,
        transcript: &'a mut Transcript,
        keep: usize,
        priority: Priority,
    ) -> BoxFuture<'a, ()>;
}

/// The terms on which one request is made. It does no IO.
pub struct Negotiation {
    pub capabilities: Capabilities,
    scale: TokenScale,
    wanted_reply_tokens: u32,
    /// What will have been learned if the host accepts the request now.
    findings: Vec<Finding>,
    concessions: usize,
    shortenings: usize,
}

impl Host {
    /// Makes a call within the host's known limits, and learns any other that it meets.
    pub async fn ask(
        &self,
        mut transcript: Transcript,
        priority: Priority,
        replacer: Option<&dyn ImageReplacer>,
        sink: &mut TextSink<'_>,
    ) -> Result<Reply, ModelError> {
        let reply_tokens = self.config.max_tokens;
        let mut terms = Negotiation::new(self.capabilities().await?, self.token_scale(), reply_tokens);
        let mut refusal_of_tools = None;
        loop {
            if let Some(replacer) = replacer {
                replacer.replace_images(&mut transcript, terms.capabilities.max_images(), priority).await;
            }
            terms.fit(&mut transcript);
            let outcome =
                self.complete(&transcript, &terms.capabilities, priority, &mut |text| sink.push(text)).await;
            let error = match outcome {
                Err(error) if !error.is_cut_off() => error,
                accepted => {
                    if let Some(lessons) = self.health.lock().lessons_of(&terms.capabilities.name) {
                        terms.record_in(lessons, Timestamp::now());
                    }
                    // A task would take an answer that was made without tools for the end of its work.
                    return refusal_of_tools.filter(|_| priority == Priority::Task).map_or(accepted, Err);
                }
            };
            let had_tools = terms.capabilities.tools;
            if matches!(error.cause, CallError::NotForChat(_))
                && self.health.lock().pass_over(&terms.capabilities.name)
            {
                terms = Negotiation::new(self.probe().await?, self.token_scale(), reply_tokens);
            } else if sink.has_output() || !terms.concede(&error.cause, &mut transcript) {
                return Err(error);
            }
            tracing::info!("asking again with a changed request: {error}");
            if had_tools && !terms.capabilities.tools && !transcript.tools.is_empty() {
                refusal_of_tools = Some(error);
            }
        }
    }
}

impl Negotiation {
    pub fn new(capabilities: Capabilities, scale: TokenScale, wanted_reply_tokens: u32) -> Self {
        Self {
            capabilities,
            scale,
            wanted_reply_tokens,
            findings: Vec::new(),
            concessions: 0,
            shortenings: 0,
        }
    }

    /// Brings the transcript within the limits on its size, as far as that can be done.
    pub fn fit(&self, transcript: &mut Transcript) {
        transcript.thin_frames(self.capabilities.max_images());
        if !self.capabilities.tools {
            transcript.withdraw_tools();
        }
        if let Some(context) = self.capabilities.enforced_context() {
            let room = context - self.capabilities.reply_tokens(self.wanted_reply_tokens);
            compact(transcript, self.scale, (f64::from(room) * TARGET_FRACTION) as u32);
        }
    }

    /// Changes the terms or the transcript after an error. Returns whether another request may fare better.
    pub fn concede(&mut self, error: &CallError, transcript: &mut Transcript) -> bool {
        self.concessions += 1;
        self.concessions <= MAX_CONCESSIONS
            && match error {
                // Its caller splits a prompt about a recording.
                CallError::Overflow { .. } | CallError::PoolFull(_) if transcript.video_options.is_some() => {
                    false
                }
                CallError::Overflow { counts, .. } => self.shorten(transcript, Some(*counts)),
                // The retries have found the pool full each time, but a smaller prompt may fit beside the others.
                CallError::PoolFull(_) => self.shortenings == 0 && self.shorten(transcript, None),
                CallError::NoVision => self.keep_to(&[Limit::NoVision], Finding::Named, transcript),
                CallError::Rejected(message) => {
                    let named = Limit::named_by(message, transcript.image_count() + transcript.frame_count());
                    named.into_iter().any(|limit| self.keep_to(&[limit], Finding::Named, transcript))
                        || self.guess(transcript)
                }
                _ => false,
            }
    }

    /// Keeps what the host's acceptance has proved.
    pub fn record_in(&self, lessons: &mut Lessons, now: Timestamp) {
        self.findings.iter().for_each(|&finding| lessons.learn(finding, now));
        if self.shortenings > 0 {
            lessons.scale = self.scale.bounded();
        }
    }

    fn guess(&mut self, transcript: &Transcript) -> bool {
        // A prompt about a recording has forms of its own to fall back on.
        if transcript.video_options.is_some() {
            return false;
        }
        // An earlier guess did not help.
        self.findings.retain(|finding| matches!(finding, Finding::Named(_)));
        // These two say what their models lack, and ignore unknown fields.
        let is_described = matches!(self.capabilities.server, ServerKind::LlamaServer | ServerKind::Ollama);
        let may_be_blind = self.capabilities.vision_assumed;
        let is_open =
            |limits: &[Limit]| if limits == [Limit::NoVision] { may_be_blind } else { !is_described };
        GUESSES
            .iter()
            .filter(|limits| is_open(limits))
            .any(|limits| self.keep_to(limits, Finding::Guessed, transcript))
    }

    /// Returns whether keeping to these limits changes the request.
    fn keep_to(&mut self, limits: &[Limit], finding: fn(Limit) -> Finding, transcript: &Transcript) -> bool {
        let changes =
            Vec::from_iter(limits.iter().copied().filter(|&limit| self.is_broken(limit, transcript)));
        for &limit in &changes {
            self.capabilities.restrict(limit);
            self.findings.push(finding(limit));
        }
        !changes.is_empty()
    }

    fn is_broken(&self, limit: Limit, transcript: &Transcript) -> bool {
        let has_calls = self.capabilities.tools && transcript.uses().next().is_some();
        !self.capabilities.has(limit)
            && match limit {
                Limit::NoTools => has_calls || !transcript.tools.is_empty(),
                Limit::NoVision => transcript.image_count() > 0,
                Limit::MaxImages(count) => transcript.image_count() + transcript.frame_count() > count,
                Limit::NoSystemRole => !transcript.system.is_empty(),
                Limit::NoUserAfterTool | Limit::NoTextWithCalls | Limit::ShortCallIds => has_calls,
                Limit::NoField(field) => self.capabilities.takes(field),
                Limit::MaxReplyTokens(most) => {
                    most < self.capabilities.reply_tokens(self.wanted_reply_tokens)
                }
                Limit::Context(_) => true,
            }
    }

    /// Shortens a prompt that did not fit. `counts` is `None` if the context was not the cause.
    fn shorten(&mut self, transcript: &mut Transcript, counts: Option<TokenCounts>) -> bool {
        self.shortenings += 1;
        if self.shortenings > MAX_SHORTENINGS {
            return false;
        }
        let size = PromptSize::of(transcript);
        let estimate = size.tokens(self.scale);
        let reply_tokens = self.capabilities.reply_tokens(self.wanted_reply_tokens);
        let Some(counts) = counts else { return compact(transcript, self.scale, estimate / 2) };
        // A stated size that the prompt is nowhere near is not the true one, unless we set it ourselves.
        let is_ours = self.capabilities.server == ServerKind::Ollama;
        let stated = self.capabilities.context_tokens.filter(|&tokens| is_ours || estimate > tokens / 2);
        let Some(context) = counts.context_tokens.or(stated) else {
            let is_shorter = compact(transcript, self.scale, estimate / 2);
            // Contexts are mostly powers of two. If this one is still too large, a later refusal lowers it.
            let refused = estimate.max(2);
            let context = (refused.next_power_of_two() / 2).max(refused / 4 * 3);
            self.findings.push(Finding::Named(Limit::Context(context)));
            return is_shorter;
        };
        // Without a count, it is known only that the prompt was too large.
        self.scale = self
            .scale
            .fitted(size, counts.prompt_tokens.unwrap_or(estimate.max(context.saturating_add(context / 8))));
        self.keep_to(&[Limit::Context(context)], Finding::Named, transcript);
        self.fit(transcript);
        PromptSize::of(transcript) != size
            || self.capabilities.reply_tokens(self.wanted_reply_tokens) < reply_tokens
    }
}
