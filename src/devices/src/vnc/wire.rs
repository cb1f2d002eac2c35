//! Defines RFB's numbers and the client's messages. Everything on the wire is big-endian.

use std::io::{self, Read};

use protocol::Size;

/// The encodings of rectangles. The negative ones carry news in place of pixels.
pub mod encoding {
    pub const RAW: i32 = 0;
    pub const COPY_RECT: i32 = 1;
    pub const ZRLE: i32 = 16;
    pub const DESKTOP_SIZE: i32 = -223;
    pub const CURSOR: i32 = -239;
    pub const QEMU_POINTER_MODE: i32 = -257;
    pub const QEMU_KEY_EVENTS: i32 = -258;
    pub const QEMU_LEDS: i32 = -261;
}

/// In QEMU's relative mode, this coordinate means no motion.
pub const NO_MOTION: u16 = 0x7fff;

/// Its `Debug` form would show what was typed, so it has none.
pub enum ClientMessage {
    /// Asks for pixels of four bytes: blue, green, red and padding.
    UseBgrx,
    SetEncodings(Vec<i32>),
    /// Asks for the top left part of the screen: at once, or if `is_incremental`, once it has changed.
    RequestUpdate {
        is_incremental: bool,
        size: Size,
    },
    /// With a `scancode`, this is QEMU's extended key event.
    Key {
        is_down: bool,
        keysym: u32,
        scancode: Option<u8>,
    },
    /// Bit 0 of `buttons` is X11's button 1.
    Pointer {
        buttons: u8,
        at: [u16; 2],
    },
}

impl ClientMessage {
    /// RFB has no ping, but a server must answer this even if nothing has changed.
    pub const PING: Self = Self::RequestUpdate { is_incremental: false, size: Size { width: 1, height: 1 } };

    /// QEMU looks at a still screen less and less often, down to every three seconds, and would miss a brief
    /// message. Any input makes it look every 30 ms again. It drops this release of a key that is not down.
    pub const KEEP_QEMU_POLLING: Self = Self::Key { is_down: false, keysym: 0xff13, scancode: Some(0) };

    pub fn bytes(&self) -> Vec<u8> {
        let shorts = |numbers: &[u16]| Vec::from_iter(numbers.iter().flat_map(|it| it.to_be_bytes()));
        match *self {
            Self::UseBgrx => vec![0, 0, 0, 0, 32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 16, 8, 0, 0, 0, 0],
            Self::SetEncodings(ref encodings) => {
                let header = [&[2, 0][..], &shorts(&[encodings.len() as u16])].concat();
                header.into_iter().chain(encodings.iter().flat_map(|it| it.to_be_bytes())).collect()
            }
            Self::RequestUpdate { is_incremental, size } => {
                let area = shorts(&[0, 0, size.width as u16, size.height as u16]);
                [&[3, is_incremental.into()][..], &area].concat()
            }
            Self::Key { is_down, keysym, scancode: None } => {
                [[4, is_down.into(), 0, 0], keysym.to_be_bytes()].concat()
            }
            Self::Key { is_down, keysym, scancode: Some(scancode) } => {
                [[255, 0, 0, is_down.into()], keysym.to_be_bytes(), [0, 0, 0, scancode]].concat()
            }
            Self::Pointer { buttons, at } => [&[5, buttons][..], &shorts(&at)].concat(),
        }
    }
}

pub trait ReadFields: Read + Sized {
    fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).map(|()| bytes)
    }

    fn u8(&mut self) -> io::Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    fn u16(&mut self) -> io::Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    fn u32(&mut self) -> io::Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    fn size(&mut self) -> io::Result<Size> {
        Ok(Size { width: self.u16()?.into(), height: self.u16()?.into() })
    }

    /// Reads `length` bytes, which the caller must have bounded.
    fn vec(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read_exact(&mut bytes).map(|()| bytes)
    }

    fn skip(&mut self, length: u32) -> io::Result<()> {
        let skipped = io::copy(&mut self.take(length.into()), &mut io::sink())?;
        if skipped == u64::from(length) { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

impl<R: Read> ReadFields for R {}
