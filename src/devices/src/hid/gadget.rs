//! Creates and removes the USB gadget in configfs. That needs root, so a one-shot systemd unit does it.

use std::{fs, io};

use usb_gadget::function::hid::Hid;
use usb_gadget::{Class, Config, Gadget, Id, Strings};

use super::port::{GADGET_NAME, GadgetPaths, HidPort};
use super::report::HidFunction;
use super::sequence::REPORT_INTERVAL;
use crate::DeviceError;
use crate::DeviceState::{Absent, HostAsleep, NoDevice, NoHost};

/// The number of report intervals for which a release waits on a computer that is slow to poll.
const MAX_RELEASE_ATTEMPTS: usize = 20;

/// Creates the gadget, replacing any that exists. Without `pointer` it is a bare keyboard, for firmware that
/// ignores a device with several interfaces.
pub fn create(pointer: bool) -> Result<(), DeviceError> {
    let controller = usb_gadget::default_udc()
        .map_err(|_| DeviceError::new(NoDevice, "this machine has no USB port in peripheral mode"))?;
    remove()?;
    let mut config = Config::new("Afterimage");
    let functions: &[_] = if pointer { &HidFunction::ALL } else { &[HidFunction::Keyboard] };
    for function in functions {
        let mut hid = Hid::builder();
        hid.protocol = function.protocol();
        hid.sub_class = u8::from(function.protocol() != 0);
        hid.report_desc = function.descriptor();
        hid.report_len = function.idle().bytes().len() as u8;
        // Some firmware rejects a keyboard that has an OUT endpoint.
        hid.no_out_endpoint = true;
        config.add_function(hid.build().1);
    }
    // Windows caches a device's interfaces by its IDs and release, so the two variants differ in release.
    let (product, release) = if pointer { ("Keyboard and pointer", 0x0101) } else { ("Keyboard", 0x0100) };
    let strings = Strings::new("Afterimage", product, format!("afterimage-{release:04x}"));
    let mut gadget = Gadget::new(Class::INTERFACE_SPECIFIC, Id::LINUX_FOUNDATION_COMPOSITE, strings);
    gadget.name = Some(GADGET_NAME.to_owned());
    gadget.device_release = release;
    gadget.with_config(config).bind(&controller).map_err(device_error)?.detach();
    Ok(())
}

/// Removes the gadget. The computer sees the keyboard unplugged, and releases its keys.
pub fn remove() -> Result<(), DeviceError> {
    if !fs::exists(GadgetPaths::system().gadget()).map_err(device_error)? {
        return Ok(());
    }
    let gadgets = usb_gadget::registered().map_err(device_error)?;
    let mut ours = gadgets.into_iter().filter(|gadget| gadget.name() == GADGET_NAME);
    ours.try_for_each(|gadget| gadget.remove().map_err(device_error))
}

/// Releases every key and button, after the service has stopped without doing so.
pub fn release_all() -> Result<(), DeviceError> {
    let port = match GadgetPaths::system().open() {
        // With no computer attached, nothing is held.
        Err(error) if matches!(error.state, Absent | NoDevice | NoHost | HostAsleep) => return Ok(()),
        port => port?,
    };
    for function in HidFunction::ALL.into_iter().filter(|&function| port.has(function)) {
        let is_free = (0..MAX_RELEASE_ATTEMPTS).any(|_| {
            std::thread::sleep(REPORT_INTERVAL);
            port.is_free(function)
        });
        if is_free {
            port.send(function.idle())?;
        } else if function == HidFunction::Keyboard {
            // The uncollected report may be a key. An unpolled pointer is common, and is left alone.
            return port.replug();
        }
    }
    Ok(())
}

fn device_error(error: io::Error) -> DeviceError {
    DeviceError::io("USB gadget", &error)
}
