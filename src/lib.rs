//! Afterimage remembers the last minute of a screen and answers questions about it.
//!
//! The library is the program: its interfaces are the command line and the HTTP API.
//! `docs/architecture.md` shows how the modules fit together.

#![cfg_attr(fuzzing, allow(unused))]

mod analysis;
mod api;
mod background;
mod cli;
mod clock;
mod companion;
mod config;
mod control;
mod device;
mod disk;
mod doctor;
mod events;
mod evidence;
mod eyes;
mod foreground;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod memory;
mod model;
mod ocr;
mod picture;
mod privacy;
mod recording;
mod replay;
mod search;
mod service;
mod speech;
mod store;
mod system;
mod tasks;
mod text;
mod tools;
mod vault;

// Without it, the fuzzer compiles only what its targets reach.
#[cfg(not(fuzzing))]
pub use cli::run;
