//! `poundwise replay`.

use std::path::PathBuf;

use poundwise_billing::Prices;
use poundwise_replay::{Job, Replay};

use super::report::PageArgs;
use crate::exit::Exit;
use crate::output::{self, Output};
use crate::sources::{Gate, LabelArgs};

/// Re-price recorded runs under a variant, at no cost
#[derive(clap::Args)]
#[command(after_help = "Presets: as-recorded, no-line-numbers, selective-compression, truncate, \
ttl-5m, ttl-1h, no-cache, rolling-breakpoints, defer-mcp-tools, inline-background, mask-history

Examples:
  poundwise replay ~/.claude/projects --variant all
  poundwise replay logs --variant truncate --evidence
  poundwise replay logs --variant lean.toml --variant ttl-1h --out results/replay")]
pub struct Args {
    /// Logs, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A preset, a variant file, or `all` for every preset that applies; repeat it for more
    #[arg(long = "variant", value_name = "NAME|FILE", default_value = "all")]
    variants: Vec<String>,
    /// List the text behind each predicted refetch. It quotes the logs
    #[arg(long)]
    evidence: bool,
    /// Write the rows, the result and a report to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A TOML file of prices, which add to or replace the bundled ones
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    #[command(flatten)]
    labels: LabelArgs,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    args.out.as_deref().map(Replay::check_folder).transpose()?;
    let replay = poundwise_replay::replay(&Job {
        paths: &args.paths,
        variants: &args.variants,
        labelling: &args.labels.labelling()?,
        prices: &Prices::load(args.prices.as_deref())?,
        list_evidence: args.evidence,
        for_report: args.out.is_some(),
        transcripts: args.page.transcripts,
    })?;
    replay.warnings.iter().for_each(output::warn);
    args.output.print(&replay, || replay.document())?;
    if let Some(dir) = &args.out {
        let page = replay.save(dir, &args.page.options())?;
        output::note(format_args!("Wrote {}", page.display()));
    }
    Ok(args.gate.exit(&replay.comparison))
}
