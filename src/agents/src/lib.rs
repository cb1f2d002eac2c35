//! The two agents, the tools that they call, and the tasks through which they meet.

pub mod background;
pub mod control;
pub mod expiry;
pub mod foreground;
mod hazard;
mod instructions;
mod observer;
pub mod tasks;
pub mod tools;
pub mod traces;

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    /// Configures a property test to try the same cases in every run.
    pub fn seeded(cases: u32) -> Config {
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
    }
}
