//! Starting the timeline, the watches and the companion's side, and having the eyes follow their settings.

use std::sync::Arc;

use screen::watch::Firing;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::{Parts, reactions, suggestions, supervisor};

/// Gives the timeline's task.
pub fn start(parts: &Arc<Parts>, firings: mpsc::Receiver<Firing>) -> JoinHandle<()> {
    let (eyes, timeline, censor) =
        (parts.eyes.clone(), parts.timeline.clone(), parts.replay.text.censor.clone());
    parts.settings.follow(&["privacy"], move |config| censor.configure(&config.privacy));
    parts.settings.follow(&["timeline"], move |config| timeline.configure(config.timeline));
    parts.settings.follow(&["eyes.grounding"], move |config| {
        eyes.set_grounding(eyes.is_enabled && config.eyes.grounding)
    });

    supervisor::spawn("the watch on the companion", &parts.companion, |it| async move { it.watch().await });
    if parts.eyes.is_enabled {
        supervisor::spawn("the watches", parts, |it| async move { it.watches.run(&it.eyes).await });
        tokio::spawn(reactions::follow(Arc::clone(parts), firings));
        supervisor::spawn("the suggestions", parts, suggestions::follow);
    }
    supervisor::spawn("the timeline", parts, |it| async move { it.timeline.run(it.shutdown.clone()).await })
}
