//! Telling the [`Conversation`] what happens, and doing what it asks. Nothing here waits.

use std::collections::VecDeque;
use std::sync::Arc;

use base::clock::Timestamp;
use base::config::{Config, Settings};
use base::evidence::Delivery;
use base::privacy::Pause;
use devices::audio::Card;
use models::Models;
use models::search::Search;
use protocol::{Event, Failure, Posture};
use screen::eyes::Eyes;
use speech::{Mouth, Stt, Tts};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::conversation::{Audience, Conversation, Effect, Input, Origin, Request, Rules, Voicing, Wake};
use super::desk::Desk;
use super::hands::Hands;
use super::history::History;
use super::ledger::Ledger;
use super::provider::{Command, Provider, Report, Session};
use super::room::{Happening, Room};
use super::scribe::{Note, Scribe};
use super::topic::Topic;
use super::{bulletin, or_never, trouble};
use crate::tasks::Tasks;
use crate::tools::{Executor, Registry};

const PAUSED: &str = "I am paused. Hold the button to resume.";

/// What the conversation works with.
pub struct Faculties {
    pub models: Option<Models>,
    pub stt: Option<Arc<Stt>>,
    pub tts: Arc<Tts>,
    pub tools: Arc<Registry>,
    pub eyes: Arc<Eyes>,
    pub settings: Settings,
    pub card: Arc<Card>,
    pub pause: Pause,
    pub tasks: Tasks,
    pub search: Arc<Search>,
    /// Told by `end_conversation`.
    pub farewell: Arc<Notify>,
}

pub enum Order {
    Tell(Input),
    Wake,
    /// The reply says whether it came in time.
    Steer {
        id: String,
        message: String,
        reply: oneshot::Sender<bool>,
    },
    Guest {
        card: Arc<Card>,
        left: CancellationToken,
    },
}

pub struct Driver {
    conversation: Conversation,
    provider: Provider,
    session: Option<Session>,
    room: Room,
    hands: Hands,
    router: Option<Models>,
    eyes: Arc<Eyes>,
    scribe: Scribe,
    desk: Arc<Desk>,
    tasks: Tasks,
    farewell: Arc<Notify>,
    posture: watch::Sender<Posture>,
    /// A request and its transcript. A hosted one comes in pieces, so a "yes" may yet go on with "but".
    unsettled_words: Option<(String, String)>,
    /// What came of performing effects. It is told before anything else.
    consequences: VecDeque<Input>,
}

impl Driver {
    pub fn new(
        config: &Config,
        faculties: Faculties,
        desk: Arc<Desk>,
        ledger: Ledger,
        history: History,
    ) -> Self {
        let rules = Rules {
            timeout: config.conversation.timeout,
            idle: config.conversation.idle,
            delivery: if config.replay.progressive { Delivery::Progressive } else { Delivery::Final },
            voicing: if config.voice.provider.is_hosted() { Voicing::Provider } else { Voicing::Box },
            acting_tools: faculties.tools.acting(),
        };
        let Faculties { models, stt, tts, tools, eyes, settings, card, pause, tasks, farewell, .. } =
            faculties;
        Self {
            conversation: Conversation::new(rules, history),
            router: models.clone().filter(Models::has_router),
            provider: Provider::new(&config.voice, models, stt, Arc::clone(&tools), Arc::clone(&eyes)),
            session: None,
            room: Room::new(card, Mouth::new(tts), pause, &config.voice),
            hands: Hands::start(Executor::new(tools, config.parallel_tools), Arc::clone(&eyes), settings),
            eyes,
            scribe: Scribe::start(ledger, Arc::clone(&desk)),
            desk,
            tasks,
            farewell,
            posture: watch::Sender::default(),
            unsettled_words: None,
            consequences: VecDeque::new(),
        }
    }

    pub fn posture(&self) -> watch::Receiver<Posture> {
        self.posture.subscribe()
    }

    pub async fn run(mut self, mut orders: mpsc::Receiver<Order>) {
        let mut shutdown = Some(self.desk.shutdown.clone());
        loop {
            let alarm = self.conversation.deadline().map(|due| tokio::time::sleep(due - Timestamp::now()));
            // In order of urgency, and a tool's wish to end comes before that tool's result.
            tokio::select! {
                biased;
                () = or_never(shutdown.as_ref().map(CancellationToken::cancelled)) => {
                    shutdown = None;
                    self.tell(Input::Stop);
                }
                () = self.farewell.notified() => self.tell(Input::Farewell),
                Some(order) = orders.recv() => self.obey(order),
                happening = self.room.next() => self.notice(happening),
                result = self.hands.next() => self.tell(result),
                news = self.tasks.news(self.conversation.news()) => self.tell(Input::News(news)),
                () = or_never(alarm) => self.tell(Input::Tick),
                report = or_never(self.session.as_mut().map(Session::next)) => self.tell(Input::Provider(report)),
            }
            while let Some(consequence) = self.consequences.pop_front() {
                self.tell(consequence);
            }
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Tell(Input::Asked(request)) => {
                self.note_user(&request);
                // It may have to queue.
                if Topic::of(&request.message) != Topic::Other && self.desk.count() > 1 {
                    self.eyes.look_ahead();
                }
                self.tell(Input::Asked(request));
            }
            Order::Tell(input) => self.tell(input),
            Order::Wake => self.wake(),
            Order::Steer { id, message, reply } => {
                let is_in_time = self.conversation.holds(&id);
                self.tell(Input::Steer { id, message });
                let _ = reply.send(is_in_time);
            }
            Order::Guest { card, left } => {
                self.tell(Input::Dismissed);
                self.room.receive_guest(card, left);
                self.wake();
            }
        }
    }

    fn note_user(&self, request: &Request) {
        self.tasks.note_user(Some(&request.id));
        self.tasks.overhear(&request.id, &request.message);
    }

    fn can_listen(&self) -> bool {
        self.provider.can_hear() && self.room.has_microphone()
    }

    fn audience(&self) -> Audience {
        match self.room.has_speaker() && !self.room.is_paused() {
            true if self.can_listen() => Audience::Speakers,
            true => Audience::Hearers,
            false => Audience::Readers,
        }
    }

    fn wake(&mut self) {
        self.tasks.note_user(None);
        self.tell(Input::Pressed(if self.room.is_paused() {
            Wake::Refuse(PAUSED)
        } else if self.can_listen() {
            self.eyes.look_ahead();
            Wake::Listen
        } else {
            Wake::ReadOut(Uuid::new_v4().to_string())
        }));
    }

    fn notice(&mut self, happening: Happening) {
        self.consequences.push_back(match happening {
            Happening::Heard(hearing) => return self.command(Command::Hear(hearing)),
            Happening::MicrophoneFailed(fault) => {
                Input::MicrophoneFailed(Failure::new(trouble::MICROPHONE, fault))
            }
            Happening::SpeechEnded => Input::SpeechEnded,
            Happening::SpeechFailed => Input::SpeechFailed,
            Happening::Closed => Input::Dismissed,
        });
    }

    fn tell(&mut self, input: Input) {
        for input in self.room.position().map(Input::Reached).into_iter().chain([input]) {
            for effect in self.conversation.handle(input, Timestamp::now()) {
                self.perform(effect);
            }
        }
        if !self.conversation.is_listening() {
            self.room.close_microphone();
        } else if let Err(happening) = self.room.open_microphone() {
            self.notice(happening);
        }
        let state = self.conversation.posture();
        if self.posture.send_replace(state) != state {
            self.desk.events.publish(Event::Conversation { state });
        }
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Connect(history) => self.session = Some(self.provider.connect(history)),
            Effect::Disconnect => self.session = None,
            Effect::Tell(command) => self.command(command),
            Effect::Work(job) => self.hands.start_job(job),
            Effect::StopWork => self.hands.stop_job(),
            Effect::Guess(Request { message, delivery, .. }) => {
                if let Some(router) = self.router.clone().filter(|_| !message.is_empty()) {
                    self.hands.guess(router, message, delivery);
                }
            }
            Effect::CloseSequence => self.hands.close_sequence(),
            Effect::Say(part) => self.room.say(part),
            Effect::EndSpeech => self.room.end_speech(),
            Effect::Silence => self.room.silence(),
            Effect::Chime(chime) => self.room.chime(chime),
            Effect::ClaimNews => self.tasks.claim(),
            Effect::ResolveNews => {
                let notice = self.tasks.begin_delivery().map(|news| bulletin::notice(news, self.audience()));
                self.consequences.push_front(Input::Notice(notice));
            }
            Effect::NewsDelivered => {
                self.tasks.delivered();
                self.scribe.note(Note::Tasks(self.tasks.clone()));
            }
            Effect::ReleaseNews => self.tasks.release(),
            Effect::Enter(request) => {
                match (request.origin, &self.provider) {
                    (Origin::Spoken, Provider::Local(_)) => self.note_user(&request),
                    (Origin::Spoken, Provider::Hosted(_)) => {
                        self.tasks.note_user(Some(&request.id));
                        self.unsettled_words = Some((request.id.clone(), request.message.clone()));
                    }
                    _ => {}
                }
                self.desk.admit_regardless(&request.id);
                self.scribe.note(Note::Open { id: request.id, question: request.message });
            }
            Effect::Start { id } => self.desk.find(&id).iter().for_each(|ticket| ticket.start()),
            Effect::Emit { id, event } => match self.desk.find(&id) {
                Some(ticket) => ticket.report(event),
                // A hosted provider's transcript may come after the answer.
                None => self.desk.events.publish(Event::Chat { request_id: id, event }),
            },
            Effect::Finish { id, outcome, remembered, clearance } => {
                if let Some((_, words)) = self.unsettled_words.take_if(|(request, _)| *request == id) {
                    self.tasks.overhear(&id, &words);
                }
                self.scribe.note(Note::Close {
                    id,
                    outcome,
                    remembered,
                    clearance,
                    rested: self.hands.rested(),
                });
            }
            Effect::Reword { id, question } => {
                if let Some((_, words)) = self.unsettled_words.as_mut().filter(|(request, _)| *request == id)
                {
                    words.clone_from(&question);
                }
                self.scribe.note(Note::Reword { id, question });
            }
            Effect::Abridge(exchange) => self.scribe.note(Note::Abridge(exchange)),
        }
    }

    fn command(&mut self, command: Command) {
        if let Some(Err(failure)) = self.session.as_ref().map(|session| session.tell(command)) {
            self.session = None;
            self.consequences.push_back(Input::Provider(Report::Closed(failure)));
        }
    }
}
