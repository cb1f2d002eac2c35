//! Ids and names. Each has its own type, and is a bare number or string on the wire and in SQLite.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Text is shared, so that every id is cheap to clone.
macro_rules! id {
    ($(#[$attribute:meta])* $name:ident(i64)) => {
        id!(#[derive(Copy)] $(#[$attribute])* $name, pub i64);
    };
    ($(#[$attribute:meta])* $name:ident(str)) => {
        id!($(#[$attribute])* $name, pub(crate) Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                self
            }
        }

        impl<T: Into<Arc<str>>> From<T> for $name {
            fn from(text: T) -> Self {
                Self(text.into())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                self
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                **self == *other
            }
        }
    };
    ($(#[$attribute:meta])* $name:ident, $visibility:vis $inner:ty) => {
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        $(#[$attribute])*
        #[serde(transparent)]
        pub struct $name($visibility $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id!(
    #[derive(utoipa::ToSchema)]
    TaskId(i64)
);
id!(DocumentId(i64));
id!(PassageId(i64));
id!(WatchId(i64));
id!(ObservationId(str));
id!(RecordingId(str));
id!(RequestId(str));
id!(ScreenName(str));

impl RequestId {
    pub fn random() -> Self {
        uuid::Uuid::new_v4().to_string().into()
    }
}
