//! Starting the timeline, the watches and the companion's side, and having the eyes follow their settings.

use std::sync::Arc;

use screen::watch::Firing;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::{App, reactions, suggestions, supervisor};

/// Gives the timeline's task.
pub fn start(app: &Arc<App>, firings: mpsc::Receiver<Firing>) -> JoinHandle<()> {
    let (eyes, timeline, deny_list) =
        (app.eyes.clone(), app.timeline.clone(), app.replay.text.deny_list.clone());
    app.settings.subscribe(&["privacy"], move |config| deny_list.configure(&config.privacy));
    app.settings.subscribe(&["timeline"], move |config| timeline.configure(config.timeline));
    app.settings.subscribe(&["eyes.grounding"], move |config| {
        eyes.set_grounding(eyes.is_enabled && config.eyes.grounding)
    });

    supervisor::spawn(
        "the watch on the companion",
        &app.companion,
        |it| async move { it.expire_reports().await },
    );
    if app.eyes.is_enabled {
        supervisor::spawn("the watches", app, |it| async move { it.watches.run(&it.eyes).await });
        tokio::spawn(reactions::run(Arc::clone(app), firings));
        supervisor::spawn("the suggestions", app, suggestions::run);
    }
    supervisor::spawn("the timeline", app, |it| async move { it.timeline.run(it.shutdown.clone()).await })
}
