//! Says how a line has changed under the user's keys.

use protocol::Rect;

use super::announcement::Announcement;
use super::view::View;

/// More characters than this at once were not typed, but recalled or completed.
const MAX_TYPED: usize = 3;

/// Returns `None` if the texts are the same.
pub fn describe(old: &str, new: &str) -> Option<Announcement> {
    let [old, new] = [old, new].map(|it| Vec::from_iter(it.chars()));
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [removed, added] =
        [&old, &new].map(|it| String::from_iter(&it[head..it.len() - tail]).trim().to_owned());
    let is_short = |text: &str| text.chars().count() <= MAX_TYPED;
    Some(match (removed.is_empty(), added.is_empty()) {
        (true, true) => return None,
        (true, false) if is_short(&added) => Announcement::Characters(added),
        (false, true) => Announcement::Deleted(removed),
        _ => {
            let word = new.iter().take(head + 1).rposition(|&it| it == ' ').map_or(0, |space| space + 1);
            // After a prompt, only the command matters.
            let has_prompt = new[..word].ends_with(&['$', ' ']) || new[..word].ends_with(&['#', ' ']);
            let start = if has_prompt || removed.is_empty() { word } else { 0 };
            Announcement::Line(String::from_iter(&new[start..]).trim().into())
        }
    })
}

/// Returns the character that a caret is on, or before. That is a space if there is none.
pub fn character_at(view: &View, caret: Rect) -> char {
    let x = caret.x + caret.width.max(caret.height / 2) / 2;
    let is_under = |area: Rect| {
        (area.x..area.right()).contains(&x)
            && (area.y..area.bottom() + area.height / 4).contains(&caret.centre()[1])
    };
    let letter = view.words().find(|it| is_under(it.area)).and_then(|word| {
        word.text
            .chars()
            .nth((x - word.area.x) as usize * word.text.chars().count() / word.area.width as usize)
    });
    letter.unwrap_or(' ')
}

#[cfg(test)]
mod tests {
    use super::Announcement::{Characters, Deleted, Line};
    use super::*;

    #[test]
    fn typing_gives_its_characters_and_anything_else_the_new_text() {
        for (old, new, said) in [
            ("box:~$ ls", "box:~$ ls /", Some(Characters("/".into()))),
            ("root=/dev/sa1", "root=/dev/sda1", Some(Characters("d".into()))),
            ("debian", "debia", Some(Deleted("n".into()))),
            ("box:~$", "box:~$ make test", Some(Line("make test".into()))),
            ("box:~$ make test", "box:~$ pwd", Some(Line("pwd".into()))),
            ("cat /etc/ho", "cat /etc/hostname", Some(Line("/etc/hostname".into()))),
            ("20", "21", Some(Line("21".into()))),
            ("a b", "ab", None),
        ] {
            assert_eq!(describe(old, new), said, "{new}");
        }
    }
}
