//! bees.
