//! Afterimage remembers the last minute of a screen and answers questions about it.

mod clock;
mod config;
mod device;
mod evidence;
mod model;
mod picture;
