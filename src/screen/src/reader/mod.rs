//! The screen reader, which says what is selected and what is new, for someone who cannot see the screen.
//!
//! A selection is a matter of colours and thin lines, which the stream of text does not keep. So the reader compares
//! frames itself, and its OCR shares the stream's cache of lines.
//!
//! 1. [`cells`] finds where two pictures differ, and [`shapes`] the bars, rings and carets among the differences.
//! 2. [`selection`] decides which of them is the selection, and [`focus`] describes what it marks.
//! 3. Once the screen rests, a [`comparison`] of its text finds a title, a help text, typing or [`output`].
//! 4. The [`tracker`] runs those steps in time, and the [`worker`] feeds it and has its [`words`] spoken.

mod announcement;
mod button;
mod cells;
mod check_box;
mod comparison;
mod edit;
mod focus;
mod grid;
mod list;
mod output;
mod pixels;
mod selection;
mod shapes;
#[cfg(test)]
mod tests;
mod text_change;
mod tracker;
mod view;
mod words;
mod worker;

use std::sync::Arc;

use announcement::Announcement;
use base::blocking::run_blocking;
use base::clock::Timestamp;
use base::config::ReaderConfig;
use base::events::EventBus;
use base::evidence::{Audience, Denial, DenyCheck, Provenance};
use base::messages::Messages;
use base::privacy::CaptureEpoch;
use button::PressSequence;
use capture::CaptureError;
use capture::screen_text::ScreenText;
use ocr::OcrPage;
use parking_lot::Mutex;
use protocol::{Event, ReaderRequest, SelectedItem};
use speech::{Cue, Utterance};
use tokio::sync::{mpsc, watch};
use view::View;
use words::{Medium, Words};

const MAX_QUEUED: usize = 16;

pub struct Reader {
    text: Arc<ScreenText>,
    messages: Messages,
    events: EventBus,
    config: watch::Sender<ReaderConfig>,
    requests: (mpsc::Sender<ReaderRequest>, tokio::sync::Mutex<mpsc::Receiver<ReaderRequest>>),
    utterances: mpsc::Sender<Utterance>,
    /// Each utterance holds a receiver of this until it has been heard.
    speaking: watch::Sender<()>,
    presses: Mutex<PressSequence>,
    /// What the reader has followed the selection to, and the page that its text is from.
    selected: Mutex<Option<(SelectedItem, Arc<OcrPage>)>>,
    /// When this ends, the worker drops all that it has seen.
    epoch: Mutex<CaptureEpoch>,
}

pub struct SelectionAnswer {
    pub text: String,
    pub deny_check: DenyCheck,
    pub provenance: Provenance,
}

impl Reader {
    /// The receiver gets what is to be spoken.
    pub fn new(
        config: ReaderConfig,
        text: Arc<ScreenText>,
        messages: Messages,
        events: EventBus,
    ) -> (Arc<Self>, mpsc::Receiver<Utterance>) {
        let (utterances, to_speak) = mpsc::channel(MAX_QUEUED);
        let (requests, to_handle) = mpsc::channel(MAX_QUEUED);
        let reader = Self {
            text,
            messages,
            events,
            config: watch::Sender::new(config),
            requests: (requests, to_handle.into()),
            utterances,
            speaking: watch::Sender::default(),
            presses: Mutex::default(),
            selected: Mutex::default(),
            epoch: Mutex::default(),
        };
        (Arc::new(reader), to_speak)
    }

    /// The reader starts over only if `config` differs from the last.
    pub fn configure(&self, config: ReaderConfig) {
        self.config.send_if_modified(|last| std::mem::replace(last, config) != *last);
    }

    pub fn is_on(&self) -> bool {
        self.config.borrow().enabled
    }

    /// Reads the screen whenever the reader is on. This never ends.
    pub async fn run(&self) {
        let mut config = self.config.subscribe();
        let mut requests = self.requests.1.lock().await;
        loop {
            let ReaderConfig { enabled, screen } = config.borrow_and_update().clone();
            if !enabled {
                let _ = config.changed().await;
                continue;
            }
            self.events.publish(Event::Reader { enabled: true });
            self.announce(&[Announcement::Started], Cue::Interrupt);
            tokio::select! {
                () = worker::run(self, screen.as_deref(), &mut requests) => {}
                _ = config.changed() => {}
            }
            *self.selected.lock() = None;
            if !self.is_on() {
                self.events.publish(Event::Reader { enabled: false });
                self.announce(&[Announcement::Stopped], Cue::Interrupt);
            }
        }
    }

    /// Takes a short press of the button. Returns false if it is the conversation's.
    pub fn press(&self) -> bool {
        let is_speaking = self.speaking.receiver_count() > 0;
        let request =
            self.is_on().then(|| self.presses.lock().press(is_speaking, Timestamp::now())).flatten();
        request.inspect(|&request| self.request(request)).is_some()
    }

    pub fn request(&self, request: ReaderRequest) {
        if self.is_on() {
            let _ = self.requests.0.try_send(request);
        }
    }

    /// Drops what the reader holds of earlier frames.
    pub fn forget(&self) {
        self.epoch.lock().cancel();
        *self.selected.lock() = None;
    }

    /// Says what is selected, whether or not the reader is on. Returns `None` unless that is clear.
    pub async fn selection(&self, audience: Audience) -> Result<Option<SelectionAnswer>, CaptureError> {
        let screen = self.config.borrow().screen.clone();
        let Some(latest) = self.text.latest_frame(screen.as_deref())? else { return Ok(None) };
        let mut deny_check = latest.deny_check.clone();
        // What was followed may be from an earlier frame, which that check does not cover.
        let followed = self.selected.lock().clone().filter(|_| audience == Audience::Owner);
        let item = match followed {
            Some((item, page)) => {
                let denial = self.text.deny_list.current().find_on(&page).map(|it| Denial::Phrase(it.into()));
                let earlier = DenyCheck::lazy(std::future::ready(denial.map_or(Ok(()), Err)));
                deny_check = DenyCheck::from_iter([&earlier, &deny_check]);
                Some(item)
            }
            None => {
                let (page, frame) = (latest.read().await?.0, latest.frame.clone());
                let marked = move || {
                    Ok::<_, CaptureError>(selection::by_marks(&View::new(frame.to_planes()?, page), None))
                };
                run_blocking(marked).await?.map(|it| it.item)
            }
        };
        let is_shown = self.text.deny_list.may_show(audience, &deny_check).await.is_ok();
        Ok(item.filter(|_| is_shown).map(|item| SelectionAnswer {
            text: Words { messages: &self.messages, medium: Medium::Text }.item(&item),
            provenance: Provenance::from_screen_since(latest.frame.at),
            deny_check,
        }))
    }

    fn silence(&self) {
        self.speak(String::new(), Cue::Interrupt);
        self.events
            .publish_to(Audience::Owner, Event::Announcement { text: String::new(), interrupts: true });
    }

    /// The first announcement has this cue, and the others follow it.
    fn announce(&self, announcements: &[Announcement], cue: Cue) {
        for (at, announcement) in announcements.iter().enumerate() {
            let cue = match announcement {
                Announcement::Help(_) => Cue::AfterPause,
                _ if at == 0 => cue,
                _ => Cue::Follow,
            };
            let [text, spoken] = [Medium::Text, Medium::Voice]
                .map(|medium| Words { messages: &self.messages, medium }.of(announcement));
            self.speak(spoken, cue);
            // No deny list has been applied, so these are for the owner alone.
            let publish = |event| self.events.publish_to(Audience::Owner, event);
            if let Announcement::Selection(item) = announcement {
                publish(Event::Selection(item.clone()));
            }
            publish(Event::Announcement { text, interrupts: cue == Cue::Interrupt });
        }
    }

    fn speak(&self, text: String, cue: Cue) {
        let _ = self.utterances.try_send(Utterance { text, cue, playing: self.speaking.subscribe() });
    }
}
