//! Picks random dictionary words, each about as often as a word of its rank occurs in prose.

use std::io;

use fastrand::Rng;

const DICTIONARY: &str = "/usr/share/dict/words";

pub struct Vocabulary(Vec<String>);

impl Vocabulary {
    pub fn load() -> io::Result<Self> {
        let text = std::fs::read_to_string(DICTIONARY)
            .map_err(|error| io::Error::other(format!("{DICTIONARY}: {error}")))?;
        let is_plain = |word: &&str| word.len() > 1 && word.bytes().all(|letter| letter.is_ascii_lowercase());
        let mut words = Vec::from_iter(text.lines().filter(is_plain).map(str::to_owned));
        let mut rng = Rng::with_seed(0);
        // Short words tend to be the common ones.
        words.sort_by_cached_key(|word| word.len() * 100 + rng.usize(..800));
        Ok(Self(words))
    }

    /// Picks a word by Zipf's law. One in twenty is a number.
    pub fn word(&self, rng: &mut Rng) -> String {
        match rng.u8(..20) {
            0 => rng.u32(10..100_000).to_string(),
            _ => self.0[(self.0.len() as f64).powf(rng.f64()) as usize - 1].clone(),
        }
    }

    /// Returns a line of words, at most `letters` long.
    pub fn line(&self, rng: &mut Rng, letters: usize) -> String {
        let mut line = String::new();
        loop {
            let word = self.word(rng);
            if line.len() + word.len() > letters {
                return line.trim_end().into();
            }
            line.extend([&word, " "]);
        }
    }
}
