//! What the owner can set, and how it is read.

mod schema;

pub use schema::*;
