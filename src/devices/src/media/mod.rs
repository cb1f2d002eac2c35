//! Wraps codecs and containers. GStreamer's types stay inside this crate.

mod cursor;
mod decoder;
mod encoder;
mod file_reader;
mod file_track;
mod frame;
mod mp4;
mod pipeline;
mod quirks;
mod stream;
mod tone_map;
mod true_colour;
mod turn;

pub(crate) use cursor::Cursor;
pub(crate) use decoder::Decoder;
pub use decoder::{GopDecoder, decode_last, decoder_name};
pub(crate) use encoder::JPEG_COLORIMETRY;
#[cfg(test)]
pub(crate) use encoder::tests::reaches_pi_encoder_unconverted;
pub use encoder::{Encoder, EncoderKind, EncoderRoute, FeedMode};
pub use file_reader::{FileReader, SoundReader};
pub(crate) use file_track::{FileTrack, TrackId};
pub use frame::RawFrame;
pub(crate) use frame::{BGRX_BYTES, DEFAULT_PERIOD, check_size};
pub use mp4::write_mp4;
pub use pipeline::{VideoError, init};
pub(crate) use stream::clock_time;
pub use stream::{Codec, Packet, StreamInfo};
pub(crate) use true_colour::TrueColour;
