//! Reads the server's messages into the framebuffer, and into what we know of the server.

use std::io::Read;

use protocol::{Rect, Size};

use super::VncFault;
use super::framebuffer::Framebuffer;
use super::wire::{ReadFields, encoding};
use super::zrle::Zrle;
use crate::media::{BGRX_BYTES, Cursor};

const UPDATE: u8 = 0;
const COLOUR_MAP: u8 = 1;
const BELL: u8 = 2;
const CLIPBOARD: u8 = 3;
/// This is QEMU's own limit.
const MAX_CURSOR_SIDE: u32 = 512;
const CAPS_LOCK_LED: u8 = 0x04;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ServerInfo {
    pub takes_scancodes: bool,
    /// Only QEMU tells this, and it changes as the guest loads its drivers.
    pub pointer_mode: Option<PointerMode>,
    pub caps_lock: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PointerMode {
    Absolute,
    Relative,
}

impl ServerInfo {
    pub fn is_qemu(self) -> bool {
        self.pointer_mode.is_some() && self.takes_scancodes
    }
}

pub struct Decoder {
    pub framebuffer: Framebuffer,
    pub server: ServerInfo,
    /// The pointer's shape, if the server leaves it to us to draw.
    pub cursor: Option<Cursor>,
    zrle: Zrle,
}

impl Decoder {
    pub fn new(size: Size) -> Result<Self, VncFault> {
        let framebuffer = Framebuffer::new(size)?;
        Ok(Self { framebuffer, server: ServerInfo::default(), cursor: None, zrle: Zrle::default() })
    }

    /// Reads up to the end of the next update.
    pub fn read_update(&mut self, input: &mut impl Read) -> Result<(), VncFault> {
        loop {
            match input.u8()? {
                UPDATE => {
                    let _padding = input.u8()?;
                    return (0..input.u16()?).try_for_each(|_| self.read_rectangle(input));
                }
                COLOUR_MAP => {
                    let [_, _, _, high, low] = input.array()?;
                    input.skip(u32::from(u16::from_be_bytes([high, low])) * 6)?;
                }
                BELL => {}
                CLIPBOARD => {
                    let [_, _, _, length @ ..] = input.array::<7>()?;
                    input.skip(u32::from_be_bytes(length))?;
                }
                _ => return Err(VncFault::Malformed("a message of an unknown type")),
            }
        }
    }

    fn read_rectangle(&mut self, input: &mut impl Read) -> Result<(), VncFault> {
        let [x, y] = [input.u16()?, input.u16()?].map(u32::from);
        let size = input.size()?;
        let area = Rect { x, y, ..size.to_rect() };
        match input.u32()?.cast_signed() {
            encoding::RAW => self.framebuffer.paint(area)?.try_for_each(|row| input.read_exact(row))?,
            encoding::COPY_RECT => {
                self.framebuffer.copy([input.u16()?, input.u16()?].map(u32::from), area)?
            }
            encoding::ZRLE => self.zrle.read(input, area, &mut self.framebuffer)?,
            encoding::DESKTOP_SIZE if size == self.framebuffer.size() => {}
            encoding::DESKTOP_SIZE => self.framebuffer = Framebuffer::new(size)?,
            encoding::CURSOR => self.cursor = Some(read_cursor(input, [x, y], size)?),
            encoding::QEMU_POINTER_MODE => {
                self.server.pointer_mode =
                    Some(if x == 0 { PointerMode::Relative } else { PointerMode::Absolute });
            }
            encoding::QEMU_KEY_EVENTS => self.server.takes_scancodes = true,
            encoding::QEMU_LEDS => self.server.caps_lock = Some(input.u8()? & CAPS_LOCK_LED != 0),
            _ => return Err(VncFault::Malformed("an encoding that was not asked for")),
        }
        Ok(())
    }
}

/// Reads the pixels, and then a mask with a bit for each, in which each row starts a new byte.
fn read_cursor(input: &mut impl Read, hotspot: [u32; 2], size: Size) -> Result<Cursor, VncFault> {
    if size.width.max(size.height) > MAX_CURSOR_SIDE {
        return Err(VncFault::Malformed("a pointer that is too large"));
    }
    let colours = input.vec(size.area() as usize * BGRX_BYTES)?;
    let stride = size.width.div_ceil(8);
    let mask = input.vec((stride * size.height) as usize)?;
    let pixels =
        size.to_rect().points().zip(colours.as_chunks().0).map(|((x, y), &[blue, green, red, _])| {
            let is_opaque = mask[(y * stride + x / 8) as usize] & (0x80 >> (x % 8)) != 0;
            if is_opaque { [blue, green, red, u8::MAX] } else { [0; 4] }
        });
    Ok(Cursor { size, hotspot, pixels: pixels.collect() })
}
