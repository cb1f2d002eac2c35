//! The names of what is selected in one view of a folder.

use zbus::Result;

use super::{INACCESSIBLE, Kind};
use crate::device::linux::atspi::{Node, Role, SELECTION, State, TABLE};
use crate::report::MOST_SELECTED;
use crate::sight::TOO_MANY;

const MOST_COLUMNS: i32 = 32;
const DEEPEST_LABEL: usize = 8;

/// What was asked for, or why it cannot be told.
type Told<T> = std::result::Result<T, &'static str>;

pub fn selected_names(view: &Node, kind: Kind) -> Result<Told<Vec<String>>> {
    if view.has(TABLE)? {
        let rows: Vec<i32> = view.call(TABLE, "GetSelectedRows", &())?;
        each(rows.into_iter(), |row| name_in_row(view, row))
    } else if view.has(SELECTION)? {
        let count = view.property(SELECTION, "NSelectedChildren")?;
        match kind {
            Kind::Nautilus => names_in_grid(view, count),
            _ => each(0..count, |index| name_of_icon(view, index)),
        }
    } else {
        Ok(Err(if kind == Kind::Thunar { "switch Thunar to its list view" } else { INACCESSIBLE }))
    }
}

fn each<T>(
    items: impl ExactSizeIterator<Item = T>,
    name_of: impl Fn(T) -> Result<Told<String>>,
) -> Result<Told<Vec<String>>> {
    if items.len() > MOST_SELECTED { Ok(Err(TOO_MANY)) } else { items.map(name_of).collect() }
}

fn name_of_icon(view: &Node, index: i32) -> Result<Told<String>> {
    let icon = view.follow(SELECTION, "GetSelectedChild", &index)?;
    Ok(icon.map(|icon| icon.name()).transpose()?.ok_or(INACCESSIBLE))
}

/// GTK 4.8 gives only the first selected child when asked, and has nodes only near those in sight.
fn names_in_grid(grid: &Node, count: i32) -> Result<Told<Vec<String>>> {
    match usize::try_from(count).unwrap_or(0) {
        0 => Ok(Ok(Vec::new())),
        count if count > MOST_SELECTED => Ok(Err(TOO_MANY)),
        count => {
            let mut selected = Vec::new();
            for icon in grid.children()? {
                selected.extend(icon.is(State::Selected)?.then_some(icon));
            }
            if selected.len() != count {
                return Ok(Err("some are scrolled out of sight"));
            }
            each(selected.iter(), |icon| Ok(first_label(icon, DEEPEST_LABEL)?.ok_or(INACCESSIBLE)))
        }
    }
}

fn first_label(node: &Node, depth: usize) -> Result<Option<String>> {
    if node.role()? == Role::LABEL {
        return node.name().map(Some);
    }
    if depth == 0 {
        return Ok(None);
    }
    node.children()?.iter().find_map(|child| first_label(child, depth - 1).transpose()).transpose()
}

/// Columns can be moved. The name's is the one whose cells have parts: an icon and the text.
fn name_in_row(table: &Node, row: i32) -> Result<Told<String>> {
    for column in 0..MOST_COLUMNS {
        let Some(cell) = table.follow(TABLE, "GetAccessibleAt", &(row, column))? else { break };
        // The folder may well have another file of that name.
        if cell.branch()?.is_some_and(|branch| branch != table.address) {
            return Ok(Err("some are in an unfolded subfolder"));
        }
        for part in cell.children()? {
            let name = part.name()?;
            if !name.is_empty() {
                return Ok(Ok(name));
            }
        }
    }
    Ok(Err(INACCESSIBLE))
}
