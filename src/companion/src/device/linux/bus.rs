//! Blocking D-Bus calls, each with a time limit.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::connection::Builder;
use zbus::{Connection, OwnedVariant, Type, block_on};

use crate::device::Fault;

const PATIENCE: Duration = Duration::from_secs(2);
const DAEMON: &str = "org.freedesktop.DBus";

#[derive(Clone)]
pub struct Bus(pub Connection);

/// An interface of an object of a program.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub owner: &'a str,
    pub path: &'a str,
    pub interface: &'a str,
}

impl Bus {
    pub fn open(builder: Builder) -> zbus::Result<Self> {
        block_on(builder.method_timeout(PATIENCE).build()).map(Self)
    }

    pub fn call<T: DeserializeOwned + Type>(
        &self,
        Target { owner, path, interface }: Target,
        method: &str,
        arguments: &(impl Serialize + Type),
    ) -> zbus::Result<T> {
        block_on(self.0.call_method(Some(owner), path, Some(interface), method, arguments))?
            .body()
            .deserialize()
    }

    pub fn property<T: TryFrom<OwnedVariant, Error: Into<zbus::Error>>>(
        &self,
        of: Target,
        name: &str,
    ) -> zbus::Result<T> {
        let properties = Target { interface: "org.freedesktop.DBus.Properties", ..of };
        self.call::<OwnedVariant>(properties, "Get", &(of.interface, name))?.try_into().map_err(Into::into)
    }

    pub fn ask_daemon<T: DeserializeOwned + Type>(
        &self,
        method: &str,
        arguments: &(impl Serialize + Type),
    ) -> zbus::Result<T> {
        self.call(
            Target { owner: DAEMON, path: "/org/freedesktop/DBus", interface: DAEMON },
            method,
            arguments,
        )
    }

    /// Tells a program that lacks what was asked for, which is an answer, from one that gave none.
    pub fn answer<T>(&self, outcome: zbus::Result<T>) -> Result<Option<T>, Fault> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(_) if self.0.is_closed() => Err(Fault::Disconnected),
            Err(zbus::Error::InputOutput(_)) => Err(Fault::Unanswered),
            Err(_) => Ok(None),
        }
    }
}
