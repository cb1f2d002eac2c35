//! What every other crate builds on: time, text, the configuration, the store and the event bus.

pub mod blocking;
pub mod budget;
pub mod cgroup;
pub mod clock;
pub mod config;
pub mod disk;
pub mod events;
pub mod evidence;
pub mod heap;
pub mod http;
pub mod messages;
pub mod privacy;
pub mod spelling;
pub mod store;
pub mod text;
pub mod time_phrase;
