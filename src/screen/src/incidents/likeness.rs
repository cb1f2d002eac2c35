//! Compares what two runs of the same fault show, which differ in their times and addresses.

use std::collections::HashSet;
use std::sync::LazyLock;

use base::text::terms;
use regex::Regex;

use super::page::{Page, pattern};

/// This allows OCR one wrong letter in ten.
const MIN_LINE_SIMILARITY: f64 = 0.9;

/// A code such as `0x0000007B` has the length of an address, but not its digits.
static PADDING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\b0x0+"));
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\d+([-:./]\d+)+|(0x)?[0-9a-f]{8,}|\b(cpu|pid|process|world|apic id)\W{0,3}\d+|\d+ ?(%|m?s\b|sec)|^\W*end\b",
    )
});
static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\b(0x[0-9a-f]+|\d+)\b"));

fn steady_part(text: &str) -> String {
    VOLATILE.replace_all(&PADDING.replace_all(text, "0x"), " ").to_lowercase()
}

pub fn are_same_line(a: &str, b: &str) -> bool {
    let (a, b) = (steady_part(a), steady_part(b));
    let codes = |text| CODE.find_iter(text).map(|code| code.as_str());
    codes(&a).eq(codes(&b))
        && strsim::normalized_levenshtein(&terms(&a).concat(), &terms(&b).concat()) >= MIN_LINE_SIMILARITY
}

/// Returns whether the pages have most of their words in common.
pub fn are_same_page(a: &Page, b: &Page) -> bool {
    let words = |page: &Page| {
        HashSet::<_>::from_iter(page.rows.iter().flat_map(|row| terms(&steady_part(row.message()))))
    };
    let (a, b) = (words(a), words(b));
    2 * a.intersection(&b).count() >= a.union(&b).count()
}
