//! `poundwise run`.

use crate::exit::Exit;

/// Run tasks under each variant, then compare the variants
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`run` is not built yet")
}
