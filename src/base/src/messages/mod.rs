//! The box's own words, in the user's language.
//!
//! Each folder of `locales` is a language, and holds files in [Fluent](https://projectfluent.org). An id begins
//! with its file's name. What a language lacks is taken from English. What a model is told stays in English.

mod language;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource, FluentValue};
pub use language::Language;
use protocol::Seconds;
pub use wording::{LEAD_INS, OWN_WORDS, REQUEST_OPENERS, WordList, Wording};

const ENGLISH: &str = "en";

type Bundle = FluentBundle<FluentResource>;

#[derive(rust_embed::Embed)]
#[folder = "locales"]
struct Files;

static BUNDLES: LazyLock<BTreeMap<String, Bundle>> = LazyLock::new(|| {
    let mut bundles = BTreeMap::new();
    for (code, _, source) in sources() {
        let bundle = bundles.entry(code).or_insert_with_key(|code| {
            let mut bundle = Bundle::new_concurrent(Vec::from_iter(code.parse().ok()));
            bundle.set_use_isolating(false);
            bundle
        });
        // A slip loses only its own message. The tests name it.
        bundle.add_resource_overriding(FluentResource::try_new(source).unwrap_or_else(|(rest, _)| rest));
    }
    bundles
});

/// Returns each file's language, name and text.
fn sources() -> impl Iterator<Item = (String, String, String)> {
    Files::iter().filter_map(|path| {
        let (code, name) = path.strip_suffix(".ftl")?.split_once('/')?;
        Some((code.into(), name.into(), String::from_utf8_lossy(&Files::get(&path)?.data).into()))
    })
}

/// The messages of one language. The default is English, which is also what models are told things in.
#[derive(Clone)]
pub struct Messages {
    code: &'static str,
    bundle: &'static Bundle,
}

impl Messages {
    /// A language that has no folder gets English.
    pub fn new(language: Option<&Language>) -> Self {
        let own = language.and_then(|language| BUNDLES.get_key_value(language.code()));
        let (code, bundle) = own.or_else(|| BUNDLES.get_key_value(ENGLISH)).expect("English is built in");
        Self { code, bundle }
    }

    /// Returns every language that has a folder.
    pub fn all() -> impl Iterator<Item = Self> {
        BUNDLES.iter().map(|(code, bundle)| Self { code, bundle })
    }

    /// Returns the code of the language that the messages are in.
    pub fn code(&self) -> &'static str {
        self.code
    }

    pub fn get(&self, id: &str) -> String {
        self.with(id, &[])
    }

    /// A value is a text or a number. It is never read as Fluent.
    pub fn with(&self, id: &str, values: &[(&str, FluentValue<'_>)]) -> String {
        let values = FluentArgs::from_iter(values.iter().map(|(name, value)| match value {
            // Fluent's crate writes every fraction with a point.
            FluentValue::Number(it) if it.value.fract() != 0.0 => {
                (*name, self.decimal(&it.as_string()).into())
            }
            other => (*name, other.clone()),
        }));
        let format = |bundle: &Bundle| {
            let pattern = bundle.get_message(id)?.value()?;
            Some(bundle.format_pattern(pattern, Some(&values), &mut Vec::new()).into_owned())
        };
        format(self.bundle).or_else(|| format(Self::default().bundle)).unwrap_or_else(|| id.into())
    }

    /// Returns the items of a message that is a list of words or phrases, with commas between them.
    pub fn list(&self, id: &str) -> Vec<String> {
        self.get(id).split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
    }

    /// Writes a length of time, such as "2.5 s".
    pub fn seconds(&self, seconds: Seconds) -> String {
        self.decimal(&seconds.to_string())
    }

    /// Says roughly how long ago something was, such as "3 minutes ago".
    pub fn ago(&self, age: Duration) -> String {
        let (id, count) = match age.as_secs() {
            seconds @ ..100 => ("answer-seconds-ago", seconds),
            seconds @ ..6000 => ("answer-minutes-ago", (seconds + 30) / 60),
            seconds @ ..172_800 => ("answer-hours-ago", (seconds + 1800) / 3600),
            seconds => ("answer-days-ago", (seconds + 43_200) / 86_400),
        };
        self.with(id, &[("count", count.into())])
    }

    fn decimal(&self, number: &str) -> String {
        number.replace('.', &self.get("sign-decimal-mark"))
    }
}

impl Default for Messages {
    fn default() -> Self {
        Self::new(None)
    }
}

impl fmt::Debug for Messages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Messages({})", self.code)
    }
}
