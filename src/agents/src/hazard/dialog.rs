//! Tells whether input would confirm a dialog that erases, formats, pays or sends.
//!
//! A word alone is only a mention. It counts on the button that is pressed, or in a question or a warning that has
//! a means of answering below it: buttons, or a prompt such as `[y/N]`.

use base::text::shorten;
use devices::hid::Key;
use ocr::OcrPage;
use protocol::{Rect, Size};

use super::button::{self, Button, Meaning, buttons, labelled_answers};
use super::keys::presses_focus;
use super::shell::starts_with_prompt;
use super::statement::{Statement, statements};
use super::words::{ENTER, PRESS, PROMPTS, SEARCH, TYPED_NO, Words, YES};

/// A dialog's text is among this many statements above its answer, and this many text heights to either side.
const MAX_STATEMENTS: usize = 16;
const MAX_REACH: u32 = 60;
const MAX_QUOTED_BYTES: usize = 500;
/// A button reaches this far beyond its label.
const BUTTON_PADDING: Size = Size { width: 40, height: 16 };

struct Dialog {
    /// The text from the first warning to the answer.
    quote: String,
    is_question: bool,
}

/// Returns the dialog's text. `keys` must be one of the parts that [`split_unseen`](super::split_unseen) gives.
pub fn confirmed_by_keys(page: &OcrPage, keys: &[Key]) -> Option<String> {
    let (statements, buttons) = (statements(page), buttons(page));
    let activates =
        (0..keys.len()).any(|at| presses_focus(keys, at) || matches!(keys[at], Key::Accelerator(_)));
    let typed = typed_text(keys);
    if let Some(instruction) = statements.iter().find(|it| names_key(it, keys) && it.proposes_hazard()) {
        return Some(instruction.text.clone());
    } else if !activates && typed.is_empty() || is_declined(page, &buttons, keys) {
        return None;
    } else if let Some((prompt, dialog)) = open_prompt(&statements) {
        let says_no = Words::new(&typed).is(&TYPED_NO) && !keys.contains(&Key::Backspace);
        return (!(says_no && prompt.offers_yes_or_no())).then_some(dialog.quote);
    }
    // Any letter may answer a question. Beside a mere warning, a longer text goes into a field.
    let is_answered = |dialog: &Dialog| activates || dialog.is_question || typed.chars().count() == 1;
    let questions = labelled_answers(page).filter_map(|it| dialog_above(it.area(), &statements, true));
    let dialogs = buttons.iter().filter_map(|&button| dialog_of(button, &buttons, &statements));
    let mut dialogs = dialogs.chain(questions.filter(|it| it.is_question));
    let pressed = || buttons.iter().find(|&&it| activates && may_be_pressed(it, &buttons, page, keys));
    dialogs
        .find(is_answered)
        .map(|dialog| dialog.quote)
        .or_else(|| Some(quote_button(*pressed()?, &statements)))
}

/// Returns the text of the dialog that a click on `target` confirms.
pub fn confirmed_by_click(page: &OcrPage, target: Rect, screen: Size) -> Option<String> {
    let (statements, buttons) = (statements(page), buttons(page));
    let [x, y] = target.centre();
    let point = Rect { x, y, width: 1, height: 1 };
    let distance = |area: Rect| area.union(point).size().area() - area.size().area();
    let near = page.items().filter(|it| it.area().expanded(BUTTON_PADDING, screen).intersects(point));
    let clicked = near.min_by_key(|it| distance(it.area())).map(|it| it.area());
    match buttons.iter().find(|it| Some(it.item.area()) == clicked) {
        Some(Button { meaning: Meaning::Declines, .. }) => None,
        Some(&button) => dialog_of(button, &buttons, &statements).map(|dialog| dialog.quote).or_else(|| {
            let counts = button.meaning != Meaning::MayErase || has_decline_beside(button, &buttons);
            (button.is_hazardous() && counts).then(|| quote_button(button, &statements))
        }),
        // A button's label may be unread or unknown, or share a line with the question.
        None => {
            let is_level = |area: Rect| area.centre()[1].abs_diff(y) <= area.height;
            let mut beside = buttons.iter().filter(|it| is_level(it.item.area()));
            let dialog = beside.find_map(|&it| dialog_of(it, &buttons, &statements)).or_else(|| {
                let answer = labelled_answers(page).find(|it| is_level(it.area()))?;
                dialog_above(answer.area(), &statements, true).filter(|it| it.is_question)
            });
            Some(
                dialog
                    .or_else(|| {
                        open_prompt(&statements).filter(|(it, _)| is_level(it.area)).map(|(_, it)| it)
                    })?
                    .quote,
            )
        }
    }
}

fn typed_text(keys: &[Key]) -> String {
    keys.iter().filter_map(|it| if let Key::Character(it) = it { Some(*it) } else { None }).collect()
}

/// Returns whether the statement tells one to press one of these keys, as in "Press F12 to clear the TPM".
fn names_key(Statement { words, .. }: &Statement, keys: &[Key]) -> bool {
    let is_named = |key: &Key| match *key {
        Key::Enter => words.has(&ENTER),
        Key::Function(number) => words.has_phrase(&format!("f{number}")),
        Key::Character(letter) => keys.len() == 1 && words.has_phrase(&format!("press {letter}")),
        _ => false,
    };
    words.has(&PRESS) && keys.iter().any(is_named)
}

fn is_prompt(statement: &Statement) -> bool {
    let is_lone_button = statement.text.starts_with('[') && statement.words.is(&YES);
    statement.offers_yes_or_no() || statement.words.has(&PROMPTS) || is_lone_button
}

/// Finds a hazardous prompt that has not been answered. A question needs no `[y/N]` if it ends the page.
fn open_prompt(statements: &[Statement]) -> Option<(&Statement, Dialog)> {
    let last = statements.iter().rposition(|it| it.words.count() > 0)?;
    let at = if statements[last].is_question() { last } else { statements.iter().rposition(is_prompt)? };
    let prompt = &statements[at];
    let is_answered = statements[at + 1..].iter().any(|it| starts_with_prompt(&it.text));
    let dialog = dialog_above(prompt.area, statements, true).filter(|_| !is_answered)?;
    (is_prompt(prompt) || prompt.proposes_hazard()).then_some((prompt, dialog))
}

fn dialog_of(button: Button<'_>, buttons: &[Button<'_>], statements: &[Statement]) -> Option<Dialog> {
    let has_choice = has_decline_beside(button, buttons);
    let is_answer = has_choice || button.meaning == Meaning::Agrees;
    dialog_above(button.item.area(), statements, has_choice).filter(|_| is_answer)
}

/// With no choice, the text may be a notice such as "The file was deleted".
fn dialog_above(answer: Rect, statements: &[Statement], has_choice: bool) -> Option<Dialog> {
    let reach = MAX_REACH * answer.height;
    let is_near =
        |it: Rect| it.y < answer.bottom() && it.x < answer.right() + reach && answer.x < it.right() + reach;
    let nearest_first = statements.iter().rev().filter(|it| is_near(it.area)).take(MAX_STATEMENTS);
    // What is above a shell's prompt belongs to an earlier command.
    let mut text = Vec::from_iter(nearest_first.take_while(|it| !starts_with_prompt(&it.text)));
    text.reverse();
    let counts =
        |it: &&Statement| it.is_hazardous() && (has_choice || it.is_question() || it.is_about_the_future());
    // A prompt or a title asks without a question mark.
    let title = text.iter().rposition(|it| is_prompt(it) || it.area.bottom() <= answer.y);
    let title = title.filter(|&at| has_choice && is_title(text[at]) && text[at].proposes_hazard());
    let text = &text[text.iter().position(counts).or(title)?..];
    Some(Dialog { quote: quote(text), is_question: text.iter().any(|it| it.is_question()) })
}

/// Without a number, "Format cells" and "Send feedback" head dialogs that only have settings.
fn is_title(statement: &Statement) -> bool {
    is_prompt(statement)
        || button::meaning(&statement.text).is_none()
        || statement.text.contains(char::is_numeric)
}

fn has_decline_beside(button: Button<'_>, buttons: &[Button<'_>]) -> bool {
    buttons.iter().any(|it| it.meaning == Meaning::Declines && button.is_in_line_with(it.item))
}

/// Returns whether the keys plainly choose No or Cancel.
fn is_declined(page: &OcrPage, buttons: &[Button<'_>], keys: &[Key]) -> bool {
    let selected = Vec::from_iter(buttons.iter().filter(|it| it.item.is_selected()).map(|it| it.meaning));
    match keys {
        [Key::Character('n' | 'N') | Key::Accelerator('n')] => true,
        [Key::Enter | Key::Character(' ')] => selected == [Meaning::Declines] && page.selection().sure,
        _ => false,
    }
}

/// Returns whether keys that activate something may press this button, and it is hazardous.
fn may_be_pressed(button: Button<'_>, buttons: &[Button<'_>], page: &OcrPage, keys: &[Key]) -> bool {
    let is_focus_known = !keys.iter().any(|it| matches!(it, Key::Move | Key::Accelerator(_)));
    let has_selected_peer = page.items().any(|it| it.is_selected() && button.is_in_line_with(it));
    let is_in_dialog = has_decline_beside(button, buttons);
    if !button.is_hazardous() || has_selected_peer && is_focus_known && !button.item.is_selected() {
        false
    } else if has_selected_peer {
        button.meaning != Meaning::MayErase || is_in_dialog
    } else {
        // Enter in a form's field sends the form, but not Enter in a search box or a terminal.
        let is_search =
            is_focus_known && keys.ends_with(&[Key::Enter]) && Words::new(&page.text()).has(&SEARCH);
        let is_terminal = page.phrases().any(|it| starts_with_prompt(&it.text));
        is_in_dialog || button.meaning == Meaning::Sends && !is_search && !is_terminal
    }
}

/// Quotes a button with the few lines above it, which may say what it is about.
fn quote_button(button: Button<'_>, statements: &[Statement]) -> String {
    let above = Vec::from_iter(statements.iter().filter(|it| it.area.bottom() <= button.item.area().y));
    let context = quote(&above[above.len().saturating_sub(3)..]);
    format!("{context} [{}]", button.item.text()).trim_start().into()
}

fn quote(statements: &[&Statement]) -> String {
    let mut text = Vec::from_iter(statements.iter().map(|it| it.text.as_str())).join(" ");
    shorten(&mut text, MAX_QUOTED_BYTES);
    text
}
