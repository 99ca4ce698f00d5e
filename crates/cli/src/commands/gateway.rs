//! `poundwise gateway`.

use crate::exit::Exit;

/// Run an agent through the gateway, recording it and applying a variant
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`gateway` is not built yet")
}
