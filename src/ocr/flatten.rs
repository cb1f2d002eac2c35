//! Making a screen look like print.
//!
//! Tesseract picks one threshold and one polarity for a picture. A screen has light text in a dark
//! terminal beside dark text in a dialog, or one inverted row in a menu, and half of it would be
//! lost. So the background is estimated everywhere, and whatever differs from it becomes ink.

use image::GrayImage;

/// A level stretch of a row that is this long is background: no letter has such a stroke.
const FLAT_RUN: usize = 48;
/// How far noise and gradients may take a pixel from its stretch's mean.
const FLAT_TOLERANCE: usize = 14;
/// Taller than any line of text. With no background this near, the text lies on a texture.
const REACH: usize = 72;
const MEDIAN_WINDOW: usize = 97;
/// The rows on each side of a row that have a say in its paper.
const VOTERS: usize = 8;
const THICKEST_LINE: usize = 3;
/// The share of the ink, in hundredths, that is made fully black.
const DARKEST: usize = 15;
/// Differences are never amplified beyond this, or a blank picture's noise would become ink.
const LEAST_CONTRAST: usize = 40;

/// Turns differences from the background into black on white, at full contrast.
pub fn develop(mut print: GrayImage) -> GrayImage {
    let mut histogram = [0usize; 256];
    print.iter().for_each(|&level| histogram[usize::from(level)] += 1);
    let (ink, mut darker) = (histogram[LEAST_CONTRAST..].iter().sum::<usize>(), 0);
    let contrast = (LEAST_CONTRAST..256).rev().find(|&level| {
        darker += histogram[level];
        darker * 100 > ink * DARKEST
    });
    for level in print.iter_mut() {
        *level = 255 - (usize::from(*level) * 255 / contrast.unwrap_or(LEAST_CONTRAST)).min(255) as u8;
    }
    print
}

/// Text takes its background from the blank rows above and below it, which reach exactly to the edge
/// of its box. Where those two disagree, as over an underline, or are missing, its own rows decide.
pub fn background(picture: &GrayImage) -> GrayImage {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let flat: Vec<_> = picture.chunks_exact(width).flat_map(flat_levels).collect();
    let mut background: Vec<_> =
        picture.chunks_exact(width).flat_map(|row| running_median(row, MEDIAN_WINDOW)).collect();
    let (levels, mut medians) = (picture.as_raw(), Vec::new());
    for x in 0..width {
        let at = |y: usize| y * width + x;
        let (mut above, mut top, mut written_to) = (None, 0, 0);
        for y in 0..=height {
            let below = flat.get(at(y)).copied().flatten();
            if below.is_none() && y < height {
                continue;
            }
            if (1..=REACH).contains(&(y - top)) {
                medians.clear();
                medians.extend((top..y).map(|row| background[at(row)]));
                (top..y).for_each(|row| background[at(row)] = choose([above, below], &medians, row - top));
                // A stroke that crosses an underline keeps its piece of it.
                let paper = background[at(top)];
                let is_stroke = |at: usize| is_apart(levels[at], paper) && !is_apart(background[at], paper);
                let is_thin = written_to > 0 && top - written_to <= THICKEST_LINE;
                if is_thin && is_stroke(at(written_to - 1)) && is_stroke(at(top)) {
                    (written_to..top).for_each(|row| background[at(row)] = paper);
                }
                written_to = y;
            }
            if below.is_some() {
                background[at(y)] = levels[at(y)];
            }
            (above, top) = (below, y + 1);
        }
    }
    GrayImage::from_raw(picture.width(), picture.height(), background).expect("one level for each pixel")
}

/// The paper of one `row` of text, from the two that border on that text. Some rows of bold letters are
/// mostly ink, so their neighbours have a vote.
fn choose(papers: [Option<u8>; 2], medians: &[u8], row: usize) -> u8 {
    match papers {
        [Some(above), Some(below)] if is_apart(above, below) => {
            let near = &medians[row.saturating_sub(VOTERS)..medians.len().min(row + VOTERS + 1)];
            let for_above = near.iter().filter(|it| it.abs_diff(above) <= it.abs_diff(below)).count();
            if 2 * for_above >= near.len() { above } else { below }
        }
        _ => papers.into_iter().flatten().min_by_key(|it| it.abs_diff(medians[row])).unwrap_or(medians[row]),
    }
}

fn is_apart(one: u8, other: u8) -> bool {
    usize::from(one.abs_diff(other)) > LEAST_CONTRAST
}

/// For each pixel of a row, the mean of the long level stretch that it is part of, if any.
fn flat_levels(row: &[u8]) -> Vec<Option<u8>> {
    let mut levels = Vec::with_capacity(row.len());
    while let [first, rest @ ..] = &row[levels.len()..] {
        let (mut sum, mut length) = (usize::from(*first), 1);
        for &level in rest {
            if (usize::from(level) * length).abs_diff(sum) > FLAT_TOLERANCE * length {
                break;
            }
            (sum, length) = (sum + usize::from(level), length + 1);
        }
        levels.resize(levels.len() + length, (length >= FLAT_RUN).then_some((sum / length) as u8));
    }
    levels
}

/// The median of the `window` levels around each one, by a histogram that slides along.
fn running_median(levels: &[u8], window: usize) -> Vec<u8> {
    let reach = window / 2;
    let mut histogram = [0usize; 256];
    let (mut median, mut below, mut count) = (0, 0, 0);
    let mut medians = Vec::with_capacity(levels.len());
    for front in 0..levels.len() + reach {
        if let Some(&entering) = levels.get(front) {
            histogram[usize::from(entering)] += 1;
            below += usize::from(usize::from(entering) < median);
            count += 1;
        }
        if let Some(back) = front.checked_sub(window) {
            histogram[usize::from(levels[back])] -= 1;
            below -= usize::from(usize::from(levels[back]) < median);
            count -= 1;
        }
        while below > count / 2 {
            median -= 1;
            below -= histogram[median];
        }
        while below + histogram[median] <= count / 2 {
            below += histogram[median];
            median += 1;
        }
        if front >= reach {
            medians.push(median as u8);
        }
    }
    medians
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_running_median_agrees_with_sorting() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in [1, 2, 7, 60] {
            let levels: Vec<u8> = (0..length).map(|_| rng.u8(..)).collect();
            let sorted = (0..length).map(|at: usize| {
                let mut near = levels[at.saturating_sub(4)..length.min(at + 5)].to_vec();
                near.sort_unstable();
                near[near.len() / 2]
            });
            assert_eq!(running_median(&levels, 9), sorted.collect::<Vec<_>>());
        }
    }
}
