//! Follows each screen's stream of text, and copies the frames of incidents out of the ring. Both wait for
//! news, so a still screen costs nothing.

use std::time::Duration;

use base::blocking::run_low_priority;
use base::clock::Timestamp;
use capture::stream::Update;
use capture::{CaptureError, MAX_FRAME_GAP, Screen};
use futures_util::future::join_all;
use picture::ImageFormat;
use protocol::{ScreenName, Size};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::detector::{Detector, Input};
use super::page::Page;
use super::{Incidents, PagePicture};

/// A stop screen takes a few frames to fill, and only the last is worth a picture.
const PICTURE_DELAY: Duration = Duration::from_millis(300);

impl Incidents {
    pub async fn run(&self) {
        let screens = join_all(self.text.capture.screens().map(|screen| self.watch(screen)));
        tokio::join!(screens, self.take_pictures());
    }

    async fn watch(&self, screen: &Screen) {
        loop {
            let session = self.inner.lock().sessions.entry(screen.name.clone()).or_default().clone();
            session.run_until_cancelled(self.follow(screen, &session)).await;
        }
    }

    async fn follow(&self, screen: &Screen, session: &CancellationToken) {
        let mut follower = screen.text.follow();
        let mut detector = Detector::default();
        let mut size = Size::default();
        loop {
            let input = to_input(screen, follower.next().await, &mut size);
            for effect in input.map(|input| detector.handle(input)).unwrap_or_default() {
                let mut inner = self.inner.lock();
                if !session.is_cancelled() {
                    inner.history.apply(&screen.name, effect);
                    self.has_new_pages.notify_one();
                }
            }
        }
    }

    async fn take_pictures(&self) {
        loop {
            self.has_new_pages.notified().await;
            tokio::time::sleep(PICTURE_DELAY).await;
            while let Some((screen, at)) = self.missing_picture() {
                let picture = self.take_picture(&screen, at).await.unwrap_or_else(|error| {
                    tracing::warn!(
                        screen = screen.as_str(),
                        "a picture of an incident could not be kept: {error}"
                    );
                    None
                });
                self.inner.lock().pictures.insert((screen, at), picture);
            }
        }
    }

    /// Also drops the picture that was just taken, if its page was erased meanwhile.
    fn missing_picture(&self) -> Option<(ScreenName, Timestamp)> {
        let mut inner = self.inner.lock();
        inner.trim();
        let wanted = inner.pages().map(|(screen, page)| (screen.clone(), page.at));
        wanted.filter(|key| !inner.pictures.contains_key(key)).max_by_key(|(_, at)| *at)
    }

    async fn take_picture(&self, name: &str, at: Timestamp) -> Result<Option<PagePicture>, CaptureError> {
        let capture = &self.text.capture;
        let (screen, epoch) = (capture.screen(name)?, capture.epoch()?);
        let _permit = capture.acquire_permit().await?;
        let Some((frame, to_check)) = screen.frame_at(at).zip(screen.frame_at(at)) else { return Ok(None) };
        let denial = self.text.deny_check(name, to_check, &epoch).verdict().await.err();
        let encode =
            move || Ok::<_, CaptureError>(frame.decode(&epoch)?.to_picture()?.encode(ImageFormat::Jpeg));
        Ok(Some(PagePicture { id: Uuid::new_v4(), image: run_low_priority(encode).await??, denial }))
    }
}

/// The stream also breaks off when it is wiped or falls behind, which says nothing about the computer.
fn to_input(screen: &Screen, Update { at, shown, .. }: Update, size: &mut Size) -> Option<Input> {
    let Some(shown) = shown else {
        return screen
            .faulted_at()
            .filter(|&fault| at - fault < MAX_FRAME_GAP)
            .map(|_| Input::SignalLost(at));
    };
    *size = screen.size_at(at).unwrap_or(*size);
    let mut page = Page::new(at, *size, &shown.lines);
    page.denied_phrase = shown.verdict.denied_phrase().map(Into::into).or(page.denied_phrase);
    Some(Input::Page(page))
}
