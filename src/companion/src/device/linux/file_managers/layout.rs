//! Finds the parts of a file manager's window by their roles, since their names are translated.

use std::path::PathBuf;

use zbus::Result;

use super::FileManagerKind;
use crate::device::linux::atspi::{Node, NodeRole, NodeState};
use crate::device::linux::paths;

const MAX_NODES: usize = 2000;

#[derive(Default)]
pub struct Layout<'a> {
    /// Each shows a folder's entries.
    pub views: Vec<Node<'a>>,
    /// Any of them may be the location bar.
    text_fields: Vec<Node<'a>>,
    /// Any of them may be the path, the deepest folder first.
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
                    (NodeRole::TABLE, FileManagerKind::Nautilus) => layout.views.push(node),
                    (NodeRole::DIRECTORY_PANE, FileManagerKind::Thunar) => layout.add_view_in(&node)?,
                    // The side bar's panes have no name.
                    (NodeRole::SCROLL_PANE, FileManagerKind::Caja | FileManagerKind::Nemo)
                        if !node.name()?.is_empty() =>
                    {
                        layout.add_view_in(&node)?
                    }
                    (NodeRole::TEXT, _) => layout.text_fields.push(node),
                    (NodeRole::TOGGLE_BUTTON, FileManagerKind::Nemo) => buttons.push(node),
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

    /// The folder that is shown, if all that names one agrees.
    pub fn folder(&self, title: &str) -> Result<Option<PathBuf>> {
        let mut folders = Vec::new();
        for field in &self.text_fields {
            if !field.has_state(NodeState::Focused)? {
                folders.extend(
                    paths::folder_at(&field.text(0, -1)?).filter(|it| paths::matches_title(it, title)),
                );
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

/// From the root. After going up, the deeper folders keep their buttons.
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
