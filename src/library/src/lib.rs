//! What users keep on the box and ask about later: recordings and their analysis, memories and documents.

pub mod analysis;
pub mod memory;
pub mod recording;
pub mod vault;
