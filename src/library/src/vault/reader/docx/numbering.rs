//! Counts the numbers that Word shows before the items of a list, which are not in the document's text.
//!
//! A paragraph names a list (`num`), which names a definition (`abstractNum`) of nine levels. The lists of one
//! definition share their counters, so a list goes on from the last unless it overrides its start.

use std::collections::{HashMap, HashSet};

use crate::vault::reader::numeral::numeral;
use crate::vault::reader::xml::Element;

const LEVELS: usize = 9;
/// Word's own limit on the pattern of a label.
const MAX_PATTERN_CHARS: usize = 255;

#[derive(Default)]
pub struct Numbering {
    definitions: HashMap<String, Element>,
    lists: HashMap<String, Element>,
    /// The current number at each level, by definition.
    counters: HashMap<String, [Option<u32>; LEVELS]>,
    /// The lists and levels that have had an item.
    begun: HashSet<(String, usize)>,
}

impl Numbering {
    pub fn new(elements: Vec<Element>) -> Self {
        let mut numbering = Self::default();
        for element in elements {
            if let Some(id) = element.attribute("abstractNumId") {
                numbering.definitions.insert(id.into(), element);
            } else if let Some(id) = element.attribute("numId") {
                numbering.lists.insert(id.into(), element);
            }
        }
        numbering
    }

    /// Counts an item, and returns its label. Without a `depth`, it is at the level that is tied to its `style`.
    pub fn next_label(&mut self, list_id: &str, depth: Option<usize>, style: Option<&str>) -> Option<String> {
        let list = self.lists.get(list_id)?;
        let mut definition = self.definitions.get_key_value(list.property("abstractNumId")?)?;
        if let Some(link) = definition.1.property("numStyleLink") {
            definition = self.definitions.iter().find(|(_, it)| it.property("styleLink") == Some(link))?;
        }
        let level =
            |depth| at_depth(list, depth).and_then(|it| it.child("lvl")).or(at_depth(definition.1, depth));
        let property = |depth, name| level(depth).and_then(|level| level.property(name));
        let number = |depth, name| property(depth, name).and_then(|value| value.parse::<u32>().ok());
        let is_tied = |&depth: &usize| style.is_some() && property(depth, "pStyle") == style;
        let depth = depth.or_else(|| (0..LEVELS).find(is_tied)).unwrap_or(0).min(LEVELS - 1);

        let counters = self.counters.entry(definition.0.clone()).or_default();
        for (other, counter) in counters.iter_mut().enumerate() {
            let overridden = at_depth(list, other).and_then(|it| it.property("startOverride")?.parse().ok());
            let start = overridden.or(number(other, "start")).unwrap_or(0);
            if other > depth {
                // `lvlRestart` counts from 1, and names the deepest level after which this one starts over.
                *counter = counter
                    .filter(|_| number(other, "lvlRestart").is_some_and(|last| depth >= last as usize));
                continue;
            }
            let restarts = self.begun.insert((list_id.into(), other)) && overridden.is_some();
            let current = counter.filter(|_| !restarts);
            *counter =
                Some(current.map_or(start, |current| current.saturating_add(u32::from(other == depth))));
        }

        if property(depth, "numFmt") == Some("bullet") {
            return Some("•".into());
        }
        let is_legal = level(depth)?.child("isLgl").is_some();
        let mut label = String::from_iter(property(depth, "lvlText")?.chars().take(MAX_PATTERN_CHARS));
        for (other, counter) in counters.iter().enumerate() {
            let style = property(other, "numFmt").filter(|_| !is_legal).unwrap_or("decimal");
            let shown = counter.map(|counter| numeral(counter, style)).unwrap_or_default();
            label = label.replace(&format!("%{}", other + 1), &shown);
        }
        Some(label)
    }
}

fn at_depth(parent: &Element, depth: usize) -> Option<&Element> {
    parent.children().find(|child| child.number("ilvl") == Some(depth as u32))
}
