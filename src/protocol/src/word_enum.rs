//! Declares the enums that are a single word on the wire.

/// Each enum is spelt in snake case, both in JSON and by `Display`.
#[macro_export]
macro_rules! word_enum {
    ($($(#[$attribute:meta])* pub enum $name:ident $variants:tt)+) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        #[serde(rename_all = "snake_case")]
        pub enum $name $variants

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )+};
}
