//! The fuzz target for the settings file on the boot partition.

use super::boot_file::{BootFile, BootKey};
use super::error::EntryError;

pub fn boot_file(input: &[u8]) {
    let mut boot_file = BootFile::parse(input);
    let at_next_boot = |text: &str| BootFile::parse(text.as_bytes());
    assert!(!at_next_boot(&boot_file.without_values(|_| false)).has_pending(), "a value outlives its intake");

    let typed = values(&mut boot_file);
    boot_file.entries().for_each(|entry| entry.problem = Some(EntryError::Setting("it is wrong".into())));
    let kept = values(&mut at_next_boot(&boot_file.without_values(|_| true)));
    assert_eq!(kept, typed, "a refused value stays as it was");
}

fn values(boot_file: &mut BootFile) -> Vec<(BootKey, String, Option<EntryError>)> {
    boot_file.entries().map(|entry| (entry.key.clone(), entry.value.clone(), entry.problem.clone())).collect()
}
