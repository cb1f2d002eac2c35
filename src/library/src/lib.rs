//! Stores what users keep on the box and ask about later: recordings, memories and documents.

pub mod analysis;
pub mod memory;
pub mod recording;
mod upload;
pub mod vault;
