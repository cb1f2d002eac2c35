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
use protocol::{Citation, CitationKind, Rect, Seconds};
use tokio_util::sync::CancellationToken;

use super::findings::{Finding, ReplayFindings};
use super::image_cache::{ImageCache, LazyImage};
use super::plan::{Budget, FrameRef, Framing, RenderPlan};
use super::snapshot::Snapshot;

/// Larger crops are often video, which PNG cannot compress.
const MAX_PNG_PIXELS: u64 = 300_000;

/// An image for the model, with its citation for the user.
#[derive(Debug, Clone)]
pub struct RenderedImage {
    pub image: ModelImage,
    pub citation: Citation,
}

#[derive(Debug, Clone)]
pub struct FullFrame {
    pub rendered: RenderedImage,
    pub deny_check: DenyCheck,
    frame_ref: FrameRef,
}

impl FullFrame {
    pub fn is_first(&self) -> bool {
        self.frame_ref.frame == 0
    }

    pub fn is_last(&self) -> bool {
        self.rendered.image.kind == ModelImageKind::Endpoint
    }
}

/// The findings of a snapshot, with the images that go to a model.
pub struct Rendered {
    pub findings: ReplayFindings,
    /// The frames are sorted by screen and then by time.
    pub full_frames: Vec<FullFrame>,
    /// Its frames are those of moments, which have passed the deny list.
    pub mosaic: Option<ModelImage>,
    /// The crops, by the place of their moment in the findings.
    pub crops: BTreeMap<usize, RenderedImage>,
}

/// The images that are made from one frame.
struct FrameImages {
    full_frame: Option<FullFrame>,
    /// A panel of the mosaic, with its caption.
    panel: Option<(String, Thumbnail)>,
    crops: Vec<(usize, RenderedImage)>,
}

/// Renders one snapshot. Its methods block, and take CPU time.
pub struct Renderer {
    pub snapshot: Snapshot,
    pub image_cache: Arc<ImageCache>,
    pub text: Arc<ScreenText>,
    /// Only a pause cancels this token, since a deny check may run after the rest of the work has ended.
    pub epoch: CaptureEpoch,
    pub cancel: CancellationToken,
    pub budget: Budget,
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
        framing: Framing,
        last_frames: &[FullFrame],
    ) -> Result<Rendered, CaptureError> {
        let moments = Vec::from_iter(findings.moments.iter().map(|it| (it.screen, &it.found)));
        let plan = RenderPlan::new(&self.fixed_frames(&findings, framing), &moments, framing, self.budget);
        let frame_refs: BTreeSet<_> =
            plan.crops.iter().map(|it| it.1).chain(plan.frames.iter().copied()).collect();
        let frame_refs = Vec::from_iter(frame_refs);
        let gops =
            frame_refs.chunk_by(|a, b| a.screen == b.screen && self.pinned(*a).in_same_gop(a.frame, b.frame));

        let parts = parallel_map(gops, |gop| self.render_gop(gop, &plan, &findings.moments, last_frames));
        let mut rendered =
            Rendered { findings, full_frames: Vec::new(), mosaic: None, crops: BTreeMap::new() };
        let mut panels = Vec::new();
        for part in parts {
            for FrameImages { full_frame, panel, crops } in part? {
                rendered.full_frames.extend(full_frame);
                panels.extend(panel);
                rendered.crops.extend(crops);
            }
        }
        rendered.mosaic = (!panels.is_empty()).then(|| mosaic(&panels));
        Ok(rendered)
    }

    /// Returns the frames of the time that is asked for, or else those ends of the window that differ.
    fn fixed_frames(&self, findings: &ReplayFindings, framing: Framing) -> Vec<FrameRef> {
        if framing == Framing::Requested {
            let asked = findings.screens.iter();
            return asked.map(|it| FrameRef { screen: it.screen, frame: it.found.clearest }).collect();
        }
        let screens = 0..self.snapshot.pinned.len();
        let last = |screen: usize| FrameRef { screen, frame: self.snapshot.pinned[screen].1.last_number() };
        let changed = screens.clone().filter(|&screen| !self.snapshot.ends_as_it_began(screen));
        screens.map(last).chain(changed.map(|screen| FrameRef { screen, frame: 0 })).collect()
    }

    /// Renders `frame_refs`, which must be in order and within one GOP.
    fn render_gop(
        &self,
        frame_refs: &[FrameRef],
        plan: &RenderPlan,
        moments: &[Finding],
        last_frames: &[FullFrame],
    ) -> Result<Vec<FrameImages>, CaptureError> {
        let end = *frame_refs.last().expect("a chunk is never empty");
        let mut decode = self.pinned(end).decoder_through(end.frame, &self.cancel);
        let render = |&frame_ref: &FrameRef| {
            let mut full_frame = last_frames.iter().find(|it| it.frame_ref == frame_ref).cloned();
            let mut cropped = plan.crops.iter().filter(|it| it.1 == frame_ref).peekable();
            let (mut panel, mut crops) = (None, Vec::new());
            if full_frame.is_none() || cropped.peek().is_some() {
                let picture = decode(frame_ref.frame)?;
                if full_frame.is_none() && plan.frames.contains(&frame_ref) {
                    full_frame = Some(self.full_frame(frame_ref, &picture));
                }
                panel = plan.panels.contains(&frame_ref).then(|| self.panel(frame_ref, &picture));
                crops.extend(cropped.map(|&(at, _)| (at, self.close_up(&moments[at], &picture))));
            }
            Ok(FrameImages { full_frame, panel, crops })
        };
        frame_refs.iter().map(render).collect()
    }

    fn pinned(&self, frame_ref: FrameRef) -> &PinnedFrames {
        &self.snapshot.pinned[frame_ref.screen].1
    }

    fn panel(&self, frame_ref: FrameRef, picture: &Picture) -> (String, Thumbnail) {
        let (screen, pinned) = &self.snapshot.pinned[frame_ref.screen];
        (format!("-{}  {screen}", Seconds(pinned.ago(frame_ref.frame))), Thumbnail::new(picture))
    }

    fn deny_check(&self, frame_ref: FrameRef) -> DenyCheck {
        let (screen, pinned) = &self.snapshot.pinned[frame_ref.screen];
        self.text.deny_check(screen, pinned.decodable(frame_ref.frame), &self.epoch)
    }

    fn full_frame(&self, frame_ref: FrameRef, picture: &Picture) -> FullFrame {
        let (area, reduced) = reduce(picture, self.budget);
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
            ModelImage {
                label,
                kind: ModelImageKind::Endpoint,
                image,
                area: Some(area),
                ocr: LazyOcr::new(reading),
            }
        } else {
            let label = format!("Screen '{screen}', {} before its last picture", citation.ago);
            ModelImage {
                label,
                kind: ModelImageKind::Frame,
                image,
                area: Some(area),
                ocr: LazyOcr::ready(None),
            }
        };
        FullFrame { rendered: RenderedImage { image, citation }, deny_check, frame_ref }
    }

    fn close_up(&self, Finding { citation, deny_check, .. }: &Finding, picture: &Picture) -> RenderedImage {
        let image = crop(picture, citation.region);
        let image_url = self.image_cache.insert(image.clone(), deny_check.clone(), &self.cancel);
        let label = format!(
            "Screen '{}', close-up of what appeared {} before its last picture, for {}",
            citation.screen, citation.ago, citation.duration
        );
        let area = Some(citation.region.expanded(CROP_MARGIN, picture.size()));
        RenderedImage {
            // The crop's text goes into the tool's result, where every model reads it.
            image: ModelImage { label, kind: ModelImageKind::Crop, image, area, ocr: LazyOcr::ready(None) },
            citation: Citation { image_url, ..citation.clone() },
        }
    }
}

pub fn render_lazy(image: &LazyImage, cancel: &CancellationToken) -> Result<EncodedImage, CaptureError> {
    let picture = image.frame.decode(cancel)?.to_picture()?;
    let whole = || reduce(&picture, Budget::FINAL).1.encode(ImageFormat::Jpeg);
    Ok(image.region.map_or_else(whole, |region| crop(&picture, region)))
}

/// Returns the part of a frame between its black bars, and that part at a size for a model.
fn reduce(picture: &Picture, budget: Budget) -> (Rect, Picture) {
    let area = picture.content_area();
    let scale = (f64::from(budget.frame_pixels) / area.size().area() as f64).sqrt().min(1.0);
    (area, picture.resized(area, area.size().scaled(scale)))
}

fn crop(picture: &Picture, region: Rect) -> EncodedImage {
    let crop = picture.crop(region.expanded(CROP_MARGIN, picture.size()));
    let crop = crop.as_ref().unwrap_or(picture);
    crop.encode(if crop.size().area() <= MAX_PNG_PIXELS { ImageFormat::Png } else { ImageFormat::Jpeg })
}

/// Puts the panels in one image, each under its time.
fn mosaic(panels: &[(String, Thumbnail)]) -> ModelImage {
    let panels = panels.iter().map(|(caption, thumbnail)| (caption.clone(), thumbnail));
    ModelImage {
        label: "Overview: each panel is captioned with its time before its screen's last picture".into(),
        kind: ModelImageKind::Mosaic,
        area: None,
        image: picture::mosaic(panels).encode(ImageFormat::Jpeg),
        ocr: LazyOcr::ready(None),
    }
}
