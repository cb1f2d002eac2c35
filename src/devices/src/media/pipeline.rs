//! Builds and stops GStreamer pipelines, and collects their errors.

use gstreamer as gst;
use gstreamer::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct VideoError(pub(crate) String);

macro_rules! video_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for VideoError {
            fn from(error: $error) -> Self {
                Self(error.to_string())
            }
        }
    )*};
}
video_errors!(
    gst::glib::Error,
    gst::glib::BoolError,
    gst::FlowError,
    gst::PadLinkError,
    gst::StateChangeError,
    std::io::Error
);

/// Initialises GStreamer. This must succeed before anything else in `media` is used.
pub fn init() -> Result<(), VideoError> {
    Ok(gst::init()?)
}

/// Returns whether an element is installed. `GST_PLUGIN_FEATURE_RANK=NAME:NONE` rules one out.
pub(crate) fn is_usable(element: &str) -> bool {
    gst::ElementFactory::find(element).is_some_and(|factory| factory.rank() > gst::Rank::NONE)
}

/// Has a decoder reuse its buffers and run on one thread. Each further one holds about 16 MiB at 1080p.
pub(crate) fn limit_decoder_memory(element: &gst::Element) {
    if element.has_property("max-threads") {
        element.set_property_from_str("max-threads", "1");
    }
    // FFmpeg would otherwise get a new buffer for each frame, whose page faults cost as much as decoding it.
    if element.has_property("direct-rendering") {
        element.set_property("direct-rendering", false);
    }
}

/// A GStreamer pipeline that stops when dropped.
pub(crate) struct Pipeline(gst::Pipeline);

impl Pipeline {
    /// Parses `description`, which must hold no untrusted text: set paths and names as properties afterwards.
    pub fn build(description: &str) -> Result<Self, VideoError> {
        let element = gst::parse::launch_full(description, None, gst::ParseFlags::FATAL_ERRORS)?;
        let pipeline: gst::Pipeline = element.downcast().expect("several linked elements make a pipeline");
        // Nobody reads the other messages, and unread ones would pile up for as long as it runs.
        pipeline.bus().expect("a pipeline has a bus").set_sync_handler(|_, message| match message.type_() {
            gst::MessageType::Error | gst::MessageType::Eos => gst::BusSyncReply::Pass,
            _ => gst::BusSyncReply::Drop,
        });
        pipeline.connect_deep_element_added(|_, _, element| limit_decoder_memory(element));
        if let Some(flip) = pipeline.by_name("flip") {
            // In GStreamer 1.22 it copies upright frames too, unless its direction has changed once.
            flip.set_property_from_str("video-direction", "180");
            flip.set_property_from_str("video-direction", "auto");
        }
        Ok(Self(pipeline))
    }

    pub fn element<T: IsA<gst::Element>>(&self, name: &str) -> T {
        self.0.by_name(name).and_then(|element| element.downcast().ok()).expect("named in the description")
    }

    pub fn play(&self) -> Result<(), VideoError> {
        let started = self.0.set_state(gst::State::Playing);
        self.check()?;
        started?;
        Ok(())
    }

    /// Returns the error that stopped the pipeline, if there is one.
    pub fn check(&self) -> Result<(), VideoError> {
        self.wait_for_end(gst::ClockTime::ZERO).map(drop)
    }

    /// Returns whether the last buffer reached the sink within `timeout`.
    pub fn wait_for_end(&self, timeout: gst::ClockTime) -> Result<bool, VideoError> {
        let message = self.0.bus().and_then(|bus| bus.timed_pop(timeout));
        match message.as_ref().map(|message| message.view()) {
            Some(gst::MessageView::Error(error)) => Err(error.error().into()),
            other => Ok(other.is_some()),
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let _ = self.0.set_state(gst::State::Null);
    }
}
