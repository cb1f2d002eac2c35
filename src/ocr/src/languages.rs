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

/// Each has a language's code in ISO 639, and its name in Tesseract.
const NAMES: &str = "af afr, am amh, ar ara, as asm, az aze, be bel, bg bul, bn ben, bs bos, ca cat, cs ces, cy cym, \
    da dan, de deu, el ell, en eng, eo epo, es spa, et est, eu eus, fa fas, fi fin, fr fra, ga gle, gd gla, gl glg, \
    gu guj, he heb, hi hin, hr hrv, ht hat, hu hun, hy hye, id ind, is isl, it ita, ja jpn, ka kat, kk kaz, kn kan, \
    ko kor, ky kir, la lat, lb ltz, lt lit, lv lav, mi mri, mk mkd, ml mal, mr mar, ms msa, mt mlt, my mya, nb nor, \
    ne nep, nl nld, nn nor, no nor, oc oci, or ori, pa pan, pl pol, pt por, ro ron, ru rus, sd snd, si sin, sk slk, \
    sl slv, sq sqi, sr srp, sv swe, sw swa, ta tam, te tel, th tha, tl fil, tr tur, tt tat, ug uig, uk ukr, ur urd, \
    uz uzb, vi vie, yue chi_tra, zh chi_sim";

/// Returns Tesseract's name for the language that has this code.
pub fn language_name(code: &str) -> Option<&'static str> {
    NAMES.split(", ").find_map(|entry| entry.strip_prefix(code)?.strip_prefix(' '))
}

/// Returns whether screens in this language are read without Tesseract.
pub fn networks_read(name: &str) -> bool {
    LATIN.contains(&name) || CYRILLIC.contains(&name)
}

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
            name if networks_read(name) => TesseractScope::Nothing,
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
