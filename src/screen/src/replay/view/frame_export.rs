//! Single pictures out of the ring.

use std::time::Duration;

use base::picture::{Encoded, Format, Picture};
use capture::{Footage, GAP, ReplayError};
use protocol::Seconds;

use crate::replay::Replay;

/// One full-size picture.
pub struct Shot {
    pub image: Encoded,
    pub ago: Seconds,
    pub age: Seconds,
}

impl Replay {
    /// The picture from `ago` before the last one, of the named screen or else the first.
    pub async fn shot(
        &self,
        screen: Option<&str>,
        ago: Duration,
        format: Format,
    ) -> Result<Shot, ReplayError> {
        let choose =
            move |it: &Footage| (ago <= it.duration(0, it.last_number() + 1)).then(|| it.frame_at(ago));
        self.with_picture(screen, Duration::MAX, choose, move |picture, footage, number| {
            let age = Seconds(footage.frame(number).capture.at.elapsed());
            Shot { image: picture.encode(format), ago: Seconds(footage.ago(number)), age }
        })
        .await
    }

    /// The picture of a time in Unix milliseconds, and the URL at which it can be had for a while.
    pub async fn exhibit_at(&self, screen: &str, time: i64) -> Result<(Encoded, String), ReplayError> {
        let period = self.capture.period()?;
        let choose = move |footage: &Footage| {
            let off =
                |number: &u32| Duration::from_millis(footage.frame(*number).capture.at.wall().abs_diff(time));
            (0..=footage.last_number()).min_by_key(off).filter(|number| off(number) < GAP)
        };
        let image = self
            .with_picture(Some(screen), Duration::MAX, choose, |picture, _, _| picture.encode(Format::Jpeg))
            .await?;
        Ok((image.clone(), self.gallery.hang(image, &period)))
    }

    /// Has `work` done on the frame that `choose` finds in the last `span`, unless `strict` withholds it.
    pub(super) async fn with_picture<T: Send + 'static>(
        &self,
        screen: Option<&str>,
        span: Duration,
        choose: impl FnOnce(&Footage) -> Option<u32> + Send + 'static,
        work: impl FnOnce(Picture, &Footage, u32) -> T + Send + 'static,
    ) -> Result<T, ReplayError> {
        let period = self.capture.period()?;
        let made = self.with_footage(screen, span, |footage, cancel| {
            let number = choose(footage).ok_or(ReplayError::NotKept(Seconds(footage.kept)))?;
            Ok((work(footage.picture(number, cancel)?, footage, number), footage.pick(number)))
        });
        let (made, frame) = made.await?;
        self.text.vet(self.capture.name_of(screen)?, frame, &period).await.map(|()| made)
    }
}
