//! Builds the registry from the tools that this box's configuration allows.

use std::sync::Arc;

use base::config::ControlMode;
use library::analysis::Analyzer;
use library::memory::Memory;
use library::vault::Vault;
use models::Models;
use screen::eyes::Eyes;
use screen::timeline::Timeline;
use screen::watch::Watches;
use speech::Volume;
use tokio::sync::Notify;

use super::{
    Registry, add_selection, analysis, control, conversation, eyes, history, memory, pointer, power, replay,
    tasks, time, vault, watch,
};
use crate::control::{Control, PowerControl};
use crate::tasks::Tasks;

pub struct ToolDeps {
    pub analyzer: Arc<Analyzer>,
    pub eyes: Arc<Eyes>,
    pub timeline: Arc<Timeline>,
    pub watches: Arc<Watches>,
    pub control: Arc<Control>,
    pub power: Arc<PowerControl>,
    pub memory: Arc<Memory>,
    pub vault: Arc<Vault>,
    pub tasks: Tasks,
    pub models: Models,
    pub volume: Volume,
    /// This is notified whenever the conversation is asked to end.
    pub end_requested: Arc<Notify>,
}

pub fn registry(deps: ToolDeps) -> Registry {
    let ToolDeps { eyes, timeline, control, memory, vault, tasks, .. } = deps;
    let mut registry =
        Registry::default().with(time::CurrentTime).with(replay::ComputerReplay(Arc::clone(&eyes.replay)));
    if eyes.is_enabled {
        registry = registry
            .with(eyes::EyesScreen(Arc::clone(&eyes)))
            .with(eyes::WindowList(Arc::clone(&eyes)))
            .with(eyes::WaitFor { eyes: Arc::clone(&eyes), watches: Arc::clone(&deps.watches) })
            .with(watch::WatchScreen(deps.watches))
            .with(add_selection::AddSelection {
                companion: Arc::clone(&eyes.companion),
                vault: Arc::clone(&vault),
            });
    }
    if timeline.is_allowed {
        registry = registry.with(history::SearchTimeline(timeline));
    }
    registry = registry
        .with(analysis::VideoAnalyzer(deps.analyzer))
        .with(conversation::AudioVolume(deps.volume))
        .with(conversation::EndConversation(deps.end_requested))
        .with(memory::SaveMemory(Arc::clone(&memory)))
        .with(memory::RecallMemory(Arc::clone(&memory)))
        .with(memory::ForgetMemory(Arc::clone(&memory)))
        .with(memory::RecallHistory(memory))
        .with(vault::SearchVault(Arc::clone(&vault)))
        .with(vault::ListVault(vault));
    let task_tools = Registry::default()
        .with(tasks::CreateTask(tasks.clone()))
        .with(tasks::UpdateTask(tasks.clone()))
        .with(tasks::CancelTask(tasks.clone()))
        .with(tasks::QueryTask(tasks.clone()))
        .with(tasks::RespondToTask(tasks))
        .with(tasks::RequestUserAction)
        .with(tasks::WaitForWakeup);
    registry = registry.with_model_tools(&deps.models, task_tools);
    // An action needs an observation, which only `eyes_screen` gives.
    if control.config.mode != ControlMode::Off && eyes.is_enabled {
        registry = registry
            .with(control::KeyboardType(Arc::clone(&control)))
            .with(control::KeyboardPress(Arc::clone(&control)))
            .with(control::SelectItem(Arc::clone(&control)))
            .with(control::PressUntil(Arc::clone(&control)))
            .with(pointer::Pointer { control, eyes });
        if !deps.power.power.actions().is_empty() {
            registry = registry.with(power::PowerTool(deps.power));
        }
    }
    registry
}
