//! Keeps the light in step with the rest of the box.

use std::sync::Arc;

use devices::light::Signal;
use protocol::Posture;

use crate::Parts;

/// Events only say when to look. What is shown comes from the parts, so a missed event does no harm.
pub async fn follow(parts: Arc<Parts>) {
    let mut events = parts.events.listen();
    let mut showing = Vec::new();
    loop {
        let posture = parts.foreground.posture();
        let holding = [
            (Signal::Fault, parts.replay.capture.is_faulty()),
            (Signal::Paused, parts.pause.is_engaged()),
            (Signal::Thinking, posture == Posture::Thinking),
            (Signal::Speaking, posture == Posture::Speaking),
            (Signal::Listening, posture == Posture::Listening),
        ];
        // The new signals go up before the old come down, so that the light does not flicker.
        let signals = holding.into_iter().filter(|&(_, holds)| holds);
        let new = signals.map(|(signal, _)| parts.peripherals.light.show(signal)).collect();
        drop(std::mem::replace(&mut showing, new));
        if parts.shutdown.run_until_cancelled(events.next()).await.flatten().is_none() {
            return;
        }
    }
}
