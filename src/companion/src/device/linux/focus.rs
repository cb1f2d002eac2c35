//! The text of the control that has the keyboard.

use std::sync::Arc;

use parking_lot::Mutex;
use zbus::{Message, Structure, Variant};

use super::atspi::{self, Address, Node, Role, State, TEXT};
use super::bus::Bus;
use crate::device::{Fault, Reader};
use crate::report::LONGEST_TEXT;
use crate::sight::{Window, WindowId};

/// Stands in a text for a child, such as a link or a picture.
const EMBEDDED_OBJECT: char = '\u{fffc}';
const MOST_SEARCHED: usize = 500;

pub struct Focus {
    bus: Bus,
    /// Whatever last said that it had gained the focus. Searching for it would be slow in a browser.
    latest: Arc<Mutex<Option<Address>>>,
    /// Until the first such event, the window in front is searched, once.
    searched: Option<WindowId>,
}

impl Reader for Focus {
    const NAME: &'static str = "focused text";
    type Reading = Option<String>;

    fn open() -> anyhow::Result<Self> {
        let latest = Arc::new(Mutex::new(None));
        let heard = latest.clone();
        let bus = atspi::connect(&["object:state-changed:focused"], move |event| {
            if let Some(address) = newly_focused(event) {
                *heard.lock() = Some(address);
            }
        })?;
        Ok(Self { bus, latest, searched: None })
    }

    fn read(&mut self, window: &Window) -> Result<Option<String>, Fault> {
        if self.bus.0.is_closed() {
            return Err(Fault::Disconnected);
        }
        if self.latest.lock().is_none() && self.searched != Some(window.id) {
            if let Some(found) = self.bus.answer(search(&self.bus, window))?.flatten() {
                self.latest.lock().get_or_insert(found);
            }
            self.searched = Some(window.id);
        }
        let Some(address) = self.latest.lock().clone() else { return Ok(None) };
        self.bus.answer(text_of(&Node::new(&self.bus, address), window)).map(Option::flatten)
    }
}

fn newly_focused(event: &Message) -> Option<Address> {
    let (header, body) = (event.header(), event.body());
    // Toolkits agree on only the first two arguments.
    let arguments: Structure = body.deserialize().ok()?;
    let is_gain = matches!(arguments.fields(), [Variant::Str(state), Variant::I32(1), ..] if state.as_str() == "focused");
    is_gain.then(|| Some((header.sender()?.to_string(), header.path()?.to_owned().into())))?
}

fn search(bus: &Bus, window: &Window) -> zbus::Result<Option<Address>> {
    let Some(process) = window.process else { return Ok(None) };
    let Some(application) = Node::application(bus, process)? else { return Ok(None) };
    let mut unseen = application.children()?;
    for _ in 0..MOST_SEARCHED {
        let Some(node) = unseen.pop() else { break };
        if node.is(State::Focused)? && node.has(TEXT)? {
            return Ok(Some(node.address));
        }
        // A table of a million rows would make a node for each.
        if node.is(State::Showing)? && !node.is(State::ManagesDescendants)? {
            unseen.extend(node.children()?);
        }
    }
    Ok(None)
}

fn text_of(node: &Node, window: &Window) -> zbus::Result<Option<String>> {
    let is_in_front = Some(node.process()?) == window.process && node.is(State::Focused)?;
    if !is_in_front || !node.has(TEXT)? || may_be_secret(node)? {
        return Ok(None);
    }
    let (start, end) = around(node.property(TEXT, "CaretOffset")?, node.property(TEXT, "CharacterCount")?);
    Ok(Some(node.text(start, end)?.replace(EMBEDDED_OBJECT, "")))
}

/// GTK 4, which unlike GTK 3 spells its name in capitals, may pass a masked field off as an ordinary
/// one and give its real text. So none of its one-line fields is read.
fn may_be_secret(node: &Node) -> zbus::Result<bool> {
    let is_gtk_4 = || Ok::<_, zbus::Error>(node.attribute("toolkit")?.as_deref() == Some("GTK"));
    Ok(node.role()? == Role::PASSWORD_TEXT || (is_gtk_4()? && !node.is(State::MultiLine)?))
}

/// As much of a text as a report holds, with the caret as near its middle as can be.
fn around(caret: i32, length: i32) -> (i32, i32) {
    let most = LONGEST_TEXT as i32;
    let start = caret.saturating_sub(most / 2).min(length.saturating_sub(most)).max(0);
    (start, length.clamp(start, start + most))
}

#[cfg(test)]
mod tests {
    use super::around;

    #[test]
    fn a_long_text_is_cut_around_the_caret() {
        assert_eq!(around(3, 10), (0, 10));
        assert_eq!(around(-1, 9000), (0, 4000));
        assert_eq!(around(5000, 9000), (3000, 7000));
        assert_eq!(around(9000, 9000), (5000, 9000));
        assert_eq!(around(i32::MAX, i32::MIN), (0, 0));
    }
}
