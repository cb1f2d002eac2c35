//! Making a screen look like print.
//!
//! Tesseract picks one threshold and one polarity for a picture. A screen has light text in a dark
//! terminal beside dark text in a dialog, or one inverted row in a menu, and half of it would be
//! lost. So the background is estimated everywhere, and whatever differs from it becomes ink.

use image::GrayImage;

/// Wider than a run of letters is ever solid, and narrower than most buttons are twice over.
const ACROSS: usize = 97;
/// Taller than twice a stroke, and lower than twice a highlighted row.
const DOWN: usize = 15;
/// The share of pixels, in thousandths, that is made fully black.
const DARKEST: usize = 4;
/// Differences are never amplified beyond this, or a blank picture's noise would become ink.
const LEAST_CONTRAST: usize = 40;

pub fn dark_on_white(picture: &GrayImage) -> GrayImage {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    // Medians keep the edges between backgrounds sharp, where a blur would leave a band of false ink.
    let mut background: Vec<u8> =
        picture.chunks_exact(width).flat_map(|row| running_median(row, ACROSS)).collect();
    for x in 0..width {
        let column: Vec<u8> = (0..height).map(|y| background[y * width + x]).collect();
        for (y, level) in running_median(&column, DOWN).into_iter().enumerate() {
            background[y * width + x] = level;
        }
    }
    let mut print = picture.clone();
    let mut histogram = [0usize; 256];
    for (level, behind) in print.iter_mut().zip(background) {
        *level = level.abs_diff(behind);
        histogram[usize::from(*level)] += 1;
    }
    let mut darker = 0;
    let contrast = (LEAST_CONTRAST..256).rev().find(|&level| {
        darker += histogram[level];
        darker * 1000 > print.len() * DARKEST
    });
    let contrast = contrast.or_else(|| (LEAST_CONTRAST..256).rfind(|&level| histogram[level] > 0));
    let contrast = contrast.unwrap_or(LEAST_CONTRAST);
    for level in print.iter_mut() {
        *level = 255 - (usize::from(*level) * 255 / contrast).min(255) as u8;
    }
    print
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
