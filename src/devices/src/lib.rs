//! Drives the board's hardware. Any device may be absent: it then reports why, and is retried.

pub mod audio;
mod button;
mod gpio;
mod health;
pub mod hid;
pub mod light;
pub mod media;
mod peripherals;
mod pi;
pub mod power;
mod self_test;
pub mod video;
pub mod vnc;
mod worker;
mod x11;

pub use protocol::status::{DeviceState, DeviceStatus};

pub use self::gpio::Switch;
pub use self::health::DeviceError;
use self::health::Health;
pub use self::peripherals::{Peripheral, Peripherals};
