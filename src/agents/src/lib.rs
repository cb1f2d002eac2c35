//! The two agents, the tools that they call, and the tasks through which they meet.

pub mod background;
pub mod control;
pub mod foreground;
pub mod tasks;
pub mod tools;

/// Configures a property test to try the same cases in every run.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
