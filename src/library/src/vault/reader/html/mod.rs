//! Reads what a browser would show of a web page, without running its scripts or fetching anything.

mod css;
mod style;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use css::StyleSheet;
use regex::Regex;
use scraper::{ElementRef, Html};
use style::{Boundary, Style};

use super::content::{Content, PAGE_BREAK};
use super::numeral::numeral;
use super::picture::{Margins, ReadPicture};
use super::table::{Cell, MAX_SPAN, Row, Table};
use crate::vault::DocumentError;

/// The page is walked by recursion. Browsers stop nesting at about twice this depth.
const MAX_DEPTH: usize = 250;
const HEAD_BYTES: usize = 2048;
static EMPTY_ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"<([A-Za-z][A-Za-z0-9:-]*)((?:\s(?:"[^"]*"|'[^']*'|[^<>"'])*?)?)/>"#).expect("it is valid")
});

pub fn read(markup: &str, read_picture: ReadPicture<'_>) -> Result<Content, DocumentError> {
    let page = Html::parse_document(&close_empty_elements(markup));
    let root = page.root_element();
    let is_linked =
        root.descendent_elements().any(|it| it.attr("rel").is_some_and(|it| it.contains("stylesheet")));
    let mut reader = Reader {
        sheet: StyleSheet::of(&page),
        read_picture,
        depth: 0,
        item: 1,
        step: 1,
        may_have_gap: false,
    };
    let mut content = Content::default();
    reader.element(root, &Style::of_page(is_linked), &mut content).map(|()| content)
}

/// In XHTML `<script/>` is whole, where in HTML it would swallow the rest of the page.
fn close_empty_elements(markup: &str) -> Cow<'_, str> {
    let head = &markup[..markup.floor_char_boundary(HEAD_BYTES)];
    let is_xhtml = head.contains("<?xml") || head.contains("/1999/xhtml");
    if is_xhtml { EMPTY_ELEMENT.replace_all(markup, "<$1$2></$1>") } else { markup.into() }
}

struct Reader<'a> {
    sheet: StyleSheet,
    read_picture: ReadPicture<'a>,
    depth: usize,
    /// The number of the list's next item, and what is added for each.
    item: u32,
    step: i32,
    /// A [`Boundary::Unknown`] has been passed since the last text.
    may_have_gap: bool,
}

impl Reader<'_> {
    fn style(&self, element: ElementRef<'_>, parent: &Style) -> Option<Style> {
        parent.of_child(element, &self.sheet.declarations(element))
    }

    fn element(
        &mut self,
        element: ElementRef<'_>,
        parent: &Style,
        out: &mut Content,
    ) -> Result<(), DocumentError> {
        let Some(style) = self.style(element, parent) else { return Ok(()) };
        self.separate(style.boundary, out);
        match element.value().name() {
            "table" if is_data_table(element) => self.table(element, &style, out)?,
            "ol" | "ul" => self.list(element, &style, out)?,
            "li" => self.list_item(element, &style, out)?,
            "img" if style.shows_text() => {
                if let Some(encoded) = element.attr("src").and_then(decode_data_url) {
                    out.append((self.read_picture)(&encoded, Margins::default())?);
                }
            }
            "input"
                if !matches!(element.attr("type"), Some("hidden" | "password" | "checkbox" | "radio")) =>
            {
                self.text(element.attr("value").unwrap_or_default(), &style, out);
            }
            _ if style.is_struck => out.push_struck(&self.contents(element, &style)?),
            _ => self.children(element, &style, out)?,
        }
        self.separate(style.boundary, out);
        Ok(())
    }

    fn children(
        &mut self,
        parent: ElementRef<'_>,
        style: &Style,
        out: &mut Content,
    ) -> Result<(), DocumentError> {
        if self.depth == MAX_DEPTH {
            out.append(Vec::from_iter(parent.text()).join(" ").replace(PAGE_BREAK, " ").into());
            return Ok(());
        }
        self.depth += 1;
        for node in parent.children() {
            if let Some(element) = ElementRef::wrap(node) {
                self.element(element, style, out)?;
            } else if let Some(text) = node.value().as_text() {
                self.text(text, style, out);
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn contents(&mut self, parent: ElementRef<'_>, style: &Style) -> Result<Content, DocumentError> {
        let mut content = Content::default();
        self.children(parent, style, &mut content).map(|()| content)
    }

    fn text(&mut self, text: &str, style: &Style, out: &mut Content) {
        let joins_numbers =
            out.last_char().is_some_and(char::is_numeric) && text.starts_with(char::is_numeric);
        if std::mem::take(&mut self.may_have_gap) && joins_numbers || !style.shows_text() {
            out.end_word();
        }
        if style.shows_text() && style.keeps_spacing {
            out.push_in(style.script, &text.replace(PAGE_BREAK, " "));
        } else if style.shows_text() {
            for (index, word) in text.split(|it: char| it.is_ascii_whitespace()).enumerate() {
                // A space is kept at the start, since this content may be put after other text.
                if index > 0 && out.last_char().is_none_or(|last| !last.is_whitespace()) {
                    out.push(" ");
                }
                out.push_in(style.script, word);
            }
        }
    }

    fn separate(&mut self, boundary: Boundary, out: &mut Content) {
        match boundary {
            Boundary::None => {}
            Boundary::Unknown => self.may_have_gap = true,
            Boundary::Space => out.end_word(),
            Boundary::Line => out.end_line(),
            Boundary::Paragraph => out.end_paragraph(),
        }
    }

    fn list(&mut self, list: ElementRef<'_>, style: &Style, out: &mut Content) -> Result<(), DocumentError> {
        let outer = (self.item, self.step);
        let (first, step) = match list.attr("reversed") {
            Some(_) => (list.child_elements().count() as u32, -1),
            None => (1, 1),
        };
        (self.item, self.step) = (number(list, "start").unwrap_or(first), step);
        self.children(list, style, out)?;
        (self.item, self.step) = outer;
        Ok(())
    }

    fn list_item(
        &mut self,
        item: ElementRef<'_>,
        style: &Style,
        out: &mut Content,
    ) -> Result<(), DocumentError> {
        let number = number(item, "value").unwrap_or(self.item);
        self.item = number.saturating_add_signed(self.step);
        if matches!(style.list_style.as_str(), "" | "none" | "disc" | "circle" | "square")
            || !style.shows_text()
        {
            return self.children(item, style, out);
        }
        out.push(&format!("{}. ", numeral(number, &style.list_style)));
        out.continue_line(self.contents(item, style)?);
        Ok(())
    }

    fn table(
        &mut self,
        element: ElementRef<'_>,
        style: &Style,
        out: &mut Content,
    ) -> Result<(), DocumentError> {
        let mut parts = Vec::from_iter(element.child_elements());
        parts.sort_by_key(|part| {
            ["caption", "thead", "tbody", "tfoot"].iter().position(|it| *it == part.value().name())
        });
        let mut table = Table::default();
        for part in parts {
            let Some(style) = self.style(part, style) else { continue };
            if part.value().name() == "caption" {
                out.append(self.contents(part, &style)?);
                continue;
            }
            let mut rows_left = Vec::new();
            for row in part.child_elements() {
                if let Some(style) = self.style(row, &style) {
                    table.push_row(self.row(row, &style, &mut rows_left)?);
                }
                rows_left.iter_mut().for_each(|left| *left = left.saturating_sub(1));
            }
        }
        out.push_table(table);
        Ok(())
    }

    /// `rows_left` has, for each column, the number of rows from this one on that a cell already covers.
    fn row(
        &mut self,
        row: ElementRef<'_>,
        style: &Style,
        rows_left: &mut Vec<usize>,
    ) -> Result<Row, DocumentError> {
        let mut cells = Row::new();
        let skip_covered = |cells: &mut Row, rows_left: &[usize]| {
            let covered = rows_left.iter().skip(cells.len()).take_while(|left| **left > 0);
            cells.extend(covered.map(|_| Cell::Above));
        };
        for cell in row.child_elements() {
            let Some(style) = self.style(cell, style) else { continue };
            skip_covered(&mut cells, rows_left);
            let span = |name| (number(cell, name).unwrap_or(1) as usize).clamp(1, MAX_SPAN);
            let first = cells.len();
            cells.push(Cell::new(&self.contents(cell, &style)?.to_string()));
            cells.resize((first + span("colspan")).min(MAX_SPAN.max(cells.len())), Cell::Left);
            rows_left.resize(rows_left.len().max(cells.len()), 0);
            rows_left[first..cells.len()].fill(span("rowspan"));
        }
        skip_covered(&mut cells, rows_left);
        Ok(cells)
    }
}

/// Other tables only arrange the page, as those of an e-mail do.
fn is_data_table(table: ElementRef<'_>) -> bool {
    let named = |name| table.descendent_elements().filter(move |it| it.value().name() == name);
    !matches!(table.attr("role"), Some("presentation" | "none"))
        && named("table").nth(1).is_none()
        && named("tr").nth(1).is_some()
        && named("tr").any(|row| row.child_elements().nth(1).is_some())
}

fn number(element: ElementRef<'_>, attribute: &str) -> Option<u32> {
    element.attr(attribute)?.trim().parse().ok()
}

fn decode_data_url(url: &str) -> Option<Vec<u8>> {
    let (_, data) = url.trim_start().strip_prefix("data:")?.split_once(";base64,")?;
    BASE64_STANDARD_NO_PAD.decode(data.replace(|it: char| it.is_ascii_whitespace() || it == '=', "")).ok()
}
