//! The sans-IO client of the OpenAI Realtime protocol.
//!
//! Responses have ids, so an event counts only if it names the active one. An error names the event of ours
//! that caused it, which tells a refused request from a harmless late cancel.

mod frames;

use std::collections::VecDeque;
use std::time::Duration;

use base::config::HostedConfig;
use devices::audio::SampleRate;
use devices::audio::convert::Resampler;
use models::{Reply, ToolCall, ToolSpec};
use protocol::{ErrorInfo, RequestId};
use serde_json::{Value, json};

use super::{
    DeltaItem, Handshake, Outgoing, Protocol, SessionError, StepDelta, append_bounded, decode_audio, items,
    text,
};
use crate::foreground::history::History;
use crate::foreground::provider::{ProviderEvent, StepId, StepOutput};
use crate::foreground::turn::ModelFailure;

/// This many utterances and audio items are remembered, which is more than one turn has.
const MAX_RECENT_ITEMS: usize = 32;

struct OpenAi {
    /// The history to restore, until it has been sent.
    history: Option<History>,
    resampler: Resampler,
    response: Option<ActiveResponse>,
    /// The server's calls that have no result yet.
    open_calls: Vec<String>,
    /// The item id of each utterance, and the id of the request that it became.
    utterances: VecDeque<(String, RequestId)>,
    audio_items: VecDeque<AudioItem>,
}

struct ActiveResponse {
    step: StepId,
    request: Value,
    id: Option<String>,
    text: String,
    /// The server refused this because another response was active, so it is to be requested again.
    is_deferred: bool,
    is_cancelled: bool,
}

struct AudioItem {
    step: StepId,
    item: String,
    samples: usize,
}

pub fn handshake(
    config: &HostedConfig,
    instructions: &str,
    tools: &[ToolSpec],
    history: History,
) -> Handshake {
    let mut url = config.url.0.clone();
    url.query_pairs_mut().append_pair("model", &config.model);
    let credentials =
        config.api_key.as_ref().map(|key| ("authorization", format!("Bearer {}", key.expose())));
    let protocol = Box::new(OpenAi {
        history: Some(history),
        resampler: Resampler::new(SampleRate::INPUT, SampleRate::OUTPUT),
        response: None,
        open_calls: Vec::new(),
        utterances: VecDeque::new(),
        audio_items: VecDeque::new(),
    });
    Handshake { url, credentials, setup: frames::setup(config, instructions, tools), protocol }
}

impl OpenAi {
    fn on_output(&mut self, frame: &Value, out: &mut Outgoing) -> Result<(), SessionError> {
        let is_current =
            |it: &&mut ActiveResponse| !it.is_cancelled && it.id.as_deref() == frame["response_id"].as_str();
        let Some(response) = self.response.as_mut().filter(|it| it.id.is_some()).filter(is_current) else {
            return Ok(());
        };
        let output = if frame["type"] == "response.output_audio.delta" {
            let samples = decode_audio(&frame["delta"])?;
            let item = text(&frame["item_id"]);
            match self.audio_items.back_mut().filter(|last| last.item == item && last.step == response.step) {
                Some(last) => last.samples += samples.len(),
                None => push_recent(
                    &mut self.audio_items,
                    AudioItem { step: response.step, item: item.into(), samples: samples.len() },
                ),
            }
            StepOutput::Audio(samples)
        } else {
            append_bounded(&mut response.text, text(&frame["delta"]))?;
            StepOutput::Text(text(&frame["delta"]).into())
        };
        out.events.push(ProviderEvent::Step(response.step, output));
        Ok(())
    }

    fn on_done(&mut self, done: &Value, out: &mut Outgoing) -> Result<(), SessionError> {
        if let Some(deferred) = self.response.as_mut().filter(|response| response.is_deferred) {
            deferred.is_deferred = false;
            out.frames.push(deferred.request.clone());
            return Ok(());
        }
        let Some(response) = self.response.take_if(|it| it.id.as_deref() == Some(text(&done["id"]))) else {
            return Ok(());
        };
        // Calls are taken only from here, because their own events also come for a response that was cut off.
        let calls =
            items(&done["output"]).iter().filter(|item| item["type"] == "function_call").map(|item| {
                let [id, name, arguments] =
                    ["call_id", "name", "arguments"].map(|field| text(&item[field]).to_owned());
                ToolCall { id, name, arguments }
            });
        let calls: Vec<_> = calls.filter(|_| done["status"] == "completed").collect();
        self.open_calls.extend(calls.iter().map(|call| call.id.clone()));
        let details = &done["status_details"];
        out.events.push(match text(&done["status"]) {
            _ if response.is_cancelled => ProviderEvent::Cancelled,
            "completed" => {
                ProviderEvent::Step(response.step, StepOutput::Replied(Reply { text: response.text, calls }))
            }
            "cancelled" => ProviderEvent::Interrupted,
            "incomplete" => {
                let why = format!("the provider cut its reply off: {}", text(&details["reason"]));
                let failure = ModelFailure::CutOff(ErrorInfo::new("model_cut_off", why));
                ProviderEvent::Step(response.step, StepOutput::Failed(failure))
            }
            _ => return Err(SessionError::ResponseFailed(describe(&details["error"]))),
        });
        Ok(())
    }

    fn on_error(&mut self, error: &Value, out: &mut Outgoing) -> Result<(), SessionError> {
        let is_about = |what, response: &ActiveResponse| error["event_id"] == event_id(what, response.step);
        match (text(&error["code"]), &mut self.response) {
            // No `response.done` follows this.
            ("response_cancel_not_active", Some(response))
                if response.is_cancelled && is_about("cancel", response) =>
            {
                self.response = None;
                out.events.push(ProviderEvent::Cancelled);
            }
            ("response_cancel_not_active", _) => {}
            ("conversation_already_has_active_response", response) => {
                response.iter_mut().for_each(|response| {
                    response.is_deferred = response.id.is_none() && !response.is_cancelled
                });
            }
            ("session_expired", _) => return Err(SessionError::Expired),
            (_, Some(response)) if is_about("create", response) => {
                return Err(SessionError::RequestRefused(describe(error)));
            }
            _ if self.history.is_some() => return Err(SessionError::SessionRefused(describe(error))),
            // The error's message may quote what was said, so only its code is logged.
            (code, _) => tracing::warn!(code, "the provider refused an event"),
        }
        Ok(())
    }
}

impl Protocol for OpenAi {
    fn send_audio(&mut self, samples: &[i16], _: bool, out: &mut Outgoing) {
        out.frames.push(frames::audio(&self.resampler.push_i16(samples)));
    }

    fn stop_audio(&mut self, out: &mut Outgoing) {
        out.frames.push(json!({"type": "input_audio_buffer.clear"}));
    }

    fn step(&mut self, delta: StepDelta, out: &mut Outgoing) {
        let StepDelta { step_id, request, is_aloud, question, items } = delta;
        let is_answered = |id: &String| {
            items.iter().any(|it| matches!(it, DeltaItem::Result { call, .. } if call.id == *id))
        };
        let abandoned = self.open_calls.extract_if(.., |id| !is_answered(id));
        out.frames
            .extend(abandoned.map(|id| frames::result(&id, "The call was interrupted, and has no result.")));
        let was_heard = self.utterances.iter().any(|(_, heard)| *heard == request);
        out.frames.extend(question.filter(|_| !was_heard).as_deref().map(frames::user));
        for item in items {
            out.frames.extend(match item {
                DeltaItem::User(text) => vec![frames::user(&text)],
                DeltaItem::Result { call, text } if self.open_calls.contains(&call.id) => {
                    vec![frames::result(&call.id, &text)]
                }
                DeltaItem::Result { call, text } => {
                    vec![frames::call(&call), frames::result(frames::short_id(&call.id), &text)]
                }
            });
        }
        self.open_calls.clear();
        let request = json!({
            "type": "response.create",
            "event_id": event_id("create", step_id),
            "response": {"output_modalities": [if is_aloud { "audio" } else { "text" }]},
        });
        out.frames.push(request.clone());
        self.response = Some(ActiveResponse {
            step: step_id,
            request,
            id: None,
            text: String::new(),
            is_deferred: false,
            is_cancelled: false,
        });
    }

    fn cancel(&mut self, out: &mut Outgoing) {
        self.response.take_if(|response| response.is_deferred);
        match &mut self.response {
            Some(response) => {
                response.is_cancelled = true;
                out.frames
                    .push(json!({"type": "response.cancel", "event_id": event_id("cancel", response.step)}));
            }
            None => out.events.push(ProviderEvent::Cancelled),
        }
    }

    fn truncate(&mut self, step: StepId, mut heard: Duration, out: &mut Outgoing) {
        for audio in self.audio_items.iter().filter(|audio| audio.step == step) {
            let length = SampleRate::OUTPUT.duration_of(audio.samples);
            if heard < length {
                out.frames.push(json!({
                    "type": "conversation.item.truncate",
                    "item_id": audio.item,
                    "content_index": 0,
                    "audio_end_ms": heard.as_millis() as u64,
                }));
            }
            heard = heard.saturating_sub(length);
        }
    }

    fn receive(&mut self, frame: &Value, out: &mut Outgoing) -> Result<(), SessionError> {
        let item = text(&frame["item_id"]);
        match text(&frame["type"]) {
            "session.updated" => {
                if let Some(history) = self.history.take() {
                    out.frames.extend(history.messages().flat_map(frames::restore));
                    out.events.push(ProviderEvent::Ready);
                }
            }
            "input_audio_buffer.speech_started" => out.events.push(ProviderEvent::SpeechStarted),
            "input_audio_buffer.committed" => {
                let id = RequestId::random();
                push_recent(&mut self.utterances, (item.into(), id.clone()));
                out.events.push(ProviderEvent::Utterance { id, text: String::new() });
            }
            "conversation.item.input_audio_transcription.completed" => {
                let text = text(&frame["transcript"]).trim().to_owned();
                let id = self.utterances.iter().find(|(known, _)| known == item).map(|(_, id)| id.clone());
                out.events.extend(id.map(|id| ProviderEvent::Transcribed { id, text }));
            }
            "response.created" => {
                if let Some(response) = self.response.as_mut().filter(|it| it.id.is_none() && !it.is_deferred)
                {
                    response.id = Some(text(&frame["response"]["id"]).into());
                }
            }
            "response.output_audio.delta"
            | "response.output_audio_transcript.delta"
            | "response.output_text.delta" => {
                return self.on_output(frame, out);
            }
            "response.done" => return self.on_done(&frame["response"], out),
            "error" => return self.on_error(&frame["error"], out),
            _ => {}
        }
        Ok(())
    }
}

fn event_id(what: &str, step: StepId) -> String {
    format!("{what}_{}", step.0)
}

fn describe(error: &Value) -> String {
    format!("{} {}", text(&error["code"]), text(&error["message"])).trim().into()
}

fn push_recent<T>(recent: &mut VecDeque<T>, new: T) {
    if recent.len() == MAX_RECENT_ITEMS {
        recent.pop_front();
    }
    recent.push_back(new);
}
