//! checking.
