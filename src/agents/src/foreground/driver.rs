//! Feeds events to the [`Conversation`] and performs its effects, none of which blocks.

use std::collections::VecDeque;
use std::sync::Arc;

use base::clock::Timestamp;
use base::config::{Config, Settings};
use base::evidence::DeliveryMode;
use base::messages::Messages;
use base::privacy::PrivacyPause;
use devices::audio::SoundCard;
use models::Models;
use models::search::Search;
use protocol::{ErrorInfo, Event, RequestId, VoiceState};
use screen::eyes::Eyes;
use screen::reader::Reader;
use speech::{SpeechPlayer, Stt, Tts, Utterance};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::audio_io::{AudioEvent, AudioIo};
use super::conversation::{
    Conversation, ConversationParams, Effect, Input, OutputMode, TtsSource, TurnOrigin, TurnRequest,
    WakeAction,
};
use super::history::Histories;
use super::in_flight::InFlight;
use super::provider::{Provider, ProviderCommand, ProviderEvent, ProviderSession};
use super::store_writer::{StoreWriter, WriteOp};
use super::tool_runner::ToolRunner;
use super::turn_store::TurnStore;
use super::{or_never, spoken_errors, task_update};
use crate::tasks::Tasks;
use crate::tools::{Executor, Registry};

pub struct ForegroundDeps {
    pub models: Models,
    pub stt: Option<Arc<Stt>>,
    pub tts: Arc<Tts>,
    pub tools: Arc<Registry>,
    pub eyes: Arc<Eyes>,
    pub reader: Arc<Reader>,
    /// What the screen reader has to say.
    pub utterances: mpsc::Receiver<Utterance>,
    pub settings: Settings,
    pub card: Arc<SoundCard>,
    pub pause: PrivacyPause,
    pub tasks: Tasks,
    pub search: Arc<Search>,
    /// The `end_conversation` tool notifies this.
    pub end_requested: Arc<Notify>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every command is an input")]
pub enum DriverCommand {
    Input(Input),
    Wake,
    /// The reply comes once the steer is stored, and is dropped if the request had ended.
    Steer {
        id: RequestId,
        message: String,
        reply: oneshot::Sender<()>,
    },
    AttachRemote {
        card: Arc<SoundCard>,
        detached: CancellationToken,
    },
}

pub struct Driver {
    conversation: Conversation,
    provider: Provider,
    session: Option<ProviderSession>,
    audio: AudioIo,
    utterances: mpsc::Receiver<Utterance>,
    tool_runner: ToolRunner,
    models: Models,
    writer: StoreWriter,
    in_flight: Arc<InFlight>,
    tasks: Tasks,
    end_requested: Arc<Notify>,
    voice_state: watch::Sender<VoiceState>,
    /// A request's id and transcript. A hosted transcript comes in pieces, so a "yes" may go on with "but".
    partial_transcript: Option<(RequestId, String)>,
    /// The inputs that performing effects has produced. They are handled before any other.
    pending_inputs: VecDeque<Input>,
}

impl Driver {
    pub fn new(
        config: &Config,
        deps: ForegroundDeps,
        in_flight: Arc<InFlight>,
        turns: TurnStore,
        histories: Histories,
    ) -> Self {
        let is_hosted = config.voice.provider.is_hosted();
        let messages = Messages::new(config.language.as_ref());
        let params = ConversationParams {
            messages: messages.clone(),
            response_timeout: config.conversation.timeout,
            idle_timeout: config.conversation.idle,
            delivery: if config.replay.progressive { DeliveryMode::Progressive } else { DeliveryMode::Final },
            tts_source: if is_hosted { TtsSource::Provider } else { TtsSource::Local },
            acting_tools: deps.tools.acting_tools(),
        };
        let ForegroundDeps { models, stt, tts, tools, eyes, settings, card, pause, tasks, .. } = deps;
        let executor = Executor::new(Arc::clone(&tools), config.parallel_tools);
        Self {
            conversation: Conversation::new(params, histories),
            models: models.clone(),
            provider: Provider::new(config, models, stt, tools, Arc::clone(&eyes)),
            session: None,
            audio: AudioIo::new(card, SpeechPlayer::new(tts), pause, &config.voice),
            utterances: deps.utterances,
            tool_runner: ToolRunner::start(executor, eyes, deps.reader, settings, messages),
            writer: StoreWriter::start(turns, Arc::clone(&in_flight)),
            in_flight,
            tasks,
            end_requested: deps.end_requested,
            voice_state: watch::Sender::default(),
            partial_transcript: None,
            pending_inputs: VecDeque::new(),
        }
    }

    pub fn voice_state(&self) -> watch::Receiver<VoiceState> {
        self.voice_state.subscribe()
    }

    pub async fn run(mut self, mut commands: mpsc::Receiver<DriverCommand>) {
        let mut shutdown = Some(self.in_flight.shutdown.clone());
        loop {
            let timer = self.conversation.deadline().map(|due| tokio::time::sleep(due - Timestamp::now()));
            // Branches are in order of urgency. A tool's request to end comes before that tool's result.
            tokio::select! {
                biased;
                () = or_never(shutdown.as_ref().map(CancellationToken::cancelled)) => {
                    shutdown = None;
                    self.dispatch(Input::Stop);
                }
                () = self.end_requested.notified() => self.dispatch(Input::EndRequested),
                Some(command) = commands.recv() => self.handle(command),
                Some(utterance) = self.utterances.recv() => {
                    self.audio.read_aloud(utterance, self.tasks.is_asking());
                }
                event = self.audio.next() => self.on_audio_event(event),
                result = self.tool_runner.next() => self.dispatch(result),
                pending = self.tasks.next_pending_updates(self.conversation.pending_updates()) => {
                    self.dispatch(Input::UpdatesPending(pending));
                }
                () = or_never(timer) => self.dispatch(Input::Tick),
                event = or_never(self.session.as_mut().map(ProviderSession::next)) => {
                    self.dispatch(Input::Provider(event));
                }
            }
            while let Some(input) = self.pending_inputs.pop_front() {
                self.dispatch(input);
            }
        }
    }

    fn handle(&mut self, command: DriverCommand) {
        match command {
            DriverCommand::Input(Input::Asked(request)) => {
                self.on_user_request(&request);
                self.dispatch(Input::Asked(request));
            }
            DriverCommand::Input(input) => self.dispatch(input),
            DriverCommand::Wake => self.wake(),
            DriverCommand::Steer { id, message, reply } => {
                let is_in_time = self.conversation.is_in_flight(&id);
                self.dispatch(Input::Steer { id, message });
                if is_in_time {
                    self.writer.enqueue(WriteOp::Acknowledge(reply));
                }
            }
            DriverCommand::AttachRemote { card, detached } => {
                self.dispatch(Input::Dismissed);
                self.audio.attach_remote(card, detached);
                self.wake();
            }
        }
    }

    fn on_user_request(&self, request: &TurnRequest) {
        if request.origin.is_owner() {
            self.tasks.on_user_activity(Some(&request.id));
            self.tasks.on_user_reply(&request.id, &request.message);
        }
    }

    fn can_listen(&self) -> bool {
        self.provider.has_stt() && self.audio.has_microphone()
    }

    fn output_mode(&self) -> OutputMode {
        match self.audio.has_speaker() && !self.audio.is_paused() {
            true if self.can_listen() => OutputMode::Duplex,
            true => OutputMode::Speech,
            false => OutputMode::Text,
        }
    }

    fn wake(&mut self) {
        self.audio.stop_reading();
        self.tasks.on_user_activity(None);
        self.dispatch(Input::Pressed(if self.audio.is_paused() {
            WakeAction::RefuseAsPaused
        } else if self.can_listen() {
            WakeAction::Listen
        } else {
            WakeAction::ReadOut(RequestId::random())
        }));
    }

    fn on_audio_event(&mut self, event: AudioEvent) {
        self.pending_inputs.push_back(match event {
            AudioEvent::Input(block) => return self.send_to_provider(ProviderCommand::Audio(block)),
            AudioEvent::MicrophoneFailed(error) => {
                Input::MicrophoneFailed(ErrorInfo::new(spoken_errors::MICROPHONE_FAILED, error))
            }
            AudioEvent::PlaybackEnded => Input::PlaybackEnded,
            AudioEvent::PlaybackFailed => Input::PlaybackFailed,
            AudioEvent::Closed => Input::Dismissed,
        });
    }

    fn dispatch(&mut self, input: Input) {
        for input in self.audio.position().map(Input::PlaybackPosition).into_iter().chain([input]) {
            for effect in self.conversation.handle(input, Timestamp::now()) {
                self.perform(effect);
            }
        }
        if !self.conversation.is_listening() {
            self.audio.close_microphone();
        } else if let Err(event) = self.audio.open_microphone() {
            self.on_audio_event(event);
        }
        let state = self.conversation.voice_state();
        if self.voice_state.send_replace(state) != state {
            self.in_flight.events.publish(Event::Conversation { state });
        }
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Connect(history) => self.session = Some(self.provider.connect(history)),
            Effect::Disconnect => self.session = None,
            Effect::Send(command) => self.send_to_provider(command),
            Effect::Work(job) => self.tool_runner.start_job(job),
            Effect::StopWork => self.tool_runner.stop_job(),
            Effect::Prefetch(TurnRequest { message, delivery, standpoint, .. }) => {
                if self.models.has_router() && !message.is_empty() {
                    self.tool_runner.prefetch(self.models.clone(), message, delivery, standpoint.zone);
                }
            }
            Effect::CloseSequence => self.tool_runner.close_sequence(),
            Effect::Say(part) => self.audio.say(part),
            Effect::EndSpeech => self.audio.end_speech(),
            Effect::StopPlayback => self.audio.stop_playback(),
            Effect::Chime(chime) => self.audio.chime(chime),
            Effect::ClaimUpdates => self.tasks.claim_updates(),
            Effect::ResolveUpdates => {
                let update = self
                    .tasks
                    .begin_delivery()
                    .map(|it| task_update::message(it, self.output_mode(), &self.tasks.messages()));
                self.pending_inputs.push_front(Input::UpdatesResolved(update));
            }
            Effect::UpdatesDelivered => {
                self.tasks.mark_delivered();
                self.writer.enqueue(WriteOp::FlushTasks(self.tasks.clone()));
            }
            Effect::ReleaseUpdates => self.tasks.release_updates(),
            Effect::Register(request) => {
                match (request.origin, &self.provider) {
                    (TurnOrigin::Spoken, Provider::Local(_)) => self.on_user_request(&request),
                    (TurnOrigin::Spoken, Provider::Hosted(_)) => {
                        self.tasks.on_user_activity(Some(&request.id));
                        self.partial_transcript = Some((request.id.clone(), request.message.clone()));
                    }
                    _ => {}
                }
                self.in_flight.force_admit(&request.id);
                self.writer.enqueue(WriteOp::Insert(request));
            }
            Effect::Start { id } => self.in_flight.find(&id).iter().for_each(|state| state.start()),
            Effect::KeepPrivate(id) => self.in_flight.find(&id).iter().for_each(|state| state.keep_private()),
            Effect::Emit { id, event } => match self.in_flight.find(&id) {
                Some(state) => state.emit(event),
                // A hosted provider's transcript may come after the answer.
                None => self.in_flight.events.publish(Event::Chat { request_id: id, event }),
            },
            Effect::Finish(request) => {
                if let Some((id, text)) = self.partial_transcript.take_if(|(id, _)| *id == request.id) {
                    self.tasks.on_user_reply(&id, &text);
                }
                self.writer.enqueue(WriteOp::Finish { request, drained: self.tool_runner.drained() });
            }
            Effect::UpdateQuestion { id, question } => {
                if let Some((_, text)) =
                    self.partial_transcript.as_mut().filter(|(request, _)| *request == id)
                {
                    text.clone_from(&question);
                }
                self.writer.enqueue(WriteOp::UpdateQuestion { id, question });
            }
            Effect::StoreSteer { id, message } => self.writer.enqueue(WriteOp::AddSteer { id, message }),
            Effect::Truncate(exchange) => self.writer.enqueue(WriteOp::UpdateTranscript(exchange)),
        }
    }

    fn send_to_provider(&mut self, command: ProviderCommand) {
        if let Some(Err(failure)) = self.session.as_ref().map(|session| session.send(command)) {
            self.session = None;
            self.pending_inputs.push_back(Input::Provider(ProviderEvent::Closed(failure)));
        }
    }
}
