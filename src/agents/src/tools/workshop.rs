//! Which tools there are, and what they work on.

use std::sync::Arc;

use base::config::ControlMode;
use library::analysis::Analyst;
use library::memory::Memory;
use library::vault::Vault;
use screen::eyes::Eyes;
use screen::timeline::Timeline;
use screen::watch::Watches;
use speech::Volume;
use tokio::sync::Notify;

use super::{
    Registry, analysis, control, conversation, eyes, handover, history, memory, replay, tasks, time, vault,
    watch,
};
use crate::control::Control;
use crate::tasks::Tasks;

pub struct Workshop {
    pub analyst: Arc<Analyst>,
    pub eyes: Arc<Eyes>,
    pub timeline: Arc<Timeline>,
    pub watches: Arc<Watches>,
    pub control: Arc<Control>,
    pub memory: Arc<Memory>,
    pub vault: Arc<Vault>,
    /// `None` where there is no model to carry them out.
    pub tasks: Option<Tasks>,
    pub volume: Volume,
    /// Told whenever the conversation is asked to end.
    pub farewell: Arc<Notify>,
}

pub fn registry(
    Workshop { analyst, eyes, timeline, watches, control, memory, vault, tasks, volume, farewell }: Workshop,
) -> Registry {
    let mut registry =
        Registry::default().with(time::CurrentTime).with(replay::ComputerReplay(Arc::clone(&eyes.replay)));
    if eyes.is_enabled {
        registry = registry
            .with(eyes::Look(Arc::clone(&eyes)))
            .with(eyes::WindowList(Arc::clone(&eyes)))
            .with(eyes::WaitFor(Arc::clone(&eyes)))
            .with(watch::WatchScreen(watches))
            .with(handover::AddSelection {
                companion: Arc::clone(&eyes.companion),
                vault: Arc::clone(&vault),
            });
    }
    if timeline.is_allowed {
        registry = registry.with(history::SearchTimeline(timeline));
    }
    registry = registry
        .with(analysis::VideoAnalyzer(analyst))
        .with(conversation::AudioVolume(volume))
        .with(conversation::EndConversation(farewell))
        .with(memory::Save(Arc::clone(&memory)))
        .with(memory::Recall(Arc::clone(&memory)))
        .with(memory::Forget(Arc::clone(&memory)))
        .with(memory::RecallHistory(memory))
        .with(vault::SearchVault(Arc::clone(&vault)))
        .with(vault::Status(vault));
    if let Some(tasks) = tasks {
        registry = registry
            .with(tasks::Create(tasks.clone()))
            .with(tasks::Update(tasks.clone()))
            .with(tasks::Cancel(tasks.clone()))
            .with(tasks::Query(tasks.clone()))
            .with(tasks::Respond(tasks))
            .with(tasks::RequestUserAction)
            .with(tasks::WaitForWakeup);
    }
    // An action needs an observation.
    if control.config.mode != ControlMode::Off && eyes.is_enabled {
        registry = registry
            .with(control::Type(Arc::clone(&control)))
            .with(control::Press(Arc::clone(&control)))
            .with(control::Pointer(control));
    }
    registry
}
