//! Chooses the engine that reads each of `ocr.languages`.

use crate::script::{ExpectedScripts, FOREIGN};
use crate::word::Word;

/// The reader network's alphabet has every letter of these languages.
const LATIN: &[&str] = &[
    "afr", "cat", "ces", "dan", "deu", "eng", "est", "eus", "fil", "fin", "fra", "gle", "glg", "hun", "ind",
    "ita", "lat", "ltz", "msa", "nld", "nor", "oci", "pol", "por", "ron", "slv", "spa", "sqi", "swa", "swe",
    "tur",
];
const CYRILLIC: &[&str] = &["bul", "rus", "ukr"];
/// The reader network was trained to mark the scripts of these languages as foreign.
const KNOWN_AS_FOREIGN: &[&str] =
    &["ara", "chi_sim", "chi_tra", "fas", "heb", "hin", "jpn", "kor", "mar", "nep", "tha"];

#[derive(Debug, Clone)]
pub struct Languages {
    /// Tesseract's names of the languages, the most used first.
    pub names: Vec<String>,
    pub scripts: ExpectedScripts,
    pub tesseract_scope: TesseractScope,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TesseractScope {
    Nothing,
    ForeignWords,
    /// This is needed where the network could mistake a letter, such as đ, for one of its own.
    AllButCodes,
}

impl Languages {
    pub fn new(names: &[String]) -> Self {
        let tesseract_scope = |name: &String| match name.as_str() {
            name if LATIN.contains(&name) || CYRILLIC.contains(&name) => TesseractScope::Nothing,
            name if KNOWN_AS_FOREIGN.contains(&name) => TesseractScope::ForeignWords,
            _ => TesseractScope::AllButCodes,
        };
        let has_cyrillic = names.iter().any(|name| CYRILLIC.contains(&name.as_str()));
        Self {
            names: names.into(),
            scripts: if has_cyrillic { ExpectedScripts::LatinOrCyrillic } else { ExpectedScripts::Latin },
            tesseract_scope: names.iter().map(tesseract_scope).max().unwrap_or(TesseractScope::Nothing),
        }
    }
}

impl TesseractScope {
    pub fn includes(self, word: &Word) -> bool {
        match self {
            Self::Nothing => false,
            Self::ForeignWords => word.text.contains(FOREIGN),
            Self::AllButCodes => word.text.contains(FOREIGN) || !word.text.contains(char::is_numeric),
        }
    }
}
