//! `diff`.

use anyhow::Result;

use crate::args::PlaceArgs;
use crate::exit::{Exit, refuse};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_place: &PlaceArgs, _args: Args) -> Result<Exit> {
    Err(refuse("this command is not built yet"))
}
