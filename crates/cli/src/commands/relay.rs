//! `poundwise relay`, which runs inside a sandbox.

use crate::exit::Exit;

/// Connect a loopback port to the gateway's socket
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`relay` is not built yet")
}
