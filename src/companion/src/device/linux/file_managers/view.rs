//! Reads the names of the selected entries in one view of a folder.

use protocol::companion::MAX_SELECTED;
use zbus::Result;

use super::FileManagerKind;
use crate::device::linux::atspi::{Node, NodeRole, NodeState, SELECTION, TABLE};
use crate::selection::SelectionError;

const MAX_COLUMNS: i32 = 32;
const MAX_LABEL_DEPTH: usize = 8;

type OrReason<T> = std::result::Result<T, SelectionError>;

pub fn selected_names(view: &Node, kind: FileManagerKind) -> Result<OrReason<Vec<String>>> {
    if view.has_interface(TABLE)? {
        let rows: Vec<i32> = view.call(TABLE, "GetSelectedRows", &())?;
        collect_names(rows.into_iter(), |row| name_in_row(view, row))
    } else if view.has_interface(SELECTION)? {
        let count = view.property(SELECTION, "NSelectedChildren")?;
        match kind {
            FileManagerKind::Nautilus => names_in_grid(view, count),
            _ => collect_names(0..count, |index| name_of_icon(view, index)),
        }
    } else {
        Ok(Err(if kind == FileManagerKind::Thunar {
            SelectionError::NeedsListView
        } else {
            SelectionError::Inaccessible
        }))
    }
}

fn collect_names<T>(
    items: impl ExactSizeIterator<Item = T>,
    name_of: impl Fn(T) -> Result<OrReason<String>>,
) -> Result<OrReason<Vec<String>>> {
    if items.len() > MAX_SELECTED { Ok(Err(SelectionError::TooMany)) } else { items.map(name_of).collect() }
}

fn name_of_icon(view: &Node, index: i32) -> Result<OrReason<String>> {
    let icon = view.call_for_node(SELECTION, "GetSelectedChild", &index)?;
    Ok(icon.map(|icon| icon.name()).transpose()?.ok_or(SelectionError::Inaccessible))
}

/// GTK 4.8 returns only the first selected child, so each is checked. Far off-screen icons have no nodes.
fn names_in_grid(grid: &Node, count: i32) -> Result<OrReason<Vec<String>>> {
    match usize::try_from(count).unwrap_or(0) {
        0 => Ok(Ok(Vec::new())),
        count if count > MAX_SELECTED => Ok(Err(SelectionError::TooMany)),
        count => {
            let mut selected = Vec::new();
            for icon in grid.children()? {
                selected.extend(icon.has_state(NodeState::Selected)?.then_some(icon));
            }
            if selected.len() != count {
                return Ok(Err(SelectionError::OutOfSight));
            }
            collect_names(selected.iter(), |icon| {
                Ok(first_label(icon, MAX_LABEL_DEPTH)?.ok_or(SelectionError::Inaccessible))
            })
        }
    }
}

fn first_label(node: &Node, depth: usize) -> Result<Option<String>> {
    if node.role()? == NodeRole::LABEL {
        return node.name().map(Some);
    }
    if depth == 0 {
        return Ok(None);
    }
    node.children()?.iter().find_map(|child| first_label(child, depth - 1).transpose()).transpose()
}

/// Columns can be reordered. The name column is the one whose cells have children: an icon and the text.
fn name_in_row(table: &Node, row: i32) -> Result<OrReason<String>> {
    for column in 0..MAX_COLUMNS {
        let Some(cell) = table.call_for_node(TABLE, "GetAccessibleAt", &(row, column))? else { break };
        // The shown folder may have a different file of the same name.
        if cell.tree_parent()?.is_some_and(|parent| parent != table.address) {
            return Ok(Err(SelectionError::InSubfolder));
        }
        for part in cell.children()? {
            let name = part.name()?;
            if !name.is_empty() {
                return Ok(Ok(name));
            }
        }
    }
    Ok(Err(SelectionError::Inaccessible))
}
