//! The fuzz target for the settings file on the boot partition.

use base::text::decode_leniently;

use super::sheet::{Key, Sheet};

pub fn sheet(input: &[u8]) {
    let mut sheet = Sheet::parse(&decode_leniently(input));
    let at_next_boot = |text: &str| Sheet::parse(&decode_leniently(text.as_bytes()));
    assert!(!at_next_boot(&sheet.emptied(|_| false)).has_work(), "a value outlives its intake");

    let typed = values(&mut sheet);
    sheet.entries().for_each(|entry| entry.problem = Some("it is wrong".into()));
    let kept = values(&mut at_next_boot(&sheet.emptied(|_| true)));
    assert_eq!(kept, typed, "a refused value stays as it was");
}

fn values(sheet: &mut Sheet) -> Vec<(Key, String, Option<String>)> {
    sheet.entries().map(|entry| (entry.key.clone(), entry.value.clone(), entry.problem.clone())).collect()
}
