//! broken.
