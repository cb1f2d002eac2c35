//! Holds the deny list, which marks a screen as one that is not stored, and that only the owner may see.
//!
//! A phrase denies a screen wherever it stands. A built-in product's name denies only [its own
//! window](products). The [`matcher`] carries a denial from one page to the next.

mod matcher;
mod page_search;
mod products;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use base::config::PrivacyConfig;
use base::evidence::{Audience, Denial, DenyCheck};
use base::text::{FuzzyPhrase, terms};
pub use matcher::DenyMatcher;
use ocr::OcrPage;
use page_search::PageSearch;
use parking_lot::Mutex;

/// The list that is in force. Clones share it.
#[derive(Clone)]
pub struct SharedDenyList(Arc<Mutex<Arc<DenyList>>>);

pub struct DenyList {
    /// The products' names come first, and then the phrases.
    entries: Vec<(String, FuzzyPhrase)>,
    product_count: usize,
    search: PageSearch,
    /// Denied screens are withheld from the owner too.
    pub is_strict: bool,
    /// The version starts at one, and grows with each change of the list.
    pub(crate) version: u32,
}

impl SharedDenyList {
    pub fn new(config: &PrivacyConfig) -> Self {
        Self(Arc::new(Mutex::new(DenyList::new(config, 1))))
    }

    pub fn configure(&self, config: &PrivacyConfig) {
        let mut list = self.0.lock();
        *list = DenyList::new(config, list.version + 1);
    }

    /// Decides whether `audience` may have the frames that `deny_check` covers.
    pub async fn may_show(&self, audience: Audience, deny_check: &DenyCheck) -> Result<(), Denial> {
        if self.current().hides_from(audience) { deny_check.verdict().await } else { Ok(()) }
    }

    pub fn current(&self) -> Arc<DenyList> {
        self.0.lock().clone()
    }
}

impl DenyList {
    fn new(config: &PrivacyConfig, version: u32) -> Arc<Self> {
        let entry = |text: &str| Some((text.to_owned(), FuzzyPhrase::new(text)?));
        let entries = Vec::from_iter(config.products().chain(config.phrases()).filter_map(entry));
        let product_count = config.products().count();
        let search = PageSearch::new(&entries, product_count);
        let is_strict = config.strict && !entries.is_empty();
        Arc::new(Self { entries, product_count, search, is_strict, version })
    }

    pub fn phrases(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(phrase, _)| phrase.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn hides_from(&self, audience: Audience) -> bool {
        !self.is_empty() && (audience == Audience::Other || self.is_strict)
    }

    /// Finds the entry that denies this page. Words that OCR is unsure of count too, and a phrase may run on
    /// to the next line of the screen or of its column. So does the text of a picture that is turned.
    pub fn find_on(&self, page: &OcrPage) -> Option<&str> {
        page.with_turned().find_map(|page| {
            let (by_rows, by_blocks) = (Vec::from_iter(page.all_phrases()), Vec::from_iter(page.phrases()));
            self.search.find(&[&by_rows, &by_blocks]).map(|entry| self.entries[entry].0.as_str())
        })
    }

    /// Finds an entry in a window's title or its app's name, where a product's name is enough.
    pub fn find_in_title(&self, title: &str) -> Option<&str> {
        find_in(&self.entries, title)
    }

    /// Returns whether a phrase is in this text. A product's name does not count.
    pub fn is_in(&self, text: &str) -> bool {
        self.phrase_in(text).is_some()
    }

    pub fn phrase_in(&self, text: &str) -> Option<&str> {
        find_in(&self.entries[self.product_count..], text)
    }
}

fn find_in<'a>(entries: &'a [(String, FuzzyPhrase)], text: &str) -> Option<&'a str> {
    let terms = terms(text);
    entries.iter().find(|(_, fuzzy)| fuzzy.matches_fuzzily(&terms)).map(|(phrase, _)| phrase.as_str())
}
