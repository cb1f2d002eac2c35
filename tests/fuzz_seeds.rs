//! Runs each fuzz target on its seed inputs.

#[path = "fuzz/targets.rs"]
mod targets;

use std::fs;
use std::path::Path;

use targets::TARGETS;

#[test]
fn every_target_has_seeds_and_passes_them() {
    let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/seeds");
    assert_eq!(fs::read_dir(&seeds).unwrap().count(), TARGETS.len(), "one folder for each target");
    for (name, target) in TARGETS {
        for seed in fs::read_dir(seeds.join(name)).unwrap().map(|entry| entry.unwrap().path()) {
            println!("{}", seed.display());
            target(&fs::read(seed).unwrap());
        }
    }
}
