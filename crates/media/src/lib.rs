//! Tells from its bytes what a body is, and whether it is whole. It depends on `core`.
//!
//! Nothing is decoded here. A file is whole if its own structure leads to its end, which costs one
//! pass over its bytes whatever size it claims to have.

mod expect;
mod kind;
mod whole;

pub use expect::{Sample, shortfall};
pub use kind::{Kind, dimensions, is_mislabelled_html};
