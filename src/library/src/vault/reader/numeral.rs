//! Writes the number of a list's item.

const ROMAN: [(u32, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];
const LATIN: &str = "abcdefghijklmnopqrstuvwxyz";
/// Lists leave out ё, й and ъ.
const RUSSIAN: &str = "абвгдежзиклмнопрстуфхцчшщыэюя";

/// `style` is Word's name for it, or that of CSS or HTML. An unknown one gives decimal digits.
pub fn numeral(number: u32, style: &str) -> String {
    let is_upper = matches!(style, "A" | "I") || style.starts_with("upper") || style.ends_with("Upper");
    let lower = match style {
        "none" => String::new(),
        "decimalZero" | "decimal-leading-zero" => format!("{number:02}"),
        _ if !(1..4000).contains(&number) => number.to_string(),
        "i" | "I" | "lowerRoman" | "upperRoman" | "lower-roman" | "upper-roman" => roman(number),
        "lowerLetter" | "upperLetter" => repeated_letter(number, LATIN),
        "russianLower" | "russianUpper" => repeated_letter(number, RUSSIAN),
        "a" | "A" | "lower-alpha" | "upper-alpha" | "lower-latin" | "upper-latin" => alphabetic(number),
        _ => number.to_string(),
    };
    if is_upper { lower.to_uppercase() } else { lower }
}

fn roman(mut number: u32) -> String {
    let digits = ROMAN.map(|(value, letters)| {
        let count = number / value;
        number %= value;
        letters.repeat(count as usize)
    });
    digits.concat()
}

/// Word goes on from z with aa, bb.
fn repeated_letter(number: u32, alphabet: &str) -> String {
    let letters = Vec::from_iter(alphabet.chars());
    let index = number as usize - 1;
    letters[index % letters.len()].to_string().repeat(index / letters.len() + 1)
}

/// A browser goes on from z with aa, ab.
fn alphabetic(number: u32) -> String {
    number
        .checked_sub(1)
        .map_or_else(String::new, |n| format!("{}{}", alphabetic(n / 26), (b'a' + (n % 26) as u8) as char))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_counts_its_own_way() {
        let styles = ["decimal", "upperRoman", "lowerLetter", "A", "russianUpper", "ordinalText"];
        assert_eq!(styles.map(|style| numeral(28, style)), ["28", "XXVIII", "bb", "AB", "Ю", "28"]);
        assert_eq!([numeral(1994, "i"), numeral(0, "a"), numeral(7, "decimalZero")], ["mcmxciv", "0", "07"]);
    }
}
