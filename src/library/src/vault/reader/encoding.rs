//! Detects the character encoding of a text file, and decodes it.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How far into a web page its charset declaration is looked for.
const DECLARATION_BYTES: usize = 4096;
/// Text has at most one non-text character in this many.
const CHARACTERS_PER_NON_TEXT: usize = 50;

/// Returns `None` if the bytes are not text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    // A byte order mark overrides the guess.
    let text = guess(bytes).decode(bytes).0;
    let non_text = text.trim_end_matches(['\0', '\x1a']).chars().filter(|&c| is_non_text(c)).count();
    (non_text <= text.chars().count() / CHARACTERS_PER_NON_TEXT).then(|| strip_ansi_escapes(&text))
}

/// Saved terminal output has colour codes, whose final characters would stick to the words.
fn strip_ansi_escapes(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let first = parts.next();
    let rest = parts.map(|part| {
        let last = part.trim_start_matches(|c| matches!(c, ' '..='?'));
        last.strip_prefix(|c| matches!(c, '@'..='~')).unwrap_or(last)
    });
    first.into_iter().chain(rest).collect()
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    // UTF-8 overrides a declaration, because editors leave that unchanged when they convert a page.
    unmarked_utf16(bytes)
        .or_else(|| is_mostly_utf8(bytes).then_some(UTF_8))
        .or_else(|| declared(bytes))
        .unwrap_or_else(|| legacy(bytes))
}

/// Detects UTF-16 without a BOM. Every script has spaces, digits or line ends, whose high byte is zero.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let count = |unit: fn([u8; 2]) -> u16| {
        bytes.as_chunks().0.iter().filter(|&&pair| (1..0x80).contains(&unit(pair))).count()
    };
    let (little, big) = (count(u16::from_le_bytes), count(u16::from_be_bytes));
    // A log that a crash has padded with zeros has one such pair at each end of the padding.
    (little.max(big) > 1 + bytes.len() / 1000).then_some(if little >= big { UTF_16LE } else { UTF_16BE })
}

/// A file that was cut within a character, or had a foreign byte pasted in, still counts as UTF-8.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut valid, mut invalid) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    invalid * 4 <= valid
}

/// Returns the encoding that a page's `meta` tag or XML declaration names.
fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(DECLARATION_BYTES)]).to_ascii_lowercase();
    let mut tags = head.split('<').skip(1).filter(|tag| tag.starts_with("meta") || tag.starts_with("?xml"));
    let value = tags.find_map(|tag| tag.split_once("charset").or(tag.split_once("encoding")))?.1;
    let label = value.split([' ', '=', '"', '\'', ';', '/', '>']).find(|part| !part.is_empty())?;
    // These bytes are known not to be Unicode, whatever the page says.
    Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.output_encoding() != UTF_8)
}

/// A few accents are too little for the detector, so it is used only for text in a non-Latin script.
fn legacy(bytes: &[u8]) -> &'static Encoding {
    let non_ascii = bytes.iter().filter(|byte| !byte.is_ascii()).count();
    if non_ascii < 16 || non_ascii < bytes.iter().filter(|byte| byte.is_ascii_alphabetic()).count() / 2 {
        return WINDOWS_1252;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..bytes.len().min(1 << 20)], false);
    detector.guess(None, Utf8Detection::Deny)
}

fn is_non_text(character: char) -> bool {
    let is_layout = character.is_whitespace() || character == '\x1b';
    character.is_control() && !is_layout || matches!(character, '\u{e000}'..='\u{f8ff}' | '\u{fffd}')
}

#[cfg(test)]
mod tests {
    use encoding_rs::{ISO_8859_2, SHIFT_JIS, WINDOWS_1251};

    use super::*;

    const WESTERN: &str = "„Gruß“ from the café: 5 € à la carte\r\n";
    const RUSSIAN: &str = "Договор аренды квартиры заключён на один год.\n";
    const JAPANESE: &str = "プリンターは二階にあります。\nパスワードは引き出しの中です。\n";

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        for (text, legacy) in [(WESTERN, WINDOWS_1252), (RUSSIAN, WINDOWS_1251), (JAPANESE, SHIFT_JIS)] {
            assert_eq!(decode(&legacy.encode(text).0).unwrap(), text);
            for marked in [text.to_owned(), format!("\u{feff}{text}")] {
                assert_eq!(decode(marked.as_bytes()).unwrap(), text);
                for order in [u16::to_le_bytes, u16::to_be_bytes] {
                    assert_eq!(decode(&Vec::from_iter(marked.encode_utf16().flat_map(order))).unwrap(), text);
                }
            }
        }
    }

    #[test]
    fn a_declared_charset_counts_unless_the_bytes_say_otherwise() {
        for (label, encoding, word) in [
            ("<meta charset=\"ISO-8859-2\">", ISO_8859_2, "Łódź"),
            ("<META http-equiv=Content-Type content='text/html; charset=latin2'>", ISO_8859_2, "Łódź"),
            ("<meta charset=latin2>", UTF_8, "Łódź"),
            ("<meta charset=utf-8>", WINDOWS_1252, "café"),
        ] {
            let page = format!("{label}{word}");
            assert_eq!(decode(&encoding.encode(&page).0).unwrap(), page);
        }
    }

    #[test]
    fn slightly_damaged_text_is_text_and_noise_is_not() {
        let cut = [WESTERN.repeat(2).as_bytes(), b"\xe2\x82"].concat();
        assert!(decode(&cut).unwrap().starts_with(WESTERN));
        assert!(decode(b"padded log\n\0\0\0\0\0\0\0").unwrap().starts_with("padded log"));
        assert_eq!(decode(b"\x1b[1;31mfailed\x1b[m: [2] disks\x1b[K").unwrap(), "failed: [2] disks");
        let mut random = fastrand::Rng::with_seed(1);
        for length in [200, 2000, 20_000, 200_000] {
            assert_eq!(decode(&Vec::from_iter((0..length).map(|_| random.u8(..)))), None, "{length}");
        }
    }
}
