//! Finds the parts of a file manager's window by their roles, since their names are translated.

use std::path::PathBuf;

use zbus::Result;

use super::FileManagerKind::{self, Caja, Nautilus, Nemo, Thunar};
use crate::device::linux::atspi::{Node, NodeRole, NodeState};
use crate::device::linux::paths;

const MAX_NODES: usize = 2000;

#[derive(Default)]
pub struct Layout<'a> {
    /// The widgets that list a folder's entries.
    pub views: Vec<Node<'a>>,
    /// The text fields, any of which may be the location bar.
    text_fields: Vec<Node<'a>>,
    /// The rows of buttons, any of which may be the path bar. The deepest folder comes first in a row.
    button_rows: Vec<Vec<Node<'a>>>,
}

impl<'a> Layout<'a> {
    pub fn scan(frame: &Node<'a>, kind: FileManagerKind) -> Result<Self> {
        let mut layout = Self::default();
        let mut pending = vec![frame.clone()];
        let mut visited = 0;
        while let Some(parent) = pending.pop() {
            let mut buttons = Vec::new();
            for node in parent.children()? {
                visited += 1;
                if visited > MAX_NODES {
                    return Ok(Self::default());
                }
                match (node.role()?, kind) {
                    (NodeRole::TABLE, Nautilus) => layout.views.push(node),
                    (NodeRole::DIRECTORY_PANE, Thunar) => layout.add_view_in(&node)?,
                    // The side bar's panes have no name.
                    (NodeRole::SCROLL_PANE, Caja | Nemo) if !node.name()?.is_empty() => {
                        layout.add_view_in(&node)?
                    }
                    (NodeRole::TEXT, _) => layout.text_fields.push(node),
                    (NodeRole::TOGGLE_BUTTON, Nemo) => buttons.push(node),
                    (NodeRole::PAGE_TAB, _) if !node.has_state(NodeState::Selected)? => {}
                    (NodeRole::LABEL | NodeRole::PUSH_BUTTON | NodeRole::TOGGLE_BUTTON, _) => {}
                    (NodeRole::LIST | NodeRole::MENU_BAR | NodeRole::TABLE | NodeRole::TREE_TABLE, _) => {}
                    _ => pending.push(node),
                }
            }
            if buttons.len() > 1 {
                layout.button_rows.push(buttons);
            }
        }
        Ok(layout)
    }

    /// Returns the folder that is shown, if all location bars and path bars agree on it.
    pub fn folder(&self, title: &str) -> Result<Option<PathBuf>> {
        let mut folders = Vec::new();
        for field in &self.text_fields {
            if !field.has_state(NodeState::Focused)? {
                let folder = paths::folder_at(&field.text(0, -1)?);
                folders.extend(folder.filter(|it| paths::matches_title(it, title)));
            }
        }
        for row in &self.button_rows {
            folders.extend(paths::folder_from_buttons(&names_up_to_checked(row)?));
        }
        folders.dedup();
        Ok(folders.pop().filter(|_| folders.is_empty()))
    }

    fn add_view_in(&mut self, pane: &Node<'a>) -> Result<()> {
        if pane.has_state(NodeState::Showing)? {
            self.views.extend(pane.children()?.into_iter().next());
        }
        Ok(())
    }
}

/// Returns the names from the root to the checked button. Deeper buttons remain after the user goes up.
fn names_up_to_checked(row: &[Node]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for button in row.iter().rev() {
        names.push(button.name()?);
        if button.has_state(NodeState::Checked)? {
            return Ok(names);
        }
    }
    Ok(Vec::new())
}
