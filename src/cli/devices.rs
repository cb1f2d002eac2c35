//! `afterimage doctor --try` tests one device, and `afterimage gadget` manages the USB gadget.

use anyhow::{Result, ensure};
use api::KeyboardTestRequest;
use clap::{Args, Subcommand, ValueEnum};
use devices::audio::SoundLevel;
use devices::hid::gadget;

use super::client::Client;
use super::common::{Common, Overrides};
use super::terminal::spinner;

#[derive(Args)]
pub struct DeviceTestArgs {
    /// Have the running service exercise one device
    #[arg(long = "try", value_name = "DEVICE")]
    pub device: Option<Device>,
    /// What the keyboard is to type on the computer
    #[arg(long, requires = "device", required_if_eq("device", "keyboard"))]
    pub text: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// Play a tone
    Speaker,
    /// Listen for two seconds
    Microphone,
    /// Type --text
    Keyboard,
    /// Move, without clicking
    Pointer,
    /// Swell and go dark, three times
    Light,
}

#[derive(Subcommand)]
pub enum GadgetCommand {
    /// Appear to the computer as a keyboard and pointer (needs root)
    Up,
    /// Disappear again (needs root)
    Down,
    /// Let go of every key and button
    Release,
}

pub async fn test_device(common: &Common, device: Device, text: Option<String>) -> Result<()> {
    ensure!(text.is_none() || device == Device::Keyboard, "--text goes only with --try keyboard");
    let client = Client::find(common)?;
    let name = device.to_possible_value().expect("no device is hidden");
    let mut request = client.post(&format!("api/devices/{}/test", name.get_name()));
    if let Some(text) = text {
        request = request.json(&KeyboardTestRequest { text });
    }
    let waiting = spinner(if device == Device::Microphone { "Listening: say something" } else { "Trying" });
    let reply = client.json(request).await?;
    drop(waiting);
    let finding = match device {
        Device::Speaker => "A tone was played. If you heard nothing, turn the card up with `alsamixer`.",
        Device::Microphone => return client.print(&reply, describe_sound),
        Device::Keyboard => "The computer took every key. If the text is wrong, set `layout` in [control].",
        Device::Pointer => "The computer took the moves of both pointers.",
        Device::Light => "The light was lit three times. If it stayed dark, check its line and polarity.",
    };
    client.report(&reply, &format!("{finding}\n"))
}

fn describe_sound(SoundLevel { level_db, pitch_hz }: &SoundLevel) -> String {
    match pitch_hz {
        Some(pitch_hz) => format!("Heard {level_db:.1} dB, strongest at {pitch_hz} Hz.\n"),
        None => "The microphone gives silence. See whether it is muted in `alsamixer`.\n".into(),
    }
}

pub fn run_gadget(common: &Common, action: GadgetCommand) -> Result<()> {
    match action {
        GadgetCommand::Up => gadget::create(common.load_config(Overrides::default())?.control.pointer)?,
        // These two must work even when the configuration is broken.
        GadgetCommand::Down => gadget::remove()?,
        GadgetCommand::Release => gadget::release_all()?,
    }
    Ok(())
}
