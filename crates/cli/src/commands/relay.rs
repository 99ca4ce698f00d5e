//! `poundwise relay`, which runs inside a sandbox.

use std::path::PathBuf;

use crate::exit::Exit;

/// Connect a loopback port to the gateway's socket
#[derive(clap::Args)]
pub struct Args {
    /// The gateway's socket
    socket: PathBuf,
}

#[cfg(unix)]
#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let announce = |url: &str| crate::output::write(|out| writeln!(out, "{url}"));
    poundwise_runner::relay::serve(&args.socket, announce).await?;
    Ok(Exit::Done)
}

#[cfg(not(unix))]
pub fn run(args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("{}: this system has no Unix sockets", args.socket.display())
}
