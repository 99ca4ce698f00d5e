//! `poundwise compare`.

use crate::exit::Exit;

/// Give a verdict on each candidate against a baseline
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`compare` is not built yet")
}
