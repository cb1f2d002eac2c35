//! Applies a page's own style sheets, as a desktop's screen would. Nothing that it links to is fetched.

use cssparser::{Delimiter, ParseError, Parser, Token};
use scraper::{ElementRef, Html, Selector};
use selectors::parser::{ParseRelative, SelectorList};

/// Only the properties that begin with these bear on what is read.
const PROPERTIES: &[&str] = &[
    "background",
    "clip",
    "color",
    "content-visibility",
    "display",
    "float",
    "font-size",
    "height",
    "left",
    "list-style",
    "margin",
    "max-height",
    "opacity",
    "overflow",
    "padding",
    "position",
    "text-",
    "top",
    "vertical-align",
    "visibility",
    "white-space",
];
/// A media query with one of these is not for a desktop's screen.
const OTHER_MEDIA: [&str; 7] = ["print", "speech", "max-", "<", "not ", "prefers-", "forced-"];

type Parsed<T> = Result<T, ParseError<()>>;

#[derive(Clone)]
struct Declaration {
    name: String,
    value: String,
    is_important: bool,
}

struct Rule {
    selector: Selector,
    specificity: u32,
    declarations: Vec<Declaration>,
}

/// The rules, weakest first.
pub struct StyleSheet(Vec<Rule>);

/// The declarations that apply to an element, weakest first. Names and values are in lower case.
pub struct Declarations(Vec<Declaration>);

impl StyleSheet {
    pub fn of(page: &Html) -> Self {
        let mut sheet = Self(Vec::new());
        for style in page.root_element().descendent_elements().filter(|it| it.value().name() == "style") {
            if style.attr("media").is_none_or(is_for_screen) {
                let _ = sheet.parse_rules(&mut Parser::new(&String::from_iter(style.text())));
            }
        }
        sheet.0.sort_by_key(|rule| rule.specificity);
        sheet
    }

    pub fn declarations(&self, element: ElementRef<'_>) -> Declarations {
        let rules = self.0.iter().filter(|rule| rule.selector.matches(&element));
        let mut all = Vec::from_iter(rules.flat_map(|rule| rule.declarations.iter().cloned()));
        all.extend(parse_declarations(&mut Parser::new(element.attr("style").unwrap_or_default())));
        all.sort_by_key(|declaration| declaration.is_important);
        Declarations(all)
    }

    /// Ends with an error, at the end of the input.
    fn parse_rules(&mut self, css: &mut Parser<'_>) -> Parsed<()> {
        loop {
            let prelude = text_before(css, Delimiter::CurlyBracketBlock | Delimiter::Semicolon);
            // Old pages wrap their rules in a comment of HTML.
            let prelude = prelude.trim_start_matches("<!--");
            if *css.next()? != Token::CurlyBracketBlock {
                continue;
            }
            let _ = css.parse_nested_block(|block| match prelude.strip_prefix('@') {
                Some(rule) if rule.strip_prefix("media").is_some_and(is_for_screen) => {
                    self.parse_rules(block)
                }
                Some(rule) if rule.starts_with("layer") || rule.starts_with("supports (") => {
                    self.parse_rules(block)
                }
                Some(_) => Ok(()),
                None => self.add_rule(prelude, &parse_declarations(block)),
            });
        }
    }

    /// A selector that needs a live page, such as `:hover`, is left out.
    fn add_rule(&mut self, selectors: &str, declarations: &[Declaration]) -> Parsed<()> {
        let mut selectors = Parser::new(if declarations.is_empty() { "" } else { selectors });
        loop {
            let text = text_before(&mut selectors, Delimiter::Comma);
            let parsed =
                SelectorList::parse(&scraper::selector::Parser, &mut Parser::new(text), ParseRelative::No);
            if let (Ok(parsed), Ok(selector)) = (parsed, Selector::parse(text)) {
                let specificity = parsed.slice().iter().map(|it| it.specificity()).sum();
                self.0.push(Rule { selector, specificity, declarations: declarations.into() });
            }
            selectors.next()?;
        }
    }
}

impl Declarations {
    /// Returns the strongest value among properties that override each other, or an empty one.
    pub fn any_of(&self, names: &[&str]) -> &str {
        self.0.iter().rfind(|it| names.contains(&it.name.as_str())).map_or("", |it| &it.value)
    }

    pub fn get(&self, name: &str) -> &str {
        self.any_of(&[name])
    }

    /// Returns the number with which a value begins, whatever its unit.
    pub fn number(&self, name: &str) -> Option<f32> {
        self.get(name).trim_end_matches(|c: char| c.is_alphabetic() || c == '%').parse().ok()
    }
}

fn is_for_screen(queries: &str) -> bool {
    queries
        .to_ascii_lowercase()
        .split(',')
        .any(|query| !OTHER_MEDIA.iter().any(|other| query.contains(other)))
}

fn parse_declarations(css: &mut Parser<'_>) -> Vec<Declaration> {
    let mut declarations = Vec::new();
    while !css.is_exhausted() {
        let text = text_before(css, Delimiter::Semicolon).to_ascii_lowercase();
        let _ = css.next();
        if let Some((name, value)) = text.split_once(':')
            && PROPERTIES.iter().any(|property| name.starts_with(property))
        {
            let (value, priority) = value.split_once('!').unwrap_or((value, ""));
            let is_important = priority.contains("important");
            declarations.push(Declaration {
                name: name.trim().into(),
                value: value.trim().into(),
                is_important,
            });
        }
    }
    declarations
}

/// Consumes the tokens up to one of `ends`, and returns their text.
fn text_before<'i>(css: &mut Parser<'i>, ends: cssparser::Delimiters) -> &'i str {
    css.skip_whitespace();
    let start = css.position();
    let _: Parsed<()> = css.parse_until_before(ends, |_| Ok(()));
    css.slice_from(start).trim()
}
