//! Takes the Markdown out of an answer, sentence by sentence.
//!
//! Models often write commands without marking them as code, and an answer may quote the screen. So the parser only
//! says where markup is, and everything else is taken from the source: `\\server`, `<none>` and `__init__` stay.

use std::ops::Range;

use base::messages::Messages;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

use super::{code, screen_text};

pub struct Markdown {
    messages: Messages,
    /// The line that opened the block of code that the next sentence is in.
    fence: Option<String>,
}

impl Markdown {
    pub fn new(messages: Messages) -> Self {
        Self { messages, fence: None }
    }

    /// Takes the answer's next sentence, which is at most one line. The result is empty if nothing of it can be said.
    pub fn sentence(&mut self, sentence: &str) -> String {
        let line = sentence.trim();
        match &self.fence {
            Some(fence) if leaves_block_open(&format!("{fence}\n{line}")) => {
                return code::line(line, &self.messages);
            }
            Some(_) => self.fence = None,
            None if leaves_block_open(line) => self.fence = Some(line.into()),
            None => return screen_text(&self.without_markup(line), &self.messages),
        }
        String::new()
    }

    /// Code spans come back as the words that say them.
    fn without_markup(&self, line: &str) -> String {
        let mut edits = Vec::<(Range<usize>, String)>::new();
        for (event, span) in Parser::new_ext(line, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
            let source = &line[span.clone()];
            let [opening, closing] = match event {
                Event::Code(text) => {
                    edits.push((span, code::line(&text, &self.messages)));
                    continue;
                }
                Event::Start(Tag::Heading { .. }) => [source.len() - source.trim_start_matches('#').len(), 0],
                Event::Start(Tag::Strong) if source.starts_with('*') && is_emphasis(line, &span) => [2, 2],
                Event::Start(Tag::Strikethrough) if source.starts_with("~~") => [2, 2],
                Event::Start(Tag::Emphasis) if is_emphasis(line, &span) => [1, 1],
                Event::Start(Tag::Link { link_type: LinkType::Inline, .. }) => [1, target_length(source)],
                Event::Start(Tag::Image { link_type: LinkType::Inline, .. }) => [2, target_length(source)],
                _ => continue,
            };
            edits.extend(
                [span.start..span.start + opening, span.end - closing..span.end]
                    .map(|it| (it, String::new())),
            );
        }
        edits.sort_by_key(|(span, _)| span.start);
        let (mut kept, mut at) = (String::new(), 0);
        for (span, text) in edits {
            kept.extend([line.get(at..span.start).unwrap_or_default(), &text]);
            at = at.max(span.end);
        }
        kept + &line[at..]
    }
}

fn leaves_block_open(source: &str) -> bool {
    let continued = format!("{source}\nmore");
    Parser::new(&continued).into_offset_iter().any(|(event, span)| {
        matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))) && span.end == continued.len()
    })
}

/// Tells emphasis from a shell's wildcards, as in `a*b*c`, `rm *.tmp log.*` and `find -name *log*`.
fn is_emphasis(line: &str, span: &Range<usize>) -> bool {
    let (before, inner) = (&line[..span.start], line[span.clone()].trim_start_matches(['*', '_']));
    let follows_option =
        before.split_whitespace().next_back().is_some_and(|it| it.len() > 1 && it.starts_with('-'));
    let after = line[span.end..].trim_start_matches(['.', '-']);
    !before.ends_with(|it: char| it.is_alphanumeric() || r"/\.=_".contains(it))
        && !after.starts_with(|it: char| it.is_alphanumeric() || it == '/')
        && !inner.starts_with(['.', '/'])
        && (!follows_option || line[span.start..].starts_with("**"))
}

/// Measures the `](…)` at the end of a link.
fn target_length(link: &str) -> usize {
    link.rfind("](").map_or(0, |at| link.len() - at)
}
