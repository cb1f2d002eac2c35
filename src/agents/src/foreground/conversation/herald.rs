//! Telling the user of their tasks: only when nothing else is going on, and never in a loop.

use super::{Conversation, Effect, Origin, Recital, Request, Session, Voicing};
use crate::foreground::turn::Turn;
use crate::tasks::News;

#[derive(Debug, Default)]
pub struct Herald {
    pub news: Option<News>,
    pub phase: Phase,
    /// The latest batch for which a delivery was tried.
    tried: u64,
    /// Whether the user is there, and nothing has been tried in vain since they last showed it.
    pub is_welcome: bool,
    /// The last news could not be spoken, so the next try is in writing.
    is_mute: bool,
    /// How many sentences of what is being told must be heard before cutting in ends it.
    least_heard: usize,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Idle,
    Claimed,
    /// The same, but no session could be made. The box will say it in its own words.
    Offline,
    Resolving {
        has_model: bool,
    },
    Telling {
        request: String,
        is_whole: bool,
    },
}

/// What of the claimed news still holds.
#[derive(Debug, Clone)]
pub struct Notice {
    pub id: String,
    /// For the model and the history.
    pub message: String,
    /// For the user, if the model does not put it into words.
    pub plain: String,
    pub is_verbatim: bool,
    pub audience: Audience,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// There is no speaker, or the box is paused.
    Readers,
    Hearers,
    /// Those who can also answer.
    Speakers,
}

impl Conversation {
    pub fn news(&self) -> Option<News> {
        self.herald.news
    }

    pub(super) fn herald(&mut self) {
        if let Phase::Telling { request, is_whole } = &self.herald.phase
            && !self.holds(request)
            && !self.is_reciting_news()
        {
            self.end_telling(*is_whole);
        }
        let is_busy = self.active.is_some() || !self.waiting.is_empty() || self.recital.is_some();
        if is_busy || self.farewell.is_some() || self.user_is_speaking() {
            return;
        }
        let Herald { news, phase, tried, is_welcome, .. } = &mut self.herald;
        *is_welcome &= news.is_some() || self.attention.is_some();
        let is_due = |news: &mut News| {
            *phase == Phase::Idle && news.due <= self.now && (*is_welcome || news.batch > *tried)
        };
        if let Some(News { batch, .. }) = news.take_if(is_due) {
            (*phase, *tried, *is_welcome) = (Phase::Claimed, batch, false);
            self.effects.push(Effect::ClaimNews);
        }
        if *phase == Phase::Offline || *phase == Phase::Claimed && self.session == Session::Open {
            *phase = Phase::Resolving { has_model: *phase == Phase::Claimed };
            self.effects.push(Effect::ResolveNews);
        }
    }

    pub(super) fn on_notice(&mut self, notice: Option<Notice>) {
        let Phase::Resolving { has_model } = self.herald.phase else { return };
        let Some(Notice { id, message, plain, is_verbatim, audience }) = notice else {
            (self.herald.phase, self.herald.is_welcome) = (Phase::Idle, true);
            return;
        };
        self.herald.phase = Phase::Telling { request: id.clone(), is_whole: false };
        self.herald.least_heard = is_verbatim.into();
        let audience = if std::mem::take(&mut self.herald.is_mute) { Audience::Readers } else { audience };
        if audience == Audience::Speakers && has_model {
            self.pay_attention();
        }
        let origin = Origin::News { is_aloud: audience != Audience::Readers };
        let request = Request { id, message: message.clone(), delivery: self.rules.delivery, origin };
        self.effects.push(Effect::Enter(request.clone()));
        if has_model && !is_verbatim {
            return self.begin_with(request, Turn::announce(message, plain));
        }
        self.begin_with(request, Turn::recite(message, &plain));
        // A hosted model learns what the box said by itself only from a new session's history.
        if self.rules.voicing == Voicing::Provider {
            self.close_session();
        }
    }

    /// Whoever cuts in on news has heard enough of it, unless it is a question that had hardly begun.
    pub(super) fn on_cutting_in(&mut self) {
        if self.is_reciting_news()
            && self.recital.as_ref().is_some_and(|Recital { position, .. }| {
                !position.heard.is_zero() && position.passage >= self.herald.least_heard
            })
        {
            self.end_telling(true);
        }
        self.herald.is_welcome = true;
    }

    pub(super) fn on_news_unspoken(&mut self) {
        if self.is_reciting_news() {
            self.herald.is_mute = true;
            self.end_telling(false);
        }
    }

    pub(super) fn note_news_told(&mut self, id: &str, in_full: bool) {
        if let Phase::Telling { request, is_whole } = &mut self.herald.phase
            && request == id
        {
            *is_whole = in_full;
        }
    }

    fn is_reciting_news(&self) -> bool {
        matches!((&self.herald.phase, &self.recital), (Phase::Telling { request, .. }, Some(recital)) if recital.is_for(request))
    }

    fn end_telling(&mut self, is_delivered: bool) {
        self.herald.phase = Phase::Idle;
        self.herald.is_welcome |= is_delivered;
        self.effects.push(if is_delivered { Effect::NewsDelivered } else { Effect::ReleaseNews });
    }
}
