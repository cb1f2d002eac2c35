//! Makes the light show the state of the box.

use std::sync::Arc;

use devices::light::LightSignal;
use protocol::VoiceState;

use crate::App;

/// An event only triggers a fresh read of the state, so a missed event does no harm.
pub async fn run(app: Arc<App>) {
    let mut events = app.events.subscribe();
    let mut guards = Vec::new();
    loop {
        let voice_state = app.foreground.voice_state();
        let states = [
            (LightSignal::Fault, app.replay.capture.is_faulty()),
            (LightSignal::Paused, app.pause.is_paused()),
            (LightSignal::Thinking, voice_state == VoiceState::Thinking),
            (LightSignal::Speaking, voice_state == VoiceState::Speaking),
            (LightSignal::Listening, voice_state == VoiceState::Listening),
        ];
        // The new signals are raised before the old ones are dropped, so that the light does not flicker.
        let signals = states.into_iter().filter(|&(_, is_active)| is_active);
        let new = signals.map(|(signal, _)| app.peripherals.light.show(signal)).collect();
        drop(std::mem::replace(&mut guards, new));
        if app.shutdown.run_until_cancelled(events.next()).await.flatten().is_none() {
            return;
        }
    }
}
