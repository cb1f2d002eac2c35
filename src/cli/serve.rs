//! `afterimage serve`: running the service, and stopping it in order.

use std::sync::Arc;
use std::time::Duration;

use api::{ListenError, Server};
use app::access::{Access, token};
use app::discovery::Notice;
use app::{Assembly, StartError, logging, process, watchdog};
use base::config::Settings;
use base::store::{Store, StoreError, sqlite_vec};
use futures_util::FutureExt;
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// For replies under way and for capture threads. A stuck client or driver is not waited for.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error(transparent)]
    Listen(#[from] ListenError),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Token(#[from] token::TokenError),

    #[error("the system refused a thread or a signal handler: {0}")]
    System(#[from] std::io::Error),
    #[error("the service could not start itself again: {0}")]
    Restart(std::io::Error),
    #[error("the conversation crashed; the log above says why")]
    Crashed,
}

/// Serves until SIGTERM or SIGINT. For a restart, it replaces this process.
pub async fn run(settings: Settings) -> Result<(), ServiceError> {
    logging::start();
    let config = settings.config();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    sqlite_vec::register().map_err(StoreError::from)?;
    let store = Store::open_or_replace(&config.data_dir)?;
    let access = Access::load(settings.clone())?;
    let server = Server::bind(&config).await?;
    // Now, since an upgrade may replace the file.
    let program = std::env::current_exe();

    let shutdown = CancellationToken::new();
    let damaged = store.damaged();
    let Assembly { parts, timeline, recorders, conversation, background } =
        match Assembly::of(settings, store, access, server.site.clone(), &shutdown).await {
            Err(_) if damaged.is_cancelled() => {
                return Err(ServiceError::Restart(process::start_over(&program?, [])));
            }
            assembly => assembly?,
        };
    let notice = Notice::put_up(parts.site.listening, &parts.access);
    let server = tokio::spawn(server.serve(Arc::clone(&parts)));
    tracing::info!("serving on {}://{}", parts.site.scheme(), parts.site.listening);
    let _ = sd_notify::notify(&[NotifyState::Ready]);

    let pulses = recorders.iter().map(|(pulse, _)| pulse.clone()).chain(parts.peripherals.pulses());
    let pulses = pulses.chain([parts.ocr.pulse.clone(), parts.store.pulse()]);
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = parts.restart.cancelled() => {}
        () = damaged.cancelled() => parts.restart.cancel(),
        _ = conversation => return Err(ServiceError::Crashed),
        () = watchdog::feed(pulses.collect()) => {}
    }
    let is_restarting = parts.restart.is_cancelled();
    tracing::info!("{}", if is_restarting { "restarting" } else { "stopping" });
    let _ = sd_notify::notify(&[if is_restarting { NotifyState::Reloading } else { NotifyState::Stopping }]);
    shutdown.cancel();
    let threads =
        tokio::task::spawn_blocking(|| recorders.into_iter().for_each(|(_, thread)| drop(thread.join())));
    let owner = Arc::clone(&parts);
    let peripherals = tokio::task::spawn_blocking(move || owner.peripherals.stop());
    let stopped = async {
        tokio::join!(
            parts.foreground.drain(),
            parts.recordings.drain(),
            background,
            timeline,
            server,
            threads,
            peripherals
        )
    };
    if tokio::time::timeout(STOP_PATIENCE, stopped).await.is_err() {
        tracing::warn!("a client or a device did not let go in time");
    }
    drop(notice);
    // An order to stop that came meanwhile would not outlive this program.
    if is_restarting && terminate.recv().now_or_never().or(interrupt.recv().now_or_never()).is_none() {
        return Err(ServiceError::Restart(process::start_over(&program?, [])));
    }
    Ok(())
}
