//! `afterimage serve` runs the service and shuts it down cleanly.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use api::Server;
use app::access::AccessControl;
use app::discovery::DiscoveryGuard;
use app::{RunningApp, StartError, logging, process, watchdog};
use base::config::Settings;
use base::store::{Store, StoreError, sqlite_vec};
use futures_util::FutureExt;
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The time allowed for responses in flight and capture threads. A stuck client or driver is abandoned.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves until SIGTERM or SIGINT. For a restart, it replaces this process.
pub async fn run(settings: Settings) -> Result<()> {
    logging::init();
    let config = settings.config();
    let mut terminate = signal(SignalKind::terminate()).map_err(StartError::System)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(StartError::System)?;
    sqlite_vec::register().map_err(StoreError::from)?;
    let store = Store::open_or_replace(&config.data_dir)?;
    let access = AccessControl::load(settings.clone())?;
    let server = Server::bind(&config).await?;
    // The path is read now, because an upgrade may replace the file.
    let program = std::env::current_exe();
    let restart = || {
        let error = process::reexec(&program.map_err(StartError::System)?, []);
        bail!("the service could not start itself again: {error}")
    };

    let shutdown = CancellationToken::new();
    let corrupted = store.corruption_token();
    let RunningApp { app, timeline, recorders, conversation, background } =
        match RunningApp::start(settings, store, access, server.base_url.clone(), &shutdown).await {
            Err(_) if corrupted.is_cancelled() => return restart(),
            running => running?,
        };
    let discovery = DiscoveryGuard::publish(app.base_url.listening, &app.access);
    let mut server = tokio::spawn(server.serve(Arc::clone(&app)));
    tracing::info!("serving on {}://{}", app.base_url.scheme(), app.base_url.listening);
    let _ = sd_notify::notify(&[NotifyState::Ready]);

    let heartbeats =
        recorders.iter().map(|(heartbeat, _)| heartbeat.clone()).chain(app.peripherals.heartbeats());
    let heartbeats = heartbeats.chain([app.store.heartbeat()]);
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = app.restart.cancelled() => {}
        () = corrupted.cancelled() => app.restart.cancel(),
        _ = conversation => bail!("the conversation crashed; the log above says why"),
        _ = &mut server => bail!("the HTTP server crashed; the log above says why"),
        () = watchdog::feed(heartbeats.collect()) => {}
    }
    let is_restarting = app.restart.is_cancelled();
    tracing::info!("{}", if is_restarting { "restarting" } else { "stopping" });
    let _ = sd_notify::notify(&[if is_restarting { NotifyState::Reloading } else { NotifyState::Stopping }]);
    shutdown.cancel();
    let threads =
        tokio::task::spawn_blocking(|| recorders.into_iter().for_each(|(_, thread)| drop(thread.join())));
    let app_handle = Arc::clone(&app);
    let peripherals = tokio::task::spawn_blocking(move || app_handle.peripherals.stop());
    let stopped = async {
        tokio::join!(
            app.foreground.drain(),
            app.recordings.drain(),
            background,
            timeline,
            server,
            threads,
            peripherals
        )
    };
    if tokio::time::timeout(STOP_TIMEOUT, stopped).await.is_err() {
        tracing::warn!("a client or a device did not let go in time");
    }
    drop(discovery);
    // A stop signal that arrived meanwhile would be lost in the exec, so it cancels the restart.
    if is_restarting && terminate.recv().now_or_never().or(interrupt.recv().now_or_never()).is_none() {
        return restart();
    }
    Ok(())
}
