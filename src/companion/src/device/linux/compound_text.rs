//! Decodes X11's COMPOUND_TEXT, which xterm uses for titles: Latin-1 with escapes into other character sets.

use std::char::REPLACEMENT_CHARACTER;

const ESCAPE: u8 = 0x1b;

/// Decodes Latin-1 and UTF-8. A run in any other character set becomes one U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    // These track whether the lower and upper halves of the byte range are still Latin-1.
    let (mut lower, mut upper) = (true, true);
    let mut text = String::new();
    for (index, mut segment) in bytes.split(|&byte| byte == ESCAPE).enumerate() {
        if index > 0 {
            let length = segment.iter().position(|&byte| byte >= b'0').map_or(segment.len(), |last| last + 1);
            let escape;
            (escape, segment) = segment.split_at(length);
            match escape {
                b"%G" => {
                    text += &String::from_utf8_lossy(segment);
                    continue;
                }
                [b'(', ..] | [b'$', b'(', ..] => lower = escape == b"(B",
                [b')' | b'-', ..] | [b'$', b')', ..] => upper = escape == b"-A",
                _ => {}
            }
        }
        for &byte in segment {
            if (byte.is_ascii() && lower) || (!byte.is_ascii() && upper) {
                text.push(byte.into());
            } else if !text.ends_with(REPLACEMENT_CHARACTER) {
                text.push(REPLACEMENT_CHARACTER);
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn what_is_not_understood_leaves_the_rest_readable() {
        assert_eq!(decode(b"Gr\xf6\xdfe \x1b%G\xe2\x9c\x93\x1b%@ ok"), "Größe ✓ ok");
        assert_eq!(
            decode(b"a \x1b$(BF|K\\8l\x1b(B b \x1b-L\xbc\xd8 c \x1b-A\xe9\x1b"),
            "a \u{fffd} b \u{fffd} c é"
        );
    }
}
