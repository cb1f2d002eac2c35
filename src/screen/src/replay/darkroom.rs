//! Making the pictures of a snapshot: reduced frames, and crops at their native size.

use std::collections::BTreeSet;
use std::sync::Arc;

use base::blocking::shared_out;
use base::evidence::{Clearance, Exhibit, ExhibitKind, Wording};
use base::picture;
use base::picture::{Format, Picture, Thumbnail};
use capture::change::CROP_MARGIN;
use capture::screen_text::ScreenText;
use capture::{Footage, ReplayError, change};
use image::GrayImage;
use protocol::{Entry, EntryKind, Rect, Seconds};
use tokio_util::sync::CancellationToken;

use super::gallery::Gallery;
use super::plan::{Chosen, Place, Plan};
use super::snapshot::Snapshot;

/// About 900 tokens to a vision model. Reading is left to the crops.
const FRAME_PIXELS: f64 = 1280.0 * 720.0;
/// Larger crops are often video, which PNG cannot compress.
const MOST_PNG_PIXELS: u64 = 300_000;

/// A picture, for the model and for the user.
#[derive(Debug, Clone)]
pub struct Print {
    pub exhibit: Exhibit,
    pub entry: Entry,
}

impl Print {
    pub fn is_endpoint(&self) -> bool {
        self.exhibit.kind == ExhibitKind::Endpoint
    }
}

/// A whole frame.
#[derive(Debug, Clone)]
pub struct Still {
    pub place: Place,
    pub print: Print,
    pub clearance: Clearance,
    thumbnail: Arc<Thumbnail>,
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub entry: Entry,
    pub frames: u32,
    /// Whether it lasted to the snapshot's last picture.
    pub still_showing: bool,
    /// Whether it was there from the first, so that it may be older than it seems.
    pub already_showing: bool,
    pub score: f32,
    pub crop: Option<Exhibit>,
    pub clearance: Clearance,
}

/// A crop's pixels, and the changed region within them.
pub type Unread = Option<(GrayImage, Rect)>;

#[derive(Default)]
pub struct Developed {
    /// By screen, then by time.
    pub stills: Vec<Still>,
    /// Best first; none if the screens were still.
    pub findings: Vec<(Finding, Unread)>,
}

/// All of it blocks, and takes CPU time.
pub struct Darkroom {
    pub snapshot: Snapshot,
    pub gallery: Arc<Gallery>,
    pub text: Arc<ScreenText>,
    /// Cancelled by a pause. A clearance may be asked for after the rest of the work has ended.
    pub period: CancellationToken,
    pub cancel: CancellationToken,
}

impl Darkroom {
    /// Each screen's last picture.
    pub fn endpoints(&self) -> Result<Vec<Still>, ReplayError> {
        let places = self
            .snapshot
            .footage
            .iter()
            .enumerate()
            .map(|(screen, (_, footage))| Place { screen, frame: footage.last_number() });
        places.map(|place| Ok(self.still(place, &self.footage(place).last().to_picture()?))).collect()
    }

    /// Chooses the moments and makes their pictures. `endpoints` are used again as they are.
    pub fn develop(&self, endpoints: &[Still], most_moments: usize) -> Result<Developed, ReplayError> {
        let screens = self
            .snapshot
            .footage
            .iter()
            .map(|(_, footage)| (footage.last_number(), change::choose(&footage.runs(), most_moments)));
        let plan = Plan::new(screens.collect(), most_moments);
        let places: BTreeSet<_> =
            plan.moments.iter().map(|chosen| chosen.place).chain(plan.frames.iter().copied()).collect();
        let places = Vec::from_iter(places);
        let passes =
            places.chunk_by(|a, b| a.screen == b.screen && self.footage(*a).leads_to(a.frame, b.frame));

        let mut developed = Developed::default();
        for part in shared_out(passes, |pass| self.develop_pass(pass, &plan, endpoints)) {
            let Developed { stills, findings } = part?;
            developed.stills.extend(stills);
            developed.findings.extend(findings);
        }
        developed.findings.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
        Ok(developed)
    }

    /// Each of `places` leads to the next.
    fn develop_pass(
        &self,
        places: &[Place],
        plan: &Plan,
        endpoints: &[Still],
    ) -> Result<Developed, ReplayError> {
        let end = *places.last().expect("a chunk is never empty");
        let mut picture_of = self.footage(end).pass_to(end.frame, &self.cancel);
        let mut developed = Developed::default();
        for &place in places {
            let endpoint = endpoints.iter().find(|endpoint| endpoint.place == place).cloned();
            if endpoint.is_some() && plan.moments.iter().all(|chosen| chosen.place != place) {
                developed.stills.extend(endpoint);
                continue;
            }
            let picture = picture_of(place.frame)?;
            let still =
                endpoint.or_else(|| plan.frames.contains(&place).then(|| self.still(place, &picture)));
            for chosen in plan.moments.iter().filter(|chosen| chosen.place == place) {
                developed.findings.extend(self.finding(chosen, &picture, still.as_ref()));
            }
            developed.stills.extend(still);
        }
        Ok(developed)
    }

    fn footage(&self, place: Place) -> &Footage {
        &self.snapshot.footage[place.screen].1
    }

    fn clearance(&self, place: Place) -> Clearance {
        let (screen, footage) = &self.snapshot.footage[place.screen];
        self.text.clearance(screen, footage.pick(place.frame), &self.period)
    }

    fn still(&self, place: Place, picture: &Picture) -> Still {
        let area = picture.between_bars();
        let scale = (FRAME_PIXELS / area.size().area() as f64).sqrt().min(1.0);
        let reduced = picture.resized(area, area.size().scaled(scale));
        let image = reduced.encode(Format::Jpeg);
        let image_url = self.gallery.hang(image.clone(), &self.cancel);
        let entry = self.entry(place.screen, place.frame..place.frame + 1, EntryKind::Frame, area, image_url);

        let (screen, footage) = &self.snapshot.footage[place.screen];
        let exhibit = if place.frame == footage.last_number() {
            let (ocr, native) = (self.text.ocr.clone(), footage.last().clone());
            let reading = async move {
                let grey = tokio::task::spawn_blocking(move || native.read_luma(|luma| luma.to_grey()));
                Some(ocr.read(grey.await.ok()?.ok()?).await.ok()?.text())
            };
            let label = format!("Screen '{screen}', its last picture");
            Exhibit { label, kind: ExhibitKind::Endpoint, image, wording: Wording::on_demand(reading) }
        } else {
            let label = format!("Screen '{screen}', {} before its last picture", entry.ago);
            Exhibit { label, kind: ExhibitKind::Frame, image, wording: Wording::known(None) }
        };
        Still {
            place,
            print: Print { exhibit, entry },
            clearance: self.clearance(place),
            thumbnail: Arc::new(Thumbnail::of(&reduced)),
        }
    }

    fn finding(
        &self,
        chosen: &Chosen,
        picture: &Picture,
        still: Option<&Still>,
    ) -> Option<(Finding, Unread)> {
        let (Chosen { place, moment, .. }, size) = (chosen, picture.size());
        let area = moment.region.grown(CROP_MARGIN, size);
        let crop = chosen.cropped.then(|| picture.crop(area)).flatten();
        let format = if area.size().area() <= MOST_PNG_PIXELS { Format::Png } else { Format::Jpeg };
        let image = crop.as_ref().map(|crop| crop.encode(format));
        let image_url = match &image {
            Some(image) => self.gallery.hang(image.clone(), &self.cancel),
            None => still?.print.entry.image_url.clone(),
        };
        let entry =
            self.entry(place.screen, moment.frames.clone(), EntryKind::Moment, moment.region, image_url);
        let label = format!(
            "Screen '{}', close-up of what appeared {} before its last picture, for {}",
            entry.screen, entry.ago, entry.duration
        );
        let finding = Finding {
            entry,
            frames: moment.frames.len() as u32,
            still_showing: moment.frames.end > self.footage(*place).last_number(),
            already_showing: moment.frames.start == 0,
            score: moment.score,
            clearance: still.map_or_else(|| self.clearance(*place), |still| still.clearance.clone()),
            // Its text goes into the tool's result, where every model reads it.
            crop: image.map(|image| Exhibit {
                label,
                kind: ExhibitKind::Crop,
                image,
                wording: Wording::known(None),
            }),
        };
        Some((finding, crop.map(|crop| (crop.grey(), moment.region.relative_to(area)))))
    }

    fn entry(
        &self,
        screen: usize,
        frames: std::ops::Range<u32>,
        kind: EntryKind,
        region: Rect,
        image_url: String,
    ) -> Entry {
        let (coverage, (name, footage)) = (&self.snapshot.coverage, &self.snapshot.footage[screen]);
        Entry {
            snapshot_id: coverage.snapshot_id,
            screen: name.clone(),
            kind,
            ago: Seconds(footage.ago(frames.start)),
            age: Seconds(coverage.taken - footage.frame(frames.start).capture.at),
            duration: Seconds(footage.duration(frames.start, frames.end)),
            region,
            text: String::new(),
            doubtful: Vec::new(),
            image_url,
        }
    }
}

/// All the frames on one sheet, each under its time.
pub fn mosaic(stills: &[Still]) -> Exhibit {
    let panels = stills.iter().map(|still| {
        let Entry { screen, ago, .. } = &still.print.entry;
        (format!("-{ago}  {screen}"), &*still.thumbnail)
    });
    Exhibit {
        label: "Overview: each panel is captioned with its time before its screen's last picture".into(),
        kind: ExhibitKind::Mosaic,
        image: picture::mosaic(panels).encode(Format::Jpeg),
        wording: Wording::known(None),
    }
}
