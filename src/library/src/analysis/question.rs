//! Normalises a question about a recording, and derives the key under which its results are cached.

use base::store::to_json;
use protocol::{RecordingId, impl_sql_enum, word_enum};
use ring::digest::{SHA256, digest};
use schemars::JsonSchema;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use super::AnalysisError;

pub(super) const MAX_QUERY_CHARS: usize = 2000;
/// These characters come along with pasted text, and are not displayed.
const INVISIBLE: [char; 4] = ['\u{feff}', '\u{200b}', '\u{2060}', '\u{ad}'];
const SENTENCE_ENDS: [char; 7] = [' ', '?', '!', '.', '？', '！', '。'];

word_enum! {
    #[derive(Default, JsonSchema, ToSchema)]
    pub enum Modality {
        #[default]
        Video,
        Audio,
    }
}

impl_sql_enum!(Modality);

/// Questions with the same recording, key and modality share their results.
#[derive(Debug, Clone)]
pub struct Question {
    pub recording: RecordingId,
    pub text: String,
    pub key: String,
    pub modality: Modality,
}

impl Question {
    pub fn new(recording: &RecordingId, text: &str, modality: Modality) -> Result<Self, AnalysisError> {
        let text = text.replace(INVISIBLE, "").split_whitespace().collect::<Vec<_>>().join(" ");
        if text.is_empty() || text.chars().count() > MAX_QUERY_CHARS {
            return Err(AnalysisError::BadQuery);
        }
        let normal: String = text.to_lowercase().replace('’', "'").nfc().collect();
        let key = fingerprint(&normal.trim_end_matches(SENTENCE_ENDS));
        Ok(Self { recording: recording.clone(), text, key, modality })
    }
}

/// Returns the SHA-256 of a value's JSON, in hexadecimal.
pub fn fingerprint(value: &impl Serialize) -> String {
    hex::encode(digest(&SHA256, to_json(value).as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(text: &str) -> String {
        Question::new(&"r".into(), text, Modality::Video).unwrap().key
    }

    #[test]
    fn only_the_words_make_the_key() {
        for same in ["\u{feff}didn’t the CAFÉ\u{a0}load\r\n", "  Didn't the cafe\u{301}\tload ?!"] {
            assert_eq!(key(same), key("Didn't the café load?"), "{same}");
        }
        assert_ne!(key("Is it 4.6?"), key("Is it 46?"));
        assert_ne!(key("Did x² show?"), key("Did x2 show?"));
        assert!(Question::new(&"r".into(), " \u{200b}\n", Modality::Video).is_err());
    }
}
