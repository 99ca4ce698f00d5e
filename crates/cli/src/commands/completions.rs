//! `poundwise completions`.

use clap::CommandFactory;

use crate::exit::Exit;
use crate::{Cli, output};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(poundwise completions bash)")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "poundwise", &mut script);
    output::write(|out| out.write_all(&script))?;
    Ok(Exit::Done)
}
