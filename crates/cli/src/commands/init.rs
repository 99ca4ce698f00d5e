//! `poundwise init`.

use crate::exit::Exit;

/// Write an experiment to start from
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`init` is not built yet")
}
