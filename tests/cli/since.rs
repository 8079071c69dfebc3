//! since.
