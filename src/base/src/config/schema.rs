//! The configuration as a whole, and the sections that are about the service itself.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::keys::Keys;
use super::{
    AnalysisConfig, AudioConfig, CompanionConfig, ControlConfig, ConversationConfig, EyesConfig,
    GpioLineConfig, HostConfig, HttpConfig, ModelConfig, OcrConfig, PrivacyConfig, RecordingConfig,
    ScreenConfig, SpeechConfig, TasksConfig, TimelineConfig, VoiceConfig, WebhookConfig,
};

#[derive(Debug, Clone)]
pub struct Config {
    /// The absolute path of the data folder.
    pub data_dir: PathBuf,
    pub http: HttpConfig,
    /// There are one to four screens, with distinct names.
    pub screens: Vec<ScreenConfig>,
    pub replay: ReplayConfig,
    /// Without a model, screen questions are answered from OCR.
    pub model: Option<ModelConfig>,
    /// Without an embedding host, search uses keywords only.
    pub embeddings: Option<HostConfig>,
    pub tasks: TasksConfig,
    /// The number of read-only tools that may run at once.
    pub parallel_tools: usize,
    pub conversation: ConversationConfig,
    pub voice: VoiceConfig,
    pub speech: SpeechConfig,
    pub audio: AudioConfig,
    pub button: Option<GpioLineConfig>,
    pub light: Option<GpioLineConfig>,
    pub control: ControlConfig,
    pub eyes: EyesConfig,
    pub ocr: OcrConfig,
    pub timeline: TimelineConfig,
    pub privacy: PrivacyConfig,
    pub companion: CompanionConfig,
    pub webhooks: Vec<WebhookConfig>,
    pub recording: RecordingConfig,
    pub analysis: AnalysisConfig,
}

impl Config {
    pub(super) fn read(keys: &mut Keys, data_dir: PathBuf) -> Self {
        keys.path("data_dir"); // Already settled; taken so that it counts as known.
        let voice = keys.section("voice", VoiceConfig::read);
        let (embeddings, model) = keys.section("model", |keys| {
            (keys.section("embeddings", HostConfig::read), ModelConfig::read(keys, &voice.provider))
        });
        let conversation = keys.section("conversation", ConversationConfig::read);
        let audio = keys.section("audio", AudioConfig::read);
        let recording = keys.section("recording", |keys| RecordingConfig::read(keys, &audio));
        let http = keys.section("http", HttpConfig::read);
        let screens = ScreenConfig::read_all(keys, recording.audio.is_some());
        Self {
            data_dir,
            companion: keys.section("companion", |keys| CompanionConfig::read(keys, &screens, &http)),
            http,
            screens,
            replay: keys.section("replay", ReplayConfig::read),
            model: model.map(|model| model.with_first_token_timeouts(conversation.timeout)),
            embeddings,
            tasks: keys.section("tasks", TasksConfig::read),
            parallel_tools: keys.section("tools", |keys| keys.number("parallel", 1..=16)).unwrap_or(4),
            conversation,
            voice,
            speech: keys.section("speech", SpeechConfig::read),
            audio,
            button: keys.section("button", |keys| GpioLineConfig::read(keys, 17)),
            light: keys.section("light", |keys| GpioLineConfig::read(keys, 12)),
            control: keys.section("control", ControlConfig::read),
            eyes: keys.section("eyes", EyesConfig::read),
            ocr: keys.section("ocr", OcrConfig::read),
            timeline: keys.section("timeline", TimelineConfig::read),
            privacy: keys.section("privacy", PrivacyConfig::read),
            webhooks: WebhookConfig::read_all(keys),
            recording,
            analysis: keys.section("analysis", AnalysisConfig::read),
        }
    }
}

#[derive(Debug, Clone)]
pub struct ReplayConfig {
    pub span: Duration,
    /// The most memory that one screen's ring may hold.
    pub max_bytes: usize,
    pub progressive: bool,
}

impl ReplayConfig {
    fn read(keys: &mut Keys) -> Self {
        Self {
            span: keys.seconds("seconds", 5..=600).unwrap_or(Duration::from_secs(60)),
            max_bytes: keys.number("max_megabytes", 4..=2048).unwrap_or(96_usize) << 20,
            progressive: keys.flag("progressive").unwrap_or(true),
        }
    }
}

/// A token or key. It prints as `[secret]`, so it cannot reach a log by accident.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(secret: impl Into<String>) -> Self {
        Self(secret.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Removes the secret from a host's reply, since some hosts quote the key that they reject.
    pub fn redact(&self, text: &str) -> String {
        // Anything shorter is a placeholder such as "x", whose removal would only garble the words.
        if self.0.len() < 6 { text.into() } else { text.replace(&self.0, "[secret]") }
    }
}

impl FromStr for Secret {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        if typed.is_empty() || !typed.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("travels in an HTTP header, so it must be printable ASCII without spaces".into());
        }
        Ok(Self::new(typed))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}
