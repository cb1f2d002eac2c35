//! Merges the matches by words and by meaning, stored and not, and cuts a page from them.

use std::ops::Range;

use base::store::StoreError;
use base::text::terms;
use models::search::{MAX_RANKED, RankedPage, fuse_rankings, nearest_or_empty};
use protocol::WallTime;
use rusqlite::Connection;

use super::history::History;
use super::search::{self, TextMatch};
use super::{Timeline, query, semantic};

impl Timeline {
    /// Returns the matches that have the places of `page`.
    pub(super) async fn search(
        &self,
        history: &History,
        words: &str,
        span: Range<WallTime>,
        page: Range<usize>,
    ) -> Result<RankedPage<TextMatch>, StoreError> {
        let semantic_ids = if self.embedder.is_configured() {
            nearest_or_empty(semantic::nearest(&self.store, &self.embedder, words, span.clone())).await
        } else {
            Vec::new()
        };
        // One match beyond the page tells that there are more.
        let wanted = page.end + 1;
        let search = |near: Vec<i64>, skipped: usize| {
            let (words, span) = (words.to_owned(), span.clone());
            move |db: &Connection| {
                let ranked = fuse_rankings([search::by_words(db, &words, &span, wanted)?, near]);
                let best = ranked.into_iter().take(wanted).skip(skipped);
                best.filter_map(|id| search::describe(db, id, &span).transpose()).collect()
            }
        };
        let mut found: Vec<TextMatch> = history.query_unstored(search(Vec::new(), 0)).await?;
        let skipped = if found.is_empty() { page.start } else { 0 };
        let stored: Vec<TextMatch> = self.store.transact(search(semantic_ids, skipped)).await?;
        let are_mixed = !found.is_empty() && !stored.is_empty();
        found.extend(stored);
        // The scores of two indexes cannot be compared.
        if are_mixed {
            let keywords = query::keywords(words);
            found.sort_by_cached_key(|it| {
                let terms = terms(&it.occurrence.text);
                keywords.iter().filter(|keyword| !terms.contains(keyword)).count()
            });
        }
        let next = (MAX_RANKED.min(skipped + found.len()) > page.end).then_some(page.end);
        let matches = found.into_iter().skip(page.start - skipped).take(page.len()).collect();
        Ok(RankedPage { matches, next })
    }
}
