//! Works around faults of GStreamer 1.22 that ordinary files meet. Each is harmless where it has been mended.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gstreamer as gst;
use gstreamer::prelude::*;
use parking_lot::Mutex;

use super::pipeline::VideoError;

/// The limit on the packets that a decoder which [loses its times](restore_times) keeps until it stops.
const MAX_KEPT_BYTES: usize = 256 << 20;

/// Feeds a file to `demuxer`, a `decodebin` in a pipeline.
///
/// FFmpeg's demuxers, such as that for GIF, take the file's end for an empty read, and try again for ever. An
/// error there makes them end the stream as they should.
pub fn link_file(path: &Path, demuxer: &gst::Bin) -> Result<(), VideoError> {
    let is_ffmpeg = Arc::<AtomicBool>::default();
    let found = Arc::clone(&is_ffmpeg);
    demuxer.connect_element_added(move |_, element| {
        found.fetch_or(name_of(element).starts_with("avdemux_"), Ordering::Relaxed);
    });
    let file = gst::ElementFactory::make("filesrc").property("location", path).build()?;
    let source = gst::Bin::new();
    source.add(&file)?;
    let output = gst::GhostPad::builder_with_target(&pad(&file, "src"))?;
    let output = output.getrange_function(move |output, parent, offset, given, size| {
        match (gst::ProxyPad::getrange_default(output, parent, offset, size), given) {
            (Err(gst::FlowError::Eos), _) if is_ffmpeg.load(Ordering::Relaxed) => {
                Err(gst::FlowError::CustomError)
            }
            (read, None) => read.map(gst::PadGetRangeSuccess::NewBuffer),
            (read, Some(given)) => fill(given, &read?).map(|()| gst::PadGetRangeSuccess::FilledBuffer),
        }
    });
    source.add_pad(&output.build())?;
    demuxer.parent().and_downcast::<gst::Bin>().expect("it is in a pipeline").add(&source)?;
    Ok(source.link(demuxer)?)
}

/// Mends each element that `decodebin` adds.
pub fn mend_elements(decodebin: &gst::Bin) {
    decodebin.connect_element_added(|_, element| {
        let is_video = element.factory().is_some_and(|factory| factory.klass().contains("Video"));
        match name_of(element).as_str() {
            "h264parse" | "h265parse" => prefer_own_colours(element),
            name if name.starts_with("avdec_") && is_video => restore_times(element),
            _ => {}
        }
    });
}

/// Has a parser take the colours from the video itself, and from the container only if the video names none.
/// The MP4 demuxer loses the flag for full range, which OBS and phones set.
fn prefer_own_colours(parser: &gst::Element) {
    let stated = Arc::<Mutex<Option<String>>>::default();
    let taken = Arc::clone(&stated);
    edit_caps(&pad(parser, "sink"), move |format| {
        *taken.lock() = format.get("colorimetry").ok();
        format.remove_field("colorimetry");
    });
    edit_caps(&pad(parser, "src"), move |format| {
        if let Some(stated) = stated.lock().as_ref().filter(|_| !format.has_field("colorimetry")) {
            format.set("colorimetry", stated);
        }
    });
}

/// A decoder that paints each frame over the last, as those of GIF and of older screen recorders do, gives them
/// all the time of the first. It has no delay, so a frame's true time is that of the last packet.
fn restore_times(decoder: &gst::Element) {
    let last_packet = Arc::<Mutex<(Option<gst::ClockTime>, Option<gst::ClockTime>, usize)>>::default();
    let packet = Arc::clone(&last_packet);
    pad(decoder, "sink").add_probe(gst::PadProbeType::BUFFER, move |_, info| {
        *packet.lock() = info.buffer().map(|it| (it.pts(), it.duration(), it.size())).unwrap_or_default();
        gst::PadProbeReturn::Ok
    });
    let state = Mutex::new((None, 0));
    pad(decoder, "src").add_probe(gst::PadProbeType::BUFFER, move |output, info| {
        let (last_pts, kept_bytes) = &mut *state.lock();
        let Some(frame) = info.buffer_mut() else { return gst::PadProbeReturn::Ok };
        if frame.pts().is_some() && std::mem::replace(last_pts, frame.pts()) == frame.pts() {
            let (pts, duration, bytes) = *last_packet.lock();
            frame.make_mut().set_pts(pts);
            frame.make_mut().set_duration(duration);
            *kept_bytes += bytes;
        }
        if let Some(decoder) = output.parent_element().filter(|_| *kept_bytes > MAX_KEPT_BYTES) {
            gst::element_error!(
                decoder,
                gst::StreamError::Decode,
                ("it is too long for its format; save it as MP4")
            );
            info.flow_res = Err(gst::FlowError::Error);
            return gst::PadProbeReturn::Handled;
        }
        gst::PadProbeReturn::Ok
    });
}

/// Fills the buffer that a demuxer such as Ogg's brings along. The bindings would, but panic on a short read.
fn fill(given: &mut gst::BufferRef, read: &gst::Buffer) -> Result<(), gst::FlowError> {
    let bytes =
        read.map_readable().ok().filter(|bytes| bytes.len() <= given.size()).ok_or(gst::FlowError::Error)?;
    given.set_size(bytes.len());
    given.set_offset(read.offset());
    given.copy_from_slice(0, &bytes).map_err(|_| gst::FlowError::Error)
}

fn edit_caps(pad: &gst::Pad, edit: impl Fn(&mut gst::StructureRef) + Send + Sync + 'static) {
    pad.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, move |_, info| {
        if let Some(event) = info.event_mut()
            && let gst::EventView::Caps(announced) = event.view()
        {
            let mut caps = announced.caps_owned();
            caps.make_mut().iter_mut().for_each(&edit);
            *event = gst::event::Caps::new(&caps);
        }
        gst::PadProbeReturn::Ok
    });
}

fn name_of(element: &gst::Element) -> String {
    element.factory().map(|factory| factory.name().into()).unwrap_or_default()
}

fn pad(element: &gst::Element, name: &str) -> gst::Pad {
    element.static_pad(name).expect("such an element always has that pad")
}
