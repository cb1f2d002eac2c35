//! Turning raw frames into packets, in hardware where there is some.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use gstreamer as gst;
use gstreamer::prelude::*;
use gstreamer_app::{AppSink, AppSrc};
use gstreamer_video::{UpstreamForceKeyUnitEvent, VideoInfo};

use super::pipeline::{Pipeline, is_usable};
use super::stream::clock_time;
use super::{Codec, Packet, RawFrame, Stream, VideoError};
use crate::clock::Timestamp;

/// Any picture is at most this far from a keyframe, which bounds the time to decode it.
const KEYFRAME_SPACING: Duration = Duration::from_secs(1);
/// A minute at this rate is 60 MB.
const KILOBITS_PER_SECOND: u32 = 8000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EncoderKind {
    V4l2H264,
    X264,
    OpenH264,
}

impl EncoderKind {
    /// Those that are installed, best first. GStreamer lists a V4L2 encoder only if its device exists.
    pub fn available() -> Vec<Self> {
        [Self::V4l2H264, Self::X264, Self::OpenH264]
            .into_iter()
            .filter(|kind| is_usable(kind.name()))
            .collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::V4l2H264 => "v4l2h264enc",
            Self::X264 => "x264enc",
            Self::OpenH264 => "openh264enc",
        }
    }

    fn describe(self, info: &VideoInfo, spacing: u32) -> String {
        let bits = KILOBITS_PER_SECOND * 1000;
        match self {
            // The Pi's encoder does not start without a level, and sends its parameter sets once unless told.
            Self::V4l2H264 => format!(
                "v4l2h264enc extra-controls=controls,repeat_sequence_header=1,h264_i_frame_period={spacing},\
                 video_bitrate={bits} ! video/x-h264,level=(string){}",
                h264_level(info)
            ),
            // Constant quality under a loose cap lets a brief message take the bits that it needs at once.
            Self::X264 => format!(
                "video/x-raw,format=I420 ! x264enc speed-preset=ultrafast tune=zerolatency pass=qual quantizer=21 \
                 bitrate={KILOBITS_PER_SECOND} vbv-buf-capacity=2000 key-int-max={spacing}"
            ),
            Self::OpenH264 => format!(
                "openh264enc usage-type=screen complexity=low rate-control=bitrate bitrate={bits} qp-min=18 \
                 qp-max=34 enable-frame-skip=false gop-size={spacing}"
            ),
        }
    }
}

/// The lowest usual level whose limits on macroblocks, per frame and per second, hold this mode.
fn h264_level(info: &VideoInfo) -> &'static str {
    let blocks = f64::from(info.width().div_ceil(16) * info.height().div_ceil(16));
    let rate = blocks * f64::from(info.fps().numer()) / f64::from(info.fps().denom());
    [("4", 8192.0, 245_760.0), ("4.2", 8704.0, 522_240.0), ("5", 22080.0, 589_824.0)]
        .into_iter()
        .find(|&(_, most_blocks, most_rate)| blocks <= most_blocks && rate <= most_rate)
        .map_or("5.1", |(level, ..)| level)
}

/// Encodes frames of one format on its own thread. The caller bounds how many are inside it.
pub struct Encoder {
    pipeline: Pipeline,
    input: AppSrc,
    output: AppSink,
    format: VideoInfo,
    origin: Timestamp,
    last_keyframe: Timestamp,
    stream: Option<(gst::Caps, Arc<Stream>)>,
}

impl Encoder {
    pub fn start(kind: EncoderKind, first: &RawFrame) -> Result<Self, VideoError> {
        let rate = (1.0 / first.period().as_secs_f64()).round().max(1.0) as i32;
        let mut caps = first.info.to_caps()?;
        caps.make_mut().set("framerate", gst::Fraction::from_integer(rate));
        let info = VideoInfo::from_caps(&caps)?;
        // H.264 cannot describe an odd width or height.
        let crop = match (info.width() % 2, info.height() % 2) {
            (0, 0) => String::new(),
            (right, bottom) => format!("videocrop right={right} bottom={bottom} !"),
        };
        let spacing = (f64::from(rate) * KEYFRAME_SPACING.as_secs_f64()) as u32;
        // The parser repeats the parameter sets at each keyframe, so that any of them can start a clip.
        let pipeline = Pipeline::build(&format!(
            "appsrc name=input format=time max-bytes=0 ! {crop} videoconvert ! {} ! h264parse config-interval=-1 \
             ! video/x-h264,stream-format=byte-stream,alignment=au \
             ! appsink name=output sync=false async=false enable-last-sample=false",
            kind.describe(&info, spacing)
        ))?;
        let input: AppSrc = pipeline.element("input");
        input.set_caps(Some(&caps));
        pipeline.play()?;
        let output = pipeline.element("output");
        let (format, origin) = (first.info.clone(), first.at);
        Ok(Self { pipeline, input, output, format, origin, last_keyframe: origin, stream: None })
    }

    pub fn accepts(&self, frame: &RawFrame) -> bool {
        self.format == frame.info
    }

    pub fn submit(&mut self, frame: &RawFrame) -> Result<(), VideoError> {
        // Some encoders ignore the spacing that they were given, so the real one is watched.
        if frame.at - self.last_keyframe > 2 * KEYFRAME_SPACING {
            self.last_keyframe = frame.at;
            self.output.send_event(UpstreamForceKeyUnitEvent::builder().all_headers(true).build());
        }
        let mut buffer = frame.buffer.copy();
        let header = buffer.make_mut();
        header.set_pts(clock_time(frame.at - self.origin));
        header.set_dts(gst::ClockTime::NONE);
        header.set_duration(clock_time(frame.period()));
        header.unset_flags(gst::BufferFlags::all());
        self.input.push_buffer(buffer)?;
        Ok(())
    }

    /// The next packet, with the capture time of its frame to within a microsecond or so.
    pub fn collect(&mut self, patience: Duration) -> Result<Option<(Timestamp, Packet)>, VideoError> {
        let Some(sample) = self.output.try_pull_sample(clock_time(patience)) else {
            return self.pipeline.check().map(|()| None);
        };
        let incomplete = || VideoError("the encoder gave a packet without its time or format".into());
        let (buffer, caps) = sample.buffer().zip(sample.caps()).ok_or_else(incomplete)?;
        // x264enc shifts its timestamps, and the segment says by how much.
        let segment = sample.segment().and_then(|segment| segment.downcast_ref::<gst::ClockTime>());
        let since_origin =
            segment.and_then(|segment| segment.to_running_time(buffer.pts())).ok_or_else(incomplete)?;
        let at = self.origin + since_origin.into();
        let keyframe = !buffer.flags().contains(gst::BufferFlags::DELTA_UNIT);
        if keyframe {
            self.last_keyframe = self.last_keyframe.max(at);
        }
        let known = self.stream.take().filter(|(known, _)| known.as_ref() == caps);
        let (_, stream) = self.stream.insert(known.unwrap_or_else(|| {
            (caps.to_owned(), Arc::new(Stream { codec: Codec::H264, caps: caps.to_string() }))
        }));
        // A copy, because a hardware encoder has only a few buffers and needs them back.
        let data = Bytes::copy_from_slice(&buffer.map_readable()?);
        Ok(Some((at, Packet { stream: Arc::clone(stream), data, keyframe })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mode_gets_a_sufficient_level() {
        gst::init().unwrap();
        let level = |width, height, rate| {
            let info = VideoInfo::builder(gstreamer_video::VideoFormat::I420, width, height).fps((rate, 1));
            h264_level(&info.build().unwrap())
        };
        assert_eq!(level(720, 400, 70), "4");
        assert_eq!(level(1920, 1080, 30), "4");
        assert_eq!(level(1920, 1080, 50), "4.2");
        assert_eq!(level(1920, 1200, 30), "5");
        assert_eq!(level(3840, 2160, 30), "5.1");
    }
}
