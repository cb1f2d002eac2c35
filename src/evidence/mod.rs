//! What a tool shows a model, and the contract for showing it in stages.

mod exhibit;

pub use exhibit::{Exhibit, ExhibitKind, Wording};
