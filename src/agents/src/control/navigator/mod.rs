//! The sans-IO rules that move a menu's selection to a named item, with the arrow keys alone.
//!
//! Nothing is counted ahead, because menus skip rows, wrap and scroll. The selection sweeps one way, a press at a
//! time, and at the end of the menu it turns once. The name's place on the screen only chooses the first direction.

#[cfg(test)]
mod tests;

use ocr::{Item, OcrPage};
use protocol::Rect;
use screen::eyes::without_times;
use screen::matcher::{Coverage, TextMatcher};

const MAX_PRESSES: usize = 256;
/// This many presses without any effect are the end of the menu. One alone may have been lost.
const MAX_IDLE_PRESSES: usize = 2;
/// Rows of the same name may scroll through the selection, which then seems to stand still.
const MAX_SCROLLING_PRESSES: usize = 8;
const MAX_TAB_WORDS: usize = 3;
const MAX_LISTED_ITEMS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrow {
    Up,
    Down,
    Left,
    Right,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Press(Arrow),
    Done(Result<Position, MenuError>),
}

/// Each message tells a model why the item is not selected, and what to do differently.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MenuError {
    #[error("several items have that name: {0:?}; give more of it, or use keyboard_press")]
    Ambiguous(Vec<String>),
    #[error(
        "no selection can be seen, though keys may have moved it; look at the picture, and use keyboard_press"
    )]
    NoSelection,
    #[error(
        "the selection went towards that item from the one before it, but is not seen there; look at the picture"
    )]
    Unconfirmed,
    #[error("this menu has no item of that name")]
    NotFound,
    #[error(
        "that text is shown, but the selection was never seen on it; it may be disabled, or need tab or a click"
    )]
    NotSelectable,
    #[error("the menu has gone from the screen")]
    MenuGone,
    #[error("the selection did not stay on that item")]
    MovedOn,
    #[error("it was not reached in {MAX_PRESSES} presses; call again to go on")]
    TooFar,
}

pub struct Navigator {
    name: TextMatcher,
    sweep: Option<Sweep>,
    has_turned: bool,
    has_seen_name: bool,
    has_seen_selection: bool,
    /// The last press was made from the item next to the named one, and towards it.
    was_one_away: bool,
    presses: usize,
}

/// The presses of one arrow key.
struct Sweep {
    arrow: Arrow,
    /// Each position that the selection has had, in order.
    path: Vec<Position>,
    /// The items' texts, and the number of presses since the selection moved.
    texts: Vec<String>,
    idle_presses: usize,
}

enum Progress {
    Moving,
    AtEnd,
    Wrapped,
}

/// What is selected, and where.
#[derive(Debug)]
pub struct Position(Vec<(String, Rect)>);

/// How an item lies to the selection. A later variant is more likely to belong to its menu.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Elsewhere,
    Beside,
    InColumn,
}

impl Navigator {
    pub fn new(name: TextMatcher) -> Self {
        Self {
            name,
            sweep: None,
            has_turned: false,
            has_seen_name: false,
            has_seen_selection: false,
            was_one_away: false,
            presses: 0,
        }
    }

    /// Takes the screen as it is at first, and then as it is after each press.
    pub fn step(&mut self, page: &OcrPage) -> Step {
        let selected = Vec::from_iter(page.items().filter(|item| item.is_selected()));
        let named = self.best_matches(page, &selected);
        self.has_seen_name |= !named.is_empty();
        self.has_seen_selection |= !selected.is_empty();
        let arrow = match named[..] {
            [(only, _)] if only.is_selected() => return Step::Done(Ok(Position::of_items([only]))),
            [(_, Place::Beside | Place::InColumn), _, ..] => Err(MenuError::Ambiguous(
                named.iter().take(MAX_LISTED_ITEMS).map(|(it, _)| it.text()).collect(),
            )),
            // Firmware may mark only a value, which may be too short to read. Going on would leave the item.
            [(only, _)] if self.was_one_away && !has_selected_peer(only, &selected) => {
                Err(MenuError::Unconfirmed)
            }
            _ if self.presses == MAX_PRESSES => Err(MenuError::TooFar),
            _ => self.next_arrow(page, named.first().copied(), &selected),
        };
        self.was_one_away =
            matches!((&named[..], &arrow), (&[(item, _)], &Ok(arrow)) if is_next(item, arrow, page));
        self.presses += usize::from(arrow.is_ok());
        arrow.map_or_else(|error| Step::Done(Err(error)), Step::Press)
    }

    fn next_arrow(
        &mut self,
        page: &OcrPage,
        named: Option<(Item<'_>, Place)>,
        selected: &[Item<'_>],
    ) -> Result<Arrow, MenuError> {
        let arrow = match &mut self.sweep {
            None if named.is_none() && selected.is_empty() => return Err(MenuError::NoSelection),
            None => named.map_or(Arrow::Down, |(item, place)| towards(item, place, selected)),
            Some(sweep) => match sweep.advance(page)? {
                Progress::Moving => return Ok(sweep.arrow),
                _ if !self.has_seen_selection => return Err(MenuError::NoSelection),
                Progress::AtEnd if !std::mem::replace(&mut self.has_turned, true) => sweep.arrow.opposite(),
                _ if self.has_seen_name => return Err(MenuError::NotSelectable),
                _ => return Err(MenuError::NotFound),
            },
        };
        self.sweep =
            Some(Sweep { arrow, path: vec![Position::of(page)], texts: texts(page), idle_presses: 0 });
        Ok(arrow)
    }

    /// A whole name goes before a part of one, and then an item of the menu before a title or a help text.
    /// A list may open over a setting that shows the same names in brackets, so the selection's own kind comes next.
    fn best_matches<'a>(&self, page: &'a OcrPage, selected: &[Item<'_>]) -> Vec<(Item<'a>, Place)> {
        let rank = |item: Item<'a>| {
            let text = item.text();
            let labels = item.phrases().map(|phrase| &phrase.text).chain([&text]);
            let coverage = labels.filter_map(|label| self.name.coverage(label)).max()?;
            let is_whole = coverage == Coverage::Whole;
            let may_be_tab = is_whole || text.split(' ').count() <= MAX_TAB_WORDS;
            let place = if selected.iter().any(|it| it.is_in_column_with(item)) {
                Place::InColumn
            } else if may_be_tab && selected.iter().any(|it| it.is_level_with(item)) {
                Place::Beside
            } else {
                Place::Elsewhere
            };
            let is_sentence = text.ends_with(['.', ':', '?']) && !text.ends_with("..");
            let is_alike = selected.iter().any(|it| it.is_text_button() == item.is_text_button());
            (is_whole || item.is_selected() || !is_sentence).then_some((item, (coverage, place, is_alike)))
        };
        let ranked = Vec::from_iter(page.items().filter_map(rank));
        let best = ranked.iter().map(|&(_, rank)| rank).max();
        ranked
            .into_iter()
            .filter(|&(_, rank)| Some(rank) == best)
            .map(|(item, (_, place, _))| (item, place))
            .collect()
    }
}

impl Sweep {
    fn advance(&mut self, page: &OcrPage) -> Result<Progress, MenuError> {
        let earlier = std::mem::replace(&mut self.texts, texts(page));
        if !earlier.iter().any(|text| self.texts.contains(text)) {
            return Err(MenuError::MenuGone);
        }
        let position = Position::of(page);
        if self.path.last() == Some(&position) {
            self.idle_presses += 1;
            let limit = if earlier == self.texts { MAX_IDLE_PRESSES } else { MAX_SCROLLING_PRESSES };
            return Ok(if self.idle_presses >= limit { Progress::AtEnd } else { Progress::Moving });
        }
        // One position may recur in a list that scrolls. The same move recurs only in the next round.
        let has_wrapped =
            self.path.windows(2).any(|it| Some(&it[0]) == self.path.last() && it[1] == position);
        self.path.push(position);
        self.idle_presses = 0;
        Ok(if has_wrapped { Progress::Wrapped } else { Progress::Moving })
    }
}

impl Position {
    pub fn of(page: &OcrPage) -> Self {
        Self::of_items(page.items().filter(|item| item.is_selected()))
    }

    fn of_items<'a>(items: impl IntoIterator<Item = Item<'a>>) -> Self {
        Self(items.into_iter().map(|item| (without_times(&item.text()), item.area())).collect())
    }

    /// Returns whether this one item is still selected, whatever else is.
    pub fn holds_on(&self, page: &OcrPage) -> bool {
        page.items().any(|item| item.is_selected() && Self::of_items([item]) == *self)
    }

    pub fn is_seen(&self) -> bool {
        !self.0.is_empty()
    }
}

impl PartialEq for Position {
    /// Two readings of one item may differ by a pixel.
    fn eq(&self, other: &Self) -> bool {
        let is_same =
            |(a, b): (&(String, Rect), &(String, Rect))| a.0 == b.0 && a.1.fraction_inside(b.1) > 0.5;
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(is_same)
    }
}

impl Arrow {
    pub fn key(self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::Down => "down",
            Self::Left => "left",
            Self::Right => "right",
        }
    }

    fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }
}

/// Left and right change tabs and values, so they are pressed only for an item beside the selection, or a button.
fn towards(item: Item<'_>, place: Place, selected: &[Item<'_>]) -> Arrow {
    let area = item.area();
    let beside = selected.iter().find(|it| it.is_level_with(item));
    let in_column = selected.iter().rfind(|it| it.is_in_column_with(item));
    match (beside.filter(|_| place == Place::Beside), in_column.or(selected.last())) {
        (Some(it), _) if area.x < it.area().x => Arrow::Left,
        (Some(_), _) => Arrow::Right,
        // A text dialog's buttons follow its list, which down would never leave.
        (None, Some(it)) if item.is_text_button() && !it.is_text_button() => Arrow::Right,
        (None, Some(it)) if area.y < it.area().y => Arrow::Up,
        (None, _) => Arrow::Down,
    }
}

fn has_selected_peer(item: Item<'_>, selected: &[Item<'_>]) -> bool {
    selected.iter().any(|it| it.is_in_column_with(item) || it.is_level_with(item))
}

/// Returns whether the row before `item`, for a selection that moves by `arrow`, is the selected one.
fn is_next(item: Item<'_>, arrow: Arrow, page: &OcrPage) -> bool {
    let y = item.area().y;
    let column = page.items().filter(|it| it.is_in_column_with(item) && !it.is_level_with(item));
    let before = column.filter(|it| match arrow {
        Arrow::Down => it.area().y < y,
        Arrow::Up => it.area().y > y,
        Arrow::Left | Arrow::Right => false,
    });
    before.min_by_key(|it| it.area().y.abs_diff(y)).is_some_and(Item::is_selected)
}

fn texts(page: &OcrPage) -> Vec<String> {
    page.items().map(|item| without_times(&item.text())).collect()
}
