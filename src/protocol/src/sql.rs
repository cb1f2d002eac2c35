//! How the wire types are stored in SQLite.

use std::time::Duration;

use rusqlite::types::{FromSql, FromSqlResult, ToSql, ToSqlOutput, ValueRef};

use crate::{
    ChatState, DocumentId, FailureClass, GapReason, Millis, NoteKind, PassageId, RecordingId, RequestId,
    ScreenName, Seconds, TaskId, Trust, WallTime, WatchId,
};

macro_rules! stored_as_inner {
    ($($name:ident),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                self.0.to_sql()
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                FromSql::column_result(value).map(Self)
            }
        }
    )*};
}

stored_as_inner!(
    DocumentId,
    Millis,
    PassageId,
    RecordingId,
    RequestId,
    ScreenName,
    TaskId,
    WallTime,
    WatchId
);

/// A duration is stored in whole milliseconds.
impl ToSql for Seconds {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok((self.0.as_millis() as i64).into())
    }
}

impl FromSql for Seconds {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(Duration::from_millis(value.as_i64()?.max(0).unsigned_abs())))
    }
}

/// Implements `ToSql` and `FromSql` for enums that [`word_enum!`](crate::word_enum) declares.
#[macro_export]
macro_rules! impl_sql_enum {
    ($($name:ty),*) => {$(
        impl rusqlite::ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<rusqlite::types::ToSqlOutput<'_>> {
                Ok(self.to_string().into())
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                serde_json::from_value(value.as_str()?.into())
                    .map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))
            }
        }
    )*};
}

impl_sql_enum!(ChatState, FailureClass, GapReason, NoteKind, Trust);
