//! Muxes packets into an MP4, without encoding them again.

use std::fs::File;
use std::io::Seek;
use std::os::fd::AsRawFd;
use std::time::Duration;

use gstreamer as gst;
use gstreamer::prelude::*;
use gstreamer_app::AppSrc;
use nix::sys::memfd::{MFdFlags, memfd_create};

use super::pipeline::{Pipeline, VideoError};
use super::stream::{Codec, Packet};

const MUX_TIMEOUT: gst::ClockTime = gst::ClockTime::from_seconds(20);

/// Muxes packets, each with its duration; the first must be a keyframe. The file exists only in memory, since
/// nothing of the screen is stored unasked.
pub fn write_mp4<'a>(packets: impl Iterator<Item = (&'a Packet, Duration)>) -> Result<File, VideoError> {
    let mut file = File::from(memfd_create("clip", MFdFlags::MFD_CLOEXEC).map_err(std::io::Error::from)?);
    let packets: Vec<_> = packets.collect();
    // mp4mux stores the last frame before a change of format under the new parameter sets, which garbles it.
    // avc3 leaves those in the stream, but fewer players support it.
    let changes_format = packets.windows(2).any(|pair| pair[0].0.stream != pair[1].0.stream);
    let layout = if changes_format { "avc3" } else { "avc" };
    let pipeline = Pipeline::build(&format!(
        "appsrc name=input format=time max-bytes=0 ! h264parse ! video/x-h264,stream-format={layout} \
         ! mp4mux trak-timescale=90000 ! fdsink name=output sync=false"
    ))?;
    pipeline.element::<gst::Element>("output").set_property("fd", file.as_raw_fd());
    pipeline.play()?;
    let input: AppSrc = pipeline.element("input");
    let mut position = Duration::ZERO;
    let mut stream = None;
    for (packet, duration) in packets {
        if packet.stream.codec == Codec::Fwht {
            return Err(VideoError("an MP4 cannot hold FWHT, which the encoder v4l2fwhtenc gave".into()));
        }
        if stream.replace(&packet.stream) != Some(&packet.stream) {
            input.set_caps(Some(&packet.stream.caps()?));
        }
        input.push_buffer(packet.to_buffer(position, duration))?;
        position += duration;
    }
    input.end_of_stream()?;
    if !pipeline.wait_for_end(MUX_TIMEOUT)? {
        return Err(VideoError("the clip was not written in time".into()));
    }
    drop(pipeline);
    file.rewind()?;
    Ok(file)
}
