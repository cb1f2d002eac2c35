//! Reads a Word document as it is printed, with its revisions accepted.
//!
//! Such a file has no pages until it is laid out. They are counted by its hard breaks, and by the
//! marks that Word leaves where its own last layout began a page.

mod numbering;
mod styles;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io::{Read, Seek};

use numbering::Numbering;
use styles::Styles;

use super::MAX_TEXT_BYTES;
use super::content::{Content, PAGE_BREAK, Script};
use super::numeral::numeral;
use super::package::{Package, Relationships};
use super::picture::{Margins, ReadPicture};
use super::xml::{self, Element};
use crate::vault::DocumentError;

/// The parts that are read, in order. A part's name may be followed by a number.
const PARTS: [&str; 3] = ["word/header", "word/document", "word/footer"];
/// A picture's crop is given in these parts of its side.
const WHOLE_SIDE: f32 = 100_000.0;
/// In half points. Word also raises ordinary text a little, to centre it beside a picture.
const MIN_SUPERSCRIPT_RISE: i32 = 5;
const WHITE: &str = "FFFFFF";

pub fn read(file: impl Read + Seek, read_picture: ReadPicture<'_>) -> Result<Content, DocumentError> {
    let mut package = Package::open(file)?;
    let with_order = |name: String| {
        let stem = name.strip_suffix(".xml")?.trim_end_matches(|c: char| c.is_ascii_digit());
        Some((PARTS.iter().position(|part| *part == stem)?, name))
    };
    let mut parts = Vec::from_iter(package.names().into_iter().filter_map(with_order));
    parts.sort();
    let mut reader = Reader {
        styles: Styles::new(package.elements("word/styles.xml")?),
        numbering: Numbering::new(package.elements("word/numbering.xml")?),
        footnotes: Notes::new(package.elements("word/footnotes.xml")?),
        endnotes: Notes::new(package.elements("word/endnotes.xml")?),
        package,
        read_picture,
        relationships: Relationships::new(),
        paragraph: Paragraph::default(),
        script: Script::Normal,
        asides: Content::default(),
        page_is_counted: false,
        is_on_white: true,
        bytes_left: MAX_TEXT_BYTES,
    };
    let mut content = Content::default();
    for (_, name) in parts {
        reader.relationships = reader.package.relationships(&name)?;
        xml::visit(&reader.package.markup(&name)?, &["body"], |element| {
            // A shape may lie behind any later text, and a table has its colours from a style.
            let is_plain = element.name != "background"
                && ["anchor", "pict"].iter().all(|it| element.find_all(it).is_empty());
            let stays_white = reader.is_on_white && is_plain;
            reader.is_on_white = stays_white && element.name == "p";
            reader.element(&element, &mut content)?;
            reader.is_on_white = stays_white;
            content.append(std::mem::take(&mut reader.asides));
            content.append(std::mem::take(&mut reader.footnotes.cited));
            Ok(())
        })?;
        content.append(std::mem::take(&mut reader.endnotes.cited));
    }
    Ok(content)
}

struct Reader<'a, R> {
    package: Package<R>,
    read_picture: ReadPicture<'a>,
    /// Those of the part that is being read.
    relationships: Relationships,
    styles: Styles,
    numbering: Numbering,
    footnotes: Notes,
    endnotes: Notes,
    paragraph: Paragraph,
    script: Script,
    /// Text boxes and diagrams, which wait for the end of the paragraph or table that holds them.
    asides: Content,
    /// Prevents double counting: Word also marks the page after a hard break.
    page_is_counted: bool,
    /// Nothing so far can have put a colour behind a paragraph.
    is_on_white: bool,
    bytes_left: usize,
}

#[derive(Default)]
struct Paragraph {
    style: Option<String>,
    /// The number waits for the first text, since a page may begin before that.
    label: Option<String>,
    /// The colour behind it, if that is known.
    fill: Option<String>,
}

struct Notes {
    uncited: HashMap<String, Element>,
    count: u32,
    /// The text of the notes that have been cited and not placed yet.
    cited: Content,
}

impl Notes {
    fn new(notes: Vec<Element>) -> Self {
        let uncited = notes.into_iter().filter_map(|note| Some((note.attribute("id")?.into(), note)));
        Self { uncited: uncited.collect(), count: 0, cited: Content::default() }
    }
}

impl<R: Read + Seek> Reader<'_, R> {
    fn element(&mut self, element: &Element, out: &mut Content) -> Result<(), DocumentError> {
        match element.name.as_str() {
            "del" | "moveFrom" | "Fallback" | "pPr" | "rPr" | "sdtPr" | "rt" => {}
            "inline" | "anchor" if element.child("docPr").is_some_and(|it| it.is_set("hidden")) => {}
            "p" => self.paragraph(element, out)?,
            "r" => self.run(element, out)?,
            "tbl" => self.table(element, out)?,
            "t" => self.text(&element.text(), out)?,
            "tab" | "ptab" => self.text("\t", out)?,
            "noBreakHyphen" => self.text("-", out)?,
            // A symbol's code means something only in its own font.
            "sym" => out.end_word(),
            "br" if element.attribute("type") == Some("page") => self.break_page(out),
            "lastRenderedPageBreak" if !self.page_is_counted => self.break_page(out),
            "br" | "cr" => out.push("\n"),
            "footnoteReference" | "endnoteReference" => self.note(element, out)?,
            "blipFill" | "imagedata" => self.picture(element, out)?,
            "relIds" => self.diagram(element)?,
            "txbxContent" => {
                let text_box = self.contents(element)?;
                self.asides.append(text_box);
            }
            // These are the parts of an equation.
            "sup" | "sub" | "den" if element.children().any(|child| child.name != "ctrlPr") => {
                self.text(
                    match element.name.as_str() {
                        "sup" => "^",
                        "sub" => "_",
                        _ => "/",
                    },
                    out,
                )?;
                self.children(element, out)?;
                out.end_word();
            }
            _ => self.children(element, out)?,
        }
        Ok(())
    }

    fn children(&mut self, parent: &Element, out: &mut Content) -> Result<(), DocumentError> {
        parent.children().try_for_each(|child| self.element(child, out))
    }

    fn contents(&mut self, parent: &Element) -> Result<Content, DocumentError> {
        let mut content = Content::default();
        self.children(parent, &mut content).map(|()| content)
    }

    fn paragraph(&mut self, paragraph: &Element, out: &mut Content) -> Result<(), DocumentError> {
        let style = paragraph.property("pPr/pStyle");
        // The paragraph's mark bears its number, and is deleted or hidden along with it.
        let is_shown = ["pPr/rPr/del", "pPr/rPr/moveFrom"].iter().all(|path| paragraph.child(path).is_none())
            && !self.styles.is_on(paragraph, &[], "pPr/rPr/vanish")
            && !self.styles.is_on(paragraph, &[style], "rPr/vanish");
        let list = self.styles.value(paragraph, &[style], "pPr/numPr/numId").filter(|_| is_shown);
        let depth = self.styles.value(paragraph, &[style], "pPr/numPr/ilvl").and_then(|it| it.parse().ok());
        let label = list.and_then(|list| self.numbering.next_label(list, depth, style));
        let fill = self.styles.find(paragraph, &[style], "pPr/shd").and_then(fill_of);
        let fill = fill.or(self.is_on_white.then_some(WHITE)).map(String::from);
        let outer =
            std::mem::replace(&mut self.paragraph, Paragraph { style: style.map(String::from), label, fill });
        self.children(paragraph, out)?;
        self.push_label(out);
        self.paragraph = outer;
        out.end_paragraph();
        Ok(())
    }

    fn run(&mut self, run: &Element, out: &mut Content) -> Result<(), DocumentError> {
        let styles = [run.property("rPr/rStyle"), self.paragraph.style.as_deref()];
        let fill =
            self.styles.find(run, &styles, "rPr/shd").and_then(fill_of).or(self.paragraph.fill.as_deref());
        let blends_in = fill.is_some()
            && self.styles.value(run, &styles, "rPr/color") == fill
            && run.child("rPr/highlight").is_none();
        if self.styles.is_on(run, &styles, "rPr/vanish") || blends_in && run.child("t").is_some() {
            return Ok(());
        }
        let is_struck =
            ["rPr/strike", "rPr/dstrike"].iter().any(|path| self.styles.is_on(run, &styles, path));
        let rise = run.property("rPr/position").and_then(|half_points| half_points.parse().ok()).unwrap_or(0);
        self.script = match (self.styles.value(run, &styles, "rPr/vertAlign"), rise) {
            (Some("superscript"), _) | (_, MIN_SUPERSCRIPT_RISE..) => Script::Superscript,
            (Some("subscript"), _) | (_, ..0) => Script::Subscript,
            _ => Script::Normal,
        };
        if is_struck {
            let struck = self.contents(run)?;
            out.push_struck(&struck);
        } else {
            self.children(run, out)?;
        }
        self.script = Script::Normal;
        Ok(())
    }

    fn text(&mut self, text: &str, out: &mut Content) -> Result<(), DocumentError> {
        self.bytes_left = self.bytes_left.checked_sub(text.len()).ok_or(DocumentError::TooMuchText)?;
        self.push_label(out);
        out.push_in(self.script, text);
        self.page_is_counted = false;
        Ok(())
    }

    fn push_label(&mut self, out: &mut Content) {
        if let Some(label) = self.paragraph.label.take() {
            out.push(&label);
            out.end_word();
        }
    }

    fn break_page(&mut self, out: &mut Content) {
        out.push(PAGE_BREAK.encode_utf8(&mut [0; 1]));
        self.page_is_counted = true;
    }

    fn note(&mut self, reference: &Element, out: &mut Content) -> Result<(), DocumentError> {
        let is_footnote = reference.name == "footnoteReference";
        let notes = if is_footnote { &mut self.footnotes } else { &mut self.endnotes };
        let Some(note) = reference.attribute("id").and_then(|id| notes.uncited.remove(id)) else {
            return Ok(());
        };
        let mut mark = String::new();
        if !reference.is_set("customMarkFollows") {
            notes.count += 1;
            mark = format!("[{}]", numeral(notes.count, if is_footnote { "decimal" } else { "lowerRoman" }));
        }
        self.text(&mark, out)?;
        // A note cannot cite another. Nor do the ids in it mean what they do in the body.
        if note.find_all("footnoteReference").is_empty() && note.find_all("endnoteReference").is_empty() {
            let relationships = std::mem::take(&mut self.relationships);
            let text = self.contents(&note)?.to_string().replace(PAGE_BREAK, "");
            self.relationships = relationships;
            let notes = if is_footnote { &mut self.footnotes } else { &mut self.endnotes };
            notes.cited.append(format!("{mark} {}", text.trim()).into());
        }
        Ok(())
    }

    fn picture(&mut self, element: &Element, out: &mut Content) -> Result<(), DocumentError> {
        let id = element.child("blip").map_or(element.attribute("id"), |blip| blip.attribute("embed"));
        let Some(encoded) = id.and_then(|id| self.package.picture(self.relationships.get(id)?)) else {
            return Ok(());
        };
        let cropped = |side| element.child("srcRect").and_then(|crop| crop.number(side)).unwrap_or(0);
        let margins: Margins = ["l", "t", "r", "b"].map(|side| cropped(side) as f32 / WHOLE_SIDE);
        let content = (self.read_picture)(&encoded, margins)?;
        self.push_label(out);
        out.append(content);
        Ok(())
    }

    /// Reads the text of SmartArt, which is in a part of its own.
    fn diagram(&mut self, ids: &Element) -> Result<(), DocumentError> {
        let Some(part) = ids.attribute("dm").and_then(|id| self.relationships.get(id)) else { return Ok(()) };
        for paragraph in self.package.elements(part)?.iter().flat_map(|it| it.find_all("p")) {
            self.asides
                .append(String::from_iter(paragraph.find_all("t").into_iter().map(Element::text)).into());
        }
        Ok(())
    }
}

fn fill_of(shading: &Element) -> Option<&str> {
    shading.attribute("fill").filter(|fill| *fill != "auto")
}
