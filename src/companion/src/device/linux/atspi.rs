//! A minimal AT-SPI client. Each program serves a tree of nodes on the accessibility bus.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::{env, thread};

use anyhow::Context;
use futures_core::Stream;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::connection::Builder;
use zbus::{Message, MessageStream, OwnedObjectPath, OwnedVariant, Result, Type, block_on};

use super::bus::{Bus, CallTarget};
use crate::state::Window;

const REGISTRY: &str = "org.a11y.atspi.Registry";
const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
pub const SELECTION: &str = "org.a11y.atspi.Selection";
pub const TABLE: &str = "org.a11y.atspi.Table";
pub const TEXT: &str = "org.a11y.atspi.Text";

#[derive(Clone, Copy, PartialEq)]
pub struct NodeRole(u32);

impl NodeRole {
    pub const DIRECTORY_PANE: Self = Self(17);
    pub const LABEL: Self = Self(29);
    pub const LIST: Self = Self(31);
    pub const MENU_BAR: Self = Self(34);
    pub const PAGE_TAB: Self = Self(37);
    pub const PASSWORD_TEXT: Self = Self(40);
    pub const PUSH_BUTTON: Self = Self(43);
    pub const SCROLL_PANE: Self = Self(49);
    pub const TABLE: Self = Self(55);
    pub const TEXT: Self = Self(61);
    pub const TOGGLE_BUTTON: Self = Self(62);
    pub const TREE_TABLE: Self = Self(66);
}

#[derive(Clone, Copy)]
pub enum NodeState {
    Active = 1,
    Checked = 4,
    Focused = 12,
    MultiLine = 17,
    Selected = 23,
    Showing = 25,
    ManagesDescendants = 31,
}

const RELATION_NODE_CHILD_OF: u32 = 7;

/// The bus name of a node's owner, and the node's object path.
pub type NodeAddress = (String, OwnedObjectPath);

/// Connects, and passes each of `events` to `on_event` on a thread that ends with the connection.
pub fn connect(events: &[&str], on_event: impl Fn(&Message) + Send + 'static) -> anyhow::Result<Bus> {
    let bus = open().context("there is no accessibility bus; is at-spi2-core installed?")?;
    let rule = "type='signal',interface='org.a11y.atspi.Event.Object'";
    let mut signals = block_on(MessageStream::for_match_rule(rule, &bus.0, None))?;
    // The listener starts first, since unread signals would block the replies queued behind them.
    thread::spawn(move || {
        while let Some(Ok(signal)) = block_on(poll_fn(|context| Pin::new(&mut signals).poll_next(context))) {
            on_event(&signal);
        }
    });
    // Programs send only the events that someone has asked for.
    let registry = CallTarget { owner: REGISTRY, path: "/org/a11y/atspi/registry", interface: REGISTRY };
    if let Err(error) = events.iter().try_for_each(|event| bus.call::<()>(registry, "RegisterEvent", event)) {
        let _ = block_on(bus.0.close());
        return Err(error).context("the accessibility registry does not answer");
    }
    Ok(bus)
}

fn open() -> Result<Bus> {
    let launcher = CallTarget { owner: "org.a11y.Bus", path: "/org/a11y/bus", interface: "org.a11y.Bus" };
    let address = match env::var("AT_SPI_BUS_ADDRESS") {
        Ok(address) => address,
        Err(_) => Bus::open(Builder::session())?.call(launcher, "GetAddress", &())?,
    };
    Bus::open(Builder::address(&*address))
}

#[derive(Clone)]
pub struct Node<'a> {
    bus: &'a Bus,
    pub address: NodeAddress,
}

impl<'a> Node<'a> {
    pub fn new(bus: &'a Bus, address: NodeAddress) -> Self {
        Self { bus, address }
    }

    /// Returns the root of a window's process. No application is called, so a hung one cannot block this.
    pub fn application(bus: &'a Bus, window: &Window) -> Result<Option<Self>> {
        let Some(pid) = window.pid else { return Ok(None) };
        let desktop = Self::new(bus, (REGISTRY.into(), "/org/a11y/atspi/accessible/root".try_into()?));
        Ok(desktop.children()?.into_iter().find(|it| it.pid().is_ok_and(|it| it == pid)))
    }

    pub fn pid(&self) -> Result<u32> {
        self.bus.call_daemon("GetConnectionUnixProcessID", &self.address.0)
    }

    pub fn role(&self) -> Result<NodeRole> {
        self.call(ACCESSIBLE, "GetRole", &()).map(NodeRole)
    }

    pub fn name(&self) -> Result<String> {
        self.property(ACCESSIBLE, "Name")
    }

    pub fn has_state(&self, state: NodeState) -> Result<bool> {
        let words: Vec<u32> = self.call(ACCESSIBLE, "GetState", &())?;
        Ok(words.first().is_some_and(|bits| bits & (1 << state as u32) != 0))
    }

    pub fn has_interface(&self, interface: &str) -> Result<bool> {
        Ok(self.call::<Vec<String>>(ACCESSIBLE, "GetInterfaces", &())?.iter().any(|it| it == interface))
    }

    pub fn attribute(&self, name: &str) -> Result<Option<String>> {
        Ok(self.call::<HashMap<String, String>>(ACCESSIBLE, "GetAttributes", &())?.remove(name))
    }

    pub fn children(&self) -> Result<Vec<Self>> {
        let children: Vec<NodeAddress> = self.call(ACCESSIBLE, "GetChildren", &())?;
        Ok(children.into_iter().filter_map(|address| self.node_at(address)).collect())
    }

    /// Returns the parent of a row in a tree view, which is another row or the tree itself.
    pub fn tree_parent(&self) -> Result<Option<NodeAddress>> {
        let relations: Vec<(u32, Vec<NodeAddress>)> = self.call(ACCESSIBLE, "GetRelationSet", &())?;
        let child_of = relations.into_iter().find(|(kind, _)| *kind == RELATION_NODE_CHILD_OF);
        Ok(child_of.and_then(|(_, mut targets)| targets.pop()))
    }

    pub fn text(&self, start: i32, end: i32) -> Result<String> {
        self.call(TEXT, "GetText", &(start, end))
    }

    /// Calls a method that returns a node, and maps the null node to `None`.
    pub fn call_for_node(
        &self,
        interface: &str,
        method: &str,
        arguments: &(impl Serialize + Type),
    ) -> Result<Option<Self>> {
        self.call(interface, method, arguments).map(|address| self.node_at(address))
    }

    pub fn call<T: DeserializeOwned + Type>(
        &self,
        interface: &str,
        method: &str,
        arguments: &(impl Serialize + Type),
    ) -> Result<T> {
        self.bus.call(self.target(interface), method, arguments)
    }

    pub fn property<T: TryFrom<OwnedVariant, Error: Into<zbus::Error>>>(
        &self,
        interface: &str,
        name: &str,
    ) -> Result<T> {
        self.bus.property(self.target(interface), name)
    }

    fn node_at(&self, address: NodeAddress) -> Option<Self> {
        (address.1.as_str() != "/org/a11y/atspi/null").then(|| Self::new(self.bus, address))
    }

    fn target<'b>(&'b self, interface: &'b str) -> CallTarget<'b> {
        CallTarget { owner: &self.address.0, path: self.address.1.as_str(), interface }
    }
}
