//! Reads rows so that one which cannot be understood never costs the others.

use rusqlite::types::Type;
use rusqlite::{Connection, Error, Params, Result, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

pub fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

/// Runs a query, and leaves out the rows that `read` cannot understand.
pub fn list<T>(
    db: &Connection,
    sql: &str,
    parameters: impl Params,
    read: impl FnMut(&Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(sql)?
        .query_map(parameters, read)?
        .filter_map(|row| if_readable(row).transpose())
        .collect()
}

/// Turns the failure to understand a row into `None`. A failure of the database stays one.
pub fn if_readable<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        // The error itself may quote the row.
        Err(
            Error::FromSqlConversionFailure(column, ..)
            | Error::InvalidColumnType(column, ..)
            | Error::IntegralValueOutOfRange(column, _)
            | Error::Utf8Error(column, _),
        ) => {
            tracing::warn!(column, "a damaged row of the database was left out");
            Ok(None)
        }
        read => read.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_cannot_be_understood_is_left_out_but_a_failed_query_fails() {
        let db = Connection::open_in_memory().unwrap();
        let rows = "VALUES ('1'), ('{'), (NULL), (CAST(x'ff' AS TEXT)), ('2')";
        assert_eq!(list(&db, rows, [], |row| from_json::<u8>(row, 0)).unwrap(), [1, 2]);
        assert!(list(&db, "SELECT json('{')", [], |row| row.get::<_, String>(0)).is_err());
    }
}
