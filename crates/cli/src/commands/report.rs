//! `poundwise report`.

use crate::exit::Exit;

/// Write a page, a summary and plots for a comparison
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`report` is not built yet")
}
