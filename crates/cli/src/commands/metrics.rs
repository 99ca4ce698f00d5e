//! `poundwise metrics`.

use crate::exit::Exit;

/// Print tokens, cost and refetches for each recorded run
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`metrics` is not built yet")
}
