//! Pairing codes. A code is short enough to be spoken, so its lifetime and its tries are limited.

use std::time::Duration;

use base::clock::Timestamp;
use subtle::ConstantTimeEq;

use super::token;

const DIGITS: usize = 6;
const CODE_LIFETIME: Duration = Duration::from_secs(300);
const MAX_TRIES: u32 = 5;
/// A code with less time left than this is not offered again, since it could not be typed in time.
const MIN_TIME_LEFT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Pairing(Option<ActiveCode>);

struct ActiveCode {
    digits: String,
    expires: Timestamp,
    tries_left: u32,
}

pub struct PairingOffer {
    pub code: String,
    pub valid_for: Duration,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PairingError {
    #[error("a pairing code is {DIGITS} digits")]
    Malformed,
    #[error("that code is wrong; tries left: {0}")]
    Wrong(u32),
    #[error("that code is not, or no longer, good")]
    NoCode,
}

impl Pairing {
    /// Returns the active code, for someone who did not catch it, or else a new one.
    pub fn offer(&mut self, now: Timestamp) -> PairingOffer {
        self.0.take_if(|code| code.expires - now < MIN_TIME_LEFT);
        let code = self.0.get_or_insert_with(|| {
            let number = u64::from_le_bytes(token::random_bytes()) % 10_u64.pow(DIGITS as u32);
            let digits = format!("{number:0DIGITS$}");
            ActiveCode { digits, expires: now + CODE_LIFETIME, tries_left: MAX_TRIES }
        });
        PairingOffer { code: code.digits.clone(), valid_for: code.expires - now }
    }

    pub fn redeem(&mut self, typed: &str, now: Timestamp) -> Result<(), PairingError> {
        let typed: String = typed.chars().filter(|&c| !c.is_whitespace() && c != '-').collect();
        if typed.len() != DIGITS || !typed.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(PairingError::Malformed);
        }
        let mut code = self.0.take().filter(|code| code.expires > now).ok_or(PairingError::NoCode)?;
        if code.digits.as_bytes().ct_eq(typed.as_bytes()).into() {
            return Ok(());
        }
        code.tries_left -= 1;
        self.0 = Some(code).filter(|code| code.tries_left > 0);
        Err(self.0.as_ref().map_or(PairingError::NoCode, |code| PairingError::Wrong(code.tries_left)))
    }

    pub fn withdraw(&mut self) {
        self.0 = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered() -> (Pairing, String, Timestamp) {
        let mut pairing = Pairing::default();
        let start = Timestamp::default();
        let code = pairing.offer(start).code;
        (pairing, code, start)
    }

    #[test]
    fn a_code_works_once_however_it_is_spaced() {
        let (mut pairing, code, start) = offered();
        assert_eq!(pairing.redeem(&format!(" {}-{}\n", &code[..3], &code[3..]), start), Ok(()));
        assert_eq!(pairing.redeem(&code, start), Err(PairingError::NoCode));
    }

    #[test]
    fn wrong_tries_use_a_code_up_and_saying_it_again_gives_none_back() {
        let (mut pairing, code, start) = offered();
        let wrong = if code == "000000" { "000001" } else { "000000" };
        assert_eq!(pairing.redeem("12345", start), Err(PairingError::Malformed));
        for left in (1..MAX_TRIES).rev() {
            assert_eq!(pairing.redeem(wrong, start), Err(PairingError::Wrong(left)));
            assert_eq!(pairing.offer(start).code, code);
        }
        assert_eq!(pairing.redeem(wrong, start), Err(PairingError::NoCode));
        assert_eq!(pairing.redeem(&code, start), Err(PairingError::NoCode));
    }

    #[test]
    fn a_code_expires_and_is_not_offered_when_it_is_about_to() {
        let (mut pairing, code, start) = offered();
        assert_eq!(pairing.redeem(&code, start + CODE_LIFETIME), Err(PairingError::NoCode));
        let (mut pairing, _, start) = offered();
        assert_eq!(pairing.offer(start + (CODE_LIFETIME - MIN_TIME_LEFT)).valid_for, MIN_TIME_LEFT);
        assert_eq!(pairing.offer(start + (CODE_LIFETIME - MIN_TIME_LEFT / 2)).valid_for, CODE_LIFETIME);
    }
}
