//! Finds the parts of a file manager's window by their roles, since their names are translated.

use std::path::PathBuf;

use zbus::Result;

use super::Kind;
use crate::device::linux::atspi::{Node, Role, State};
use crate::device::linux::paths;

const MOST_NODES: usize = 2000;

#[derive(Default)]
pub struct Layout<'a> {
    /// Each shows a folder's entries.
    pub views: Vec<Node<'a>>,
    /// Any of them may be the location bar.
    fields: Vec<Node<'a>>,
    /// Any of them may be the path, the deepest folder first.
    button_rows: Vec<Vec<Node<'a>>>,
}

impl<'a> Layout<'a> {
    pub fn of(frame: &Node<'a>, kind: Kind) -> Result<Self> {
        let mut layout = Self::default();
        let mut unopened = vec![frame.clone()];
        let mut visited = 0;
        while let Some(parent) = unopened.pop() {
            let mut buttons = Vec::new();
            for node in parent.children()? {
                visited += 1;
                if visited > MOST_NODES {
                    return Ok(Self::default());
                }
                match (node.role()?, kind) {
                    (Role::TABLE, Kind::Nautilus) => layout.views.push(node),
                    (Role::DIRECTORY_PANE, Kind::Thunar) => layout.add_view_in(&node)?,
                    // The side bar's panes have no name.
                    (Role::SCROLL_PANE, Kind::Caja | Kind::Nemo) if !node.name()?.is_empty() => {
                        layout.add_view_in(&node)?
                    }
                    (Role::TEXT, _) => layout.fields.push(node),
                    (Role::TOGGLE_BUTTON, Kind::Nemo) => buttons.push(node),
                    (Role::PAGE_TAB, _) if !node.is(State::Selected)? => {}
                    (Role::LABEL | Role::PUSH_BUTTON | Role::TOGGLE_BUTTON, _) => {}
                    (Role::LIST | Role::MENU_BAR | Role::TABLE | Role::TREE_TABLE, _) => {}
                    _ => unopened.push(node),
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
        for field in &self.fields {
            if !field.is(State::Focused)? {
                folders
                    .extend(paths::folder_at(&field.text(0, -1)?).filter(|it| paths::is_titled(it, title)));
            }
        }
        for row in &self.button_rows {
            folders.extend(paths::folder_along(&names_up_to_checked(row)?));
        }
        folders.dedup();
        Ok(folders.pop().filter(|_| folders.is_empty()))
    }

    fn add_view_in(&mut self, pane: &Node<'a>) -> Result<()> {
        if pane.is(State::Showing)? {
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
        if button.is(State::Checked)? {
            return Ok(names);
        }
    }
    Ok(Vec::new())
}
