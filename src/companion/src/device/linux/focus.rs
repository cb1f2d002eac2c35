//! Reads the text of the focused control through AT-SPI.

use std::sync::Arc;

use parking_lot::Mutex;
use protocol::companion::MAX_TEXT_CHARS;
use zbus::{Message, Structure, Variant};

use super::atspi::{self, Node, NodeAddress, NodeRole, NodeState, TEXT};
use super::bus::Bus;
use crate::device::{ReadError, Reader};
use crate::state::{Window, WindowId};

/// The placeholder that a text has for each child, such as a link or an image.
const EMBEDDED_OBJECT: char = '\u{fffc}';
const MAX_SEARCHED_NODES: usize = 500;

pub struct Focus {
    bus: Bus,
    /// The node that last announced gaining the focus. Searching for it would be slow in a browser.
    last_focused: Arc<Mutex<Option<NodeAddress>>>,
    /// Until the first focus event, each window that comes to the front is searched once.
    searched_window: Option<WindowId>,
}

impl Reader for Focus {
    const NAME: &'static str = "focused text";
    type Reading = Option<String>;

    fn open() -> anyhow::Result<Self> {
        let last_focused = Arc::new(Mutex::new(None));
        let set_by_listener = last_focused.clone();
        let bus = atspi::connect(&["object:state-changed:focused"], move |event| {
            if let Some(address) = newly_focused(event) {
                *set_by_listener.lock() = Some(address);
            }
        })?;
        Ok(Self { bus, last_focused, searched_window: None })
    }

    fn read(&mut self, window: &Window) -> Result<Option<String>, ReadError> {
        if self.bus.0.is_closed() {
            return Err(ReadError::Disconnected);
        }
        if self.last_focused.lock().is_none() && self.searched_window != Some(window.id) {
            if let Some(found) = self.bus.optional(find_focused(&self.bus, window))?.flatten() {
                self.last_focused.lock().get_or_insert(found);
            }
            self.searched_window = Some(window.id);
        }
        let Some(address) = self.last_focused.lock().clone() else { return Ok(None) };
        self.bus.optional(text_of(&Node::new(&self.bus, address), window)).map(Option::flatten)
    }
}

fn newly_focused(event: &Message) -> Option<NodeAddress> {
    let (header, body) = (event.header(), event.body());
    // Toolkits agree on only the first two arguments.
    let arguments: Structure = body.deserialize().ok()?;
    let is_gain = matches!(arguments.fields(), [Variant::Str(state), Variant::I32(1), ..] if state.as_str() == "focused");
    is_gain.then(|| Some((header.sender()?.to_string(), header.path()?.to_owned().into())))?
}

fn find_focused(bus: &Bus, window: &Window) -> zbus::Result<Option<NodeAddress>> {
    let Some(application) = Node::application(bus, window)? else { return Ok(None) };
    let mut pending = application.children()?;
    for _ in 0..MAX_SEARCHED_NODES {
        let Some(node) = pending.pop() else { break };
        if node.has_state(NodeState::Focused)? && node.has_interface(TEXT)? {
            return Ok(Some(node.address));
        }
        // A table of a million rows would create a node for each row.
        if node.has_state(NodeState::Showing)? && !node.has_state(NodeState::ManagesDescendants)? {
            pending.extend(node.children()?);
        }
    }
    Ok(None)
}

fn text_of(node: &Node, window: &Window) -> zbus::Result<Option<String>> {
    let is_in_front = Some(node.pid()?) == window.pid && node.has_state(NodeState::Focused)?;
    if !is_in_front || !node.has_interface(TEXT)? || may_be_secret(node)? {
        return Ok(None);
    }
    let (start, end) =
        range_around_caret(node.property(TEXT, "CaretOffset")?, node.property(TEXT, "CharacterCount")?);
    Ok(Some(node.text(start, end)?.replace(EMBEDDED_OBJECT, "")))
}

/// GTK 4 may report a masked field as an ordinary one and give its real text, so none of its single-line
/// fields is read. Unlike GTK 3, it spells its toolkit name in capitals.
fn may_be_secret(node: &Node) -> zbus::Result<bool> {
    let is_gtk_4 = || Ok::<_, zbus::Error>(node.attribute("toolkit")?.as_deref() == Some("GTK"));
    Ok(node.role()? == NodeRole::PASSWORD_TEXT || (is_gtk_4()? && !node.has_state(NodeState::MultiLine)?))
}

/// Returns the longest range that fits in a report, centred on the caret as far as possible.
fn range_around_caret(caret: i32, length: i32) -> (i32, i32) {
    let limit = MAX_TEXT_CHARS as i32;
    let start = caret.saturating_sub(limit / 2).min(length.saturating_sub(limit)).max(0);
    (start, length.clamp(start, start + limit))
}

#[cfg(test)]
mod tests {
    use super::range_around_caret;

    #[test]
    fn a_long_text_is_cut_around_the_caret() {
        assert_eq!(range_around_caret(3, 10), (0, 10));
        assert_eq!(range_around_caret(-1, 9000), (0, 4000));
        assert_eq!(range_around_caret(5000, 9000), (3000, 7000));
        assert_eq!(range_around_caret(9000, 9000), (5000, 9000));
        assert_eq!(range_around_caret(i32::MAX, i32::MIN), (0, 0));
    }
}
