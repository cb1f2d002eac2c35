//! The rules of the conversation, the same for every provider. No IO happens here.
//!
//! An [`Input`] and the time go in, and [`Effect`]s come out. An input only records what has
//! happened. [`Conversation::settle`] then does whatever has become possible, so no rule depends on
//! the order in which its conditions came true.
//!
//! - [`session`]: the connection to the provider, and what it reports.
//! - [`admission`]: which request goes next, and when.
//! - [`answering`]: the one [`Turn`] under way.
//! - [`attention`]: the microphone, cutting in, and the farewell.
//! - [`recital`]: what is being said, and how much of it was heard.
//! - [`herald`]: news of tasks.
//! - [`alarms`]: every deadline.

mod admission;
mod alarms;
mod answering;
mod attention;
mod herald;
mod io;
mod recital;
mod session;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use answering::Active;
use attention::{Attention, Farewell};
use base::clock::Timestamp;
use herald::Herald;
pub use herald::{Audience, Notice};
pub use io::{Effect, Input, Origin, Request, Rules, Voicing, Wake};
use protocol::Posture;
use recital::Recital;
use session::Session;

use super::history::History;
use super::provider::Serial;

#[derive(Debug)]
pub struct Conversation {
    rules: Rules,
    now: Timestamp,
    history: History,
    session: Session,
    waiting: VecDeque<Request>,
    active: Option<Active>,
    /// `Some` while the microphone is open.
    attention: Option<Attention>,
    recital: Option<Recital>,
    farewell: Option<Farewell>,
    herald: Herald,
    has_stopped: bool,
    last_serial: Serial,
    effects: Vec<Effect>,
}

impl Conversation {
    pub fn new(rules: Rules, history: History) -> Self {
        Self {
            rules,
            now: Timestamp::default(),
            history,
            session: Session::Closed,
            waiting: VecDeque::new(),
            active: None,
            attention: None,
            recital: None,
            farewell: None,
            herald: Herald::default(),
            has_stopped: false,
            last_serial: Serial::default(),
            effects: Vec::new(),
        }
    }

    pub fn handle(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        self.now = now;
        self.keep_attention();
        match input {
            Input::Asked(request) => self.on_request(request),
            Input::Steer { id, message } => self.on_steer(&id, message),
            Input::Cancel { id } => self.on_cancel(&id),
            Input::Pressed(wake) => self.on_press(wake),
            Input::Dismissed => self.dismiss(),
            Input::Announce(words) => self.announce(None, &words),
            Input::Forget(ids) => self.forget(&ids),
            Input::Farewell => self.farewell = Some(Farewell::Wished),
            Input::MicrophoneFailed(failure) => self.give_up_listening(&failure),
            Input::Provider(report) => self.on_report(report),
            Input::Done(serial, result) => self.on_work_done(serial, result),
            Input::Progress(serial, event) => self.on_progress(serial, event),
            Input::Reached(position) => {
                self.recital.iter_mut().for_each(|recital| recital.position = position)
            }
            Input::SpeechEnded => self.recital = None,
            Input::SpeechFailed => self.on_speech_failure(),
            Input::News(news) => self.herald.news = news,
            Input::Notice(notice) => self.on_notice(notice),
            Input::Tick => self.ring_alarms(),
            Input::Stop => self.has_stopped = true,
        }
        self.settle();
        std::mem::take(&mut self.effects)
    }

    pub fn is_listening(&self) -> bool {
        self.attention.is_some()
    }

    pub fn posture(&self) -> Posture {
        if self.recital.as_ref().is_some_and(Recital::has_begun) {
            Posture::Speaking
        } else if (self.active.is_some() || !self.waiting.is_empty()) && !self.user_is_speaking() {
            Posture::Thinking
        } else if self.is_listening() {
            Posture::Listening
        } else {
            Posture::Standby
        }
    }

    fn settle(&mut self) {
        if self.has_stopped {
            return self.cancel_everything();
        }
        self.admit();
        self.take_leave();
        self.herald();
        self.connect();
        self.start_job();
        self.recite();
    }

    fn cancel_everything(&mut self) {
        self.attention = None;
        self.close_session();
        self.cancel_active();
        self.silence();
        self.cancel_waiting(|_| true);
    }

    fn next_serial(&mut self) -> Serial {
        self.last_serial.0 += 1;
        self.last_serial
    }
}
