//! `poundwise explain`.

use crate::exit::Exit;

/// Show where a run's tokens went, and why the cache missed
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`explain` is not built yet")
}
