//! Finds the word that was probably meant.

/// The candidate that `typed` is a slip for, if any is close enough.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let distance = |candidate: &str| strsim::damerau_levenshtein(&typed, candidate);
    let abridged =
        |candidate: &str| typed.len() >= 3 && (candidate.contains(&typed) || typed.contains(candidate));
    candidates
        .into_iter()
        .filter(|candidate| typed.len() <= 4 * candidate.len())
        .filter(|candidate| distance(candidate) <= candidate.len().div_ceil(3) || abridged(candidate))
        .min_by_key(|candidate| distance(candidate))
}

/// The value that `typed` names, in any letter case, or else what would have been right.
pub fn choose<T: Clone>(typed: &str, choices: &[(&str, T)]) -> Result<T, String> {
    if let Some((_, value)) = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed)) {
        return Ok(value.clone());
    }
    let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
    Err(format!("must be one of {}{}", names.join(", "), suggestion(typed, names.iter().copied())))
}

/// The end of a message that offers the nearest candidate, or nothing.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, candidates).map(|word| format!("; did you mean `{word}`?")).unwrap_or_default()
}
