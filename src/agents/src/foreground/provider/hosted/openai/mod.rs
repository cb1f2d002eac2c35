//! OpenAI Realtime.
//!
//! Responses have ids, so an event counts only if it names the one in hand. Errors name the event
//! of ours that caused them, which tells a refused request from a harmless late cancel.

mod frames;

use std::collections::VecDeque;
use std::time::Duration;

use base::config;
use devices::audio::Rate;
use devices::audio::convert::Resampler;
use models::{Reply, ToolCall, ToolSpec};
use protocol::Failure;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Address, Dialect, News, Out, Told, append, items, sound, text};
use crate::foreground::history::History;
use crate::foreground::provider::{Output, Report, Serial};
use crate::foreground::turn::ModelFailure;

/// Of utterances and of sounds: more than one turn has.
const REMEMBERED: usize = 32;

pub struct OpenAi {
    config: config::Hosted,
    setup: Value,
    /// Until it has been restored.
    history: Option<History>,
    resampler: Resampler,
    response: Option<Response>,
    /// The server's calls that have no result yet.
    open_calls: Vec<String>,
    /// The item of each utterance, and the request that it became.
    utterances: VecDeque<(String, String)>,
    sounds: VecDeque<Sound>,
}

struct Response {
    step: Serial,
    request: Value,
    id: Option<String>,
    text: String,
    /// It was refused because another was active, and is to be asked for again.
    is_deferred: bool,
    is_cancelled: bool,
}

struct Sound {
    step: Serial,
    item: String,
    samples: usize,
}

impl OpenAi {
    pub(super) fn boxed(config: &config::Hosted, tools: &[ToolSpec], history: History) -> Box<dyn Dialect> {
        let (response, open_calls, utterances, sounds) = Default::default();
        let (setup, resampler) = (frames::setup(config, tools), Resampler::new(Rate::SPEECH, Rate::VOICE));
        let (config, history) = (config.clone(), Some(history));
        Box::new(Self { config, setup, history, resampler, response, open_calls, utterances, sounds })
    }

    fn on_output(&mut self, frame: &Value, out: &mut Out) -> Result<(), String> {
        let is_meant =
            |it: &&mut Response| !it.is_cancelled && it.id.as_deref() == frame["response_id"].as_str();
        let Some(response) = self.response.as_mut().filter(|it| it.id.is_some()).filter(is_meant) else {
            return Ok(());
        };
        let output = if frame["type"] == "response.output_audio.delta" {
            let (sound, item) = (sound(&frame["delta"])?, text(&frame["item_id"]));
            match self.sounds.back_mut().filter(|last| last.item == item && last.step == response.step) {
                Some(last) => last.samples += sound.len(),
                None => remember(
                    &mut self.sounds,
                    Sound { step: response.step, item: item.into(), samples: sound.len() },
                ),
            }
            Output::Sound(sound)
        } else {
            append(&mut response.text, text(&frame["delta"]))?;
            Output::Text(text(&frame["delta"]).into())
        };
        out.reports.push(Report::Step(response.step, output));
        Ok(())
    }

    fn on_done(&mut self, done: &Value, out: &mut Out) -> Result<(), String> {
        if let Some(deferred) = self.response.as_mut().filter(|response| response.is_deferred) {
            deferred.is_deferred = false;
            out.frames.push(deferred.request.clone());
            return Ok(());
        }
        let Some(response) = self.response.take_if(|it| it.id.as_deref() == Some(text(&done["id"]))) else {
            return Ok(());
        };
        // Calls are taken from here alone: their own events come for a response that was cut off too.
        let calls =
            items(&done["output"]).iter().filter(|item| item["type"] == "function_call").map(|item| {
                let [id, name, arguments] =
                    ["call_id", "name", "arguments"].map(|field| text(&item[field]).to_owned());
                ToolCall { id, name, arguments }
            });
        let calls: Vec<_> = calls.filter(|_| done["status"] == "completed").collect();
        self.open_calls.extend(calls.iter().map(|call| call.id.clone()));
        let details = &done["status_details"];
        out.reports.push(match text(&done["status"]) {
            _ if response.is_cancelled => Report::Cancelled,
            "completed" => Report::Step(response.step, Output::Replied(Reply { text: response.text, calls })),
            "cancelled" => Report::Interrupted,
            "incomplete" => {
                let why = format!("the provider cut its reply off: {}", text(&details["reason"]));
                Report::Step(
                    response.step,
                    Output::Failed(ModelFailure::CutOff(Failure::new("model_cut_off", why))),
                )
            }
            _ => return Err(format!("failed to respond: {}", describe(&details["error"]))),
        });
        Ok(())
    }

    fn on_error(&mut self, error: &Value, out: &mut Out) -> Result<(), String> {
        let is_about = |what, response: &Response| error["event_id"] == event_id(what, response.step);
        match (text(&error["code"]), &mut self.response) {
            // No `response.done` follows this.
            ("response_cancel_not_active", Some(response))
                if response.is_cancelled && is_about("cancel", response) =>
            {
                self.response = None;
                out.reports.push(Report::Cancelled);
            }
            ("response_cancel_not_active", _) => {}
            ("conversation_already_has_active_response", response) => {
                response.iter_mut().for_each(|response| {
                    response.is_deferred = response.id.is_none() && !response.is_cancelled
                });
            }
            ("session_expired", _) => {
                return Err("ended the session, which had reached its time limit".into());
            }
            (_, Some(response)) if is_about("create", response) => {
                return Err(format!("refused: {}", describe(error)));
            }
            _ if self.history.is_some() => return Err(format!("refused the session: {}", describe(error))),
            // Its message may quote what was said.
            (code, _) => tracing::warn!(code, "the provider refused an event"),
        }
        Ok(())
    }
}

impl Dialect for OpenAi {
    fn address(&self) -> Address {
        let mut url = self.config.url.0.clone();
        url.query_pairs_mut().append_pair("model", &self.config.model);
        let credentials =
            self.config.api_key.as_ref().map(|key| ("authorization", format!("Bearer {}", key.expose())));
        Address { url, credentials }
    }

    fn greet(&mut self, out: &mut Out) {
        out.frames.push(self.setup.take());
    }

    fn hear(&mut self, sound: &[i16], _: bool, out: &mut Out) {
        out.frames.push(frames::sound(&self.resampler.push_i16(sound)));
    }

    fn deafen(&mut self, out: &mut Out) {
        out.frames.push(json!({"type": "input_audio_buffer.clear"}));
    }

    fn step(&mut self, Told { serial, request, is_aloud, question, news }: Told, out: &mut Out) {
        let is_answered =
            |id: &String| news.iter().any(|it| matches!(it, News::Result { call, .. } if call.id == *id));
        let abandoned = self.open_calls.extract_if(.., |id| !is_answered(id));
        out.frames
            .extend(abandoned.map(|id| frames::result(&id, "The call was interrupted, and has no result.")));
        let was_heard = self.utterances.iter().any(|(_, heard)| *heard == request);
        out.frames.extend(question.filter(|_| !was_heard).as_deref().map(frames::user));
        for news in news {
            out.frames.extend(match news {
                News::User(text) => vec![frames::user(&text)],
                News::Result { call, text } if self.open_calls.contains(&call.id) => {
                    vec![frames::result(&call.id, &text)]
                }
                News::Result { call, text } => {
                    vec![frames::call(&call), frames::result(frames::short_id(&call.id), &text)]
                }
            });
        }
        self.open_calls.clear();
        let request = json!({
            "type": "response.create",
            "event_id": event_id("create", serial),
            "response": {"output_modalities": [if is_aloud { "audio" } else { "text" }]},
        });
        out.frames.push(request.clone());
        let (id, text, is_deferred, is_cancelled) = Default::default();
        self.response = Some(Response { step: serial, request, id, text, is_deferred, is_cancelled });
    }

    fn cancel(&mut self, out: &mut Out) {
        self.response.take_if(|response| response.is_deferred);
        match &mut self.response {
            Some(response) => {
                response.is_cancelled = true;
                out.frames
                    .push(json!({"type": "response.cancel", "event_id": event_id("cancel", response.step)}));
            }
            None => out.reports.push(Report::Cancelled),
        }
    }

    fn truncate(&mut self, step: Serial, mut heard: Duration, out: &mut Out) {
        for sound in self.sounds.iter().filter(|sound| sound.step == step) {
            let length = Rate::VOICE.length_of(sound.samples);
            if heard < length {
                out.frames.push(json!({
                    "type": "conversation.item.truncate",
                    "item_id": sound.item,
                    "content_index": 0,
                    "audio_end_ms": heard.as_millis() as u64,
                }));
            }
            heard = heard.saturating_sub(length);
        }
    }

    fn receive(&mut self, frame: &Value, out: &mut Out) -> Result<(), String> {
        let item = text(&frame["item_id"]);
        match text(&frame["type"]) {
            "session.updated" => {
                if let Some(history) = self.history.take() {
                    out.frames.extend(history.messages().flat_map(frames::restore));
                    out.reports.push(Report::Ready);
                }
            }
            "input_audio_buffer.speech_started" => out.reports.push(Report::SpeechBegan),
            "input_audio_buffer.committed" => {
                let id = Uuid::new_v4().to_string();
                remember(&mut self.utterances, (item.into(), id.clone()));
                out.reports.push(Report::Utterance { id, text: String::new() });
            }
            "conversation.item.input_audio_transcription.completed" => {
                let text = text(&frame["transcript"]).trim().to_owned();
                let id = self.utterances.iter().find(|(known, _)| known == item).map(|(_, id)| id.clone());
                out.reports.extend(id.map(|id| Report::Transcribed { id, text }));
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

fn event_id(what: &str, step: Serial) -> String {
    format!("{what}_{}", step.0)
}

fn describe(error: &Value) -> String {
    format!("{} {}", text(&error["code"]), text(&error["message"])).trim().into()
}

fn remember<T>(recent: &mut VecDeque<T>, new: T) {
    if recent.len() == REMEMBERED {
        recent.pop_front();
    }
    recent.push_back(new);
}
