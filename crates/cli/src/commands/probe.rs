//! `poundwise probe`.

use crate::exit::Exit;

/// Test behaviour that a prompt must keep
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`probe` is not built yet")
}
