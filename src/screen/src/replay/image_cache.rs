//! Keeps the images of recent answers in memory, to be served at their `image_url`.

use std::collections::VecDeque;

use base::evidence::DenyCheck;
use capture::DecodableFrame;
use parking_lot::Mutex;
use picture::EncodedImage;
use protocol::Rect;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

/// This holds about ten full replays. The oldest images are evicted first.
const MAX_BYTES: usize = 16 << 20;
const MAX_IMAGES: usize = 512;

#[derive(Default)]
pub struct ImageCache(Mutex<VecDeque<Entry>>);

struct Entry {
    id: Uuid,
    image: CachedImage,
    bytes: usize,
    deny_check: DenyCheck,
}

#[derive(Clone)]
pub enum CachedImage {
    Encoded(EncodedImage),
    Lazy(LazyImage),
}

/// An image that nobody has fetched yet. It holds the packets of its frame, and so outlives the ring.
#[derive(Clone)]
pub struct LazyImage {
    pub frame: DecodableFrame,
    /// `None` means the whole frame, reduced.
    pub region: Option<Rect>,
}

impl ImageCache {
    /// Returns the image's URL. Work that was cancelled, as by a pause, leaves nothing in the cache.
    pub fn insert(&self, image: EncodedImage, deny_check: DenyCheck, cancel: &CancellationToken) -> String {
        let bytes = image.bytes.len();
        self.push(Entry { id: Uuid::new_v4(), image: CachedImage::Encoded(image), bytes, deny_check }, cancel)
    }

    pub fn insert_lazy(&self, image: LazyImage, deny_check: DenyCheck, cancel: &CancellationToken) -> String {
        let bytes = image.frame.packet_bytes();
        self.push(Entry { id: Uuid::new_v4(), image: CachedImage::Lazy(image), bytes, deny_check }, cancel)
    }

    fn push(&self, entry: Entry, cancel: &CancellationToken) -> String {
        let url = format!("/api/screen/evidence/{}", entry.id);
        let mut entries = self.0.lock();
        if !cancel.is_cancelled() {
            entries.push_back(entry);
        }
        while entries.len() > MAX_IMAGES || entries.iter().map(|it| it.bytes).sum::<usize>() > MAX_BYTES {
            entries.pop_front();
        }
        url
    }

    pub fn get(&self, id: Uuid) -> Option<(CachedImage, DenyCheck)> {
        self.0.lock().iter().find(|it| it.id == id).map(|it| (it.image.clone(), it.deny_check.clone()))
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
