//! Finds the coordinates in which a model points, by having it click a disc at a known place.
//!
//! Models are trained to one convention and keep to it whatever a prompt says. Qwen3-VL counts from 0 to 1000
//! along each side, and Qwen2.5-VL counts the picture's pixels.

use std::fmt;

use base::evidence::{LazyOcr, ModelImage, ModelImageKind};
use picture::{ImageFormat, Picture};
use protocol::Size;
use protocol::status::HostRole;
pub use protocol::status::PointingSpace;
use serde_json::json;

use crate::error::ModelError;
use crate::host::Host;
use crate::message::{Message, Priority, Prompt, Reply, ToolCall, ToolSpec};
use crate::models::{Hosts, Models};
use crate::stream::TextSink;

/// This is 576 tokens for Qwen3-VL, which leaves most of a task's step to the screen's text.
const MAX_PICTURE_PIXELS: f64 = 1024.0 * 576.0;
/// The hosts of Qwen2.5-VL and UI-TARS stretch a picture to whole patches, and the model counts the new pixels.
const PATCH_SIDE: u32 = 28;
const THOUSANDTHS: Size = Size { width: 1000, height: 1000 };
const TRIAL_SCREEN: Size = Size { width: 1920, height: 1080 };
/// These lie low in the picture, where the spaces differ by many radii.
const DISC_CENTRES: [[u32; 2]; 2] = [[1570, 860], [430, 520]];
const DISC_RADIUS: f64 = 50.0;

/// Maps between a screen's pixels and the coordinates that a model reads and writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Coordinates {
    screen: Size,
    /// The model's coordinates of the screen's far corner.
    pub extent: Size,
    /// The model is shown the screen at this size.
    pub picture: Size,
}

impl Coordinates {
    pub fn new(space: PointingSpace, screen: Size) -> Self {
        let shrunk = screen.scaled((MAX_PICTURE_PIXELS / screen.area() as f64).sqrt().min(1.0));
        let patches = |length: u32| (length / PATCH_SIDE).max(1) * PATCH_SIDE;
        let in_patches = Size { width: patches(shrunk.width), height: patches(shrunk.height) };
        let (extent, picture) = match space {
            PointingSpace::Pixels => (in_patches, in_patches),
            PointingSpace::Thousandths => (THOUSANDTHS, shrunk),
            PointingSpace::NoVision | PointingSpace::Unknown => (screen, shrunk),
        };
        Self { screen, extent, picture }
    }

    pub fn to_model(self, pixel: [u32; 2]) -> [u32; 2] {
        rescale(pixel.map(f64::from), self.screen, self.extent)
    }

    /// Returns `None` for a place off the screen. The far edges count as on it, since a model may write 1000.
    pub fn to_screen(self, [x, y]: [f64; 2]) -> Option<[u32; 2]> {
        let is_within = |value, length: u32| (0.0..=f64::from(length)).contains(&value);
        (is_within(x, self.extent.width) && is_within(y, self.extent.height))
            .then(|| rescale([x, y], self.extent, self.screen))
    }
}

/// Returns the cell of the grid `to` that holds the middle of a cell of the grid `from`.
fn rescale([x, y]: [f64; 2], from: Size, to: Size) -> [u32; 2] {
    let along = |value: f64, from: u32, to: u32| {
        (((value + 0.5) * f64::from(to) / f64::from(from)) as u32).min(to.saturating_sub(1))
    };
    [along(x, from.width, to.width), along(y, from.height, to.height)]
}

/// How the model that answers now points.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pointing {
    pub space: PointingSpace,
    /// The space is from the host's `pointing` key, and was not tried.
    pub is_configured: bool,
    pub role: HostRole,
}

impl fmt::Display for Pointing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_configured { "is set to point" } else { "points" };
        match self.space {
            PointingSpace::Pixels => write!(f, "the model {verb} in the picture's pixels"),
            PointingSpace::Thousandths => write!(f, "the model {verb} from 0 to 1000"),
            PointingSpace::NoVision => f.write_str("the model cannot see, so it points by the screen's text"),
            PointingSpace::Unknown => f.write_str("the model missed a shape, so it may point only at text"),
        }
    }
}

impl Models {
    /// Returns how the model that would answer now points. The first time for each model, that takes two calls.
    pub async fn pointing(&self) -> Result<Pointing, ModelError> {
        let hosts = self.hosts()?;
        match (hosts.pointing(&hosts.chat).await, &hosts.fallback) {
            (Err(error), Some(fallback)) => hosts.pointing(fallback).await.or(Err(error)),
            (outcome, _) => outcome,
        }
    }

    /// Asks the chat host which model it has. One that was restarted between two calls gives no sign of a new one.
    pub async fn refresh(&self) {
        if let Ok(hosts) = self.hosts() {
            // The next call reports a failure.
            let _ = hosts.chat.probe().await;
        }
    }
}

impl Hosts {
    async fn pointing(&self, host: &Host) -> Result<Pointing, ModelError> {
        let model = host.capabilities().await?;
        let space = match host.known_pointing(&model) {
            Some(space) => space,
            None => {
                let space = self.try_pointing(host).await?;
                tracing::info!(host = %host.config.url, model = model.name, %space, "tried the model's pointing");
                host.record_pointing(model.name, space);
                // The trial may have shown that the model cannot see.
                host.known_pointing(&host.capabilities().await?).unwrap_or(PointingSpace::Unknown)
            }
        };
        Ok(Pointing { space, is_configured: host.config.pointing == Some(space), role: host.role })
    }

    /// Returns the space in which the model hits every disc.
    async fn try_pointing(&self, host: &Host) -> Result<PointingSpace, ModelError> {
        let mut spaces = vec![PointingSpace::Pixels, PointingSpace::Thousandths];
        for centre in DISC_CENTRES {
            let answer = match self.ask(host, &trial_prompt(centre), &mut TextSink::new(&mut |_| {})).await {
                Ok(reply) => named_point(&reply),
                Err(error) if error.is_cut_off() => None,
                Err(error) => return Err(error),
            };
            let clicked = |space| Coordinates::new(space, TRIAL_SCREEN).to_screen(answer?);
            spaces.retain(|&space| clicked(space).is_some_and(|pixel| is_on_disc(pixel, centre)));
            if spaces.is_empty() {
                break;
            }
        }
        Ok(spaces.first().copied().unwrap_or(PointingSpace::Unknown))
    }
}

fn is_on_disc(pixel: [u32; 2], centre: [u32; 2]) -> bool {
    let [across, down] = [0, 1].map(|axis| f64::from(pixel[axis].abs_diff(centre[axis])));
    across.hypot(down) <= DISC_RADIUS
}

/// Shows the disc as a task is shown a screen. No unit is named, so the model uses its own.
fn trial_prompt(centre: [u32; 2]) -> Prompt {
    let coordinates = Coordinates::new(PointingSpace::Pixels, TRIAL_SCREEN);
    let size = coordinates.picture;
    let pixels = size.to_rect().points().flat_map(|(x, y)| {
        let on_screen = rescale([x, y].map(f64::from), size, TRIAL_SCREEN);
        if is_on_disc(on_screen, centre) { [220, 20, 20, 0] } else { [245; 4] }
    });
    let picture = Picture::from_rgbx(size, pixels.collect()).expect("there is a pixel for each point");
    let image = ModelImage {
        label: "The screen".into(),
        kind: ModelImageKind::Endpoint,
        image: picture.encode(ImageFormat::Png),
        area: None,
        ocr: LazyOcr::ready(None),
    };
    let look = ToolCall { id: "look00001".into(), name: "look".into(), arguments: "{}".into() };
    let number = json!({"type": "number"});
    let point = json!({"type": "object", "properties": {"x": number, "y": number}, "required": ["x", "y"]});
    Prompt {
        messages: vec![
            Message::User("Click the centre of the red disc on the screen.".into()),
            Message::Assistant { text: String::new(), calls: vec![look.clone()] },
            Message::Tool { call_id: look.id, content: "{}".into(), images: vec![image] },
        ],
        tools: vec![ToolSpec {
            name: "click",
            description: "Click the screen at x and y.",
            parameters: point,
        }],
        priority: Priority::Task,
    }
}

/// Reads a point, or the middle of a box, from a reply's call or else from its text.
fn named_point(reply: &Reply) -> Option<[f64; 2]> {
    let call = reply.calls.first();
    let arguments = call.map(ToolCall::parsed_arguments).unwrap_or_default();
    if let (Some(x), Some(y)) = (arguments["x"].as_f64(), arguments["y"].as_f64()) {
        return Some([x, y]);
    }
    let written = call.map_or(&reply.text, |call| &call.arguments);
    let words = written.split(|c: char| !(c.is_alphanumeric() || c == '.' || c == '_'));
    match Vec::from_iter(words.filter_map(|word| word.trim_end_matches('.').parse::<f64>().ok()))[..] {
        [x, y] => Some([x, y]),
        [left, top, right, bottom] => Some([left.midpoint(right), top.midpoint(bottom)]),
        _ => None,
    }
}
