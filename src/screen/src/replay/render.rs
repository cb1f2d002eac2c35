//! Renders the images of a snapshot: reduced frames, and crops at their native size.

use std::collections::BTreeSet;
use std::sync::Arc;

use base::blocking::parallel_map;
use base::evidence::{DenyCheck, LazyOcr, ModelImage, ModelImageKind};
use base::privacy::CaptureEpoch;
use capture::change::CROP_MARGIN;
use capture::screen_text::ScreenText;
use capture::{CaptureError, PinnedFrames, change};
use image::GrayImage;
use picture::{ImageFormat, Picture, Thumbnail};
use protocol::{Citation, CitationKind, Rect, ScreenName, Seconds};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::image_cache::ImageCache;
use super::plan::{FrameRef, PlannedMoment, RenderPlan};
use super::snapshot::Snapshot;

/// This is about 900 tokens to a vision model. Small text is left to the crops.
const MAX_FRAME_PIXELS: f64 = 1280.0 * 720.0;
/// Larger crops are often video, which PNG cannot compress.
const MAX_PNG_PIXELS: u64 = 300_000;

/// An image for the model, with its citation for the user.
#[derive(Debug, Clone)]
pub struct RenderedImage {
    pub image: ModelImage,
    pub citation: Citation,
}

impl RenderedImage {
    pub fn is_last_frame(&self) -> bool {
        self.image.kind == ModelImageKind::Endpoint
    }
}

#[derive(Debug, Clone)]
pub struct FullFrame {
    pub frame_ref: FrameRef,
    pub rendered: RenderedImage,
    pub deny_check: DenyCheck,
    thumbnail: Arc<Thumbnail>,
}

#[derive(Debug, Clone)]
pub struct MomentFinding {
    pub citation: Citation,
    pub frames: u32,
    /// The moment lasted to the snapshot's last frame.
    pub still_showing: bool,
    /// The moment was there in the first frame, so it may be older than it seems.
    pub already_showing: bool,
    pub score: f32,
    pub crop: Option<ModelImage>,
    pub deny_check: DenyCheck,
}

/// A crop's pixels, and the changed region within them.
pub type PendingOcr = Option<(GrayImage, Rect)>;

#[derive(Default)]
pub struct Rendered {
    /// The frames are sorted by screen and then by time.
    pub full_frames: Vec<FullFrame>,
    /// The findings are sorted best first. Still screens have none.
    pub findings: Vec<(MomentFinding, PendingOcr)>,
}

/// Renders one snapshot. Its methods block, and take CPU time.
pub struct Renderer {
    pub snapshot: Snapshot,
    pub image_cache: Arc<ImageCache>,
    pub text: Arc<ScreenText>,
    /// Only a pause cancels this token, since a deny check may run after the rest of the work has ended.
    pub epoch: CaptureEpoch,
    pub cancel: CancellationToken,
}

impl Renderer {
    /// Renders each screen's last frame.
    pub fn last_frames(&self) -> Result<Vec<FullFrame>, CaptureError> {
        let frames = self.snapshot.pinned.iter().enumerate().map(|(screen, (_, pinned))| {
            let frame_ref = FrameRef { screen, frame: pinned.last_number() };
            Ok(self.full_frame(frame_ref, &pinned.last().to_picture()?))
        });
        frames.collect()
    }

    /// Selects the moments and renders their images. `last_frames` are reused as they are.
    pub fn render(&self, last_frames: &[FullFrame], max_moments: usize) -> Result<Rendered, CaptureError> {
        let screens = self.snapshot.pinned.iter().map(|(_, pinned)| {
            (pinned.last_number(), change::select_moments(&pinned.mode_spans(), max_moments))
        });
        let plan = RenderPlan::new(screens.collect(), max_moments);
        let frame_refs: BTreeSet<_> =
            plan.moments.iter().map(|planned| planned.frame_ref).chain(plan.frames.iter().copied()).collect();
        let frame_refs = Vec::from_iter(frame_refs);
        let gops =
            frame_refs.chunk_by(|a, b| a.screen == b.screen && self.pinned(*a).in_same_gop(a.frame, b.frame));

        let mut rendered = Rendered::default();
        for part in parallel_map(gops, |gop| self.render_gop(gop, &plan, last_frames)) {
            let Rendered { full_frames, findings } = part?;
            rendered.full_frames.extend(full_frames);
            rendered.findings.extend(findings);
        }
        rendered.findings.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
        Ok(rendered)
    }

    /// Renders `frame_refs`, which must be in order and within one GOP.
    fn render_gop(
        &self,
        frame_refs: &[FrameRef],
        plan: &RenderPlan,
        last_frames: &[FullFrame],
    ) -> Result<Rendered, CaptureError> {
        let end = *frame_refs.last().expect("a chunk is never empty");
        let mut decode = self.pinned(end).decoder_through(end.frame, &self.cancel);
        let mut rendered = Rendered::default();
        for &frame_ref in frame_refs {
            let last_frame = last_frames.iter().find(|last_frame| last_frame.frame_ref == frame_ref).cloned();
            if last_frame.is_some() && plan.moments.iter().all(|planned| planned.frame_ref != frame_ref) {
                rendered.full_frames.extend(last_frame);
                continue;
            }
            let picture = decode(frame_ref.frame)?;
            let full_frame = last_frame
                .or_else(|| plan.frames.contains(&frame_ref).then(|| self.full_frame(frame_ref, &picture)));
            for planned in plan.moments.iter().filter(|planned| planned.frame_ref == frame_ref) {
                rendered.findings.extend(self.finding(planned, &picture, full_frame.as_ref()));
            }
            rendered.full_frames.extend(full_frame);
        }
        Ok(rendered)
    }

    fn pinned(&self, frame_ref: FrameRef) -> &PinnedFrames {
        &self.snapshot.pinned[frame_ref.screen].1
    }

    fn deny_check(&self, frame_ref: FrameRef) -> DenyCheck {
        let (screen, pinned) = &self.snapshot.pinned[frame_ref.screen];
        self.text.deny_check(screen, pinned.decodable(frame_ref.frame), &self.epoch)
    }

    fn full_frame(&self, frame_ref: FrameRef, picture: &Picture) -> FullFrame {
        let area = picture.content_area();
        let scale = (MAX_FRAME_PIXELS / area.size().area() as f64).sqrt().min(1.0);
        let reduced = picture.resized(area, area.size().scaled(scale));
        let image = reduced.encode(ImageFormat::Jpeg);
        let deny_check = self.deny_check(frame_ref);
        let image_url = self.image_cache.insert(image.clone(), deny_check.clone(), &self.cancel);
        let frames = frame_ref.frame..frame_ref.frame + 1;
        let citation = self.citation(frame_ref.screen, frames, CitationKind::Frame, area, image_url);

        let (screen, pinned) = &self.snapshot.pinned[frame_ref.screen];
        let image = if frame_ref.frame == pinned.last_number() {
            let ocr = self.text.ocr.clone();
            let native = pinned.last().clone();
            let reading = async move {
                let grey = tokio::task::spawn_blocking(move || native.read_luma(|luma| luma.to_grey()));
                Some(ocr.read(grey.await.ok()?.ok()?).await.ok()?.text())
            };
            let label = format!("Screen '{screen}', its last picture");
            ModelImage { label, kind: ModelImageKind::Endpoint, image, ocr: LazyOcr::new(reading) }
        } else {
            let label = format!("Screen '{screen}', {} before its last picture", citation.ago);
            ModelImage { label, kind: ModelImageKind::Frame, image, ocr: LazyOcr::ready(None) }
        };
        FullFrame {
            frame_ref,
            rendered: RenderedImage { image, citation },
            deny_check,
            thumbnail: Arc::new(Thumbnail::new(&reduced)),
        }
    }

    fn finding(
        &self,
        planned: &PlannedMoment,
        picture: &Picture,
        full_frame: Option<&FullFrame>,
    ) -> Option<(MomentFinding, PendingOcr)> {
        let PlannedMoment { frame_ref, moment, .. } = planned;
        let area = moment.region.expanded(CROP_MARGIN, picture.size());
        let crop = planned.cropped.then(|| picture.crop(area)).flatten();
        let format = if area.size().area() <= MAX_PNG_PIXELS { ImageFormat::Png } else { ImageFormat::Jpeg };
        let image = crop.as_ref().map(|crop| crop.encode(format));
        let deny_check = full_frame.map_or_else(|| self.deny_check(*frame_ref), |it| it.deny_check.clone());
        let image_url = match &image {
            Some(image) => self.image_cache.insert(image.clone(), deny_check.clone(), &self.cancel),
            None => full_frame?.rendered.citation.image_url.clone(),
        };
        let frames = moment.frames.clone();
        let citation =
            self.citation(frame_ref.screen, frames, CitationKind::Moment, moment.region, image_url);
        let label = format!(
            "Screen '{}', close-up of what appeared {} before its last picture, for {}",
            citation.screen, citation.ago, citation.duration
        );
        let finding = MomentFinding {
            citation,
            frames: moment.frames.len() as u32,
            still_showing: moment.frames.end > self.pinned(*frame_ref).last_number(),
            already_showing: moment.frames.start == 0,
            score: moment.score,
            deny_check,
            // The crop's text goes into the tool's result, where every model reads it.
            crop: image.map(|image| ModelImage {
                label,
                kind: ModelImageKind::Crop,
                image,
                ocr: LazyOcr::ready(None),
            }),
        };
        Some((finding, crop.map(|crop| (crop.to_grey(), moment.region.relative_to(area)))))
    }

    fn citation(
        &self,
        screen: usize,
        frames: std::ops::Range<u32>,
        kind: CitationKind,
        region: Rect,
        image_url: String,
    ) -> Citation {
        let coverage = &self.snapshot.coverage;
        let (name, pinned) = &self.snapshot.pinned[screen];
        Citation {
            snapshot_id: coverage.snapshot_id,
            kind,
            ago: Seconds(pinned.ago(frames.start)),
            age: Seconds(coverage.taken - pinned.frame(frames.start).meta.at),
            duration: Seconds(pinned.duration(frames.start, frames.end)),
            ..frame_citation(name, region, image_url)
        }
    }
}

/// Cites a lone frame. The caller fills in its times and its text.
pub fn frame_citation(screen: &ScreenName, region: Rect, image_url: String) -> Citation {
    Citation {
        snapshot_id: Uuid::new_v4(),
        screen: screen.clone(),
        kind: CitationKind::Frame,
        ago: Seconds::default(),
        age: Seconds::default(),
        duration: Seconds::default(),
        region,
        text: String::new(),
        doubtful: Vec::new(),
        image_url,
    }
}

/// Puts all the frames in one image, each under its time.
pub fn mosaic(full_frames: &[FullFrame]) -> ModelImage {
    let panels = full_frames.iter().map(|full_frame| {
        let Citation { screen, ago, .. } = &full_frame.rendered.citation;
        (format!("-{ago}  {screen}"), &*full_frame.thumbnail)
    });
    ModelImage {
        label: "Overview: each panel is captioned with its time before its screen's last picture".into(),
        kind: ModelImageKind::Mosaic,
        image: picture::mosaic(panels).encode(ImageFormat::Jpeg),
        ocr: LazyOcr::ready(None),
    }
}
