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
        let mut trial = reduce(&trace, prices);
        let is_stated = trial.take_stated_cost(&trace);
        let unpriced = if trial.cost_usd.is_none() { prices.unpriced(&trace) } else { Vec::new() };
        (trial, unpriced.into_iter().map(str::to_owned).collect::<Vec<_>>(), is_stated)
    })?;
    let mut warnings: Vec<_> = skipped.iter().map(ToString::to_string).collect();
    warnings.extend(unpriced_warnings(rows.iter().flat_map(|(_, models, _)| models)));
    let stated = rows.iter().filter(|(.., is_stated)| *is_stated).count();
    warnings.extend((stated > 0).then(|| {
        let runs = counted(stated, "run");
        format!("the cost of {runs} is as the log states it, for lack of a price or of usage per request")
    }));
    Ok((rows.into_iter().map(|(trial, ..)| trial).collect(), warnings))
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
