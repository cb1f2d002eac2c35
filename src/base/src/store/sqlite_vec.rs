//! Links sqlite-vec into SQLite.

#![allow(unsafe_code)]

use rusqlite::auto_extension::{RawAutoExtension, register_auto_extension};

/// Registers the extension for every connection that is opened afterwards.
pub fn register() -> rusqlite::Result<()> {
    // SAFETY: the crate declares the function without parameters, but its C source defines it as an
    // extension's entry point, which is this type. It opens no database, as SQLite requires of one.
    unsafe {
        let entry =
            std::mem::transmute::<unsafe extern "C" fn(), RawAutoExtension>(sqlite_vec::sqlite3_vec_init);
        register_auto_extension(entry)
    }
}
