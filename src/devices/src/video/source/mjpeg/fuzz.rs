//! Fuzzes the check of a capture stick's JPEG frames.

use protocol::Size;

use super::check::validated_length;

/// Takes the first two bytes of `input` as the size that the device announced.
pub fn mjpeg(input: &[u8]) {
    let [width, height, jpeg @ ..] = input else { return };
    let check =
        |jpeg: &[u8]| validated_length(jpeg, Size { width: (*width).into(), height: (*height).into() });
    let Ok(length) = check(jpeg) else { return };
    let frame = &jpeg[..length];
    assert!(frame.ends_with(&[0xff, 0xd9]));
    for padding in [&[][..], &[0; 9], &[0xff; 9]] {
        assert_eq!(check(&[frame, padding].concat()), Ok(length), "padded with {padding:?}");
    }
    for cut in [length - 1, length / 2] {
        assert!(check(&frame[..cut]).is_err(), "cut to {cut} of {length} bytes");
    }
}
