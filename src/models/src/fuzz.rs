//! Fuzz targets for a model's reply.

use base::privacy::Redactor;

use crate::error::CallError;
use crate::message::Reply;
use crate::stream::{StreamDecoder, ThinkingFilter};

const KEY: &str = "sk-0pen/sesame";

pub fn stream(input: &[u8]) {
    Redactor::learn_key(KEY);
    let outcome = decode([input]);
    for size in [1, 2 + input.len() % 61] {
        assert_eq!(decode(input.chunks(size)), outcome, "in pieces of {size}");
    }
    match outcome {
        Ok(reply) => assert!(reply.calls.iter().all(|it| !it.name.is_empty() && !it.arguments.is_empty())),
        Err(error) => {
            let logged = error.to_string();
            assert!(!logged.contains(KEY), "the key is in: {logged}");
            assert!(logged.chars().count() < 400 && !logged.contains(char::is_control), "{logged:?}");
        }
    }
}

/// Stops reading at the same point as `HostClient` does.
fn decode<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Reply, CallError> {
    let mut decoder = StreamDecoder::default();
    let mut streamed = String::new();
    let mut on_text = |text: &str| streamed.push_str(text);
    for piece in pieces {
        decoder.feed(piece, &mut on_text)?;
        if decoder.is_done() {
            break;
        }
    }
    decoder.finish("closed", &mut on_text).inspect(|reply| assert!(streamed.ends_with(&reply.text)))
}

pub fn thinking(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let characters: Vec<_> = text.chars().collect();
    let visible = |size: usize| {
        let mut filter = ThinkingFilter::default();
        let early: String = characters.chunks(size).map(|it| filter.push(&String::from_iter(it))).collect();
        assert!((early + &filter.finish()).ends_with(filter.answer()));
        filter.answer().to_owned()
    };
    let whole = visible(usize::MAX);
    for size in [1, 2 + input.len() % 7] {
        assert_eq!(visible(size), whole, "in pieces of {size}");
    }
    if !text.contains(['<', '[']) {
        assert_eq!(whole, text.trim_start());
    }
}
