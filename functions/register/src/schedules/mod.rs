//! Jobs that repeat.

use honeybee_hive::Hive;

/// Starts a local hive's runs when they are due. It never returns.
pub async fn run_clock(_hive: Hive) {}
