//! Decodes one track of a video file, in any format that GStreamer knows.
//!
//! A first `decodebin` takes the file apart and decodes nothing, and a second decodes the wanted track. So each
//! track can have a pipeline of its own, and none ever waits for another.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use gstreamer as gst;
use gstreamer::glib;
use gstreamer::prelude::*;
use gstreamer_app::AppSink;
use parking_lot::Mutex;

use super::pipeline::{Pipeline, VideoError};
use super::quirks;
use crate::audio::SampleRate;

/// Frames keep ten bits until [their colours](super::true_colour) are put right. `videoconvert` would tint grey ones.
const UPRIGHT_VIDEO: &str = "videoconvert dither=none ! video/x-raw,format={I420,I420_10LE,GRAY8} \
    ! deinterlace method=yadif fields=top ! videoflip name=flip";
/// A packet of no more bytes than this can only say that the picture stays as it is.
const MAX_REPEAT_BYTES: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TrackId {
    /// The first video track.
    Video,
    /// A sound track, counted from 0.
    Sound(usize),
}

/// What a file has been found to hold.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Contents {
    pub is_recognised: bool,
    pub sound_tracks: usize,
    /// These are not counted among the others.
    pub sound_tracks_without_decoder: usize,
    /// The end of the last packet so far that only repeats a frame. Some decoders give nothing for those.
    pub repeats_until: Duration,
}

pub(crate) struct FileTrack {
    pub pipeline: Pipeline,
    pub output: AppSink,
    contents: Arc<Mutex<Contents>>,
}

impl FileTrack {
    /// Its pipeline is still to be played. `max_buffers` bounds what is decoded ahead of the reader.
    pub fn build(path: &Path, id: TrackId, max_buffers: u32) -> Result<Self, VideoError> {
        let hertz = SampleRate::INPUT.hertz();
        let convert = match id {
            TrackId::Video => UPRIGHT_VIDEO.into(),
            TrackId::Sound(_) => {
                format!("audioconvert ! audioresample ! audio/x-raw,format=S16LE,channels=1,rate={hertz}")
            }
        };
        let pipeline = Pipeline::build(&format!(
            "decodebin name=demuxer decodebin name=decoder ! {convert} \
             ! appsink name=output sync=false max-buffers={max_buffers} enable-last-sample=false"
        ))?;
        let (demuxer, decoder): (gst::Bin, gst::Bin) =
            (pipeline.element("demuxer"), pipeline.element("decoder"));
        quirks::link_file(path, &demuxer)?;
        for (decodebin, at_decoder) in [(&demuxer, "expose"), (&decoder, "try")] {
            choose_elements(decodebin, at_decoder);
            quirks::mend_elements(decodebin);
        }
        let contents = link_track(&demuxer, &decoder, id);
        if id == TrackId::Video {
            watch_for_repeats(&decoder, Arc::clone(&contents));
        }
        Ok(Self { output: pipeline.element("output"), pipeline, contents })
    }

    /// This is complete once the track has given a sample or an error.
    pub fn contents(&self) -> Contents {
        *self.contents.lock()
    }
}

/// Keeps a file from opening anything else, and tells `decodebin` what to do when it comes to a decoder.
///
/// The elements that follow a playlist or a session description (HLS, DASH, SDP) are all bins, since they hold
/// sources of their own. No demuxer, parser or decoder needs to be one.
fn choose_elements(decodebin: &gst::Bin, at_decoder: &'static str) {
    decodebin.connect("autoplug-select", false, move |arguments| {
        let factory = arguments[3].get::<gst::ElementFactory>().ok().and_then(|factory| factory.load().ok());
        let choice = match factory {
            Some(factory) if !factory.element_type().is_a(gst::Bin::static_type()) => {
                let class = factory.klass();
                if class.contains("Decoder") && !class.contains("Demuxer") { at_decoder } else { "try" }
            }
            _ => "skip",
        };
        let choices = glib::Type::from_name("GstAutoplugSelectResult").and_then(glib::EnumClass::with_type);
        choices.expect("decodebin has registered it").to_value_by_nick(choice)
    });
}

/// `decodebin` offers a file's tracks in the same order each time, and offers them anew if they change midway.
fn link_track(demuxer: &gst::Bin, decoder: &gst::Bin, id: TrackId) -> Arc<Mutex<Contents>> {
    let contents = Arc::<Mutex<Contents>>::default();
    let offered_sounds = Arc::<Mutex<usize>>::default();
    let input = decoder.static_pad("sink").expect("decodebin has that pad");
    let wanted = input.clone();
    let (found, offered) = (Arc::clone(&contents), Arc::clone(&offered_sounds));
    demuxer.connect_pad_added(move |demuxer, pad| {
        let caps = pad.current_caps().unwrap_or_else(|| pad.query_caps(None));
        let (mut found, mut offered) = (found.lock(), offered.lock());
        found.is_recognised = true;
        let offer = match media_type(&caps) {
            "video" | "image" => TrackId::Video,
            "audio" => {
                *offered += 1;
                found.sound_tracks = found.sound_tracks.max(*offered);
                TrackId::Sound(*offered - 1)
            }
            _ => return,
        };
        if offer == id && !input.is_linked() {
            // A tiny file may hold a picture that would fill the memory once it is decoded.
            let side = |name: &str| caps.structure(0)?.get::<i32>(name).ok().map(i32::unsigned_abs);
            let size =
                side("width").zip(side("height")).map(|(width, height)| protocol::Size { width, height });
            match size.map_or(Ok(()), super::check_size) {
                Ok(()) => drop(pad.link(&input)),
                Err(error) => gst::element_error!(demuxer, gst::StreamError::Format, ("{}", error)),
            }
        }
    });
    demuxer.connect_no_more_pads(move |demuxer| {
        *offered_sounds.lock() = 0;
        // A short file would be read to its end before the demuxer noticed that nothing takes its data.
        if !wanted.is_linked() {
            gst::element_error!(demuxer, gst::StreamError::WrongType, ("it has no such track"));
        }
    });
    let found = Arc::clone(&contents);
    demuxer.connect("unknown-type", false, move |arguments| {
        let is_sound = arguments[2].get::<gst::Caps>().is_ok_and(|caps| media_type(&caps) == "audio");
        found.lock().sound_tracks_without_decoder += usize::from(is_sound);
        None
    });
    let found = Arc::clone(&contents);
    demuxer.connect_element_added(move |_, element| {
        found.lock().is_recognised |=
            element.factory().is_some_and(|factory| factory.klass().contains("Demuxer"));
    });
    contents
}

fn watch_for_repeats(decoder: &gst::Bin, contents: Arc<Mutex<Contents>>) {
    let end_of = |pad: &gst::Pad, packet: &gst::Buffer| {
        let event = pad.sticky_event::<gst::event::Segment>(0)?;
        let start = event
            .segment()
            .downcast_ref::<gst::ClockTime>()?
            .to_running_time(packet.pts().or(packet.dts()))?;
        start.checked_add(packet.duration().unwrap_or_default())
    };
    let input = decoder.static_pad("sink").expect("decodebin has that pad");
    input.add_probe(gst::PadProbeType::BUFFER, move |pad, info| {
        let repeat = info.buffer().filter(|packet| packet.size() <= MAX_REPEAT_BYTES);
        if let Some(end) = repeat.and_then(|packet| end_of(pad, packet)) {
            contents.lock().repeats_until = end.into();
        }
        gst::PadProbeReturn::Ok
    });
}

/// Returns what is before the slash, such as `video`.
fn media_type(caps: &gst::Caps) -> &str {
    caps.structure(0).and_then(|structure| structure.name().split('/').next()).unwrap_or_default()
}
