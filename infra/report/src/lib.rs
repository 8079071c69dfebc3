//! Reads a job back out.
