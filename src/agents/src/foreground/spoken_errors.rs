//! Describes failures for a user who only hears them, and cannot look anything up.

use protocol::ErrorInfo;

pub const NO_MODEL: &str = "no_model";
pub const TIMED_OUT: &str = "timed_out";
pub const MICROPHONE_FAILED: &str = "microphone_failed";
pub const STT_FAILED: &str = "stt_failed";
pub const PROVIDER_FAILED: &str = "provider_failed";
pub const PROVIDER_UNAUTHORIZED: &str = "provider_unauthorized";

pub fn for_speech(failure: &ErrorInfo) -> &'static str {
    match failure.code.as_str() {
        NO_MODEL => "No model is set up.",
        TIMED_OUT | "model_timeout" => "The answer took too long.",
        MICROPHONE_FAILED => "My microphone does not work. Check that it is plugged in.",
        STT_FAILED => "I cannot make out speech, because the speech host does not answer.",
        PROVIDER_FAILED => "The connection to the voice service failed.",
        PROVIDER_UNAUTHORIZED => "The voice service refused my key.",
        "model_unreachable" => "I cannot reach the model host. Check that it is switched on.",
        "model_unavailable" | "model_busy" => "The model host is not ready. Try again in a moment.",
        "model_unauthorized" => "The model host refused my key.",
        "model_cut_off" | "model_interrupted" => "The answer was cut off.",
        _ => "The model gave no answer.",
    }
}

/// Returns the start of a sentence for a written answer.
pub fn for_text(failure: &ErrorInfo) -> String {
    match failure.code.as_str() {
        NO_MODEL => "No model is set up".into(),
        _ => format!("The model did not answer ({})", failure.message),
    }
}
