//! Keeps the light in step with the rest of the box.

use std::sync::Arc;

use devices::light::LightSignal;
use protocol::VoiceState;

use crate::App;

/// Events only say when to look. What is shown comes from the parts, so a missed event does no harm.
pub async fn run(app: Arc<App>) {
    let mut events = app.events.subscribe();
    let mut showing = Vec::new();
    loop {
        let voice_state = app.foreground.voice_state();
        let holding = [
            (LightSignal::Fault, app.replay.capture.is_faulty()),
            (LightSignal::Paused, app.pause.is_paused()),
            (LightSignal::Thinking, voice_state == VoiceState::Thinking),
            (LightSignal::Speaking, voice_state == VoiceState::Speaking),
            (LightSignal::Listening, voice_state == VoiceState::Listening),
        ];
        // The new signals go up before the old come down, so that the light does not flicker.
        let signals = holding.into_iter().filter(|&(_, holds)| holds);
        let new = signals.map(|(signal, _)| app.peripherals.light.show(signal)).collect();
        drop(std::mem::replace(&mut showing, new));
        if app.shutdown.run_until_cancelled(events.next()).await.flatten().is_none() {
            return;
        }
    }
}
