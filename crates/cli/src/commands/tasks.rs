//! `poundwise tasks`.

use crate::exit::Exit;

/// List, check and mine tasks
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`tasks` is not built yet")
}
