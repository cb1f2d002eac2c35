//! Suggests corrections for mistyped words.

/// Returns the candidate that `typed` is most likely a typo for, if any is close enough.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let distance = |candidate: &str| strsim::damerau_levenshtein(&typed, candidate);
    let overlaps =
        |candidate: &str| typed.len() >= 3 && (candidate.contains(&typed) || typed.contains(candidate));
    candidates
        .into_iter()
        .filter(|candidate| typed.len() <= 4 * candidate.len())
        .filter(|candidate| distance(candidate) <= candidate.len().div_ceil(3) || overlaps(candidate))
        .min_by_key(|candidate| distance(candidate))
}

/// Returns a "did you mean" suffix for a message, or an empty string if no candidate is close.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, candidates).map(|word| format!("; did you mean `{word}`?")).unwrap_or_default()
}
