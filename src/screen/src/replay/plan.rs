//! Spends a budget of images on the moments of a snapshot.

use std::collections::BTreeSet;

use super::survey::Found;

/// A model's time and context set these limits. The frames include both ends of the window.
const MAX_FRAMES: usize = 8;
const MAX_CROPS: usize = 8;
/// Crops of whole screens cost thousands of tokens each.
const MAX_CROP_PIXELS: u64 = 2_000_000;
/// This many of the moments that were read are also shown in their surroundings.
const MAX_TEXT_FRAMES: usize = 3;

/// A frame of one of a snapshot's screens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameRef {
    pub screen: usize,
    pub frame: u32,
}

#[derive(Debug)]
pub struct RenderPlan {
    pub frames: BTreeSet<FrameRef>,
    /// The place of each moment that gets a crop, and its frame.
    pub crops: Vec<(usize, FrameRef)>,
}

impl RenderPlan {
    /// Takes the frames that come first in any case, and each moment with its screen, best first.
    pub fn new(fixed: impl Iterator<Item = FrameRef>, moments: &[(usize, &Found)]) -> Self {
        let all = moments
            .iter()
            .enumerate()
            .map(|(at, &(screen, found))| (at, FrameRef { screen, frame: found.clearest }, found));
        // A picture is all that there is of a change that was not read.
        let (pictures, texts): (Vec<_>, Vec<_>) = all.partition(|(.., found)| found.kind.is_none());
        let (best, rest) = texts.split_at(texts.len().min(MAX_TEXT_FRAMES));
        let (first_pictures, more_pictures) = pictures.split_at(pictures.len().min(MAX_CROPS / 4));
        let (salient, rest): (Vec<_>, Vec<_>) = rest.iter().partition(|(.., found)| found.is_salient);

        let mut frames = BTreeSet::new();
        let shown = best.iter().take(1).chain(&pictures).chain(best).map(|(_, frame_ref, _)| *frame_ref);
        for frame_ref in fixed.chain(shown) {
            if frames.len() < MAX_FRAMES {
                frames.insert(frame_ref);
            }
        }
        let mut crops = Vec::new();
        let mut pixels_left = MAX_CROP_PIXELS;
        for &(at, frame_ref, found) in
            best.iter().chain(first_pictures).chain(salient).chain(more_pictures).chain(rest)
        {
            let pixels = found.excerpt.region.size().area();
            if found.needs_crop && crops.len() < MAX_CROPS && (pixels <= pixels_left || crops.is_empty()) {
                pixels_left = pixels_left.saturating_sub(pixels);
                crops.push((at, frame_ref));
            }
        }
        Self { frames, crops }
    }
}

#[cfg(test)]
mod tests {
    use protocol::Rect;

    use super::*;
    use crate::replay::moments::{Bearing, Excerpt, MomentKind};

    fn moment(clearest: u32, side: u32) -> Found {
        Found {
            kind: Some(MomentKind::Message),
            frames: clearest..clearest + 1,
            clearest,
            excerpt: Excerpt { region: Rect { x: 0, y: 0, width: side, height: side }, ..Excerpt::default() },
            needs_crop: true,
            is_salient: true,
            bearing: Bearing::default(),
            times: 1,
            score: 1.0,
            denied_phrase: None,
        }
    }

    fn plan(moments: &[Found]) -> RenderPlan {
        let ends = [0, 999].map(|frame| FrameRef { screen: 0, frame });
        RenderPlan::new(ends.into_iter(), &Vec::from_iter(moments.iter().map(|it| (0, it))))
    }

    #[test]
    fn eight_frames_and_eight_crops_leave_room_for_what_was_not_read() {
        let pictures = (21..=28).map(|frame| Found { kind: None, ..moment(frame, 100) });
        let plan = plan(&Vec::from_iter((1..=12).map(|frame| moment(frame, 100)).chain(pictures)));
        assert_eq!(Vec::from_iter(plan.frames.iter().map(|it| it.frame)), [0, 1, 21, 22, 23, 24, 25, 999]);
        assert_eq!(Vec::from_iter(plan.crops.iter().map(|it| it.1.frame)), [1, 2, 3, 21, 22, 4, 5, 6]);
    }

    #[test]
    fn large_crops_run_out_without_shutting_out_small_ones() {
        let plan = plan(&[moment(1, 900), moment(2, 900), moment(3, 900), moment(4, 100)]);
        assert_eq!(Vec::from_iter(plan.crops.iter().map(|it| it.0)), [0, 1, 3]);
    }
}
