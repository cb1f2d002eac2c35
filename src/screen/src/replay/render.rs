//! Renders the images of a snapshot: reduced frames, and crops at their native size.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base::blocking::parallel_map;
use base::evidence::{DenyCheck, LazyOcr, ModelImage, ModelImageKind};
use base::privacy::CaptureEpoch;
use capture::change::CROP_MARGIN;
use capture::screen_text::ScreenText;
use capture::{CaptureError, PinnedFrames};
use picture::{EncodedImage, ImageFormat, Picture, Thumbnail};
use protocol::{Citation, CitationKind, Rect};
use tokio_util::sync::CancellationToken;

use super::findings::{Finding, ReplayFindings};
use super::image_cache::{ImageCache, LazyImage};
use super::plan::{FrameRef, RenderPlan};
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

/// The findings of a snapshot, with the images that go to a model.
pub struct Rendered {
    pub findings: ReplayFindings,
    /// The frames are sorted by screen and then by time.
    pub full_frames: Vec<FullFrame>,
    /// The crops, by the place of their moment in the findings.
    pub crops: Crops,
}

type Crops = BTreeMap<usize, RenderedImage>;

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

    /// Renders the images of the findings. `last_frames` are reused as they are.
    pub fn render(
        &self,
        findings: ReplayFindings,
        last_frames: &[FullFrame],
    ) -> Result<Rendered, CaptureError> {
        let screens = self.snapshot.pinned.iter().enumerate();
        let lasts =
            screens.clone().map(|(screen, (_, pinned))| FrameRef { screen, frame: pinned.last_number() });
        let asked =
            findings.screens.iter().map(|it| FrameRef { screen: it.screen, frame: it.found.clearest });
        let firsts = screens.map(|(screen, _)| FrameRef { screen, frame: 0 });
        let moments = Vec::from_iter(findings.moments.iter().map(|it| (it.screen, &it.found)));
        let plan = RenderPlan::new(lasts.chain(asked).chain(firsts), &moments);
        let frame_refs: BTreeSet<_> =
            plan.crops.iter().map(|it| it.1).chain(plan.frames.iter().copied()).collect();
        let frame_refs = Vec::from_iter(frame_refs);
        let gops =
            frame_refs.chunk_by(|a, b| a.screen == b.screen && self.pinned(*a).in_same_gop(a.frame, b.frame));

        let parts = parallel_map(gops, |gop| self.render_gop(gop, &plan, &findings.moments, last_frames));
        let mut rendered = Rendered { findings, full_frames: Vec::new(), crops: Crops::new() };
        for part in parts {
            let (full_frames, crops) = part?;
            rendered.full_frames.extend(full_frames);
            rendered.crops.extend(crops);
        }
        Ok(rendered)
    }

    /// Renders `frame_refs`, which must be in order and within one GOP.
    fn render_gop(
        &self,
        frame_refs: &[FrameRef],
        plan: &RenderPlan,
        moments: &[Finding],
        last_frames: &[FullFrame],
    ) -> Result<(Vec<FullFrame>, Crops), CaptureError> {
        let end = *frame_refs.last().expect("a chunk is never empty");
        let mut decode = self.pinned(end).decoder_through(end.frame, &self.cancel);
        let (mut full_frames, mut crops) = (Vec::new(), Crops::new());
        for &frame_ref in frame_refs {
            let last_frame = last_frames.iter().find(|last_frame| last_frame.frame_ref == frame_ref).cloned();
            let cropped = Vec::from_iter(plan.crops.iter().filter(|it| it.1 == frame_ref).map(|it| it.0));
            if last_frame.is_some() && cropped.is_empty() {
                full_frames.extend(last_frame);
                continue;
            }
            let picture = decode(frame_ref.frame)?;
            let is_planned = plan.frames.contains(&frame_ref);
            full_frames
                .extend(last_frame.or_else(|| is_planned.then(|| self.full_frame(frame_ref, &picture))));
            crops.extend(cropped.into_iter().map(|at| (at, self.close_up(&moments[at], &picture))));
        }
        Ok((full_frames, crops))
    }

    fn pinned(&self, frame_ref: FrameRef) -> &PinnedFrames {
        &self.snapshot.pinned[frame_ref.screen].1
    }

    fn deny_check(&self, frame_ref: FrameRef) -> DenyCheck {
        let (screen, pinned) = &self.snapshot.pinned[frame_ref.screen];
        self.text.deny_check(screen, pinned.decodable(frame_ref.frame), &self.epoch)
    }

    fn full_frame(&self, frame_ref: FrameRef, picture: &Picture) -> FullFrame {
        let (area, reduced) = reduce(picture);
        let image = reduced.encode(ImageFormat::Jpeg);
        let deny_check = self.deny_check(frame_ref);
        let image_url = self.image_cache.insert(image.clone(), deny_check.clone(), &self.cancel);
        let frames = frame_ref.frame..frame_ref.frame + 1;
        let citation = Citation {
            image_url,
            ..self.snapshot.citation(frame_ref.screen, &frames, CitationKind::Frame, area)
        };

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

    fn close_up(&self, Finding { citation, deny_check, .. }: &Finding, picture: &Picture) -> RenderedImage {
        let image = crop(picture, citation.region);
        let image_url = self.image_cache.insert(image.clone(), deny_check.clone(), &self.cancel);
        let label = format!(
            "Screen '{}', close-up of what appeared {} before its last picture, for {}",
            citation.screen, citation.ago, citation.duration
        );
        RenderedImage {
            // The crop's text goes into the tool's result, where every model reads it.
            image: ModelImage { label, kind: ModelImageKind::Crop, image, ocr: LazyOcr::ready(None) },
            citation: Citation { image_url, ..citation.clone() },
        }
    }
}

pub fn render_lazy(image: &LazyImage, cancel: &CancellationToken) -> Result<EncodedImage, CaptureError> {
    let picture = image.frame.decode(cancel)?.to_picture()?;
    Ok(image.region.map_or_else(|| reduce(&picture).1.encode(ImageFormat::Jpeg), |it| crop(&picture, it)))
}

/// Returns the part of a frame between its black bars, and that part at a size for a model.
fn reduce(picture: &Picture) -> (Rect, Picture) {
    let area = picture.content_area();
    let scale = (MAX_FRAME_PIXELS / area.size().area() as f64).sqrt().min(1.0);
    (area, picture.resized(area, area.size().scaled(scale)))
}

fn crop(picture: &Picture, region: Rect) -> EncodedImage {
    let crop = picture.crop(region.expanded(CROP_MARGIN, picture.size()));
    let crop = crop.as_ref().unwrap_or(picture);
    crop.encode(if crop.size().area() <= MAX_PNG_PIXELS { ImageFormat::Png } else { ImageFormat::Jpeg })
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
