//! Turns the user's speech into text, and the box's text into speech.
//!
//! ```text
//! microphone ──▶ input (AEC, VAD) ──▶ endpointing ──▶ stt ──▶ text
//!                  ▲ echo reference
//! speaker ◀──── playback ◀── tts ◀── pronounce ◀── sentence ◀── text
//! ```

mod chime;
pub mod endpointing;
mod espeak;
#[cfg(feature = "testing")]
pub mod fuzz;
mod host;
mod input;
mod piper;
mod playback;
pub mod pronounce;
pub mod sentence;
mod stt;
mod tts;
mod utterance;
mod volume;
pub mod wav;
mod wyoming;

pub use chime::Chime;
pub use host::SpeechError;
pub use input::{AudioBlock, VoiceInput};
pub use playback::{PlaybackError, SpeechContent, SpeechHandle, SpeechPart, SpeechPlayer, SpeechPosition};
pub use stt::Stt;
pub use tts::Tts;
pub use utterance::{Cue, Utterance, UtteranceQueue};
pub use volume::Volume;
