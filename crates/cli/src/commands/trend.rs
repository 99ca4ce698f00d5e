//! `poundwise trend`.

use std::path::PathBuf;

use poundwise_report::trend::Trend;

use super::report::PlotArgs;
use crate::exit::Exit;
use crate::output::{self, Output};

/// Follow each variant across nights and flag lasting shifts
#[derive(clap::Args)]
#[command(after_help = "Examples:
  poundwise trend results
  poundwise trend results --out results/trend --format markdown")]
pub struct Args {
    /// Run folders, or folders that hold them
    #[arg(value_name = "FOLDER", default_value = "results")]
    folders: Vec<PathBuf>,
    /// Also write trend.html, trend.md and the plot to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    plots: PlotArgs,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let trend = Trend::read(&args.folders)?;
    args.output.print(&trend, || trend.document())?;
    if let Some(dir) = &args.out {
        let page = trend.write(dir, &args.plots.options())?;
        output::note(format_args!("Wrote {}", page.display()));
    }
    Ok(Exit::Done)
}
