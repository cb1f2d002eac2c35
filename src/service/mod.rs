//! Building the parts, running them, and stopping them in order.

mod button;
mod indicator;
mod local;
mod logging;
mod process;
mod token;
mod watchdog;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use local::Address;
pub use process::tune;
use sd_notify::NotifyState;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::api::{self, Access, Parts};
use crate::config::{Config, Secret};
use crate::device::Peripherals;
use crate::device::video::{self, VideoError};
use crate::events::Events;
use crate::foreground::{Faculties, Foreground};
use crate::model::{ModelError, Models};
use crate::ocr::Ocr;
use crate::privacy::Pause;
use crate::recording::Clips;
use crate::replay::{Recorders, Replay};
use crate::speech::{Stt, Tts, Volume};
use crate::store::{Store, StoreError};
use crate::tools;

/// For replies under way and for capture threads. A stuck client or driver is not waited for.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error("cannot listen on {address}: {cause}; set `listen` in [http], or pass --listen")]
    Listen { address: SocketAddr, cause: std::io::Error },
    #[error("GStreamer cannot start: {0}")]
    Video(#[from] VideoError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Token(#[from] token::TokenError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("the system refused a thread or a signal handler: {0}")]
    System(#[from] std::io::Error),
    #[error("the conversation crashed; the log above says why")]
    Crashed,
}

/// Serves until SIGTERM or SIGINT.
pub async fn run(config: Config) -> Result<(), ServiceError> {
    logging::start();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let store = Store::open(&config.data_dir)?;
    let token = token::obtain(&config)?;
    let address = config.http.listen;
    let listener =
        TcpListener::bind(address).await.map_err(|cause| ServiceError::Listen { address, cause })?;
    let address = listener.local_addr()?;

    let shutdown = CancellationToken::new();
    let (parts, recorders, conversation) = assemble(&config, store, token.clone(), &shutdown).await?;
    let _note = Address::new(address, token).publish();
    let server = tokio::spawn(api::serve(listener, Arc::clone(&parts)));
    tokio::spawn(indicator::follow(Arc::clone(&parts)));
    if let Some(models) = parts.models.clone() {
        tokio::spawn(async move { models.watch().await });
    }
    tracing::info!("serving on http://{address}");
    let _ = sd_notify::notify(&[NotifyState::Ready]);

    let pulses = recorders.iter().map(|(pulse, _)| pulse.clone()).chain(parts.peripherals.pulses());
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        _ = conversation => return Err(ServiceError::Crashed),
        () = watchdog::feed(pulses.collect()) => {}
    }
    tracing::info!("stopping");
    let _ = sd_notify::notify(&[NotifyState::Stopping]);
    shutdown.cancel();
    let threads =
        tokio::task::spawn_blocking(|| recorders.into_iter().for_each(|(_, thread)| drop(thread.join())));
    let owner = Arc::clone(&parts);
    let peripherals = tokio::task::spawn_blocking(move || owner.peripherals.stop());
    let stopped = async { tokio::join!(parts.foreground.drain(), server, threads, peripherals) };
    if tokio::time::timeout(STOP_PATIENCE, stopped).await.is_err() {
        tracing::warn!("a client or a device did not let go in time");
    }
    Ok(())
}

async fn assemble(
    config: &Config,
    store: Store,
    token: Secret,
    shutdown: &CancellationToken,
) -> Result<(Arc<Parts>, Recorders, JoinHandle<()>), ServiceError> {
    video::init()?;
    let (events, ocr) = (Events::default(), Ocr::start()?);
    let models = config.model.as_ref().map(Models::new).transpose()?;
    let pause = Pause::load(store.clone(), events.clone()).await?;
    let (replay, recorders) = Replay::start(config, pause.clone(), ocr.clone(), &events, shutdown)?;
    let replay = Arc::new(replay);
    let (pressed, presses) = mpsc::channel(button::QUEUED_PRESSES);
    let peripherals = Peripherals::start(config, move |press| _ = pressed.try_send(press));
    let volume = Volume::load(Arc::clone(&peripherals.card), store.clone()).await?;
    let farewell = Arc::<Notify>::default();
    let tools = Arc::new(tools::registry(Arc::clone(&replay), volume, Arc::clone(&farewell)));
    let faculties = Faculties {
        models: models.clone(),
        stt: config.speech.stt.as_ref().map(|host| Arc::new(Stt::new(host))),
        tts: Arc::new(Tts::new(config.speech.tts.as_ref())),
        tools: Arc::clone(&tools),
        replay: Arc::clone(&replay),
        card: Arc::clone(&peripherals.card),
        pause: pause.clone(),
        farewell,
    };
    let (foreground, conversation) =
        Foreground::start(config, faculties, store.clone(), events.clone(), shutdown.clone()).await?;
    let parts = Arc::new(Parts {
        access: Access::new(token),
        clips: Clips::new(&config.data_dir, Arc::clone(&replay)),
        progressive: config.replay.progressive,
        shutdown: shutdown.clone(),
        events,
        foreground,
        models,
        ocr,
        pause,
        peripherals,
        replay,
        store,
        tools,
    });
    tokio::spawn(button::follow(Arc::clone(&parts), presses));
    Ok((parts, recorders, conversation))
}
