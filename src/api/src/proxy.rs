//! Reads what a reverse proxy says about where it serves the box.

use axum::http::HeaderMap;

const PREFIX_HEADER: &str = "x-forwarded-prefix";
const FORWARDING_HEADERS: [&str; 4] = [PREFIX_HEADER, "x-forwarded-for", "x-forwarded-proto", "forwarded"];
const MAX_PREFIX_BYTES: usize = 128;

pub fn is_forwarded(headers: &HeaderMap) -> bool {
    FORWARDING_HEADERS.iter().any(|name| headers.contains_key(*name))
}

/// Returns the path that the proxy has taken off the request's, such as `/box`. It holds nothing that would
/// mean more than a path in a cookie or a URL.
pub fn path_prefix(headers: &HeaderMap) -> Option<&str> {
    let prefix = headers.get(PREFIX_HEADER)?.to_str().ok()?.trim_end_matches('/');
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._~%".contains(c))
    };
    (prefix.len() <= MAX_PREFIX_BYTES && prefix.strip_prefix('/')?.split('/').all(is_plain)).then_some(prefix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_path_is_a_prefix() {
        let prefix = |value: &str| {
            let headers = HeaderMap::from_iter([(PREFIX_HEADER.parse().unwrap(), value.parse().unwrap())]);
            path_prefix(&headers).map(str::to_owned)
        };
        assert_eq!(["/box", "/lab/box-2/"].map(|it| prefix(it).unwrap()), ["/box", "/lab/box-2"]);
        assert!(["", "/", "box", "//example.org", "/box; Domain=lan"].iter().all(|it| prefix(it).is_none()));
    }
}
