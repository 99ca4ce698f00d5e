//! `poundwise plan`.

use crate::exit::Exit;

/// Work out how many tasks and dollars a question needs
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`plan` is not built yet")
}
