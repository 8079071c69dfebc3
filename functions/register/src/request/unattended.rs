//! Checks `--every`, `--webhook` and `--webhook-secret`.
