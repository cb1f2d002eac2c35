//! Exports single frames of the ring as images.

use std::time::Duration;

use base::evidence::{Audience, DenyCheck};
use capture::{CaptureError, MAX_FRAME_GAP, PinnedFrames};
use picture::{EncodedImage, ImageFormat, Picture};
use protocol::{Seconds, WallTime};

use crate::replay::Replay;

/// One frame as a full-size image.
pub struct ExportedFrame {
    pub image: EncodedImage,
    pub ago: Seconds,
    pub age: Seconds,
}

impl Replay {
    /// Exports the frame from `ago` before the last one, of the named screen or else the first.
    pub async fn export_frame(
        &self,
        screen: Option<&str>,
        ago: Duration,
        format: ImageFormat,
        audience: Audience,
    ) -> Result<ExportedFrame, CaptureError> {
        let choose =
            move |it: &PinnedFrames| (ago <= it.duration(0, it.last_number() + 1)).then(|| it.frame_at(ago));
        self.with_picture(screen, Duration::MAX, audience, choose, move |picture, pinned, number| {
            let age = Seconds(pinned.frame(number).meta.at.elapsed());
            ExportedFrame { image: picture.encode(format), ago: Seconds(pinned.ago(number)), age }
        })
        .await
    }

    /// Returns the image of a time, and the URL at which it is served for a while. It is never a denied one.
    pub async fn image_at(
        &self,
        screen: &str,
        time: WallTime,
    ) -> Result<(EncodedImage, String), CaptureError> {
        let epoch = self.capture.epoch()?;
        let choose = move |pinned: &PinnedFrames| {
            let offset = |number: &u32| pinned.frame(*number).meta.at.wall_time().abs_diff(time);
            (0..=pinned.last_number()).min_by_key(offset).filter(|number| offset(number) < MAX_FRAME_GAP)
        };
        let encode = |picture: Picture, _: &PinnedFrames, _| picture.encode(ImageFormat::Jpeg);
        let image = self.with_picture(Some(screen), Duration::MAX, Audience::Other, choose, encode).await?;
        Ok((image.clone(), self.image_cache.insert(image, DenyCheck::default(), &epoch)))
    }

    /// Runs `work` on the frame that `choose` finds in the last `span`, if `audience` may see it.
    pub(super) async fn with_picture<T: Send + 'static>(
        &self,
        screen: Option<&str>,
        span: Duration,
        audience: Audience,
        choose: impl FnOnce(&PinnedFrames) -> Option<u32> + Send + 'static,
        work: impl FnOnce(Picture, &PinnedFrames, u32) -> T + Send + 'static,
    ) -> Result<T, CaptureError> {
        let epoch = self.capture.epoch()?;
        let output = self.with_pinned(screen, span, |pinned, cancel| {
            let number = choose(pinned).ok_or(CaptureError::NotKept(Seconds(pinned.kept)))?;
            Ok((work(pinned.picture(number, cancel)?, pinned, number), pinned.decodable(number)))
        });
        let (output, frame) = output.await?;
        self.text
            .check_denied(self.capture.resolve_name(screen)?, frame, audience, &epoch)
            .await
            .map(|()| output)
    }
}
