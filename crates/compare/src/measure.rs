//! The columns of a trial that are compared.

use std::collections::BTreeMap;

use poundwise_results::{COLUMNS, Columns, Manifest, Trial, Unit};
use serde_json::Value;

/// The metrics that come before all amounts but cost.
const FIRST: [&str; 5] = [COST, SUCCESS, PER_SOLVED, PASS_AT, PASS_ALL];

pub(crate) const COST: &str = COLUMNS.cost_usd.name;
pub(crate) const TOKENS: &str = COLUMNS.total_tokens.name;
pub(crate) const SUCCESS: &str = COLUMNS.success.name;
pub(crate) const PER_SOLVED: &str = "cost_per_solved_usd";
pub(crate) const PASS_AT: &str = "pass_at_k";
pub(crate) const PASS_ALL: &str = "pass_all_k";

/// Where a metric comes in a list. Columns that Poundwise does not know come last.
pub(crate) fn rank(name: impl AsRef<str>) -> usize {
    let name = name.as_ref();
    let amount = || Some(Columns::named(name)?.amount()?.rank);
    FIRST.iter().position(|first| *first == name).or_else(amount).unwrap_or(usize::MAX)
}

/// Something that can be read from a trial as a number.
#[derive(Clone, Copy)]
pub(crate) struct Measure<'a> {
    pub name: &'a str,
    pub label: &'a str,
    pub unit: Unit,
    field: Option<fn(&Trial) -> Option<f64>>,
    /// Whether a zero is unknown, unless the trial can be known to have been free.
    pub doubts_zero: bool,
}

impl<'a> Measure<'a> {
    pub const SUCCESS: Self = Self {
        name: SUCCESS,
        label: "Success",
        unit: Unit::Rate,
        field: Some(|trial| trial.passed().map(f64::from)),
        doubts_zero: false,
    };

    /// The field with this name, or else the further column.
    pub fn named(name: &'a str) -> Self {
        let own = Self { name, label: name, unit: Unit::Count, field: None, doubts_zero: false };
        match Columns::named(name).and_then(|column| column.amount()) {
            Some(amount) => {
                Self { label: amount.label, unit: amount.unit, field: Some(amount.get), ..own }
            }
            None => own,
        }
    }

    /// Whether it is one that cost may be judged by.
    pub fn is_spending(&self) -> bool {
        [COST, TOKENS, COLUMNS.weighted_tokens.name].contains(&self.name)
    }

    /// The same cost, in dollars or tokens, but unknown where a trial's bill is doubtful.
    pub fn without_doubtful(self) -> Self {
        let field: fn(&Trial) -> Option<f64> = match self.name {
            COST => |trial| trial.cost_usd.filter(|_| !trial.has_doubtful_bill()),
            _ => |trial| trial.total_tokens.filter(|_| !trial.has_doubtful_bill()),
        };
        Self { field: Some(field), ..self }
    }

    /// Success, each numeric field that any row has, and each further column that holds only numbers.
    pub fn all(trials: &'a [Trial], runs: &[Manifest]) -> Vec<Self> {
        let mut numeric = BTreeMap::new();
        for (name, value) in
            trials.iter().flat_map(|trial| &trial.extra).filter(|(_, value)| !value.is_null())
        {
            *numeric.entry(name.as_str()).or_insert(true) &= value.is_number();
        }
        let levers = || runs.iter().flat_map(|run| run.matrix.values()).flat_map(BTreeMap::keys);
        let is_setting = |name: &str| name == "order" || levers().any(|lever| lever == name);
        numeric.retain(|name, numeric| *numeric && rank(name) == usize::MAX && !is_setting(name));
        let (mut absent, mut present) = (Vec::from_iter(Columns::amounts()), vec![]);
        for trial in trials {
            present.extend(absent.extract_if(.., |(_, amount)| (amount.get)(trial).is_some()));
        }
        let names = present.iter().map(|(name, _)| *name).chain(numeric.into_keys());
        names.map(Self::named).chain([Self::SUCCESS]).collect()
    }

    /// The value, unless it is unknown or the trial has no result.
    pub fn of(&self, trial: &Trial) -> Option<f64> {
        let value = match self.field {
            _ if !trial.has_result() => None,
            Some(field) => field(trial),
            None => trial.extra.get(self.name)?.as_f64(),
        };
        let is_doubted = |value: f64| self.doubts_zero && value == 0.0 && !trial.may_be_free();
        value.filter(|&value| value.is_finite() && !is_doubted(value))
    }
}

/// A trial's value in any column, as text.
pub(crate) fn text_of(trial: &Trial, column: &str) -> Option<String> {
    let own = Columns::named(column).map(|column| (column.value)(trial));
    match own.or_else(|| trial.extra.get(column).cloned())? {
        Value::Null => None,
        Value::String(text) => Some(text),
        value => {
            Some(value.as_f64().map_or_else(|| value.to_string(), |number| number.to_string()))
        }
    }
}
