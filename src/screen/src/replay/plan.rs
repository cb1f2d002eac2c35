//! Spends a budget of images on the moments of a snapshot.

use std::collections::BTreeSet;

use capture::change::Moment;

/// A model's time and context set this limit, which includes the first and last frames of the window.
const MAX_FRAMES: usize = 8;
/// Crops of whole screens are slow to read and cost thousands of tokens each.
const MAX_CROP_PIXELS: u64 = 5_000_000;

/// A frame of one of a snapshot's screens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameRef {
    pub screen: usize,
    pub frame: u32,
}

#[derive(Debug)]
pub struct PlannedMoment {
    pub frame_ref: FrameRef,
    pub moment: Moment,
    /// The moment gets a crop. If not, one of the full frames shows it.
    pub cropped: bool,
}

#[derive(Debug)]
pub struct RenderPlan {
    pub frames: BTreeSet<FrameRef>,
    /// The moments are sorted best first.
    pub moments: Vec<PlannedMoment>,
}

impl RenderPlan {
    /// Takes, for each screen, the number of its last frame and its moments, best first.
    pub fn new(screens: Vec<(u32, Vec<Moment>)>, max_moments: usize) -> Self {
        let mut frames = BTreeSet::new();
        let mut ranked = Vec::new();
        for (screen, (last, moments)) in screens.into_iter().enumerate() {
            frames.extend([FrameRef { screen, frame: 0 }, FrameRef { screen, frame: last }]);
            // Selection penalises repeats, so its order may differ from the scores. Its order is kept.
            let mut ceiling = f32::INFINITY;
            for moment in moments {
                ceiling = ceiling.min(moment.score);
                ranked.push((ceiling, screen, moment));
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut moments = Vec::new();
        let mut pixels_left = MAX_CROP_PIXELS;
        for (_, screen, moment) in ranked.into_iter().take(max_moments) {
            let frame_ref = FrameRef { screen, frame: moment.clearest };
            if frames.len() < MAX_FRAMES {
                frames.insert(frame_ref);
            }
            let pixels = moment.region.size().area();
            let cropped = moment.has_text && (pixels <= pixels_left || moments.is_empty());
            if cropped {
                pixels_left = pixels_left.saturating_sub(pixels);
            }
            if cropped || frames.contains(&frame_ref) {
                moments.push(PlannedMoment { frame_ref, moment, cropped });
            }
        }
        Self { frames, moments }
    }
}

#[cfg(test)]
mod tests {
    use protocol::Rect;

    use super::*;

    fn moment(clearest: u32, side: u32, score: f32) -> Moment {
        let region = Rect { x: 0, y: 0, width: side, height: side };
        Moment { frames: clearest..clearest + 1, clearest, region, has_text: true, score }
    }

    #[test]
    fn screens_share_eight_frames_and_the_rest_still_get_crops() {
        let many = |score: f32| (1..=8).map(|n| moment(n * 10, 100, score / n as f32)).collect();
        let plan = RenderPlan::new(vec![(99, many(1.0)), (99, many(0.9))], 8);
        assert_eq!(plan.frames.len(), 8);
        for screen in [0, 1] {
            assert!([0, 10, 20, 99].iter().all(|&frame| plan.frames.contains(&FrameRef { screen, frame })));
        }
        assert_eq!(plan.moments.iter().filter(|planned| planned.cropped).count(), 8);
    }

    #[test]
    fn large_crops_run_out_without_shutting_out_small_ones() {
        let moments =
            vec![moment(1, 1500, 4.0), moment(2, 1500, 3.0), moment(3, 1500, 2.0), moment(4, 100, 1.0)];
        let plan = RenderPlan::new(vec![(99, moments)], 8);
        assert_eq!(
            plan.moments.iter().map(|planned| planned.cropped).collect::<Vec<_>>(),
            [true, true, false, true]
        );
    }
}
