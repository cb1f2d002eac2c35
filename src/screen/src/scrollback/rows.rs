//! Puts phrases together into the lines that a program wrote. No IO happens here.

use std::collections::BTreeMap;

use base::clock::Timestamp;
use base::privacy::Redactor;
use capture::stream::{Arrival, Line};
use protocol::Rect;

/// The text of a row is this many characters from an edge at most, if it was wrapped there: a space may lie
/// between.
const WRAP_MARGIN: f32 = 2.0;
/// A narrower row is no line of a console that fills the screen.
const MIN_WRAPPED_SHARE: f32 = 0.75;

/// The phrases of one row of the screen, with the rows into which a console has wrapped it.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub id: u64,
    pub text: String,
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
    pub area: Rect,
}

/// A row that is not redacted yet.
struct RawRow {
    row: Row,
    redactor: Redactor,
    /// The spaces before the text, if it begins at the left edge.
    indent: Option<usize>,
    /// The spaces after the text, if it ends at the right edge.
    wrap: Option<usize>,
}

/// Returns the redacted rows in the order of reading, without fragments and scraps. `screen_width` gives the
/// width of the frame of a time.
pub fn rows<'a>(lines: impl Iterator<Item = &'a Line>, screen_width: impl Fn(Timestamp) -> u32) -> Vec<Row> {
    let mut by_row = BTreeMap::<_, Vec<_>>::new();
    for line in lines.filter(|line| line.arrival != Arrival::Fragment) {
        by_row.entry(line.row).or_default().push(line);
    }
    by_row.values_mut().for_each(|phrases| phrases.sort_by_key(|line| line.area.x));
    let mut rows = Vec::from_iter(by_row.values().map(|phrases| RawRow::new(phrases, &screen_width)));
    rows.dedup_by(|next, first| first.unwrap_with(next));
    rows.into_iter().filter(|raw| !is_scrap(&raw.row.text)).map(RawRow::redacted).collect()
}

/// Joins the phrases of a row, each in the column where it stood. Returns the text and the area.
pub fn join_phrases(phrases: &[(&str, Rect)]) -> (String, Rect) {
    let (widest, cell) = widest(phrases);
    let left = phrases.first().map_or(0, |(_, area)| area.x);
    let mut text = String::new();
    let mut joined = widest;
    for (phrase, area) in phrases {
        let column = (area.x.saturating_sub(left) as f32 / cell).round() as usize;
        let spaces = column.saturating_sub(text.chars().count()).max((!text.is_empty()).into());
        text.extend([&" ".repeat(spaces), *phrase]);
        // In a scroll, each phrase may have been read at another height.
        joined = joined.union(Rect { x: area.x, width: area.width, ..widest });
    }
    (text, joined)
}

/// A lone letter or sign is more often an icon, a cursor or a speck than text.
pub fn is_scrap(text: &str) -> bool {
    text.matches(char::is_alphanumeric).count() < 2
}

/// Returns the area of the widest phrase, and the width of one of its characters.
fn widest(phrases: &[(&str, Rect)]) -> (Rect, f32) {
    let (text, area) = phrases.iter().copied().max_by_key(|(_, area)| area.width).unwrap_or_default();
    (area, (area.width as f32 / text.chars().count().max(1) as f32).max(1.0))
}

impl RawRow {
    fn new(lines: &[&Line], screen_width: impl Fn(Timestamp) -> u32) -> Self {
        let phrases = Vec::from_iter(lines.iter().map(|line| (line.text.as_str(), line.area)));
        let (text, area) = join_phrases(&phrases);
        // A bracket or a prompt may seem to stay while the rest scrolls, so the widest phrase gives the times.
        let main = lines.iter().max_by_key(|line| line.area.width).expect("a row has a phrase");
        let (width, cell) = (screen_width(main.read_at), widest(&phrases).1);
        let spaces = |pixels: u32| {
            // The area of a phrase may reach a little into the cell beside it.
            let cells = pixels as f32 / cell + 0.25;
            (cells < WRAP_MARGIN).then_some(cells as usize)
        };
        let is_full = area.width as f32 >= MIN_WRAPPED_SHARE * width as f32;
        Self {
            row: Row { id: main.row.0, text, began: main.began, ended: main.ended, area },
            redactor: main.redactor,
            indent: spaces(area.x),
            wrap: spaces(width.saturating_sub(area.right())).filter(|_| is_full),
        }
    }

    /// Appends `next` if it is the rest of this line, and returns whether it was.
    fn unwrap_with(&mut self, next: &Self) -> bool {
        let (row, rest) = (&mut self.row, &next.row);
        let is_together = row.ended.is_none_or(|ended| rest.began < ended)
            && rest.ended.is_none_or(|ended| row.began < ended);
        // A line may just fit. The next one then begins as this one does, as with a log's timestamps.
        let opening = |text: &str| text.chars().next().filter(|first| !first.is_alphabetic());
        let is_new_line = opening(&row.text).is_some_and(|first| opening(&rest.text) == Some(first));
        let spaces = self.wrap.zip(next.indent).map(|(after, before)| after + before);
        let Some(spaces) = spaces.filter(|_| is_together && !is_new_line) else { return false };
        row.text.extend([&" ".repeat(spaces), rest.text.as_str()]);
        row.ended = row.ended.zip(rest.ended).map(|(first, second)| first.max(second));
        row.area.height += rest.area.height;
        self.wrap = next.wrap;
        true
    }

    /// A secret may run across phrases and rows, or be known only as a phrase by itself.
    fn redacted(Self { row, redactor, .. }: Self) -> Row {
        let whole = redactor.apply(&row.text);
        let phrases = Vec::from_iter(whole.split("  ").map(|phrase| match phrase {
            "" => String::new(),
            _ => redactor.apply(phrase),
        }));
        Row { text: phrases.join("  "), ..row }
    }
}

#[cfg(test)]
mod tests {
    use capture::stream::LineId;

    use super::*;

    /// Reads a console of 40 columns, on which two spaces or more set phrases apart.
    fn console(screen: &[&str]) -> Vec<Line> {
        let mut lines = Vec::new();
        for (number, text) in (0..).zip(screen) {
            let row = LineId(lines.len() as u64);
            for phrase in text.split("  ").map(str::trim).filter(|it| !it.is_empty()) {
                let line = Line::typeset(lines.len() as u64, phrase, Timestamp::default(), None);
                let x = 10 * text.find(phrase).unwrap() as u32;
                lines.push(Line { row, area: Rect { x, y: 20 * number, ..line.area }, ..line });
            }
        }
        lines
    }

    fn texts(lines: &[Line]) -> Vec<String> {
        rows(lines.iter(), |_| 400).into_iter().map(|row| row.text).collect()
    }

    #[test]
    fn a_row_keeps_its_columns_and_loses_fragments_and_scraps() {
        let mut lines =
            console(&["[    0.512] usb 1-1: new device", "x", "[", "Boot mode     UEFI", "ot mode"]);
        lines.last_mut().unwrap().arrival = Arrival::Fragment;
        assert_eq!(texts(&lines), ["[    0.512] usb 1-1: new device", "Boot mode     UEFI"]);
    }

    #[test]
    fn a_wrapped_line_is_whole_again_wherever_it_was_cut() {
        for end in 30..=95 {
            let words = "kernel panic - not syncing: VFS: Unable to mount root fs on unknown-block(0,0) of disk 1 of 2, sorry";
            let line = words[..end].trim_end();
            let wrapped = line.as_bytes().chunks(40).map(|row| str::from_utf8(row).unwrap());
            assert_eq!(texts(&console(&Vec::from_iter(wrapped))), [line]);
        }
    }

    #[test]
    fn a_line_that_just_fits_does_not_take_the_next() {
        let screen = ["[    0.512] usb 1-1: new high speed disk", "[    0.513] usb 1-1: ready"];
        assert_eq!(texts(&console(&screen)), screen);
    }

    #[test]
    fn a_card_number_is_masked_across_the_edge() {
        let [masked] = &texts(&console(&["the order was paid with the card 4111 11", "11 1111 1111"]))[..]
        else {
            panic!("not one line")
        };
        assert!(!masked.contains("4111"), "{masked}");
    }
}
