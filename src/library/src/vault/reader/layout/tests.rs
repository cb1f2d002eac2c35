use proptest::prelude::*;

use super::*;

/// Sets text on a grid, where two spaces end a line. The order of reading is by columns, as Poppler's is.
fn typeset(page: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    for (row, text) in (0..).zip(page.lines()) {
        let word = |word: &str| {
            let x = 10 * text[..word.as_ptr() as usize - text.as_ptr() as usize].chars().count() as u32;
            // A space is narrower than a letter.
            let area = Rect { x, y: 24 * row, width: 10 * word.chars().count() as u32 + 4, height: 20 };
            Word { text: word.into(), area }
        };
        lines.extend(
            text.split("  ").filter_map(|part| Line::new(part.split_whitespace().map(word).collect(), 0)),
        );
    }
    lines.sort_by_key(|line| line.area.x);
    lines
}

fn arrange(page: &str) -> String {
    Layout::default().arrange(typeset(page)).to_string().replace("\n\n", "\n").trim().into()
}

#[test]
fn a_table_is_read_by_rows_with_its_wrapped_empty_and_merged_cells() {
    let page = "\
Code   Meaning                Kit   Price
E410   The fan in bay one     K73   12
       does not answer
E411   The pump is leaking          150
Faults of the second generation only
E412   The cache is full      K75   9
Sum of all the prices above         171
Notes";
    let expected = "\
Code | Meaning | Kit | Price
E410 | The fan in bay one does not answer | K73 | 12
E411 | The pump is leaking |  | 150
Faults of the second generation only
E412 | The cache is full | K75 | 9
Sum of all the prices above |  |  | 171
Notes";
    assert_eq!(arrange(page), expected);
}

#[test]
fn cells_may_be_centred_or_nearly_touch() {
    let mut lines = typeset(
        "       The fan in its bay has stopped
E410                                    K73
       and was reset to no avail
E411 The pump is leaking badly          K74
       The disk in its bay is too hot
E412                                    K75
       and must be changed",
    );
    for line in &mut lines {
        let y = [0, 12, 24, 48, 72, 84, 96][line.area.y as usize / 24];
        let is_tight = line.words[0].text == "E411";
        for (index, word) in line.words.iter_mut().enumerate() {
            // The first column widens until its gap is less than a space.
            word.area.width += if word.text.starts_with('E') { 23 } else { 0 };
            word.area = Rect { x: word.area.x + if is_tight && index > 0 { 20 } else { 0 }, y, ..word.area };
        }
        *line = Line::new(line.words.clone(), 0).unwrap();
    }
    let expected = "E410 | The fan in its bay has stopped and was reset to no avail | K73
E411 | The pump is leaking badly | K74
E412 | The disk in its bay is too hot and must be changed | K75";
    assert_eq!(Layout::default().arrange(separate_tight_cells(lines)).to_string().trim(), expected);
}

#[test]
fn a_label_on_the_left_heads_numbers_on_the_right() {
    assert_eq!(arrange("Name   Room\nAda           4"), "Name | Room\nAda | 4");
}

#[test]
fn phrases_in_lower_case_are_cells_and_not_prose() {
    let rows = (410..416).map(|code| format!("E{code}   the fan in its bay does not answer\n"));
    let page = String::from_iter(rows);
    assert_eq!(arrange(&page), page.replace("   ", " | ").trim());
}

#[test]
fn columns_of_prose_are_read_down_and_the_tables_among_them_across() {
    let page = "\
The tenant shall pay the    Pets are allowed if they
rent on the first day of    are quiet. The owner may
each month. A late pay-     withdraw that consent at
ment costs ten euros and    any time, and the tenant
is noted by the owner in    Cat      10
the book that is kept in    Dog      25
the office.                 Horse    900


Room     Area    Floor      Windows   Rent
Hall     12      1          0         100
Study    20      2          3         400";
    let text = arrange(page);
    for piece in [
        "pay the\nrent on the first day of\neach month. A late payment costs ten euros and\nis noted",
        "if they\nare quiet. The owner may\nwithdraw",
        "Cat | 10\nDog | 25\nHorse | 900",
        "Room | Area | Floor | Windows | Rent\nHall | 12 | 1 | 0 | 100\nStudy | 20 | 2 | 3 | 400",
    ] {
        assert!(text.contains(piece), "{piece}\nis not in\n{text}");
    }
}

#[test]
fn an_item_stays_with_its_number_and_a_label_with_its_value() {
    assert_eq!(arrange("1.   Stop it\n2.   Flash it"), "1. Stop it\n2. Flash it");
    assert_eq!(arrange("Total         900"), "Total | 900");
    assert_eq!(arrange("pages 10-\n20 and more"), "pages 10-\n20 and more");
}

#[test]
fn a_table_keeps_its_header_on_the_next_page() {
    let mut layout = Layout::default();
    layout.arrange(typeset("Host   Rack\nweb1   12\nweb2   14"));
    for page in ["web3   16\nweb4   18", "Host   Rack\nweb3   16\nweb4   18"] {
        assert_eq!(layout.arrange(typeset(page)).to_string().trim(), "Host | Rack\nweb3 | 16\nweb4 | 18");
    }
}

proptest! {
    #[test]
    fn no_letter_is_lost_or_doubled(page in "(( {0,9}[a-cA1][a-c. ]{0,24}){1,4}\n{1,3}){1,14}") {
        let letters = |text: &str| {
            let mut letters = Vec::from_iter(text.chars().filter(|it| it.is_alphanumeric()));
            letters.sort_unstable();
            letters
        };
        prop_assert_eq!(letters(&arrange(&page)), letters(&page));
    }
}
