//! Stores whether capture is paused.

use rusqlite::Connection;

const NAME: &str = "paused";

pub fn is_set(db: &Connection) -> rusqlite::Result<bool> {
    db.prepare("SELECT 1 FROM switches WHERE name = ?")?.exists([NAME])
}

pub fn set(db: &Connection, paused: bool) -> rusqlite::Result<()> {
    let sql = if paused {
        "INSERT OR IGNORE INTO switches VALUES (?)"
    } else {
        "DELETE FROM switches WHERE name = ?"
    };
    db.execute(sql, [NAME]).map(drop)
}
