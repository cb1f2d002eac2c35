//! A USB capture stick. It scales whatever it receives to one format, and never tells its signal.

use std::sync::Arc;
use std::time::Duration;

use super::bars::shows_colour_bars;
use super::mjpeg::MjpegDecoder;
use super::{Source, Tally, check_size};
use crate::media::RawFrame;
use crate::video::v4l2::{Encoding, Layout, Node, Offer, Queue, best_offer};
use crate::video::{Fault, FaultKind};

pub struct Stick {
    queue: Queue,
    layout: Layout,
    decoder: Option<MjpegDecoder>,
    tally: Tally,
    showing_bars: bool,
}

pub fn choose_format(node: &Node) -> Result<Offer, Fault> {
    best_offer(&node.offers()).ok_or_else(|| {
        FaultKind::UnsupportedMode.because(format!("{} offers no YUV, MJPEG or RGB", node.path.display()))
    })
}

impl Stick {
    pub fn open(node: Node) -> Result<Self, Fault> {
        let mut layout = node.set_format(choose_format(&node)?, 0)?;
        layout.offer.rate = node.set_rate(layout.offer.rate).unwrap_or(layout.offer.rate);
        let Offer { encoding, size, rate } = layout.offer;
        check_size(size)?;
        let decoder = (encoding == Encoding::Mjpeg).then(|| MjpegDecoder::start(size, rate)).transpose();
        let decoder = decoder.map_err(|error| FaultKind::UnsupportedMode.because(error))?;
        let node = Arc::new(node);
        let queue = Queue::start(&node)?;
        tracing::info!(device = %node.path.display(), "capturing {}", layout.offer);
        Ok(Self { queue, layout, decoder, tally: Tally::default(), showing_bars: false })
    }
}

impl Source for Stick {
    fn next_frame(&mut self, patience: Duration) -> Result<Option<RawFrame>, Fault> {
        self.showing_bars = false;
        let Some(filled) = self.queue.next(patience, None)? else { return Ok(None) };
        let frame = self.tally.admit(filled, |filled| match &mut self.decoder {
            Some(decoder) => decoder.decode(&filled.memory.map_readable()?[..filled.used], filled.at),
            None => filled.into_frame(&self.layout),
        });
        self.showing_bars = frame.as_ref().is_some_and(shows_colour_bars);
        if self.showing_bars {
            return Err(
                FaultKind::NoSignal.because("the stick shows colour bars, so it probably has no signal")
            );
        }
        Ok(frame)
    }

    fn take_lost(&mut self) -> u64 {
        std::mem::take(&mut self.tally.lost)
    }

    fn take_damaged(&mut self) -> u64 {
        std::mem::take(&mut self.tally.damaged)
    }

    fn outlives_fault(&self) -> bool {
        self.showing_bars
    }
}
