//! Tests of which items are marked as selected.

use std::ops::Range;

use image::imageops;
use protocol::Selection;

use super::{Canvas, SANS};

const ROWS: [&str; 4] = ["Network", "Storage", "Display", "Security"];
const NOTHING: [&str; 0] = [];

async fn marked(canvas: Canvas) -> Vec<String> {
    canvas.read().await.phrases().filter(|it| it.is_highlighted).map(|it| it.text.clone()).collect()
}

/// Draws a list whose rows are 32 pixels high, starting at y = 20.
fn list(under: Canvas) -> Canvas {
    (0..)
        .zip(ROWS)
        .fold(under, |it, (row, text)| it.write(SANS, 17.0, (60.0, 41.0 + 32.0 * row as f32), 20, text))
}

fn button(
    canvas: Canvas,
    x: i64,
    (border, outline): (u32, u8),
    (background, ink): (u8, u8),
    text: &str,
) -> Canvas {
    let inset = i64::from(border);
    let canvas = canvas.fill(x, 100, 110, 32, outline).fill(
        x + inset,
        100 + inset,
        110 - 2 * border,
        32 - 2 * border,
        background,
    );
    canvas.write(SANS, 17.0, (x as f32 + 28.0, 121.0), ink, text)
}

#[tokio::test]
async fn a_bar_marks_either_row_of_two() {
    let rows = ["Debian GNU/Linux", "Advanced options"];
    for selected in 0..2 {
        let ink = |row| if row == selected { 0 } else { 170 };
        let menu = Canvas::new(0).fill(18, 32 + 16 * i64::from(selected), 500, 16, 170);
        let menu = menu.print((3, 2), ink(0), rows[0]).print((3, 3), ink(1), rows[1]);
        assert_eq!(marked(menu).await, [rows[selected as usize]]);
    }
}

#[tokio::test]
async fn a_faint_bar_or_an_outline_marks_a_row() {
    assert_eq!(marked(list(Canvas::new(243).fill(40, 84, 260, 32, 230))).await, ["Display"]);
    let outlined = Canvas::new(243).fill(40, 52, 260, 32, 60).fill(42, 54, 256, 28, 243);
    assert_eq!(marked(list(outlined)).await, ["Storage"]);
}

#[tokio::test]
async fn brighter_ink_marks_a_row() {
    let menu = (2..)
        .zip(ROWS)
        .fold(Canvas::new(150), |it, (row, text)| it.print((3, row), if row == 2 { 255 } else { 20 }, text));
    assert_eq!(marked(menu).await, ["Network"]);
}

#[tokio::test]
async fn a_typed_or_a_drawn_marker_marks_a_row() {
    for row in ["> Safe mode", "* Safe mode"] {
        let menu = Canvas::new(0).print((4, 2), 170, "Normal start").print((4, 4), 170, "Memory test");
        // A marker may be read as a symbol, or skipped as an icon.
        let marked = marked(menu.print((2, 3), 170, row)).await;
        assert!(marked == [row] || marked == ["Safe mode"], "{marked:?}");
    }
    let boxes = (0..4).fold(Canvas::new(243), |it, row| {
        it.fill(32, 28 + 32 * row, 16, 16, 90).fill(33, 29 + 32 * row, 14, 14, 243)
    });
    assert_eq!(marked(list(boxes.fill(35, 95, 10, 10, 20))).await, ["Display"]);
}

#[tokio::test]
async fn the_filled_or_the_ringed_button_is_marked_and_none_of_two_identical_ones() {
    let pair = |outline, colours| {
        button(button(Canvas::new(240), 100, (1, 170), (225, 20), "Cancel"), 230, outline, colours, "Delete")
    };
    assert_eq!(marked(pair((1, 90), (90, 255))).await, ["Delete"]);
    assert_eq!(marked(pair((2, 60), (225, 20))).await, ["Delete"]);
    assert_eq!(marked(pair((1, 170), (225, 20))).await, NOTHING);
}

#[tokio::test]
async fn the_underlined_tab_is_marked() {
    let tabs = (0..).zip(ROWS).fold(Canvas::new(250), |it, (at, text)| {
        it.write(SANS, 17.0, (30.0 + 120.0 * at as f32, 40.0), 20, text)
    });
    assert_eq!(marked(tabs.fill(140, 52, 85, 3, 60)).await, ["Storage"]);
}

#[tokio::test]
async fn a_title_bar_stripes_a_field_and_a_bullet_are_not_selections() {
    let titled = Canvas::new(243).fill(0, 0, 560, 4, 120).fill(0, 4, 560, 48, 200);
    assert_eq!(marked(list(titled)).await, NOTHING);
    let striped = Canvas::new(250).fill(40, 52, 400, 32, 232).fill(40, 116, 400, 32, 232);
    assert_eq!(marked(list(striped)).await, NOTHING);
    let field = Canvas::new(235).fill(50, 52, 260, 32, 170).fill(51, 53, 258, 30, 255);
    assert_eq!(marked(list(field)).await, NOTHING);
    let sunken = Canvas::new(215).fill(50, 52, 260, 32, 130).fill(51, 53, 259, 31, 255);
    assert_eq!(marked(list(sunken)).await, NOTHING);
    let bullet = Canvas::new(0).print((2, 2), 170, "* The shell is on the second");
    let bullet = bullet.print((4, 3), 170, "terminal of this machine");
    assert_eq!(marked(bullet).await, NOTHING);
}

#[tokio::test]
async fn a_list_that_is_all_in_one_colour_has_no_selected_row() {
    let rows = ["(*) ext4 Default", "( ) xfs Large", "( ) btrfs Snapshots"];
    for count in 2..=3 {
        let list = Canvas::new(170).print((2, 2), 0, "File system").fill(18, 48, 190, 16 * count, 30);
        let list = (0..count).fold(list, |it, row| it.print((2, 3 + row), 170, rows[row as usize]));
        assert_eq!(marked(list).await, NOTHING, "{count} rows");
    }
}

/// Draws a page of firmware whose rows are 19 pixels apart. The values of the rows in `selected` are inverse.
fn settings(rows: &[(&str, &str)], selected: Range<usize>) -> Canvas {
    rows.iter().enumerate().fold(Canvas::new(150), |page, (row, (label, value))| {
        let (paper, ink) = if selected.contains(&row) { (0, 150) } else { (150, 0) };
        let width = 9 * value.len() as u32;
        let strip = Canvas::sized(560, 16, 150).print((2, 0), 0, label).fill(270, 0, width, 16, paper);
        let top = 30 + 19 * row as i64;
        let mut page = page.fill(270, top - 1, width, 19, paper);
        imageops::replace(&mut page.0, &strip.print((30, 0), ink, value).0, 0, top);
        page
    })
}

#[tokio::test]
async fn a_short_inverse_value_selects_its_setting_whether_or_not_it_is_read() {
    let rows = [("Boot time-out", "[0]"), ("Quiet boot", "[ ]"), ("Secure boot", "[X]"), ("Retries", "[12]")];
    for (row, (label, _)) in rows.iter().enumerate() {
        let Selection { items, sure } = settings(&rows, row..row + 1).read().await.selection();
        assert!(sure && items.len() == 1 && items[0].starts_with(label), "{label}: {items:?}");
    }
    assert_eq!(marked(settings(&rows, 0..0)).await, NOTHING);
}

#[tokio::test]
async fn a_value_of_several_rows_selects_its_one_setting() {
    let rows =
        [("Boot order", "<First disk>"), ("", "<Second disk>"), ("", "<Network>"), ("", ""), ("Exit", "")];
    assert_eq!(settings(&rows, 0..3).read().await.selection().items, ["Boot order <First disk>"]);
}

#[tokio::test]
async fn a_cursor_a_bar_or_a_ticked_box_beside_a_label_is_no_selection() {
    let page = || Canvas::new(0).print((2, 2), 170, "Copying files").print((2, 3), 170, "Please wait");
    let ticked = page().fill(200, 32, 16, 16, 170).fill(205, 37, 6, 6, 0);
    for page in [page().fill(153, 32, 9, 16, 170), page().fill(200, 32, 80, 16, 170), ticked] {
        assert_eq!(marked(page).await, NOTHING);
    }
}
