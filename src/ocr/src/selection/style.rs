//! Measures an item's colours, and finds the bar or button behind it.

use picture::{Planes, Yuv};
use protocol::{Rect, Size};

/// Colours this close differ only by an encoder's noise.
pub const COLOUR_TOLERANCE: u8 = 5;
/// The pixels in one row of background may differ by this much.
const ROW_TOLERANCE: u8 = 10;
/// A shaded background stays this close to its median level behind one line.
const MAX_SHADING: u8 = 30;
/// An outline of less weight is an encoder's ringing.
pub const MIN_OUTLINE: u32 = 14;
const ROW_SAMPLES: usize = 24;
/// A backplate's edge is at most this many text heights away.
const MAX_PADDING: f32 = 2.2;

#[derive(Debug, Clone)]
pub struct Style {
    pub area: Rect,
    pub background: Yuv,
    pub foreground: Yuv,
    plate: Option<Backplate>,
    /// The colour of a thick line below the text, as under the open tab.
    pub underline: Option<Yuv>,
    /// The change in the background's luma over half the height of the text.
    shading: u8,
}

/// A patch of background with an edge above and below the text: a bar, a button or a field.
#[derive(Debug, Clone, Copy)]
pub struct Backplate {
    pub area: Rect,
    pub above: Yuv,
    pub below: Yuv,
    /// The weaker of the lines along those edges.
    pub outline: Stroke,
    /// The line along the upper edge, which is the only one that a sunken field has.
    pub top_line: Stroke,
}

#[derive(Debug, Clone, Copy)]
pub struct Stroke {
    pub colour: Yuv,
    /// The stroke's contrast to both sides, times its thickness.
    pub weight: u32,
}

struct BackplateEdge {
    /// The last row inside and the first that differs.
    rows: [u32; 2],
    beyond: Yuv,
    stroke: Stroke,
}

impl Style {
    /// Measures the text in `area`, which must lie within the picture and not be empty.
    pub fn measure(area: Rect, picture: &Planes) -> Self {
        let background = background(area, picture);
        let mut pixels = Vec::from_iter(samples(area).map(|(x, y)| picture.pixel(x, y)));
        pixels.sort_by_key(|pixel| pixel.luma().abs_diff(background.luma()));
        let foreground = median(&pixels[pixels.len() * 94 / 100..]);

        let reach = (area.height as f32 * MAX_PADDING) as u32;
        let inset = area.height / 7;
        let upwards = (area.y.saturating_sub(reach)..area.y + inset).rev();
        let downwards = area.bottom() - inset..(area.bottom() + reach).min(picture.size().height);
        let shading = shading(area, picture);
        let top = BackplateEdge::find(upwards, area, background, shading, picture);
        let bottom = BackplateEdge::find(downwards, area, background, shading, picture);
        // An underline touches the letters, and the rule below a row of tabs is thin or faint.
        let underline = bottom
            .as_ref()
            .filter(|edge| edge.stroke.weight >= 90 && edge.rows[1] > area.bottom() + inset)
            .map(|edge| edge.stroke.colour);
        let plate = top.zip(bottom).map(|(top, bottom)| Backplate::between(&top, &bottom, area, picture));
        Self { area, background, foreground, plate, underline, shading }
    }

    /// Returns the backplate, unless it is a whole pane, the space between two rules, or the text's own blur.
    pub fn backplate(&self) -> Option<&Backplate> {
        self.plate.as_ref().filter(|plate| {
            let step = plate.above.distance(self.background).min(plate.below.distance(self.background));
            let is_roomy =
                plate.area.width > self.area.width + 1 || !plate.is_tight_around(self) || step > 40;
            (step > COLOUR_TOLERANCE || plate.is_outlined())
                && is_roomy
                && plate.area.height <= 5 * self.area.height
        })
    }

    pub fn shares_background(&self, other: &Self) -> bool {
        self.background.distance(other.background) <= COLOUR_TOLERANCE
    }

    pub fn has_flat_background(&self) -> bool {
        self.shading < 2
    }

    pub fn is_inverse_of(&self, other: &Self) -> bool {
        self.is_light_on_dark() != other.is_light_on_dark()
    }

    pub fn contrast(&self) -> u8 {
        self.foreground.luma().abs_diff(self.background.luma())
    }

    fn is_light_on_dark(&self) -> bool {
        self.foreground.luma() > self.background.luma()
    }
}

impl BackplateEdge {
    /// Finds the first change of background in `rows`, skipping the rows that contain letters.
    fn find(
        rows: impl Iterator<Item = u32>,
        text: Rect,
        background: Yuv,
        shading: u8,
        picture: &Planes,
    ) -> Option<Self> {
        let rows = Vec::from_iter(rows);
        let mut inside = [(background, text.centre()[1]); 2];
        for (at, &y) in rows.iter().enumerate() {
            let (colour, is_even) = row_colour(picture, text, y);
            if !is_even {
                continue;
            }
            // An edge may be blurred over two rows, so the row before is no help.
            let (background, background_y) = inside[0];
            let drift = 3 * u32::from(shading) * y.abs_diff(background_y) / text.height;
            if u32::from(colour.distance(background)) <= u32::from(COLOUR_TOLERANCE) + drift {
                inside = [inside[1], (colour, y)];
                continue;
            }
            let thickest = 3 + text.height as usize / 8;
            let colours = rows[at..].iter().take(thickest + 1).map(|&y| row_colour(picture, text, y));
            // The next line's letters may begin at once.
            let colours = Vec::from_iter(colours.filter(|(_, is_even)| *is_even).map(|(colour, _)| colour));
            let beyond = *colours.last()?;
            // The bars of a few letters fill a row too.
            if (text.y..text.bottom()).contains(&y) && beyond.distance(background) <= COLOUR_TOLERANCE {
                continue;
            }
            let weight = |it: &Yuv| {
                let detour = u32::from(it.distance(background)) + u32::from(it.distance(beyond));
                detour.saturating_sub(background.distance(beyond).into()) / 2
            };
            let stroke = Stroke {
                colour: colours.iter().copied().max_by_key(weight)?,
                weight: colours.iter().map(weight).sum(),
            };
            let sharpest =
                (at..rows.len()).zip(&colours).take(2).max_by_key(|(_, it)| it.distance(background))?.0;
            return Some(Self { rows: [rows[at.saturating_sub(1)], rows[sharpest]], beyond, stroke });
        }
        None
    }

    /// Returns the last of `columns` that the edge reaches. Letters may touch it here and there.
    fn end(&self, columns: impl Iterator<Item = u32>, start: u32, max_gap: u32, picture: &Planes) -> u32 {
        let mut end = start;
        for x in columns {
            let [inside, outside] = self.rows.map(|y| picture.pixel(x, y));
            if x.abs_diff(end) > max_gap {
                break;
            } else if inside.distance(outside) > COLOUR_TOLERANCE / 2 {
                end = x;
            }
        }
        end
    }
}

impl Backplate {
    fn between(top: &BackplateEdge, bottom: &BackplateEdge, text: Rect, picture: &Planes) -> Self {
        let max_gap = 1 + text.height / 8;
        let ends = [top, bottom].map(|edge| {
            let left = edge.end((0..text.x).rev(), text.x, max_gap, picture);
            let right = edge.end(text.right()..picture.size().width, text.right(), max_gap, picture);
            Rect::from_edges(left, top.rows[1], right, bottom.rows[1])
        });
        let outline = std::cmp::min_by_key(top.stroke, bottom.stroke, |stroke| stroke.weight);
        Self {
            area: ends[0].intersection(ends[1]),
            above: top.beyond,
            below: bottom.beyond,
            outline,
            top_line: top.stroke,
        }
    }

    pub fn is_outlined(&self) -> bool {
        self.outline.weight >= MIN_OUTLINE
    }

    /// Returns whether the plate is lighter than its surroundings, and lies in the shadow of its upper edge.
    pub fn is_sunken(&self, style: &Style) -> bool {
        let is_shadow =
            self.top_line.weight >= 2 * MIN_OUTLINE && self.top_line.colour.luma() < self.above.luma();
        is_shadow && style.background.luma() > self.above.luma()
    }

    /// Returns whether the plate is barely higher than its text, like a bar in text mode.
    pub fn is_tight_around(&self, style: &Style) -> bool {
        3 * self.area.height <= 5 * style.area.height
    }

    /// A button fits its text, while a list's bar may be much wider.
    pub fn is_wide_for(&self, style: &Style) -> bool {
        self.area.width > style.area.width + 6 * style.area.height
    }

    /// Returns whether the colours above and below match. Those of a title bar or a status bar do not.
    pub fn is_surrounded(&self) -> bool {
        self.above.distance(self.below) <= 2 * COLOUR_TOLERANCE
    }

    pub fn lies_on(&self, background: Yuv) -> bool {
        self.above.distance(background).min(self.below.distance(background)) <= 2 * COLOUR_TOLERANCE
    }
}

fn samples(area: Rect) -> impl Iterator<Item = (u32, u32)> {
    area.points().step_by((area.size().area() / 1500) as usize | 1)
}

/// Estimates the commonest level. In a short or blurred word, the median lies between text and background.
fn background_luma(area: Rect, picture: &Planes) -> u8 {
    let mut levels = Vec::from_iter(samples(area).map(|at| picture.luma[at].0[0]));
    levels.sort_unstable();
    let middle = levels[levels.len() / 2];
    let third = levels.len() / 3;
    let (darkest, lightest) = (levels[0], levels[levels.len() - 1]);
    let is_background = |level: u8| level.abs_diff(middle) <= (lightest - darkest) / 2;
    let flat = levels
        .windows(third + 1)
        .find(|run| run[third] - run[0] <= COLOUR_TOLERANCE && is_background(run[0]));
    flat.map_or(middle, |run| run[third / 2])
}

/// The text's chroma bleeds into the background, so chroma is sampled as far as possible from the text.
fn background(area: Rect, picture: &Planes) -> Yuv {
    let luma = background_luma(area, picture);
    let ink_around = |(x, y): (u32, u32)| {
        let around =
            Rect { x, y, width: 1, height: 1 }.expanded(Size { width: 2, height: 2 }, picture.size());
        around.points().step_by(2).map(|at| u32::from(picture.luma[at].0[0].abs_diff(luma))).sum::<u32>()
    };
    let mut places = Vec::from_iter(samples(area));
    places.sort_by_cached_key(|&place| ink_around(place));
    let clearest = places[..places.len().div_ceil(12)].iter().map(|&(x, y)| picture.pixel(x, y));
    let Yuv([_, blue, red]) = median(&Vec::from_iter(clearest));
    Yuv([luma, blue, red])
}

fn shading(area: Rect, picture: &Planes) -> u8 {
    let background = picture::median(&picture.luma, area);
    let quarter = area.height / 4;
    let mut levels = [0, 1, 2, 3].map(|at| {
        let band = Rect { y: area.y + at * quarter, height: quarter.max(1), ..area };
        let levels = samples(band).map(|at| picture.luma[at].0[0]);
        let mut levels = Vec::from_iter(levels.filter(|level| level.abs_diff(background) <= MAX_SHADING));
        levels.sort_unstable();
        levels.get(levels.len() / 2).copied().unwrap_or(background)
    });
    if levels[0] > levels[3] {
        levels.reverse();
    }
    // Ink, or an edge within the box, changes some of the bands and not all.
    2 * levels.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).min().unwrap_or(0)
}

/// Returns the colour of a row across the text's width, and whether nearly all of it has that colour.
fn row_colour(picture: &Planes, text: Rect, y: u32) -> (Yuv, bool) {
    let x = |sample: usize| text.x + (2 * sample as u32 + 1) * text.width / (2 * ROW_SAMPLES as u32);
    let pixels: [Yuv; ROW_SAMPLES] = std::array::from_fn(|sample| picture.pixel(x(sample), y));
    let colour = median(&pixels);
    (colour, pixels.iter().filter(|it| it.distance(colour) > ROW_TOLERANCE).count() <= ROW_SAMPLES / 6)
}

fn median(pixels: &[Yuv]) -> Yuv {
    Yuv(std::array::from_fn(|component| {
        let mut levels = Vec::from_iter(pixels.iter().map(|pixel| pixel.0[component]));
        *levels.select_nth_unstable(pixels.len() / 2).1
    }))
}
