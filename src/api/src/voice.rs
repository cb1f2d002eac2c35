//! `/api/voice` lets a WebSocket client act as the box's microphone and speaker.

use std::sync::Arc;
use std::time::Duration;

use agents::foreground::ChatError;
use app::App;
use app::access::Principal;
use axum::Extension;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use devices::audio::RemoteCard;
use tokio::time::{Instant, interval, timeout};

use crate::error::ApiError;
use crate::{AppState, Routes};

const MAX_FRAME_BYTES: usize = 1 << 20;
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// A client that has vanished would otherwise keep the box's own microphone and speaker out of use.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

type CloseReason = (u16, String);

pub fn routes() -> Routes {
    route_table![connect]
}

/// Be the microphone and the speaker, over a WebSocket
#[utoipa::path(get, path = "/api/voice", responses((status = SWITCHING_PROTOCOLS)))]
async fn connect(
    app: AppState,
    Extension(principal): Extension<Principal>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    let upgrade = upgrade
        .map_err(|rejection| ApiError::invalid(format!("this is a WebSocket: {}", rejection.body_text())))?;
    if app.foreground.has_remote() {
        return Err(ChatError::VoiceTaken.into());
    }
    Ok(upgrade.max_message_size(MAX_FRAME_BYTES).max_frame_size(MAX_FRAME_BYTES).on_upgrade(
        async move |mut socket| {
            if let Some((code, reason)) = relay(&app, &principal, &mut socket).await {
                send(&mut socket, Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
            }
        },
    ))
}

/// Relays audio and events. Returns the reason to close the socket, or `None` if the client has gone.
async fn relay(app: &Arc<App>, principal: &Principal, socket: &mut WebSocket) -> Option<CloseReason> {
    let (card, mut remote) = RemoteCard::pair();
    let mut events = app.events.subscribe();
    let _attachment = match app.foreground.attach_remote(card).await {
        Ok(visit) => visit,
        Err(error) => return Some((close_code::AGAIN, error.to_string())),
    };
    let mut pings = interval(PING_INTERVAL);
    let mut last_heard = Instant::now();
    loop {
        let reply = tokio::select! {
            () = app.shutdown.cancelled() => return Some((close_code::AWAY, ChatError::Stopping.to_string())),
            () = principal.revoked.cancelled() => return Some((close_code::POLICY, "you have been signed out".into())),
            Some(audio) = remote.played.recv() => Message::binary(audio),
            Some(event) = events.next() => Message::text(serde_json::to_string(&event).ok()?),
            _ = pings.tick() => (last_heard.elapsed() < IDLE_TIMEOUT).then(|| Message::Ping(Default::default()))?,
            message = socket.recv() => {
                last_heard = Instant::now();
                match message?.ok()? {
                    Message::Binary(audio) if audio.len().is_multiple_of(2) => remote.record(&audio),
                    Message::Binary(_) | Message::Text(_) => {
                        return Some((close_code::UNSUPPORTED, "send binary frames of whole 16-bit samples".into()));
                    }
                    Message::Ping(_) | Message::Pong(_) | Message::Close(_) => {}
                }
                continue;
            }
        };
        send(socket, reply).await?;
    }
}

async fn send(socket: &mut WebSocket, message: Message) -> Option<()> {
    timeout(WRITE_TIMEOUT, socket.send(message)).await.ok()?.ok()
}
