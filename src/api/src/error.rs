//! The API's error type, and the HTTP status and code that each component's errors map to.

use std::time::Duration;

use agents::control::ControlError;
use agents::foreground::ChatError;
use agents::tasks::TaskError;
use agents::tools::ToolError;
use app::AppError;
use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base::budget::OutOfMemoryError;
use base::store::StoreError;
use base::text::truncate_chars;
use capture::CaptureError;
use library::memory::MemoryError;
use library::recording::ClipError;
use protocol::{ErrorInfo, ErrorResponse};
use screen::eyes::EyesError;

/// A message may quote the request, which may be a megabyte long.
const MAX_MESSAGE_CHARS: usize = 600;
const RETRY_AFTER: Duration = Duration::from_secs(2);

pub type JsonResult<T> = Result<Json<T>, ApiError>;

#[derive(Debug, thiserror::Error)]
#[error("{}", failure.message)]
pub struct ApiError {
    status: StatusCode,
    pub failure: ErrorInfo,
    retry_after: Option<Duration>,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &str, message: impl ToString) -> Self {
        let message = truncate_chars(&message.to_string(), MAX_MESSAGE_CHARS);
        Self { status, failure: ErrorInfo::new(code, message), retry_after: None }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub fn unauthorized(message: impl ToString) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    pub fn companion_only() -> Self {
        let message = "this is the companion's token, which may only report";
        Self::new(StatusCode::FORBIDDEN, "companion_only", message)
    }

    pub fn chat_only() -> Self {
        Self::new(StatusCode::FORBIDDEN, "chat_only", "this is the chat token, which may only ask")
    }

    pub fn tls_required() -> Self {
        let message = "this box serves other machines over HTTPS: use https:// with the same port. Plain HTTP \
            serves only /api/chat, and only for the token from `afterimage token chat`. Any other token that you \
            sent could be read on the network, so replace it (`afterimage token rotate` for the owner's)";
        Self::new(StatusCode::FORBIDDEN, "tls_required", message)
    }

    pub fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub fn conflict(code: &str, message: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    pub fn too_large(message: impl ToString) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    pub fn busy(message: impl ToString) -> Self {
        Self::too_many("busy", message, RETRY_AFTER)
    }

    pub fn unavailable(code: &str, message: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, message)
    }

    pub fn too_many(code: &str, message: impl ToString, retry_after: Duration) -> Self {
        Self { retry_after: Some(retry_after), ..Self::new(StatusCode::TOO_MANY_REQUESTS, code, message) }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(ErrorResponse { error: self.failure })).into_response();
        if let Some(wait) = self.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).into());
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        tracing::error!("{error}");
        Self::unavailable("store_failed", error)
    }
}

impl From<OutOfMemoryError> for ApiError {
    fn from(error: OutOfMemoryError) -> Self {
        match error {
            OutOfMemoryError::Busy { .. } => Self::busy(error),
            OutOfMemoryError::TooLarge { .. } => Self::conflict("too_little_memory", error),
        }
    }
}

impl From<ChatError> for ApiError {
    fn from(error: ChatError) -> Self {
        match error {
            ChatError::DuplicateId => Self::conflict("repeated_request_id", error),
            ChatError::Unknown => Self::not_found(error),
            ChatError::Ended => Self::conflict("ended", error),
            ChatError::TooManySteers => Self::conflict("too_many_steers", error),
            ChatError::VoiceTaken => Self::conflict("voice_taken", error),
            ChatError::QueueFull => Self::too_many("queue_full", error, RETRY_AFTER),
            ChatError::Stopping => Self::unavailable("stopping", error),
            ChatError::Store(error) => error.into(),
        }
    }
}

impl From<CaptureError> for ApiError {
    fn from(error: CaptureError) -> Self {
        match error {
            CaptureError::UnknownScreen { .. } | CaptureError::NotKept(_) => Self::not_found(error),
            CaptureError::Paused => Self::conflict("paused", error),
            CaptureError::Denied(_) => Self::conflict("denied", error),
            CaptureError::AllLeftOut(_) => Self::conflict("denied", error),
            CaptureError::Ocr(_) => Self::unavailable(
                "ocr_failed",
                format!(
                    "the deny list cannot be applied: {error}; mend OCR, or set `privacy.deny` to an empty list"
                ),
            ),
            CaptureError::NoFrames(_) => Self::unavailable("no_pictures", error),
            CaptureError::Busy | CaptureError::AllHeld => Self::busy(error),
            CaptureError::OutOfMemory(error) => error.into(),
            CaptureError::Expired
            | CaptureError::Interrupted
            | CaptureError::WorkerLost(_)
            | CaptureError::Video(_) => Self::unavailable("replay_failed", error),
        }
    }
}

impl From<ClipError> for ApiError {
    fn from(error: ClipError) -> Self {
        match error {
            ClipError::Full => Self::conflict("clips_full", error),
            ClipError::Busy => Self::busy(error),
            ClipError::Unknown => Self::not_found(error),
            ClipError::Capture(error) => error.into(),
            ClipError::Store(error) => error.into(),
            ClipError::Folder(_) => Self::unavailable("clip_failed", error),
        }
    }
}

impl From<TaskError> for ApiError {
    fn from(error: TaskError) -> Self {
        match error {
            TaskError::Unknown(_) => Self::not_found(error),
            TaskError::BadText(_) | TaskError::NeitherYesNorNo => Self::invalid(error),
            TaskError::Full => Self::too_many("queue_full", error, RETRY_AFTER),
            TaskError::Running(_) => Self::conflict("task_running", error),
            TaskError::Ended(_) => Self::conflict("ended", error),
            TaskError::NotWaiting | TaskError::OtherQuestion | TaskError::NeedsUserConsent => {
                Self::conflict("not_waiting", error)
            }
            TaskError::Store(error) => error.into(),
        }
    }
}

impl From<MemoryError> for ApiError {
    fn from(error: MemoryError) -> Self {
        match error {
            MemoryError::BadText => Self::invalid(error),
            MemoryError::Full => Self::conflict("memory_full", error),
            MemoryError::Unknown(_) => Self::not_found(error),
            MemoryError::Store(error) => error.into(),
        }
    }
}

impl From<EyesError> for ApiError {
    fn from(error: EyesError) -> Self {
        match error {
            EyesError::Capture(CaptureError::UnknownScreen { .. }) => Self::invalid(error),
            EyesError::Capture(error) => error.into(),
            EyesError::NoReport(_) => Self::conflict("no_report", error),
            EyesError::Disabled => Self::conflict("disabled", error),
            EyesError::NoVision | EyesError::Model(_) => Self::unavailable("vision_failed", error),
            EyesError::Ocr(_) => Self::unavailable("ocr_failed", error),
        }
    }
}

impl From<ControlError> for ApiError {
    fn from(error: ControlError) -> Self {
        match error {
            ControlError::BadTarget(_) | ControlError::BadText(_) | ControlError::MustNotRepeat => {
                Self::invalid(error)
            }
            ControlError::StaleObservation => Self::conflict("stale_observation", error),
            ControlError::NoSignal => Self::conflict("no_signal", error),
            ControlError::TargetChanged => Self::conflict("target_changed", error),
            ControlError::Busy => Self::conflict("busy", error),
            ControlError::TakenOver => Self::conflict("taken_over", error),
            ControlError::Halted | ControlError::Unconfirmed => Self::conflict("stopped", error),
            ControlError::KeyboardOnly | ControlError::NoBackEnd => {
                Self::conflict("device_mode_mismatch", error)
            }
            ControlError::PointerLost => Self::conflict("pointer_not_seen", error),
            ControlError::Input(error) => error.into(),
            ControlError::Eyes(error) => error.into(),
            ControlError::Power(error) => error.into(),
            ControlError::Store(error) => error.into(),
        }
    }
}

impl From<ToolError> for ApiError {
    fn from(error: ToolError) -> Self {
        match error {
            _ if error.denial().is_some() => Self::conflict("denied", error),
            ToolError::Unknown { .. } => Self::not_found(error),
            ToolError::BadArguments(_) | ToolError::Capture(CaptureError::UnknownScreen { .. }) => {
                Self::invalid(error)
            }
            ToolError::Capture(error) => error.into(),
            ToolError::Store(error) => error.into(),
            ToolError::Analysis(error) => error.into(),
            ToolError::Control(error) => error.into(),
            ToolError::Eyes(error) => error.into(),
            ToolError::Watch(error) => error.into(),
            ToolError::Memory(error) => error.into(),
            ToolError::Task(error) => error.into(),
            ToolError::Vault(error) => error.into(),
            ToolError::Refused(_) | ToolError::Unconfirmed => Self::conflict("refused", error),
            ToolError::TimedOut(_) | ToolError::Crashed | ToolError::Sequence(_) => {
                Self::unavailable("tool_failed", error)
            }
        }
    }
}

impl From<AppError> for ApiError {
    fn from(error: AppError) -> Self {
        match error {
            AppError::Stopping => Self::unavailable("stopping", error),
            AppError::ReadOnly => Self::new(StatusCode::FORBIDDEN, "read_only", error),
            AppError::NoModel => Self::unavailable("no_model", error),
            AppError::MicrophonePaused => Self::conflict("paused", error),
            AppError::TimelineDisabled => Self::conflict("disabled", error),
            AppError::NotDenied(_) => Self::not_found(error),
            AppError::BadTime(_)
            | AppError::FutureTime(_)
            | AppError::NothingToForget
            | AppError::BadForgetText => Self::invalid(error),
            AppError::Crashed => Self::unavailable("internal", error),
            AppError::Backup(error) => error.into(),
            AppError::Capture(error) => error.into(),
            AppError::Clip(error) => error.into(),
            AppError::Device(error) => error.into(),
            AppError::Eyes(error) => error.into(),
            AppError::Recording(error) => error.into(),
            AppError::Settings(error) => error.into(),
            AppError::Store(error) => error.into(),
            AppError::Task(error) => error.into(),
            AppError::Tool(error) => error.into(),
        }
    }
}
