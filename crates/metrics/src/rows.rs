//! From logs on disk to rows.

use std::collections::BTreeMap;
use std::path::Path;

use poundwise_billing::Prices;
use poundwise_present::number::counted;
use poundwise_trace::read::{self, Detail};

use crate::Trial;

/// One row for each run under these paths, in path order, and what the user should be warned of.
pub fn rows(
    paths: &[impl AsRef<Path>],
    detail: Detail,
    prices: &Prices,
) -> Result<(Vec<Trial>, Vec<String>), read::Error> {
    let reduce = match detail {
        Detail::Usage => Trial::of_usage,
        Detail::Full => Trial::of,
    };
    let (rows, skipped) = read::map_logs(paths, detail, |trace| {
        let trial = reduce(&trace, prices);
        let unpriced = if trial.cost_usd.is_none() { prices.unpriced(&trace) } else { Vec::new() };
        (trial, unpriced.into_iter().map(str::to_owned).collect::<Vec<_>>())
    })?;
    let mut warnings: Vec<_> = skipped.iter().map(ToString::to_string).collect();
    warnings.extend(unpriced_warnings(rows.iter().flat_map(|(_, models)| models)));
    Ok((rows.into_iter().map(|(trial, _)| trial).collect(), warnings))
}

/// One warning for each model, given each run's models that have no price.
pub fn unpriced_warnings<'a>(models: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut runs = BTreeMap::new();
    for model in models {
        *runs.entry(model).or_insert(0) += 1;
    }
    let warning = |(model, runs): (&String, usize)| {
        let runs = counted(runs, "run");
        if model.is_empty() {
            return format!("the log does not name the model, so the cost of {runs} is unknown");
        }
        format!(
            "no price for model `{model}`, so the cost of {runs} is unknown; give one with --prices FILE"
        )
    };
    runs.into_iter().map(warning).collect()
}
