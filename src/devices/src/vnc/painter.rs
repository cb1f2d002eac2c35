//! Turns the framebuffer into frames, converting only the rows that have changed.

use protocol::Rect;

use super::decoder::Decoder;
use crate::media::{RawFrame, VideoError, check_size};

#[derive(Default)]
pub struct Painter {
    frame: Option<RawFrame>,
    /// The part of `frame` that the pointer was drawn over.
    cursor_area: Option<Rect>,
}

impl Painter {
    /// Returns a new frame, unless nothing has changed or there is no whole picture of a usable size.
    pub fn paint(
        &mut self,
        Decoder { framebuffer, cursor, .. }: &mut Decoder,
        pointer: Option<[u16; 2]>,
    ) -> Result<Option<RawFrame>, VideoError> {
        let size = framebuffer.size();
        if !framebuffer.is_complete() || check_size(size).is_err() {
            return Ok(None);
        }
        let cursor = cursor.as_ref().zip(pointer.map(|at| at.map(u32::from)));
        let covered = cursor.map(|(cursor, at)| cursor.area(at));
        let uncovered = std::mem::replace(&mut self.cursor_area, covered);
        covered.into_iter().chain(uncovered).for_each(|area| framebuffer.mark_changed(area));

        let changes = framebuffer.take_changes();
        if changes.is_empty() {
            return Ok(None);
        }
        let frame = match &mut self.frame {
            Some(frame) if frame.size() == size => frame,
            other => other.insert(RawFrame::blank(size)?),
        };
        for rows in changes {
            let mut pixels = framebuffer.rows(rows.clone()).to_vec();
            if let Some((cursor, at)) = cursor {
                cursor.draw(at, &mut pixels, size.width, rows.clone());
            }
            frame.paint_rows(rows, pixels)?;
        }
        Ok(Some(frame.clone()))
    }

    /// Copies the frame that was last given out, so that the next change does not have to wait for that.
    pub fn prepare(&mut self) -> Result<(), VideoError> {
        self.frame.as_mut().map_or(Ok(()), RawFrame::unshare)
    }
}
