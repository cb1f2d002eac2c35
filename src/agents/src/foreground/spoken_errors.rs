//! Describes failures for a user who only hears them, and cannot look anything up.

use base::messages::Messages;
use protocol::ErrorInfo;

pub const NO_MODEL: &str = "no_model";
pub const TIMED_OUT: &str = "timed_out";
pub const MICROPHONE_FAILED: &str = "microphone_failed";
pub const STT_FAILED: &str = "stt_failed";
pub const PROVIDER_FAILED: &str = "provider_failed";
pub const PROVIDER_UNAUTHORIZED: &str = "provider_unauthorized";

pub fn for_speech(failure: &ErrorInfo, messages: &Messages) -> String {
    messages.get(match failure.code.as_str() {
        NO_MODEL => "fault-no-model",
        TIMED_OUT | "model_timeout" => "fault-timed-out",
        MICROPHONE_FAILED => "fault-microphone",
        STT_FAILED => "fault-speech-host",
        PROVIDER_FAILED => "fault-provider",
        PROVIDER_UNAUTHORIZED => "fault-provider-key",
        "model_unreachable" => "fault-model-unreachable",
        "model_unavailable" | "model_busy" => "fault-model-not-ready",
        "model_unauthorized" => "fault-model-key",
        "model_cut_off" | "model_interrupted" => "fault-cut-off",
        _ => "fault-no-answer",
    })
}

/// Says why a written answer comes from OCR.
pub fn for_text(failure: &ErrorInfo, messages: &Messages) -> String {
    let id = if failure.code == NO_MODEL { "fault-no-model-written" } else { "fault-no-answer-written" };
    messages.with(id, &[("cause", failure.message.as_str().into())])
}
