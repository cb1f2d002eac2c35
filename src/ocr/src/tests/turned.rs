//! Tests of pictures that are turned, or have turned text on them.

use protocol::Rotation;

use super::*;
use crate::{OcrPage, TurnEvidence};

const LINES: [&str; 3] =
    ["Departures from gate twelve", "Boarding closes at 14:35", "Keep your passport ready"];

fn notice(lines: &[&str]) -> GrayImage {
    let write = |canvas: Canvas, (row, line): (u8, &&str)| {
        canvas.write(SANS, 18.0, (20.0, 40.0 + 30.0 * f32::from(row)), 20, line)
    };
    (0..).zip(lines).fold(Canvas::sized(280, 130, 240), write).0
}

/// Returns the picture that `rotation` makes upright.
fn needing(rotation: Rotation, upright: &GrayImage) -> GrayImage {
    picture::Luma::from(upright).turned(-rotation)
}

fn with_inset(mut canvas: Canvas, inset: &GrayImage) -> Canvas {
    imageops::replace(&mut canvas.0, inset, 200, 40);
    canvas
}

fn finding(page: &OcrPage) -> Option<(Rotation, TurnEvidence)> {
    page.turned().map(|it| (it.rotation, it.evidence))
}

#[tokio::test]
async fn a_turned_picture_is_read_in_each_direction() {
    for rotation in [Rotation::Quarter, Rotation::Half, Rotation::ThreeQuarters] {
        let page = Canvas(needing(rotation, &notice(&LINES))).read().await;
        assert_eq!(finding(&page), Some((rotation, TurnEvidence::Strong)));
        assert_eq!(page.with_turned().last().unwrap().text(), LINES.join("\n"));
    }
}

#[tokio::test]
async fn an_upright_picture_is_read_only_once() {
    let ocr = english();
    assert_eq!(finding(&ocr.read(notice(&LINES)).await.unwrap()), None);
    assert_eq!(finding(&ocr.read(notice(&["login:"])).await.unwrap()), None);
    assert_eq!(ocr.status().lines_read, 4);
}

#[tokio::test]
async fn neither_a_label_nor_a_document_under_a_menu_nor_a_photograph_is_a_turned_screen() {
    let label = Canvas(needing(Rotation::Quarter, &notice(&LINES[..1]))).read().await;
    assert_eq!(finding(&label), Some((Rotation::Quarter, TurnEvidence::Slight)));

    for rotation in [Rotation::Quarter, Rotation::Half] {
        let document = needing(rotation, &notice(&LINES));
        let viewer = Canvas::sized(560, 360, 240).write(SANS, 16.0, (10.0, 22.0), 20, "File  Edit  View");
        assert!(!with_inset(viewer, &document).read().await.is_turned(), "{rotation:?}");

        let mut rng = fastrand::Rng::with_seed(1);
        let gravel = Canvas(GrayImage::from_fn(560, 360, |_, _| Luma([rng.u8(90..130)])));
        let photograph = with_inset(gravel, &document).read().await;
        assert_eq!(finding(&photograph), Some((rotation, TurnEvidence::Slight)));
    }
}
