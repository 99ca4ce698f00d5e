//! `poundwise trend`.

use crate::exit::Exit;

/// Follow each variant across nights and flag lasting shifts
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`trend` is not built yet")
}
