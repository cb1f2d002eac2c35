//! Decides how an element is shown, from its tag, its attributes and its CSS.

use scraper::ElementRef;

use super::css::Declarations;
use crate::vault::reader::content::Script;

const HIDDEN_TAGS: &str = "script style template noscript noembed noframes iframe datalist rp rt desc metadata defs canvas audio video";
const PARAGRAPH_TAGS: &str = "p h1 h2 h3 h4 h5 h6 title pre blockquote table ul ol dl hr section article header \
    footer nav aside figure form main fieldset details dialog center";
const LINE_TAGS: &str = "br div li tr dt dd option summary caption figcaption address legend textarea";
const BOX_TAGS: &str = "td th button label img input select text svg";
/// Text that is moved this many pixels to the left or up is off the screen.
const OFF_SCREEN: f32 = -999.0;

/// What sets an element apart from its neighbours.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Boundary {
    #[default]
    None,
    /// A style sheet that was not saved with the page may put space here.
    Unknown,
    Space,
    Line,
    Paragraph,
}

#[derive(Clone, Default)]
pub struct Style {
    pub boundary: Boundary,
    pub is_struck: bool,
    /// Its children are laid out in boxes of their own.
    is_container: bool,
    // The rest is inherited.
    pub script: Script,
    pub keeps_spacing: bool,
    pub list_style: String,
    is_invisible: bool,
    has_no_size: bool,
    colour: String,
    /// This is empty where it is not known.
    background: String,
    /// The page links to a style sheet.
    is_incomplete: bool,
}

impl Style {
    pub fn of_page(links_to_style_sheet: bool) -> Self {
        let background = if links_to_style_sheet { String::new() } else { plain_colour("white") };
        Self { background, is_incomplete: links_to_style_sheet, ..Self::default() }
    }

    /// Returns the style of a child, or `None` if nothing in it can be seen.
    pub fn of_child(&self, element: ElementRef<'_>, css: &Declarations) -> Option<Self> {
        let tag = element.value().name();
        let is_in = |tags: &str| tags.split(' ').any(|it| it == tag);
        let display = css.get("display");
        let is_hidden = element.attr("hidden").is_some_and(|it| it != "until-found")
            || tag == "dialog" && element.attr("open").is_none();
        if is_in(HIDDEN_TAGS) || is_hidden && display.is_empty() || is_removed(css) {
            return None;
        }
        let mut style = self.clone();
        let has_margin = ["margin", "padding"].iter().any(|property| {
            let sides = ["", "-left", "-right", "-inline", "-inline-start", "-inline-end"];
            sides
                .iter()
                .any(|side| css.get(&format!("{property}{side}")).contains(|it| matches!(it, '1'..='9')))
        });
        style.boundary = match display {
            _ if is_in(PARAGRAPH_TAGS) => Boundary::Paragraph,
            _ if is_in(LINE_TAGS) && !display.starts_with("inline") => Boundary::Line,
            "block" | "flex" | "grid" | "list-item" | "table-row" => Boundary::Line,
            "" | "inline" | "contents" if !is_in(BOX_TAGS) && !self.is_container && !has_margin => {
                let is_placed = !css.get("float").is_empty() || css.get("position") == "absolute";
                let may_be_styled = self.is_incomplete && element.attr("class").is_some();
                if is_placed || may_be_styled { Boundary::Unknown } else { Boundary::None }
            }
            _ => Boundary::Space,
        };
        style.is_container = display.ends_with("flex") || display.ends_with("grid");
        style.is_struck = is_in("del s strike")
            || css.any_of(&["text-decoration", "text-decoration-line"]).contains("line-through");
        style.script = match (tag, css.get("vertical-align")) {
            ("sup", _) | (_, "super") => Script::Superscript,
            ("sub", _) | (_, "sub") => Script::Subscript,
            _ => self.script,
        };
        style.keeps_spacing |= is_in("pre textarea") || css.get("white-space").starts_with("pre");
        style.list_style = match (css.any_of(&["list-style", "list-style-type"]), tag) {
            ("", "ol") => element.attr("type").unwrap_or("decimal").into(),
            ("", "ul") => "none".into(),
            ("", _) => style.list_style,
            (value, _) => value.split(' ').next().unwrap_or_default().into(),
        };
        style.inherit_visibility(element, css);
        Some(style)
    }

    pub fn shows_text(&self) -> bool {
        let blends_in =
            self.colour == "transparent" || !self.colour.is_empty() && self.colour == self.background;
        !(self.is_invisible || self.has_no_size || blends_in)
    }

    /// These ways to hide text can be undone further in.
    fn inherit_visibility(&mut self, element: ElementRef<'_>, css: &Declarations) {
        match css.get("visibility") {
            "hidden" | "collapse" => self.is_invisible = true,
            "visible" => self.is_invisible = false,
            _ => {}
        }
        if !css.get("font-size").is_empty() {
            self.has_no_size = css.number("font-size") == Some(0.0) || css.get("font-size") == "1px";
        }
        let given =
            |value, attribute| Some(value).filter(|it: &&str| !it.is_empty()).or(element.attr(attribute));
        if let Some(colour) = given(css.get("color"), "color") {
            self.colour = plain_colour(colour);
        }
        match given(css.any_of(&["background", "background-color", "background-image"]), "bgcolor") {
            Some(background) if !matches!(background, "none" | "transparent") => {
                self.background = plain_colour(background);
            }
            // It may lie over anything.
            _ if !css.get("position").is_empty() || element.attr("background").is_some() => {
                self.background.clear()
            }
            _ => {}
        }
        // Such text is painted with its background.
        if css.get("background-clip") == "text" {
            self.colour.clear();
        }
    }
}

fn is_removed(css: &Declarations) -> bool {
    let is_zero = |name| css.number(name) == Some(0.0);
    let is_flat = (is_zero("height") || is_zero("max-height") || css.get("height") == "1px")
        && css.any_of(&["overflow", "overflow-y"]) == "hidden";
    let is_clipped = css.get("clip").starts_with("rect")
        && !css.get("clip").contains(|it| matches!(it, '2'..='9'))
        || css.get("clip-path") == "inset(50%)";
    let offsets = ["left", "top", "text-indent", "margin-left"];
    css.get("display") == "none"
        || css.get("content-visibility") == "hidden"
        || is_zero("opacity")
        || is_flat
        || is_clipped
        || offsets.iter().any(|name| css.number(name).is_some_and(|offset| offset <= OFF_SCREEN))
}

/// Spells the commonest colours one way. A keyword that stands for another colour becomes empty.
fn plain_colour(colour: &str) -> String {
    match colour.to_ascii_lowercase().replace(' ', "").as_str() {
        "white" | "#fff" | "rgb(255,255,255)" => "#ffffff".into(),
        "black" | "#000" | "rgb(0,0,0)" => "#000000".into(),
        "inherit" | "initial" | "unset" | "revert" => String::new(),
        other => other.into(),
    }
}
