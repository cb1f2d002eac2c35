//! The application: it builds the components, and has the logic that spans them, such as a button press.

pub mod access;
mod app;
pub mod base_url;
pub mod button;
pub mod data_partition;
pub mod discovery;
pub mod doctor;
mod erasure;
mod error;
mod eyes;
mod forget;
mod indicator;
pub mod language;
pub mod logging;
pub mod process;
mod ram;
mod reactions;
mod reader;
mod requests;
mod screen_tasks;
mod scrollback;
mod status;
mod suggestions;
mod supervisor;
pub mod system;
mod upkeep;
pub mod watchdog;
mod wiring;

pub use app::App;
pub use error::AppError;
pub use wiring::{RunningApp, StartError};
