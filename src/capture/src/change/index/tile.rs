//! One tile's memory: its noise, its present look, and the looks worth recognising again.

use super::band::Band;
use super::cells::Cells;
use super::edges::Edges;
use super::{Footprint, Look};

const REMEMBERED_LOOKS: usize = 6;
/// What a cell of a clean digital source must move by. Faint grey text moves one by about ten.
const LEAST_THRESHOLD: u8 = 7;
/// Movement between frames above this many levels is content, not noise.
const MOST_NOISE: u8 = 6;
/// Noise is averaged over about this many frames, and kept in as many parts of a level.
const NOISE_FRAMES: u8 = 16;

#[derive(Debug, Clone)]
pub struct Tile {
    previous: Cells,
    noise: u8,
    /// The present look comes first.
    memory: Vec<Remembered>,
    /// As they were when the present look began.
    edges: Edges,
    last_id: u16,
}

#[derive(Debug, Clone, Copy)]
struct Remembered {
    cells: Cells,
    id: u16,
    frames_shown: u32,
    last_shown: u32,
}

impl Default for Tile {
    fn default() -> Self {
        Self {
            previous: Cells::default(),
            noise: MOST_NOISE * NOISE_FRAMES,
            memory: Vec::new(),
            edges: Edges::default(),
            last_id: 0,
        }
    }
}

impl Tile {
    /// The new look, the jump and the footprint, if the tile changed.
    pub fn observe(&mut self, band: &Band, column: usize, frame: u32) -> Option<(Look, u8, Footprint)> {
        let cells = band.cells(column);
        let threshold = self.threshold();
        self.noise =
            self.noise - self.noise.div_ceil(NOISE_FRAMES) + cells.distance(&self.previous).min(MOST_NOISE);
        self.previous = *cells;

        let (footprint, before) = match self.memory.first_mut() {
            Some(present) if present.cells.distance(cells) <= threshold => {
                present.frames_shown = present.frames_shown.saturating_add(1);
                present.last_shown = frame;
                return None;
            }
            Some(present) => (present.cells.footprint(cells, threshold), present.cells.mean()),
            None => (Footprint::WHOLE, 0),
        };
        let edges = band.edges(column, 3 * threshold);
        let ink = edges.count.min(u8::MAX.into()) as u8;
        let id = self.recognise(cells, edges, threshold, frame);
        Some((Look { id, ink }, cells.mean().abs_diff(before), footprint))
    }

    fn threshold(&self) -> u8 {
        LEAST_THRESHOLD + (3 * u16::from(self.noise) / (2 * u16::from(NOISE_FRAMES))) as u8
    }

    /// Makes `cells` the present look, and returns its id.
    fn recognise(&mut self, cells: &Cells, edges: Edges, threshold: u8, frame: u32) -> u16 {
        let present_id = self.memory.first().map(|present| present.id);
        let known = self.memory.iter().position(|look| look.cells.distance(cells) <= threshold);
        let place = known.unwrap_or_else(|| {
            let id = present_id.filter(|_| edges.spell_the_same(&self.edges)).unwrap_or_else(|| {
                self.last_id = self.last_id.wrapping_add(1);
                self.last_id
            });
            self.remember(Remembered { cells: *cells, id, frames_shown: 1, last_shown: frame })
        });
        self.memory.swap(0, place);
        let present = &mut self.memory[0];
        present.last_shown = frame;
        if Some(present.id) != present_id {
            self.edges = edges;
        }
        present.id
    }

    /// Forgets what was shown briefly and long ago, so that a pointer cannot push the desktop out.
    fn remember(&mut self, look: Remembered) -> usize {
        if self.memory.len() < REMEMBERED_LOOKS {
            self.memory.push(look);
            return self.memory.len() - 1;
        }
        let worth =
            |old: &Remembered| old.frames_shown as f32 / look.last_shown.wrapping_sub(old.last_shown) as f32;
        let worths = self.memory.iter().map(worth).enumerate().skip(1);
        let (least, _) = worths.min_by(|(_, a), (_, b)| a.total_cmp(b)).expect("the memory is full");
        self.memory[least] = look;
        least
    }
}
