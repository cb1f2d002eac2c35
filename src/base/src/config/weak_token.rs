//! Finds the tokens that could be guessed.
//!
//! The right token is never rate-limited, so only its own strength stands in a guesser's way.

use super::Secret;

pub const TOKEN_RULE: &str =
    "a token needs at least 16 random characters, such as the output of `openssl rand -hex 24`";

const MIN_BYTES: usize = 16;
/// A guesser has to get each piece right, and a piece has at least ten likely values.
const MIN_PIECES: usize = 12;
/// Shorter runs occur by chance.
const MIN_RUN_BYTES: usize = 3;
/// This bounds the search for repeats.
const MAX_JUDGED_BYTES: usize = 256;
/// What a guesser tries first, forwards and backwards.
const LIKELY_RUNS: &str = "01234567890 abcdefghijklmnopqrstuvwxyz !@#$%^&*()_+ qwertyuiop asdfghjkl zxcvbnm qwertzuiop \
    yxcvbnm azertyuiop qsdfghjklm 1qaz2wsx3edc4rfv5tgb6yhn7ujm 1q2w3e4r5t6y7u8i9o0p qazwsxedcrfvtgbyhnujm afterimage \
    raspberrypi password passwort p@ssw0rd passphrase secret token apikey bearer administrator changeme letmein \
    welcome default example testing iloveyou master private secure super correct horse battery staple";

impl Secret {
    pub fn is_guessable(&self) -> bool {
        let token = self.expose().to_ascii_lowercase().into_bytes();
        token.len() < MIN_BYTES || count_pieces(&token[..token.len().min(MAX_JUDGED_BYTES)]) < MIN_PIECES
    }
}

/// A likely run counts as one piece, as does any other character. What repeats earlier text counts as none.
fn count_pieces(token: &[u8]) -> usize {
    let likely: Vec<u8> = LIKELY_RUNS.bytes().chain(LIKELY_RUNS.bytes().rev()).collect();
    let (mut at, mut pieces) = (0, 0);
    while at < token.len() {
        let longest_in = |text: &[u8], starts: usize| {
            let shared =
                |start: usize| text[start..].iter().zip(&token[at..]).take_while(|(a, b)| a == b).count();
            (0..starts).map(shared).filter(|&length| length >= MIN_RUN_BYTES).max()
        };
        let (repeat, run) = (longest_in(token, at), longest_in(&likely, likely.len()));
        pieces += usize::from(repeat.is_none() || run > repeat);
        at += repeat.max(run).unwrap_or(1);
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_repeated_and_likely_tokens_are_guessable() {
        for token in [
            "1357",
            "kX9#mQ2v",
            "zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz",
            "Winter2031!Winter2031!Winter2031!",
            "98765432109876543210",
            "QwertyuiopAsdfghjkl",
            "my-afterimage-password",
            "P@ssw0rd1234567890",
            "correcthorsebatterystaple",
        ] {
            assert!(Secret::new(token).is_guessable(), "{token}");
        }
    }

    #[test]
    fn random_tokens_are_not() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let hex = String::from_iter((0..32).map(|_| random.digit(16)));
            let word = String::from_iter((0..MIN_BYTES).map(|_| random.alphanumeric()));
            assert!(!Secret::new(&hex).is_guessable() && !Secret::new(&word).is_guessable(), "{hex} {word}");
        }
        assert!(!Secret::new("plank-oboe-tundra-vivid-mulch").is_guessable());
    }
}
