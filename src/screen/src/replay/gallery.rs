//! The pictures behind recent answers, kept in memory for their `image_url`.

use std::collections::VecDeque;

use base::picture::Encoded;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

/// About ten full replays. The oldest pictures make way.
const MOST_BYTES: usize = 16 << 20;
const MOST_PICTURES: usize = 512;

#[derive(Default)]
pub struct Gallery(Mutex<VecDeque<(Uuid, Encoded)>>);

impl Gallery {
    /// Returns the picture's address. Work that was cancelled, as a pause does, leaves nothing here.
    pub fn hang(&self, picture: Encoded, work: &CancellationToken) -> String {
        let id = Uuid::new_v4();
        let mut pictures = self.0.lock();
        if !work.is_cancelled() {
            pictures.push_back((id, picture));
        }
        while pictures.len() > MOST_PICTURES
            || pictures.iter().map(|(_, it)| it.bytes.len()).sum::<usize>() > MOST_BYTES
        {
            pictures.pop_front();
        }
        format!("/api/screen/evidence/{id}")
    }

    pub fn find(&self, wanted: Uuid) -> Option<Encoded> {
        self.0.lock().iter().find(|(id, _)| *id == wanted).map(|(_, picture)| picture.clone())
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
