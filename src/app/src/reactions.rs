//! Speaks, saves a clip or calls a webhook when a watch fires.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::config::WebhookConfig;
use base::http::{http_client, root_cause};
use futures_util::{FutureExt, StreamExt, stream};
use library::recording::ClipError;
use protocol::{Event, VoiceState};
use screen::watch::{Firing, Reaction, Watch};
use tokio::sync::mpsc;

use crate::App;

const MAX_CONCURRENT_REACTIONS: usize = 4;
/// The longest wait for the conversation to fall silent, or for another clip to be saved.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// The delay lets a clip also show what happened next.
const CLIP_DELAY: Duration = Duration::from_secs(1);
const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(10);
/// The delay before each attempt.
const WEBHOOK_DELAY_SECONDS: [u64; 3] = [0, 1, 5];

/// No message holds a webhook's URL.
#[derive(Debug, thiserror::Error)]
enum ReactionError {
    #[error("no clip was saved: {0}")]
    Clip(ClipError),
    #[error("its webhook is no longer in the configuration")]
    UnknownWebhook,
    #[error("webhook '{name}' did not answer: {cause}")]
    NoAnswer { name: String, cause: String },
    #[error("webhook '{0}' answered {1}")]
    Refused(String, reqwest::StatusCode),
}

pub async fn run(app: Arc<App>, mut firings: mpsc::Receiver<Firing>) {
    let voice = tokio::sync::Mutex::new(());
    let webhooks = app.settings.config().webhooks;
    let react = async |firing: Firing| {
        let Watch { id, spec, description, .. } = firing.watch.clone();
        let message = spec.announcement(&app.messages);
        let event = Event::Watch {
            id,
            screen: spec.screen.unwrap_or_default(),
            description,
            message: message.clone(),
            time: firing.time,
        };
        app.events.publish(event.clone());
        let done = match spec.then {
            Reaction::Speak => {
                let _voice = voice.lock().await;
                speak(&app, message).await;
                Ok(())
            }
            Reaction::Clip => save_clip(&app).await.map_err(ReactionError::Clip),
            Reaction::Webhook => {
                match webhooks.iter().find(|webhook| Some(&webhook.name) == spec.webhook.as_ref()) {
                    Some(webhook) => call_webhook(webhook, &event).await,
                    None => Err(ReactionError::UnknownWebhook),
                }
            }
        };
        app.watches.report(&firing, done.map_err(|why| why.to_string())).await;
    };
    // A panic loses only one reaction, and not all that come after it.
    let guarded = |firing| AssertUnwindSafe(react(firing)).catch_unwind().map(drop);
    stream::poll_fn(|context| firings.poll_recv(context))
        .for_each_concurrent(MAX_CONCURRENT_REACTIONS, guarded)
        .await;
}

async fn speak(app: &App, message: String) {
    let began = Timestamp::now();
    while app.foreground.voice_state() != VoiceState::Standby && began.elapsed() < BUSY_TIMEOUT {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    app.foreground.announce(message).await;
    // This gives the speech time to start, so that the next announcement waits for it.
    tokio::time::sleep(2 * POLL_INTERVAL).await;
}

async fn save_clip(app: &App) -> Result<(), ClipError> {
    tokio::time::sleep(CLIP_DELAY).await;
    let began = Timestamp::now();
    loop {
        match app.clips.save().await {
            Err(ClipError::Busy) if began.elapsed() < BUSY_TIMEOUT => tokio::time::sleep(POLL_INTERVAL).await,
            saved => return saved.map(|clip| app.events.publish(Event::ClipSaved { name: clip.name })),
        }
    }
}

async fn call_webhook(webhook: &WebhookConfig, event: &Event) -> Result<(), ReactionError> {
    let no_answer = |error| ReactionError::NoAnswer { name: webhook.name.clone(), cause: root_cause(error) };
    let refused = |status| Err(ReactionError::Refused(webhook.name.clone(), status));
    let client = http_client().timeout(WEBHOOK_TIMEOUT).build().map_err(no_answer)?;
    let mut outcome = Ok(());
    for delay in WEBHOOK_DELAY_SECONDS {
        tokio::time::sleep(Duration::from_secs(delay)).await;
        let request = client.post(webhook.url.expose().clone()).json(event);
        let request =
            webhook.token.iter().fold(request, |request, token| request.bearer_auth(token.expose()));
        match request.send().await.map(|response| response.status()) {
            Ok(status) if status.is_success() => return Ok(()),
            Ok(status) if !status.is_server_error() => return refused(status),
            Ok(status) => outcome = refused(status),
            Err(error) => outcome = Err(no_answer(error)),
        }
    }
    outcome
}
