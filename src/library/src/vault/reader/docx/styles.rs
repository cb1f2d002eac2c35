//! Looks up the properties that a paragraph or a run has from its style.

use std::collections::HashMap;

use crate::vault::reader::xml::Element;

/// Styles may be based on each other in a circle.
const MAX_ANCESTORS: usize = 20;

pub struct Styles(HashMap<String, Element>);

impl Styles {
    pub fn new(elements: Vec<Element>) -> Self {
        Self(
            elements
                .into_iter()
                .filter_map(|style| Some((style.attribute("styleId")?.into(), style)))
                .collect(),
        )
    }

    /// Returns the property at `path`, from `element` or else from the first of `styles` that has it.
    pub fn find<'a>(
        &'a self,
        element: &'a Element,
        styles: &[Option<&str>],
        path: &str,
    ) -> Option<&'a Element> {
        let ancestry = |id: &&str| {
            let based_on = |style: &&Element| self.0.get(style.property("basedOn")?);
            std::iter::successors(self.0.get(*id), based_on).take(MAX_ANCESTORS)
        };
        let mut owners = std::iter::once(element).chain(styles.iter().flatten().flat_map(ancestry));
        owners.find_map(|owner| owner.child(path))
    }

    pub fn value<'a>(&'a self, element: &'a Element, styles: &[Option<&str>], path: &str) -> Option<&'a str> {
        self.find(element, styles, path)?.attribute("val")
    }

    /// A switch without a value is on.
    pub fn is_on(&self, element: &Element, styles: &[Option<&str>], path: &str) -> bool {
        self.find(element, styles, path).is_some_and(|it| it.attribute("val").is_none() || it.is_set("val"))
    }
}
