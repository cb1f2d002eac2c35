//! Finds out whether this machine has the data for `language`, and which languages OCR reads as a result.
//!
//! A language is refused when it is set. One that has lost its data since is only reported, so that the service starts.

use base::config::{Config, Language, Settings, SettingsError};
use protocol::status::{LanguageState, LanguageStatus};
use serde_json::Value;
use speech::Tts;

pub struct LanguageData {
    /// Tesseract's names of the languages to read on screens.
    pub screens: Vec<String>,
    /// The same for scanned documents, which need Tesseract's data in every language.
    pub scans: Vec<String>,
    missing: Vec<MissingData>,
}

#[derive(Debug, thiserror::Error)]
enum MissingData {
    #[error("espeak-ng has no voice for the language '{0}'")]
    Voice(String),
    #[error("Tesseract lacks its '{0}' data, without which screens in that language cannot be read")]
    Ocr(&'static str),
    #[error("the name of Tesseract's data for the language '{0}' is not known")]
    OcrName(String),
}

impl LanguageData {
    pub async fn find(config: &Config) -> Self {
        let listed = &config.ocr.languages;
        let mut data = Self { screens: listed.clone(), scans: listed.clone(), missing: Vec::new() };
        let Some(language) = &config.language else { return data };
        if !Tts::espeak_knows(language).await {
            data.missing.push(MissingData::Voice(language.code().into()));
        }
        if !config.ocr.is_listed {
            data.add_to_ocr(language).await;
        }
        data
    }

    async fn add_to_ocr(&mut self, language: &Language) {
        let Some(name) = ocr::language_name(language.code()) else {
            return self.missing.push(MissingData::OcrName(language.code().into()));
        };
        if self.screens.iter().any(|listed| listed == name) {
            return;
        }
        let loading = tokio::task::spawn_blocking(move || ocr::check_language_data(&[name.into()]));
        let is_installed = matches!(loading.await, Ok(Ok(())));
        if is_installed {
            self.scans.insert(0, name.into());
        }
        if is_installed || ocr::networks_read(name) {
            self.screens.insert(0, name.into());
        } else {
            self.missing.push(MissingData::Ocr(name));
        }
    }

    /// Returns `None` if nothing is missing.
    pub fn status(&self) -> Option<LanguageStatus> {
        (!self.missing.is_empty()).then(|| LanguageStatus {
            state: LanguageState::MissingData,
            error: Vec::from_iter(self.missing.iter().map(MissingData::to_string)).join(", and "),
            cure: Vec::from_iter(self.missing.iter().map(MissingData::cure)).join(" "),
        })
    }
}

impl MissingData {
    fn cure(&self) -> String {
        match self {
            Self::Voice(_) => {
                "Install espeak-ng and espeak-ng-data, and choose a language that `espeak-ng --voices` lists."
                    .into()
            }
            Self::Ocr(name) => format!(
                "Install tesseract-ocr and tesseract-ocr-{}, or build the image with {name} in AFTERIMAGE_OCR_LANGUAGES, or set \
                 `ocr.languages` to what your screens show.",
                name.replace('_', "-")
            ),
            Self::OcrName(_) => "Set `ocr.languages` to what your screens show.".into(),
        }
    }
}

/// Refuses changes that choose a language whose data is missing. A language that is in force already does not stand
/// in the way of other changes.
pub async fn check_changes(settings: &Settings, changes: &[(String, Value)]) -> Result<(), SettingsError> {
    let (old, new) = (settings.config(), settings.preview(changes.to_vec()).await?);
    if new.language == old.language && new.ocr.is_listed >= old.ocr.is_listed {
        return Ok(());
    }
    LanguageData::find(&new).await.status().map_or(Ok(()), |LanguageStatus { error, cure, .. }| {
        Err(SettingsError::Invalid(format!("`language` cannot be used: {error}. {cure}")))
    })
}
