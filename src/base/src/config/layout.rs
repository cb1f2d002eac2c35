//! Names a keyboard layout as XKB does, and finds it in this machine's XKB data.

use std::fmt;
use std::str::FromStr;

use xkbcommon::xkb;

use super::ValueError;

const MAX_NAME_BYTES: usize = 64;

/// The keyboard layout that the watched computer is set to, such as `de` or `ch(fr)`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyboardLayout {
    name: String,
    /// This is empty for the layout's default variant.
    variant: String,
}

impl KeyboardLayout {
    /// Returns the layout's keymap, or `None` if the XKB data lacks it.
    pub fn compile(&self) -> Option<xkb::Keymap> {
        let mut context = xkb::Context::new(xkb::CONTEXT_NO_ENVIRONMENT_NAMES);
        // Without any data, libxkbcommon may make no context.
        if context.get_raw_ptr().is_null() {
            return None;
        }
        context.set_log_level(xkb::LogLevel::Critical);
        let Self { name, variant } = self;
        let flags = xkb::KEYMAP_COMPILE_NO_FLAGS;
        let keymap = xkb::Keymap::new_from_names(&context, "evdev", "pc105", name, variant, None, flags)?;
        // Fragments such as `keypad` lie among the layouts, and compile too.
        let has_symbols = |key| keymap.key_by_name(key).is_some_and(|it| keymap.num_layouts_for_key(it) > 0);
        ["AD03", "AC03", "AB03"].into_iter().any(has_symbols).then_some(keymap)
    }

    fn plain(name: &str) -> Self {
        Self { name: name.into(), variant: String::new() }
    }
}

impl Default for KeyboardLayout {
    fn default() -> Self {
        Self::plain("us")
    }
}

impl FromStr for KeyboardLayout {
    type Err = ValueError;

    fn from_str(typed: &str) -> Result<Self, ValueError> {
        let with_variant = typed.strip_suffix(')').and_then(|it| it.split_once('('));
        let (name, variant) =
            with_variant.map_or((typed, ""), |(name, variant)| (name.trim(), variant.trim()));
        let is_word = |it: &str| it.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if name.is_empty() || typed.len() > MAX_NAME_BYTES || !is_word(name) || !is_word(variant) {
            return Err("must be one XKB layout, with any variant in brackets, such as de or ch(fr)".into());
        }
        let name = name.to_lowercase();
        let plain = Self::plain(if name == "uk" { "gb" } else { &name });
        let layout = Self { variant: variant.into(), ..plain.clone() };
        // A machine without the data can judge no name. It must still start, and its keyboard then says why.
        if layout.compile().is_some() || Self::default().compile().is_none() {
            Ok(layout)
        } else if plain.compile().is_some() {
            Err(ValueError::UnknownVariant { layout: layout.name, variant: layout.variant })
        } else {
            Err(ValueError::UnknownLayout(layout.name))
        }
    }
}

impl fmt::Display for KeyboardLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.variant.as_str() {
            "" => f.write_str(&self.name),
            variant => write!(f, "{}({variant})", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_is_named_as_in_xkb_or_refused_with_the_cause() {
        let parse = |typed: &str| match typed.parse::<KeyboardLayout>() {
            Ok(layout) => layout.to_string(),
            Err(error) => error.to_string(),
        };
        for (typed, name) in [("HU", "hu"), ("uk", "gb"), ("ch (fr)", "ch(fr)"), ("de(T3)", "de(T3)")] {
            assert_eq!(parse(typed), name);
        }
        for (typed, cause) in [
            ("german", "has no layout `german`"),
            ("keypad", "has no layout `keypad`"),
            ("ch(it)", "`ch` has no variant `it`"),
            ("us,ru", "must be one XKB layout"),
            ("../us", "must be one XKB layout"),
            ("us(\0)", "must be one XKB layout"),
            ("(fr)", "must be one XKB layout"),
        ] {
            assert!(parse(typed).contains(cause), "{typed}: {}", parse(typed));
        }
    }
}
