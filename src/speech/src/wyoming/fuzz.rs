//! Fuzzes the parser of a Wyoming server's events.

use futures_util::FutureExt;
use serde_json::{Map, Value};
use tokio::io::{AsyncReadExt, BufReader};

use super::{Connection, format_of};

pub fn wyoming(input: &[u8]) {
    let whole = events(input, input.len() + 1);
    assert_eq!(events(input, 1 + input.len() % 7), whole, "in pieces");
    let cut = events(&input[..input.len().saturating_sub(1 + input.len() % 31)], 64);
    assert!(whole.starts_with(&cut), "hanging up changed an event: {cut:?}");
    for (_, data, _) in whole {
        assert!(format_of(&data).is_none_or(|format| (2..=128).contains(&format.frame_bytes())));
    }
}

/// Returns the events before the first error, reading `size` bytes at a time.
fn events(input: &[u8], size: usize) -> Vec<(String, Map<String, Value>, Vec<u8>)> {
    let mut connection = Connection(BufReader::with_capacity(size, input).take(u64::MAX));
    let received =
        std::iter::from_fn(|| connection.receive().now_or_never().expect("memory never waits").ok());
    received.map(|(event, payload)| (event.kind, event.data, payload)).collect()
}
