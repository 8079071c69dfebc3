//! The values of `--var`.

use serde::{Deserialize, Deserializer};

pub type Var = String;

pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<Var>, D::Error> {
    Vec::deserialize(from)
}
