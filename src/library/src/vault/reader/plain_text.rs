//! Reads a file as text, unless it is binary.

use anstream::adapter::strip_str;
use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};

/// The signs of an encoding, such as a web page's declaration, are looked for within this many bytes.
const HEAD_BYTES: usize = 4096;
/// With this many bytes of well-formed characters beyond ASCII for each error, a text is damaged UTF-8. Other
/// encodings form them only by chance.
const MIN_UTF8_BYTES_PER_ERROR: usize = 10;
/// Text has at most one non-text character in this many.
const CHARACTERS_PER_NON_TEXT: usize = 50;

/// Returns `None` if the bytes are not text. A terminal's colour codes are dropped, or their final
/// characters would stick to the words.
pub fn read(bytes: &[u8]) -> Option<String> {
    // Editors leave the declaration as it was when they convert a page to UTF-8.
    let text = base::text::decode(bytes, evident(bytes).or_else(|| declared(bytes)));
    let non_text = text.trim_end_matches(['\0', '\x1a']).chars().filter(|&c| is_non_text(c)).count();
    (non_text <= text.chars().count() / CHARACTERS_PER_NON_TEXT).then(|| strip_str(&text).to_string())
}

/// Returns an encoding that the bytes show by their structure. The guesser knows none of these cases.
fn evident(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    // In UTF-16, a space or a line end has a zero beside it.
    let blanks = head.iter().filter(|byte| b" \n".contains(byte)).count();
    let has_wide_blanks = |to_unit: fn([u8; 2]) -> u16| {
        let wide = head.as_chunks().0.iter().filter(|pair| matches!(to_unit(**pair), 0x20 | 0x0a)).count();
        wide > 1 && 2 * wide > blanks
    };
    let (mut wide_bytes, mut errors) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        wide_bytes += chunk.valid().bytes().filter(|byte| !byte.is_ascii()).count();
        errors += usize::from(!chunk.invalid().is_empty());
    }
    if has_wide_blanks(u16::from_le_bytes) {
        Some(UTF_16LE)
    } else if has_wide_blanks(u16::from_be_bytes) {
        Some(UTF_16BE)
    } else if bytes.is_ascii() && head.windows(3).any(|escape| escape == b"\x1b$B") {
        Some(ISO_2022_JP)
    } else {
        (wide_bytes >= errors * MIN_UTF8_BYTES_PER_ERROR).then_some(UTF_8)
    }
}

/// Returns the encoding that a page's `meta` tag or XML declaration names.
fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]).to_ascii_lowercase();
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
    use encoding_rs::{ISO_8859_2, WINDOWS_1252};

    use super::*;

    const WESTERN: &str = "„Gruß“ from the café: 5 € à la carte\r\n";
    const RUSSIAN: &str = "Договор аренды квартиры заключён на один год.\n";
    const JAPANESE: &str = "プリンターは二階にあります。\nパスワードは引き出しの中です。\n";

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        for (text, labels) in [
            (WESTERN, "windows-1252"),
            (RUSSIAN, "windows-1251 koi8-r ibm866 iso-8859-5"),
            (JAPANESE, "shift_jis euc-jp iso-2022-jp"),
            ("打印机在二楼的办公室里。\n密码放在抽屉里面。\n", "gbk"),
            ("印表機在二樓的辦公室裡。\n密碼放在抽屜裡面。\n", "big5"),
            ("프린터는 이층 사무실에 있습니다.\n", "euc-kr"),
            ("Właściciel mieszka w Łodzi, przy ulicy Żółtej.\n", "windows-1250 iso-8859-2"),
            ("Ο εκτυπωτής είναι στον δεύτερο όροφο.\n", "windows-1253"),
            (
                "Kiracı, kirayı her ayın beşinci gününe kadar ödemeyi kabul eder. Sözleşme bir yıl için geçerlidir ve değiştirilemez.\n",
                "windows-1254",
            ),
            ("המדפסת נמצאת בקומה השנייה של הבניין.\n", "windows-1255"),
            ("الطابعة موجودة في الطابق الثاني من المبنى.\n", "windows-1256"),
            ("เครื่องพิมพ์อยู่ที่ชั้นสอง ของอาคาร\n", "windows-874"),
        ] {
            for label in labels.split(' ') {
                let legacy = Encoding::for_label(label.as_bytes()).unwrap();
                assert_eq!(read(&legacy.encode(text).0).unwrap(), text, "{label}");
            }
            for marked in [text.to_owned(), format!("\u{feff}{text}")] {
                assert_eq!(read(marked.as_bytes()).unwrap(), text);
                for order in [u16::to_le_bytes, u16::to_be_bytes] {
                    assert_eq!(read(&Vec::from_iter(marked.encode_utf16().flat_map(order))).unwrap(), text);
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
        let spoilt = [RUSSIAN.as_bytes(), b"\xff", RUSSIAN.as_bytes()].concat();
        assert_eq!(read(&spoilt).unwrap(), format!("{RUSSIAN}\u{fffd}{RUSSIAN}"));
        assert!(read(b"padded log\n\0\0\0\0\0\0\0").unwrap().starts_with("padded log"));
        assert_eq!(read(b"\x1b[1;31mfailed\x1b[m: [2] disks\x1b[K").unwrap(), "failed: [2] disks");
        let mut random = fastrand::Rng::with_seed(1);
        for length in [200, 2000, 20_000, 200_000] {
            assert_eq!(read(&Vec::from_iter((0..length).map(|_| random.u8(..)))), None, "{length}");
        }
    }
}
