//! Reads the XML of an office document as small trees, so that a long document is never one large tree.

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::vault::DocumentError;

/// The trees are walked by recursion.
const MAX_DEPTH: usize = 200;

/// Names have no namespace prefix.
#[derive(Debug, Default)]
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub nodes: Vec<Node>,
}

#[derive(Debug)]
pub enum Node {
    Element(Element),
    Text(String),
}

impl Element {
    fn new(tag: &BytesStart<'_>) -> Self {
        let mut attributes = tag.attributes();
        let attributes = attributes.with_checks(false).flatten().filter_map(|it| {
            Some((it.key.local_name().into_inner().into(), unescape(&it.value).ok()?.into()))
        });
        Self {
            name: tag.local_name().into_inner().into(),
            attributes: attributes.collect(),
            nodes: Vec::new(),
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub fn number(&self, attribute: &str) -> Option<u32> {
        self.attribute(attribute)?.parse().ok()
    }

    pub fn is_set(&self, attribute: &str) -> bool {
        matches!(self.attribute(attribute), Some("1" | "true" | "on"))
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.nodes.iter().filter_map(|node| if let Node::Element(child) = node { Some(child) } else { None })
    }

    /// Follows a path of names, such as `pPr/numPr`.
    pub fn child(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |parent, name| parent.children().find(|child| child.name == name))
    }

    /// Returns the `val` attribute at a path, which is how Word gives a property.
    pub fn property(&self, path: &str) -> Option<&str> {
        self.child(path)?.attribute("val")
    }

    /// Returns the elements of this name at any depth, but none within another.
    pub fn find_all(&self, name: &str) -> Vec<&Self> {
        let found = self.children().flat_map(|it| if it.name == name { vec![it] } else { it.find_all(name) });
        found.collect()
    }

    /// Returns the text that is not within a child.
    pub fn text(&self) -> String {
        let texts = self.nodes.iter().map(|node| if let Node::Text(text) = node { &**text } else { "" });
        texts.collect()
    }
}

/// Returns the children of the root.
pub fn parse(markup: &[u8]) -> Result<Vec<Element>, DocumentError> {
    let mut children = Vec::new();
    visit(markup, &[], |child| {
        children.push(child);
        Ok(())
    })?;
    Ok(children)
}

/// Passes on each child of the root. One that is among `containers` comes empty, and then its children do.
pub fn visit(
    markup: &[u8],
    containers: &[&str],
    mut each: impl FnMut(Element) -> Result<(), DocumentError>,
) -> Result<(), DocumentError> {
    let mut reader = quick_xml::Reader::from_reader(markup);
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<Element> = Vec::new();
    let mut open_containers = 0usize;
    loop {
        let node = match reader.read_event().map_err(DocumentError::damaged)? {
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(DocumentError::damaged("it is nested too deeply"));
            }
            Event::Start(_) if open_containers == 0 => {
                open_containers = 1;
                continue;
            }
            Event::Start(tag) if open.is_empty() && containers.contains(&tag.local_name().into_inner()) => {
                open_containers += 1;
                Node::Element(Element::new(&tag))
            }
            Event::Start(tag) => {
                open.push(Element::new(&tag));
                continue;
            }
            Event::End(_) => match open.pop() {
                Some(element) => Node::Element(element),
                None => {
                    open_containers = open_containers.saturating_sub(1);
                    continue;
                }
            },
            Event::Text(text) => Node::Text(String::from(&*text)),
            Event::CData(text) => Node::Text(String::from(&*text)),
            Event::GeneralRef(name) => {
                Node::Text(unescape(&format!("&{};", &*name)).map_err(DocumentError::damaged)?.into())
            }
            Event::Eof if open_containers > 0 => return Err(DocumentError::damaged("its text is cut short")),
            Event::Eof => return Ok(()),
            _ => continue,
        };
        match (open.last_mut(), node) {
            (Some(parent), node) => parent.nodes.push(node),
            (None, Node::Element(element)) => each(element)?,
            (None, Node::Text(_)) => {}
        }
    }
}
