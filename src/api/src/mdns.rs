//! Answers to `NAME.local` over mDNS, and advertises the web server with DNS-SD.

use std::time::Duration;

use app::base_url::BaseUrl;
use mdns_sd::{DaemonEvent, IfKind, RRType, Receiver, ServiceDaemon, ServiceInfo};
use tokio_util::sync::CancellationToken;

const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);

/// Runs until the shutdown. The box works without a name, so a failure is only logged.
pub async fn advertise(base_url: BaseUrl, name: String, shutdown: CancellationToken) {
    let (daemon, events) = match register(&base_url, &name) {
        Ok(registered) => registered,
        Err(error) => return tracing::warn!("{name}.local will not resolve: {error}"),
    };
    *base_url.mdns_name.lock() = Some(name);
    while let Some(Ok(event)) = shutdown.run_until_cancelled(events.recv_async()).await {
        match event {
            DaemonEvent::NameChange(change) if matches!(change.rr_type, RRType::A | RRType::AAAA) => {
                let new = change.new_name.trim_end_matches(".local.");
                tracing::warn!("another device is {}, so this one is {new}.local", change.original);
                *base_url.mdns_name.lock() = Some(new.into());
            }
            DaemonEvent::Error(error) => tracing::warn!("mDNS: {error}"),
            _ => {}
        }
    }
    if let Ok(stopped) = daemon.shutdown() {
        let _ = tokio::time::timeout(GOODBYE_TIMEOUT, stopped.recv_async()).await;
    }
}

fn register(base_url: &BaseUrl, name: &str) -> mdns_sd::Result<(ServiceDaemon, Receiver<DaemonEvent>)> {
    let daemon = ServiceDaemon::new()?;
    daemon.disable_interface(vec![IfKind::LoopbackV4, IfKind::LoopbackV6])?;
    // Only the addresses on which the service listens may be advertised.
    let (address, port) = (base_url.listening.ip(), base_url.listening.port());
    if address.is_ipv4() {
        daemon.disable_interface(IfKind::IPv6)?;
    }
    let service_type = format!("_{}._tcp.local.", base_url.scheme());
    let host = format!("{name}.local.");
    let fixed = if address.is_unspecified() { &[][..] } else { &[address] };
    let service = ServiceInfo::new(&service_type, name, &host, fixed, port, &[("path", "/")][..])?;
    let events = daemon.monitor()?;
    daemon.register(if fixed.is_empty() { service.enable_addr_auto() } else { service })?;
    Ok((daemon, events))
}
