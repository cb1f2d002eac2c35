//! Reads a file as text, unless it is binary.

use anstream::adapter::strip_str;
use encoding_rs::{Encoding, UTF_8};

/// A web page's charset declaration is looked for within this many bytes of its start.
const DECLARATION_BYTES: usize = 4096;
/// Text has at most one non-text character in this many.
const CHARACTERS_PER_NON_TEXT: usize = 50;

/// Returns `None` if the bytes are not text. A terminal's colour codes are dropped, or their final
/// characters would stick to the words.
pub fn read(bytes: &[u8]) -> Option<String> {
    // Editors leave the declaration as it was when they convert a page to UTF-8.
    let declared = declared(bytes).filter(|_| str::from_utf8(bytes).is_err());
    let text = base::text::decode(bytes, declared);
    let non_text = text.trim_end_matches(['\0', '\x1a']).chars().filter(|&c| is_non_text(c)).count();
    (non_text <= text.chars().count() / CHARACTERS_PER_NON_TEXT).then(|| strip_str(&text).to_string())
}

/// Returns the encoding that a page's `meta` tag or XML declaration names.
fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(DECLARATION_BYTES)]).to_ascii_lowercase();
    let mut tags = head.split('<').skip(1).filter(|tag| tag.starts_with("meta") || tag.starts_with("?xml"));
    let value = tags.find_map(|tag| tag.split_once("charset").or(tag.split_once("encoding")))?.1;
    let label = value.split([' ', '=', '"', '\'', ';', '/', '>']).find(|part| !part.is_empty())?;
    // Bytes that are not UTF-8 belie that label, and a label that reads as ASCII belies UTF-16.
    Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.output_encoding() != UTF_8)
}

fn is_non_text(character: char) -> bool {
    let is_layout = character.is_whitespace() || character == '\x1b';
    character.is_control() && !is_layout || matches!(character, '\u{e000}'..='\u{f8ff}' | '\u{fffd}')
}

#[cfg(test)]
mod tests {
    use encoding_rs::{ISO_8859_2, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    const WESTERN: &str = "„Gruß“ from the café: 5 € à la carte\r\n";
    const RUSSIAN: &str = "Договор аренды квартиры заключён на один год.\n";
    const JAPANESE: &str = "プリンターは二階にあります。\nパスワードは引き出しの中です。\n";

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        for (text, legacy) in [(WESTERN, WINDOWS_1252), (RUSSIAN, WINDOWS_1251), (JAPANESE, SHIFT_JIS)] {
            assert_eq!(read(&legacy.encode(text).0).unwrap(), text);
            for marked in [text.to_owned(), format!("\u{feff}{text}")] {
                assert_eq!(read(marked.as_bytes()).unwrap(), text);
                for order in [u16::to_le_bytes, u16::to_be_bytes] {
                    let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(order));
                    assert_eq!(
                        read(&utf16).as_deref(),
                        (marked != text).then_some(text),
                        "it needs its mark"
                    );
                }
            }
        }
    }

    #[test]
    fn a_declared_charset_counts_unless_the_bytes_are_utf8() {
        for (label, encoding, word) in [
            ("<meta charset=\"ISO-8859-2\">", ISO_8859_2, "Łódź"),
            ("<META http-equiv=Content-Type content='text/html; charset=latin2'>", ISO_8859_2, "Łódź"),
            ("<meta charset=latin2>", UTF_8, "Łódź"),
            ("<meta charset=utf-8>", WINDOWS_1252, "café."),
        ] {
            let page = format!("{label}{word}");
            assert_eq!(read(&encoding.encode(&page).0).unwrap(), page);
        }
    }

    #[test]
    fn slightly_damaged_text_is_text_and_noise_is_not() {
        let cut = [WESTERN.repeat(2).as_bytes(), b"\xe2\x82"].concat();
        assert!(read(&cut).unwrap().starts_with(WESTERN));
        assert!(read(b"padded log\n\0\0\0\0\0\0\0").unwrap().starts_with("padded log"));
        assert_eq!(read(b"\x1b[1;31mfailed\x1b[m: [2] disks\x1b[K").unwrap(), "failed: [2] disks");
        let mut random = fastrand::Rng::with_seed(1);
        for length in [200, 2000, 20_000, 200_000] {
            assert_eq!(read(&Vec::from_iter((0..length).map(|_| random.u8(..)))), None, "{length}");
        }
    }
}
