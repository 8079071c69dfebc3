//! `--format` and `-o`.
