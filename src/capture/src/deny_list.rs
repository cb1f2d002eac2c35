//! Matches screens against the deny list: the phrases that mark a screen as one that must not be stored.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use base::config;
use base::evidence::DenyCheck;
use base::text::{FuzzyPhrase, terms};
use ocr::{OcrPage, Phrase};
use parking_lot::Mutex;

/// If this share of a denied phrase's line is still in place, the rest counts as hidden by the pointer.
const MIN_VISIBLE_SHARE: f32 = 0.8;

/// The list that is in force. Clones share it.
#[derive(Clone)]
pub struct SharedDenyList(Arc<Mutex<Arc<DenyList>>>);

pub struct DenyList {
    phrases: Vec<(String, FuzzyPhrase)>,
    /// Denied screens are also withheld from models and the API.
    pub is_strict: bool,
    /// The version starts at one, and grows with each change of the list.
    version: u32,
}

impl SharedDenyList {
    pub fn new(config: &config::PrivacyConfig) -> Self {
        Self(Arc::new(Mutex::new(DenyList::new(config, 1))))
    }

    pub fn configure(&self, config: &config::PrivacyConfig) {
        let mut list = self.0.lock();
        *list = DenyList::new(config, list.version + 1);
    }

    /// Returns whether the content that `deny_check` guards may go to a model or the API.
    pub async fn may_show(&self, deny_check: &DenyCheck) -> bool {
        !self.current().is_strict || deny_check.passes().await
    }

    pub fn current(&self) -> Arc<DenyList> {
        self.0.lock().clone()
    }
}

impl DenyList {
    fn new(config: &config::PrivacyConfig, version: u32) -> Arc<Self> {
        let phrases: Vec<_> = config
            .products()
            .chain(config.phrases())
            .filter_map(|it| Some((it.into(), FuzzyPhrase::new(it)?)))
            .collect();
        Arc::new(Self { is_strict: config.strict && !phrases.is_empty(), phrases, version })
    }

    pub fn phrases(&self) -> impl Iterator<Item = &str> {
        self.phrases.iter().map(|(phrase, _)| phrase.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.phrases.is_empty()
    }

    /// Finds a denied phrase on the page. Words that OCR is unsure of count too, and a phrase may run on
    /// to the next line of the screen or of its column.
    pub fn find_on(&self, page: &OcrPage) -> Option<&str> {
        let by_rows = Vec::from_iter(page.all_phrases().flat_map(|phrase| terms(&phrase.text)));
        let by_blocks = Vec::from_iter(page.phrases().flat_map(|phrase| terms(&phrase.text)));
        self.find(&by_rows).or_else(|| self.find(&by_blocks))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.find(&terms(text)).is_some()
    }

    fn find(&self, terms: &[String]) -> Option<&str> {
        self.phrases.iter().find(|(_, fuzzy)| fuzzy.matches_fuzzily(terms)).map(|(phrase, _)| phrase.as_str())
    }
}

/// Checks the successive pages of one screen against the deny list.
#[derive(Default)]
pub struct DenyMatcher {
    /// The line in which the previous page had a denied phrase.
    line: Option<Phrase>,
}

impl DenyMatcher {
    /// Returns the phrase for which the page is denied, if it is.
    pub fn check(&mut self, list: &DenyList, page: &OcrPage) -> Option<String> {
        if let Some(phrase) = list.find_on(page) {
            self.line = page.all_phrases().find(|line| list.find(&terms(&line.text)).is_some()).cloned();
            return Some(phrase.into());
        }
        self.line.take_if(|line| {
            let fragments = page.all_phrases().filter(|part| part.is_fragment_of(line));
            let left = fragments.map(|part| part.area).reduce(|one, other| one.union(other));
            left.is_none_or(|left| line.area.fraction_inside(left) < MIN_VISIBLE_SHARE)
        });
        list.find(&terms(&self.line.as_ref()?.text)).map(str::to_owned)
    }
}

/// The cached result of checking one frame. It is valid only for the list version that it was made with.
#[derive(Debug, Default)]
pub struct DenyMark(AtomicU32);

impl DenyMark {
    /// Returns `None` if the frame has not been checked against this list.
    pub fn is_denied(&self, list: &DenyList) -> Option<bool> {
        let mark = self.0.load(Ordering::Relaxed);
        if list.is_empty() { Some(false) } else { (mark >> 1 == list.version).then_some(mark & 1 == 1) }
    }

    /// Records a result. Of two results for one list, a denial prevails.
    pub fn set(&self, list: &DenyList, is_denied: bool) {
        self.0.fetch_max(list.version << 1 | u32::from(is_denied), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shared_list(phrases: &[&str]) -> SharedDenyList {
        SharedDenyList::new(&config::PrivacyConfig {
            deny: phrases.iter().map(|it| it.to_string()).collect(),
            ..Default::default()
        })
    }

    fn page(lines: &[&str]) -> OcrPage {
        OcrPage::from_phrases(
            (0..).zip(lines).map(|(row, line)| Phrase::typeset(line, 10, 20 * row)).collect(),
        )
    }

    #[test]
    fn a_screen_is_denied_for_as_long_as_the_phrase_is_there_even_under_the_pointer() {
        let list = shared_list(&["Bitwarden", "Online banking"]).current();
        let mut matcher = DenyMatcher::default();
        for (lines, phrase) in [
            (&["Inbox"][..], None),
            (&["My vault in Bitwarden", "secret"], Some("Bitwarden")),
            (&["My vault in Bi##arden", "secret"], Some("Bitwarden")),
            (&["My vault"], None),
            (&["Welcome to online", "bankinq"], Some("Online banking")),
            (&["Welcome to online", "banking######", "Balance"], Some("Online banking")),
            (&["Welcome to online"], None),
        ] {
            assert_eq!(matcher.check(&list, &page(lines)).as_deref(), phrase, "{lines:?}");
        }
    }

    #[test]
    fn a_denial_prevails_until_the_list_changes() {
        let deny_list = shared_list(&["a"]);
        let mark = DenyMark::default();
        let list = deny_list.current();
        assert_eq!(mark.is_denied(&list), None);
        [true, false].into_iter().for_each(|is_denied| mark.set(&list, is_denied));
        assert_eq!(mark.is_denied(&list), Some(true));
        deny_list.configure(&config::PrivacyConfig { deny: vec!["b".into()], ..Default::default() });
        assert_eq!(mark.is_denied(&deny_list.current()), None);
    }
}
