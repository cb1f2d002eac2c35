//! Decodes a capture stick's JPEG frames, and rejects those that are incomplete.

mod check;
#[cfg(feature = "testing")]
pub mod fuzz;

use base::clock::Timestamp;
use gstreamer as gst;
use gstreamer_video::{VideoFormat, VideoInfo};
use protocol::Size;

use crate::media::{Decoder, JPEG_COLORIMETRY, RawFrame, VideoError};

pub struct MjpegDecoder {
    decoder: Decoder,
    size: Size,
    caps: gst::Caps,
}

impl MjpegDecoder {
    pub fn start(size: Size, rate: u32) -> Result<Self, VideoError> {
        let caps = gst::Caps::builder("image/jpeg")
            .field("width", size.width as i32)
            .field("height", size.height as i32)
            .field("framerate", gst::Fraction::from_integer(rate as i32))
            .field("parsed", true)
            .build();
        Ok(Self { decoder: Decoder::start("jpegdec", &caps)?, size, caps })
    }

    pub fn decode(&mut self, bytes: &[u8], at: Timestamp) -> Result<RawFrame, VideoError> {
        let length =
            check::validated_length(bytes, self.size).map_err(|error| VideoError(error.to_string()))?;
        let Some(sample) = self.decoder.decode_sync(gst::Buffer::from_slice(bytes[..length].to_vec())) else {
            // The decoder may refuse everything after an error, so it is replaced.
            self.decoder = Decoder::start("jpegdec", &self.caps)?;
            return Err(VideoError("the JPEG decoder refused it".into()));
        };
        let mut frame = RawFrame::from_sample(&sample, at)?;
        if !frame.info.is_yuv() {
            return frame.convert(VideoFormat::I420);
        }
        // The decoder leaves the transfer curve and the primaries unknown.
        let mut caps = frame.info.to_caps()?;
        caps.make_mut().set("colorimetry", JPEG_COLORIMETRY);
        frame.info = VideoInfo::from_caps(&caps)?;
        Ok(frame)
    }
}

#[cfg(test)]
mod tests {
    use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

    use super::*;
    use crate::media;

    const SIZE: Size = Size { width: 320, height: 200 };

    /// Encodes an image that is blue at its left edge, and noise elsewhere.
    fn jpeg(sampling: SamplingFactor, restart_interval: u16) -> Vec<u8> {
        let mut rng = fastrand::Rng::with_seed(1);
        let pixel = |at| if at % SIZE.width < 32 { [0, 0, 255] } else { [rng.u8(..); 3] };
        let pixels: Vec<_> = (0..SIZE.width * SIZE.height).flat_map(pixel).collect();
        let mut jpeg = Vec::new();
        let mut encoder = Encoder::new(&mut jpeg, 80);
        encoder.set_sampling_factor(sampling);
        encoder.set_restart_interval(restart_interval);
        encoder.encode(&pixels, SIZE.width as u16, SIZE.height as u16, ColorType::Rgb).unwrap();
        jpeg
    }

    #[test]
    fn padded_frames_pass_and_damaged_ones_do_not() {
        media::init().unwrap();
        let mut decoder = MjpegDecoder::start(SIZE, 30).unwrap();
        let mut decode = |bytes: &[u8]| decoder.decode(bytes, Timestamp::default());
        for whole in [jpeg(SamplingFactor::F_2_1, 0), jpeg(SamplingFactor::F_2_2, 7)] {
            let middle = whole.len() / 2;
            let lost_packet = [&whole[..middle], &whole[middle + 3000..]].concat();
            let closed_early = [&whole[..middle], &[0xff, 0xd9]].concat();
            for damaged in [&[][..], &whole[2..], &whole[..middle], &lost_packet, &closed_early] {
                assert!(decode(damaged).is_err(), "{} of {} bytes", damaged.len(), whole.len());
            }
            let picture = decode(&[&whole[..], &[0; 500]].concat()).unwrap().to_picture().unwrap();
            assert!(matches!(picture.rgbx()[..3], [0..8, 0..8, 245..=255]), "{:?}", &picture.rgbx()[..3]);
            let wider = Size { width: 640, ..SIZE };
            assert_eq!(check::validated_length(&whole, wider), Err(check::JpegError::Size));
        }
    }

    #[test]
    fn a_frame_reaches_a_pis_encoder_unconverted_also_when_it_is_turned() {
        media::init().unwrap();
        let mut decoder = MjpegDecoder::start(SIZE, 30).unwrap();
        let frame = decoder.decode(&jpeg(SamplingFactor::F_2_1, 0), Timestamp::default()).unwrap();
        assert!(media::reaches_pi_encoder_unconverted(&frame));
        assert!(media::reaches_pi_encoder_unconverted(&frame.turned(protocol::Rotation::Quarter).unwrap()));
    }

    #[test]
    fn no_header_makes_the_check_panic() {
        let whole = jpeg(SamplingFactor::F_2_1, 3);
        let mut rng = fastrand::Rng::with_seed(2);
        let refused = (0..2000).filter(|_| {
            let mut mangled = whole[..4000].to_vec();
            (0..3).for_each(|_| mangled[rng.usize(..650)] = rng.u8(..));
            check::validated_length(&mangled, SIZE).is_err()
        });
        assert_eq!(refused.count(), 2000);
    }
}
