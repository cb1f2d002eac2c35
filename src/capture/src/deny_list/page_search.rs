//! Searches a page for the deny list's entries. Each line is searched once, however often it is shown.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::ops::Range;

use base::text::{FuzzyPhrase, terms};
use ocr::Phrase;
use parking_lot::Mutex;

use super::products::{self, ALL_FIELDS, NameUse, WINDOW_TEXTS};

const MAX_CACHED_LINES: usize = 4096;

pub struct PageSearch {
    texts: Vec<FuzzyPhrase>,
    /// An entry denies a page that shows all of this range of `texts`.
    rules: Vec<(usize, Range<usize>)>,
    /// The joined terms of each product's name, in the order of the entries.
    names: Vec<String>,
    /// A text that begins in one line ends within this many bytes of the lines that follow.
    reach: usize,
    /// The keys are hashes, so that no text of the screen stays here.
    cache: Mutex<HashMap<u64, LineFindings>>,
    hasher: RandomState,
}

#[derive(Default)]
struct LineFindings {
    /// The indices of the texts that are in the line, or run on from it.
    texts: Vec<usize>,
    name: Option<(usize, NameUse)>,
    field_bit: u8,
}

impl PageSearch {
    /// The first `product_count` of the entries are products' names.
    pub fn new(entries: &[(String, FuzzyPhrase)], product_count: usize) -> Self {
        let (mut texts, mut rules, mut reach) = (Vec::new(), Vec::new(), 0);
        let mut add_rule = |entry: usize, all: &[&str]| {
            let start = texts.len();
            texts.extend(all.iter().filter_map(|text| FuzzyPhrase::new(text)));
            rules.push((entry, start..texts.len()));
            reach = all.iter().map(|text| text.len()).fold(reach, usize::max);
        };
        for (entry, (text, _)) in entries.iter().enumerate() {
            if entry < product_count {
                let rows = WINDOW_TEXTS.iter().filter(|(product, _)| product == text);
                rows.for_each(|(_, all)| add_rule(entry, all));
            } else {
                add_rule(entry, &[text]);
            }
        }
        let names = entries[..product_count].iter().map(|(name, _)| terms(name).concat()).collect();
        Self { texts, rules, names, reach, cache: Mutex::default(), hasher: RandomState::new() }
    }

    /// Returns the index of an entry that denies a page, given its lines in one or more orders of reading.
    pub fn find(&self, orders: &[&[&Phrase]]) -> Option<usize> {
        let mut is_shown = vec![false; self.texts.len()];
        let (mut label, mut fields) = (None, 0);
        let mut cache = self.cache.lock();
        if cache.len() > MAX_CACHED_LINES {
            cache.clear();
        }
        for lines in
            orders.iter().flat_map(|order| (0..order.len()).map(|first| self.within_reach(&order[first..])))
        {
            let mut hasher = self.hasher.build_hasher();
            lines.iter().for_each(|line| line.text.hash(&mut hasher));
            let found = cache.entry(hasher.finish()).or_insert_with(|| self.search(lines));
            found.texts.iter().for_each(|&text| is_shown[text] = true);
            fields |= found.field_bit;
            match found.name {
                Some((product, NameUse::Title)) => return Some(product),
                // An icon's picture is above its label, so a name at the very top is in a bar or a tab.
                Some((product, NameUse::Label)) if lines[0].area.y <= lines[0].area.height => {
                    return Some(product);
                }
                Some((product, NameUse::Label)) => label = Some(product),
                None => {}
            }
        }
        let met = self.rules.iter().find(|(_, texts)| is_shown[texts.clone()].iter().all(|&it| it));
        met.map(|(entry, _)| *entry).or(label.filter(|_| fields == ALL_FIELDS))
    }

    /// Returns the first line, and those that a text may run on to.
    fn within_reach<'a>(&self, lines: &'a [&'a Phrase]) -> &'a [&'a Phrase] {
        let mut bytes = 0;
        let is_last = |line: &&Phrase| {
            bytes += line.text.len();
            bytes >= self.reach
        };
        &lines[..lines[1..].iter().position(is_last).map_or(lines.len(), |last| last + 2)]
    }

    fn search(&self, lines: &[&Phrase]) -> LineFindings {
        let terms = Vec::from_iter(lines.iter().flat_map(|line| terms(&line.text)));
        let joined = terms.concat();
        let is_found = |text: &FuzzyPhrase| text.may_occur_in(&joined) && text.matches_fuzzily(&terms);
        let mut named = self.names.iter().enumerate().filter(|(_, name)| joined.contains(*name));
        LineFindings {
            texts: (0..self.texts.len()).filter(|&text| is_found(&self.texts[text])).collect(),
            name: named
                .find_map(|(product, name)| Some((product, products::name_use(&lines[0].text, name)?))),
            field_bit: products::field_bit(&lines[0].text),
        }
    }
}
