//! Spends a budget of images on the moments of a snapshot. Crops come before frames.

use std::collections::BTreeSet;

use super::survey::Found;

/// A model's time and context set these limits. The frames include both ends of the window.
const MAX_FRAMES: usize = 8;
const MAX_CROPS: usize = 8;
/// This many of the moments that were read come before those that were not.
const LEADING_TEXTS: usize = 3;

/// How many pixels a model gets. It takes about a token for each thousand.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// A whole frame is reduced to this. Small text is left to the crops.
    pub frame_pixels: u32,
    crop_pixels: u64,
    /// The number of moments that get a whole frame.
    moment_frames: usize,
    /// The number of frames in the mosaic.
    panels: usize,
}

impl Budget {
    /// Someone listens for the answer, and each stage adds to what the model has to read before it.
    pub const STAGED: Self =
        Self { frame_pixels: 960 * 540, crop_pixels: 800_000, moment_frames: 1, panels: 4 };
    pub const FINAL: Self =
        Self { frame_pixels: 1280 * 720, crop_pixels: 1920 * 1080, moment_frames: 3, panels: 0 };
}

/// A frame of one of a snapshot's screens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameRef {
    pub screen: usize,
    pub frame: u32,
}

/// The moments that get a whole frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// Only those that no crop shows.
    WhereNeeded,
    /// The best ones too, so that they are seen in their surroundings.
    Requested,
}

#[derive(Debug)]
pub struct RenderPlan {
    pub frames: BTreeSet<FrameRef>,
    /// The place of each moment that gets a crop, and its frame.
    pub crops: Vec<(usize, FrameRef)>,
    /// The frames of the mosaic. Each shows a moment, and is decoded for its crop or its frame anyway.
    pub panels: BTreeSet<FrameRef>,
}

impl RenderPlan {
    /// Takes the frames that come first in any case, and each moment with its screen, best first.
    pub fn new(fixed: &[FrameRef], moments: &[(usize, &Found)], framing: Framing, budget: Budget) -> Self {
        let all = moments
            .iter()
            .enumerate()
            .map(|(at, &(screen, found))| (at, FrameRef { screen, frame: found.clearest }, found));
        // A picture is all that there is of a change that was not read.
        let (pictures, texts): (Vec<_>, Vec<_>) = all.partition(|(.., found)| found.kind.is_none());
        let (best, rest) = texts.split_at(texts.len().min(LEADING_TEXTS));
        let (first_pictures, more_pictures) = pictures.split_at(pictures.len().min(MAX_CROPS / 4));
        let (salient, rest): (Vec<_>, Vec<_>) = rest.iter().partition(|(.., found)| found.is_salient);

        let mut crops = Vec::new();
        let mut pixels_left = budget.crop_pixels;
        for &(at, frame_ref, found) in
            best.iter().chain(first_pictures).chain(salient).chain(more_pictures).chain(rest)
        {
            let pixels = found.excerpt.region.size().area();
            if found.needs_crop && crops.len() < MAX_CROPS && pixels <= pixels_left {
                pixels_left -= pixels;
                crops.push((at, frame_ref));
            }
        }
        let leading = if framing == Framing::Requested { best.len() } else { 1 };
        let framed = best.iter().take(leading).chain(&pictures).filter(|(at, ..)| {
            framing == Framing::Requested || crops.iter().all(|(cropped, _)| cropped != at)
        });
        let framed = Vec::from_iter(framed.map(|it| it.1).take(budget.moment_frames));
        let frames = first_distinct(fixed.iter().chain(&framed), MAX_FRAMES);
        let decoded = framed.iter().filter(|it| frames.contains(it)).chain(crops.iter().map(|it| &it.1));
        let panels = first_distinct(decoded.filter(|it| !fixed.contains(it)), budget.panels);
        Self { frames, crops, panels }
    }
}

fn first_distinct<'a>(all: impl Iterator<Item = &'a FrameRef>, count: usize) -> BTreeSet<FrameRef> {
    let mut taken = BTreeSet::new();
    for &frame_ref in all {
        if taken.len() < count {
            taken.insert(frame_ref);
        }
    }
    taken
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

    /// Returns the numbers of the frames that are cropped, shown whole, and put in the mosaic.
    fn plan(moments: &[Found], framing: Framing, budget: Budget) -> [Vec<u32>; 3] {
        let ends = [999, 0].map(|frame| FrameRef { screen: 0, frame });
        let plan = RenderPlan::new(&ends, &Vec::from_iter(moments.iter().map(|it| (0, it))), framing, budget);
        let numbers = |frames: BTreeSet<FrameRef>| frames.iter().map(|it| it.frame).collect();
        [plan.crops.iter().map(|it| it.1.frame).collect(), numbers(plan.frames), numbers(plan.panels)]
    }

    #[test]
    fn eight_crops_leave_room_for_what_was_not_read_and_frames_show_what_they_do_not() {
        let pictures = (21..=28).map(|frame| Found { kind: None, ..moment(frame, 100) });
        let moments = Vec::from_iter((1..=12).map(|frame| moment(frame, 100)).chain(pictures));
        let [crops, frames, panels] = plan(&moments, Framing::WhereNeeded, Budget::STAGED);
        assert_eq!(crops, [1, 2, 3, 21, 22, 4, 5, 6]);
        assert_eq!((frames, panels), (vec![0, 23, 999], vec![1, 2, 3, 23]));
    }

    #[test]
    fn a_cropped_moment_gets_a_frame_only_on_request() {
        let moments = [moment(1, 100), moment(2, 100)];
        assert_eq!(plan(&moments, Framing::WhereNeeded, Budget::FINAL)[1], [0, 999]);
        assert_eq!(plan(&moments, Framing::Requested, Budget::FINAL)[1], [0, 1, 2, 999]);
    }

    #[test]
    fn large_crops_run_out_without_shutting_out_small_ones_and_the_best_moment_is_always_shown() {
        let moments = [moment(1, 1000), moment(2, 1000), moment(3, 800), moment(4, 100)];
        assert_eq!(plan(&moments, Framing::WhereNeeded, Budget::FINAL)[0], [1, 2, 4]);
        let [crops, frames, _] = plan(&moments, Framing::WhereNeeded, Budget::STAGED);
        assert_eq!((crops, frames), (vec![3, 4], vec![0, 1, 999]));
    }
}
