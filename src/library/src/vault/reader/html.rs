//! Extracts the visible text of a web page.

use html5gum::{DefaultEmitter, Token, Tokenizer};

const HIDDEN_TAGS: &[&str] = &["script", "style", "template", "noscript", "noembed", "iframe"];
const PARAGRAPH_TAGS: &[&str] = &[
    "p",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "title",
    "pre",
    "blockquote",
    "table",
    "ul",
    "ol",
    "dl",
    "hr",
    "section",
    "article",
    "header",
    "footer",
    "nav",
    "aside",
    "figure",
    "form",
];
const LINE_TAGS: &[&str] =
    &["br", "div", "li", "tr", "dt", "dd", "option", "summary", "caption", "figcaption", "address"];
const CELL_TAGS: &[&str] = &["td", "th", "button", "label", "img", "text"];

pub fn read(page: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut text = String::new();
    let mut hidden_depth = 0usize;
    let mut pre_depth = 0usize;
    for token in Tokenizer::new_with_emitter(page, emitter).flatten() {
        let (name, step) = match token {
            Token::StartTag(tag) => (tag.name, 1),
            Token::EndTag(tag) => (tag.name, -1),
            Token::String(words) if hidden_depth == 0 => {
                append(&mut text, &String::from_utf8_lossy(&words), pre_depth > 0);
                continue;
            }
            _ => continue,
        };
        match &*String::from_utf8_lossy(&name) {
            name if HIDDEN_TAGS.contains(&name) => hidden_depth = hidden_depth.saturating_add_signed(step),
            name if PARAGRAPH_TAGS.contains(&name) => {
                pre_depth = pre_depth.saturating_add_signed(if name == "pre" { step } else { 0 });
                end_with(&mut text, "\n\n");
            }
            name if LINE_TAGS.contains(&name) => end_with(&mut text, "\n"),
            name if CELL_TAGS.contains(&name) => append(&mut text, " ", false),
            _ => {}
        }
    }
    text
}

fn append(text: &mut String, words: &str, keeps_spacing: bool) {
    for character in words.chars() {
        if !character.is_ascii_whitespace() || keeps_spacing && character != super::PAGE_BREAK {
            text.push(character);
        } else if !text.ends_with([' ', '\n']) {
            text.push(' ');
        }
    }
}

fn end_with(text: &mut String, ending: &str) {
    text.truncate(text.trim_end_matches(' ').len());
    while !text.ends_with(ending) {
        text.push('\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_shown_is_read() {
        let page = "<title>Menu</title><style>p { color: red }</style><SCRIPT>if (a < b) say('</p>')</SCRIPT>\
            <!-- note --><p>Caf&eacute; <b>cr</b>&#232;me,\n   5 &lt; 6<table><tr><td>Tea<td>3<tr><td>Pie<td>4</table>\
            <template><p>Later</template><pre>a\n  b</pre>";
        assert_eq!(read(page).trim(), "Menu\n\nCafé crème, 5 < 6\n\nTea 3\nPie 4\n\na\n  b");
    }
}
