//! Hearing and speaking.
//!
//! ```text
//! microphone ──▶ ear ──▶ dictation ──▶ stt ──▶ words
//!                 ▲ echo
//! speaker ◀──── mouth ◀── tts ◀── plain ◀── sentence ◀── words
//! ```

mod chime;
pub mod dictation;
mod ear;
mod espeak;
#[cfg(feature = "testing")]
pub mod fuzz;
mod host;
mod mouth;
mod plain;
pub mod sentence;
mod stt;
mod tts;
mod volume;
pub mod wav;
mod wyoming;

pub use chime::Chime;
pub use ear::{Hearing, Listening};
pub use host::{HostStatus, SpeechError};
pub use mouth::{Content, Mouth, Part, Position, Speech};
pub use stt::Stt;
pub use tts::Tts;
pub use volume::Volume;
