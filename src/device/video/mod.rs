//! Capturing, encoding and decoding pictures. GStreamer's types stay inside this module.

mod decoder;
mod encoder;
mod fault;
mod frame;
mod movie;
mod mp4;
mod pipeline;
mod source;
mod stream;
mod v4l2;

pub use decoder::{Playhead, decode_last, decoder_name};
pub use encoder::{Encoder, EncoderKind, Feed, Route};
pub use fault::{Fault, FaultKind};
pub use frame::RawFrame;
pub use movie::Movie;
pub use mp4::write_mp4;
pub use pipeline::{VideoError, init};
#[cfg(any(test, fuzzing))]
pub use source::fuzz;
pub use source::{Source, Survey, open, survey};
pub use stream::{Codec, Packet, Stream};
