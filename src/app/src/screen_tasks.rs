//! Starts the timeline, the watches, the incidents and the companion's tasks, and applies changes to their settings.

use std::sync::Arc;

use screen::watch::Firing;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::{App, reactions, suggestions, supervisor};

/// Returns the timeline's task.
pub fn start(app: &Arc<App>, firings: mpsc::Receiver<Firing>) -> JoinHandle<()> {
    let deny_list = app.replay.text.deny_list.clone();
    app.settings.subscribe(&["privacy"], move |config| deny_list.configure(&config.privacy));
    let timeline = app.timeline.clone();
    app.settings.subscribe(&["timeline"], move |config| timeline.configure(config.timeline));
    let eyes = app.eyes.clone();
    app.settings.subscribe(&["eyes.grounding"], move |config| {
        eyes.set_grounding(eyes.is_enabled && config.eyes.grounding)
    });

    supervisor::spawn("the watch on the companion", &app.companion, |companion| async move {
        companion.expire_reports().await
    });
    if app.eyes.is_enabled {
        supervisor::spawn("the watches", app, |app| async move { app.watches.run().await });
        tokio::spawn(reactions::run(Arc::clone(app), firings));
        supervisor::spawn("the incidents", app, |app| async move { app.replay.incidents.run().await });
        supervisor::spawn("the suggestions", app, suggestions::run);
    }
    supervisor::spawn("the timeline", app, |app| async move { app.timeline.run(app.shutdown.clone()).await })
}
