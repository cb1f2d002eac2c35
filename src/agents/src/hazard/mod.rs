//! The sans-IO rules that tell when a task's input needs a yes of its own: it confirms a [`dialog`] that erases,
//! formats, pays or sends, or it types a [`command`] that came from the screen.
//!
//! They go by words, so they catch a model that is careless or misled, and not one that sets out to evade them.

mod button;
mod command;
mod dialog;
mod keys;
mod shell;
mod statement;
#[cfg(test)]
mod tests;
mod words;

pub use command::Typing;
pub use dialog::{confirmed_by_click, confirmed_by_keys};
pub use keys::{may_go_unseen, split_unseen};
