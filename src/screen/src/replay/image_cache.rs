//! Keeps the images of recent answers in memory, to be served at their `image_url`.

use std::collections::VecDeque;

use base::evidence::DenyCheck;
use parking_lot::Mutex;
use picture::EncodedImage;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

/// This holds about ten full replays. The oldest images are evicted first.
const MAX_BYTES: usize = 16 << 20;
const MAX_IMAGES: usize = 512;

#[derive(Default)]
pub struct ImageCache(Mutex<VecDeque<(Uuid, EncodedImage, DenyCheck)>>);

impl ImageCache {
    /// Returns the image's URL. Work that was cancelled, as by a pause, leaves nothing in the cache.
    pub fn insert(&self, image: EncodedImage, deny_check: DenyCheck, cancel: &CancellationToken) -> String {
        let id = Uuid::new_v4();
        let mut images = self.0.lock();
        if !cancel.is_cancelled() {
            images.push_back((id, image, deny_check));
        }
        while images.len() > MAX_IMAGES
            || images.iter().map(|(_, it, _)| it.bytes.len()).sum::<usize>() > MAX_BYTES
        {
            images.pop_front();
        }
        format!("/api/screen/evidence/{id}")
    }

    pub fn get(&self, wanted: Uuid) -> Option<(EncodedImage, DenyCheck)> {
        let images = self.0.lock();
        images.iter().find(|(id, ..)| *id == wanted).map(|(_, image, check)| (image.clone(), check.clone()))
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
