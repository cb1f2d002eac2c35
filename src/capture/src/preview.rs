//! Gives viewers the pixels of a small change while its frame is still being encoded.
//!
//! Encoding and decoding take as long for one new letter as for a whole screen, and whoever types waits for both.
//! Only the first change after a still frame gets a preview, so motion costs nothing more.

use std::sync::Arc;

use base::clock::Timestamp;
use devices::media::RawFrame;
use picture::Picture;
use protocol::{Rect, Size};
use tokio::sync::broadcast;

use crate::change::CELL_SIDE;
use crate::ring::FrameMeta;

/// This holds two rows of a menu.
const MAX_PIXELS: u64 = 64 * 1024;
/// The index may miss a change's faint edge.
const MARGIN: Size = Size { width: CELL_SIDE as u32, height: CELL_SIDE as u32 };

pub struct Preview {
    pub region: Rect,
    pub picture: Picture,
    pub(crate) at: Timestamp,
    /// The times of the frames that were ahead of it in the encoder.
    pub(crate) ahead: Vec<Timestamp>,
}

pub(crate) struct Previews(broadcast::Sender<Arc<Preview>>);

impl Default for Previews {
    fn default() -> Self {
        Self(broadcast::Sender::new(1))
    }
}

impl Previews {
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Preview>> {
        self.0.subscribe()
    }

    /// Does nothing without a viewer, or for a large change.
    pub fn offer(&self, frame: &RawFrame, meta: &FrameMeta, ahead: impl Iterator<Item = Timestamp>) {
        let size = meta.mode.size;
        if self.0.receiver_count() > 0
            && let Some(changed) =
                meta.changes.iter().map(|it| it.mask.area(it.tile, size)).reduce(Rect::union)
            && let region = changed.expanded(MARGIN, size)
            && region.size().area() <= MAX_PIXELS
            && let Ok(picture) = frame.crop(region)
        {
            self.0.send(Arc::new(Preview { region, picture, at: meta.at, ahead: ahead.collect() })).ok();
        }
    }
}
