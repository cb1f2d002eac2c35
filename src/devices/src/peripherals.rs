//! Starts and stops all of the board's devices together, except video.

use std::sync::Arc;

use base::clock::Heartbeat;
use base::config::{Config, ScreenSource};
use protocol::Press;

use crate::audio::{Microphone, SoundCard, Speaker};
use crate::health::status_of;
use crate::hid::{self, Hid};
use crate::light::Light;
use crate::worker::{DeviceHandle, Worker};
use crate::{DeviceState, DeviceStatus, button};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Peripheral {
    Microphone,
    Speaker,
    Button,
    Light,
    Keyboard,
    Pointer,
}

pub struct Peripherals {
    pub card: Arc<SoundCard>,
    pub light: Arc<Light>,
    pub hid: Arc<Hid>,
    button: DeviceHandle,
    first_source: ScreenSource,
}

impl Peripherals {
    /// Returns at once: each device is opened on its own thread. `on_press` must not block.
    pub fn start(config: &Config, on_press: impl Fn(Press) + Send + 'static) -> Self {
        Self {
            card: Arc::new(SoundCard::start(&config.audio)),
            light: Arc::new(Light::start(config.light.clone())),
            hid: Arc::new(Hid::start(config)),
            button: button::start(config.button.clone(), on_press),
            first_source: config.screens[0].source.clone(),
        }
    }

    pub fn status(&self, peripheral: Peripheral) -> DeviceStatus {
        let status = match peripheral {
            Peripheral::Microphone => self.card.microphone.status(),
            Peripheral::Speaker => self.card.speaker.status(),
            Peripheral::Button => self.button.health.status(),
            Peripheral::Light => self.light.driver.health.status(),
            Peripheral::Keyboard => self.hid.keyboard_status(),
            Peripheral::Pointer => self.hid.pointer_status(),
        };
        peripheral.with_cure(status, &self.first_source)
    }

    pub fn heartbeats(&self) -> impl Iterator<Item = Heartbeat> {
        self.workers().map(Worker::heartbeat)
    }

    /// Stops all threads, and blocks for a bounded time. Keys are released first.
    pub fn stop(&self) {
        self.workers().for_each(Worker::stop);
    }

    fn workers(&self) -> impl Iterator<Item = &Worker> {
        let Self { card, light, hid, button, .. } = self;
        let drivers = [&card.microphone.driver, &card.speaker.driver, &light.driver, button];
        hid.worker.iter().chain(drivers.into_iter().flat_map(|driver| &driver.worker))
    }
}

impl Peripheral {
    pub const ALL: [Self; 6] =
        [Self::Microphone, Self::Speaker, Self::Button, Self::Light, Self::Keyboard, Self::Pointer];

    pub fn name(self) -> &'static str {
        match self {
            Self::Microphone => "microphone",
            Self::Speaker => "speaker",
            Self::Button => "button",
            Self::Light => "light",
            Self::Keyboard => "keyboard",
            Self::Pointer => "pointer",
        }
    }

    /// Probes the device without the service. This records, plays and sends nothing, but may block.
    pub fn check(self, config: &Config) -> DeviceStatus {
        let status = status_of(match self {
            Self::Microphone => Microphone::check(config.audio.capture.as_deref()),
            Self::Speaker => Speaker::check(config.audio.playback.as_deref()),
            Self::Button => button::check(config.button.as_ref()),
            Self::Light => Light::check(config.light.as_ref()),
            Self::Keyboard => Hid::check_keyboard(config),
            Self::Pointer => Hid::check_pointer(config),
        });
        self.with_cure(status, &config.screens[0].source)
    }

    pub fn with_cure(self, status: DeviceStatus, first_source: &ScreenSource) -> DeviceStatus {
        DeviceStatus { cure: self.fix(status.state, first_source).map(Into::into), ..status }
    }

    /// Returns advice for the user on how to fix `state`, or `None` if nothing is wrong.
    fn fix(self, state: DeviceState, first_source: &ScreenSource) -> Option<&'static str> {
        use DeviceState::{Absent, Busy, NoDevice, NoPermission, Off, Ready, Starting, Unsupported};
        use Peripheral::{Button, Keyboard, Light, Microphone, Pointer, Speaker};
        Some(match (self, state) {
            (_, Starting | Ready | Off | Absent) => return None,
            (Keyboard | Pointer, _) => hid::cure(first_source, self == Pointer, state),
            (Microphone, NoDevice) => {
                "Plug one in, or set `audio.capture` to a name from `arecord -L`, or to \"none\"."
            }
            (Speaker, NoDevice) => {
                "Plug one in, or set `audio.playback` to a name from `aplay -L`, or to \"none\"."
            }
            (Microphone | Speaker, NoPermission) => "Add the service's user to the `audio` group.",
            (Microphone | Speaker, Busy) => {
                "Stop the program that `fuser -v /dev/snd/*` names, or use a shared name such as \"default\"."
            }
            (Microphone | Speaker, Unsupported) => "In [audio], use \"plughw:\" in place of \"hw:\".",
            (Button | Light, NoDevice) => {
                "Set `chip` in its section to a label from `gpiodetect`, or to \"none\"."
            }
            (Button | Light, NoPermission) => {
                "Install the udev rules, and add the service's user to the `gpio` group."
            }
            (Button | Light, Busy | Unsupported) => {
                "Set `line` in its section to a free line from `gpioinfo`."
            }
            _ => "Check its cable and power, and see the kernel's log.",
        })
    }
}
