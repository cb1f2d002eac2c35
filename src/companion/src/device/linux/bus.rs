//! Makes blocking D-Bus calls, each with a timeout.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::connection::Builder;
use zbus::{Connection, OwnedVariant, Type, block_on};

use crate::device::ReadError;

const CALL_TIMEOUT: Duration = Duration::from_secs(2);
const DAEMON: &str = "org.freedesktop.DBus";

#[derive(Clone)]
pub struct Bus(pub Connection);

/// The bus name, object path and interface that a call goes to.
#[derive(Clone, Copy)]
pub struct CallTarget<'a> {
    pub owner: &'a str,
    pub path: &'a str,
    pub interface: &'a str,
}

impl Bus {
    pub fn open(builder: Builder) -> zbus::Result<Self> {
        block_on(builder.method_timeout(CALL_TIMEOUT).build()).map(Self)
    }

    pub fn call<T: DeserializeOwned + Type>(
        &self,
        CallTarget { owner, path, interface }: CallTarget,
        method: &str,
        arguments: &(impl Serialize + Type),
    ) -> zbus::Result<T> {
        let reply = block_on(self.0.call_method(Some(owner), path, Some(interface), method, arguments))?;
        reply.body().deserialize()
    }

    pub fn property<T: TryFrom<OwnedVariant, Error: Into<zbus::Error>>>(
        &self,
        target: CallTarget,
        name: &str,
    ) -> zbus::Result<T> {
        let properties = CallTarget { interface: "org.freedesktop.DBus.Properties", ..target };
        let value: OwnedVariant = self.call(properties, "Get", &(target.interface, name))?;
        value.try_into().map_err(Into::into)
    }

    pub fn call_daemon<T: DeserializeOwned + Type>(
        &self,
        method: &str,
        arguments: &(impl Serialize + Type),
    ) -> zbus::Result<T> {
        let daemon = CallTarget { owner: DAEMON, path: "/org/freedesktop/DBus", interface: DAEMON };
        self.call(daemon, method, arguments)
    }

    /// Maps an error reply to `None`, so that only a timeout or a closed connection is an error.
    pub fn optional<T>(&self, result: zbus::Result<T>) -> Result<Option<T>, ReadError> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(_) if self.0.is_closed() => Err(ReadError::Disconnected),
            Err(zbus::Error::InputOutput(_)) => Err(ReadError::NoReply),
            Err(_) => Ok(None),
        }
    }
}
