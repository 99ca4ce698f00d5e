//! `poundwise report`.

use poundwise_report::{Options, Size};

use crate::exit::Exit;

/// Write a page, a summary and plots for a comparison
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    page: PageArgs,
}

/// What a report's page holds, and how its plots look.
#[derive(clap::Args)]
pub struct PageArgs {
    /// Put prompts and tool output in the page. They may hold secrets and private code
    #[arg(long)]
    pub transcripts: bool,
    #[command(flatten)]
    plots: PlotArgs,
}

/// Titles and sizes that replace the usual ones.
#[derive(clap::Args)]
pub struct PlotArgs {
    /// A title for the page, or for one plot, as in forest="Night 12"
    #[arg(long, value_name = "[PLOT=]TEXT", value_parser = poundwise_report::parse_title)]
    title: Vec<(String, String)>,
    /// A size in pixels for all plots or for one, as in 1200 or forest=1200x700
    #[arg(long, value_name = "[PLOT=]WIDTH[xHEIGHT]", value_parser = poundwise_report::parse_size)]
    size: Vec<(Option<String>, Size)>,
}

impl PageArgs {
    pub fn options(&self) -> Options {
        self.plots.options()
    }
}

impl PlotArgs {
    pub fn options(&self) -> Options {
        let titles = self.title.iter().cloned().collect();
        Options { titles, sizes: self.size.iter().cloned().collect() }
    }
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`report` is not built yet: {:?}", args.page.options())
}
