//! Fuzzes everything that a VNC server sends.

use base::config::Secret;

use super::VncFault;
use super::decoder::Decoder;
use super::handshake::handshake;

/// Larger screens only make each run slower.
const MAX_CHECKED_PIXELS: u64 = 512 * 512;

pub fn vnc(mut input: &[u8]) {
    let Err(fault) = read_session(&mut input);
    assert!(!fault.to_string().contains(char::is_control), "{fault:?}");
}

fn read_session(input: &mut &[u8]) -> Result<std::convert::Infallible, VncFault> {
    let mut decoder = Decoder::new(handshake(input, std::io::sink(), Some(&Secret::new("password")))?)?;
    loop {
        let size = decoder.framebuffer.size();
        if size.area() > MAX_CHECKED_PIXELS {
            return Err(VncFault::TooLarge(size));
        }
        let before = decoder.framebuffer.rows(0..size.height).to_vec();
        decoder.framebuffer.take_changes();
        decoder.read_update(input)?;
        if decoder.framebuffer.size() != size || size.area() == 0 {
            continue;
        }
        let changes = decoder.framebuffer.take_changes();
        for (y, old) in (0..).zip(before.chunks(before.len() / size.height as usize)) {
            let is_marked = changes.iter().any(|rows| rows.contains(&y));
            assert!(is_marked || old == decoder.framebuffer.rows(y..y + 1), "row {y} has changed unnoticed");
        }
        if let Some(cursor) = &decoder.cursor {
            cursor.draw([size.width - 1, 0], &mut { before }, size.width, 0..size.height);
        }
    }
}
