//! The configuration as a whole, and the sections that are about the service itself.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::keys::Keys;
use super::{
    Analysis, Audio, Companion, Control, Conversation, Eyes, Host, Http, Line, Model, Ocr, Privacy,
    Recording, Screen, Speech, Tasks, Timeline, Voice, Webhook,
};

#[derive(Debug, Clone)]
pub struct Config {
    /// An absolute path.
    pub data_dir: PathBuf,
    pub http: Http,
    /// One to four, with distinct names.
    pub screens: Vec<Screen>,
    pub replay: Replay,
    /// `None`: screen questions are answered from OCR.
    pub model: Option<Model>,
    /// `None`: search goes by words alone.
    pub embeddings: Option<Host>,
    pub tasks: Tasks,
    /// How many reading tools run at once.
    pub parallel_tools: usize,
    pub conversation: Conversation,
    pub voice: Voice,
    pub speech: Speech,
    pub audio: Audio,
    pub button: Option<Line>,
    pub light: Option<Line>,
    pub control: Control,
    pub eyes: Eyes,
    pub ocr: Ocr,
    pub timeline: Timeline,
    pub privacy: Privacy,
    pub companion: Companion,
    pub webhooks: Vec<Webhook>,
    pub recording: Recording,
    pub analysis: Analysis,
}

impl Config {
    pub(super) fn read(keys: &mut Keys, data_dir: PathBuf) -> Self {
        keys.path("data_dir"); // Already settled; taken so that it counts as known.
        let voice = keys.section("voice", Voice::read);
        let (embeddings, model) = keys.section("model", |keys| {
            (keys.section("embeddings", Host::read), Model::read(keys, &voice.provider))
        });
        let conversation = keys.section("conversation", Conversation::read);
        let audio = keys.section("audio", Audio::read);
        let recording = keys.section("recording", |keys| Recording::read(keys, &audio));
        let (http, screens) =
            (keys.section("http", Http::read), Screen::read_all(keys, recording.audio.is_some()));
        Self {
            data_dir,
            companion: keys.section("companion", |keys| Companion::read(keys, &screens, &http)),
            http,
            screens,
            replay: keys.section("replay", Replay::read),
            model: model.map(|model| model.answering_within(conversation.timeout)),
            embeddings,
            tasks: keys.section("tasks", Tasks::read),
            parallel_tools: keys.section("tools", |keys| keys.number("parallel", 1..=16)).unwrap_or(4),
            conversation,
            voice,
            speech: keys.section("speech", Speech::read),
            audio,
            button: keys.section("button", |keys| Line::read(keys, 17)),
            light: keys.section("light", |keys| Line::read(keys, 12)),
            control: keys.section("control", Control::read),
            eyes: keys.section("eyes", Eyes::read),
            ocr: keys.section("ocr", Ocr::read),
            timeline: keys.section("timeline", Timeline::read),
            privacy: keys.section("privacy", Privacy::read),
            webhooks: Webhook::read_all(keys),
            recording,
            analysis: keys.section("analysis", Analysis::read),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Replay {
    pub span: Duration,
    /// The most memory that one screen's ring may hold.
    pub max_bytes: usize,
    pub progressive: bool,
}

impl Replay {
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

    /// For what a host said, since some quote the key that they refuse.
    pub fn hidden_in(&self, text: &str) -> String {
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
