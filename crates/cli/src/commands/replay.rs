//! `poundwise replay`.

use crate::exit::Exit;

/// Re-price recorded runs under a variant, at no cost
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`replay` is not built yet")
}
