//! The pictures behind recent answers, kept in memory for their `image_url`.

use std::collections::VecDeque;

use base::picture::EncodedImage;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

/// About ten full replays. The oldest pictures make way.
const MAX_BYTES: usize = 16 << 20;
const MAX_IMAGES: usize = 512;

#[derive(Default)]
pub struct ImageCache(Mutex<VecDeque<(Uuid, EncodedImage)>>);

impl ImageCache {
    /// Returns the picture's address. Work that was cancelled, as a pause does, leaves nothing here.
    pub fn insert(&self, image: EncodedImage, cancel: &CancellationToken) -> String {
        let id = Uuid::new_v4();
        let mut images = self.0.lock();
        if !cancel.is_cancelled() {
            images.push_back((id, image));
        }
        while images.len() > MAX_IMAGES
            || images.iter().map(|(_, it)| it.bytes.len()).sum::<usize>() > MAX_BYTES
        {
            images.pop_front();
        }
        format!("/api/screen/evidence/{id}")
    }

    pub fn get(&self, wanted: Uuid) -> Option<EncodedImage> {
        self.0.lock().iter().find(|(id, _)| *id == wanted).map(|(_, image)| image.clone())
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
