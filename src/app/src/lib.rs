//! The application: it builds the parts, and says what a button press, a forget or a status means.

pub mod access;
pub mod button;
pub mod discovery;
pub mod doctor;
pub mod forget;
mod indicator;
pub mod logging;
mod parts;
pub mod process;
mod reactions;
mod screen_tasks;
pub mod site;
mod suggestions;
mod supervisor;
pub mod system;
pub mod watchdog;
mod wiring;

pub use parts::{Parts, Stopping};
pub use wiring::{Assembly, StartError};
