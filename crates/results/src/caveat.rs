//! The reasons to doubt a row's figures. They travel with it, and every output words them alike.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use poundwise_billing::{Agreement, Bill, Unpriced};
use poundwise_present::number::counted;
use poundwise_present::text::first_few;
use poundwise_trace::read::Detail;
use poundwise_trace::{Block, Request, SIDE_CALL, ToolKind, Trace};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::Trial;

/// No run's replies average more. Some Claude Code versions log output counts from mid-stream.
const MOST_BYTES_PER_TOKEN: f64 = 8.0;

/// A sentence names at most this many variants.
const MOST_VARIANTS: usize = 12;

/// A reason to doubt a row's figures.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Caveat {
    /// It used a model with no price, so its cost is unknown.
    Unpriced {
        /// The model, or nothing if the log does not name it.
        model: String,
    },
    /// It used a tier, a region or a paid tool with no known rate, so its cost is unknown.
    UnpricedService {
        /// Which, in words.
        service: String,
    },
    /// Its log gives no usage in a form that is known.
    Unmetered,
    /// Its cost is the log's own figure.
    StatedCost,
    /// Its log states a cost that its tokens don't explain, and the rest is in `unattributed_usd`.
    UnattributedCost,
    /// Its log states the cost of the same tokens at other prices.
    OtherPrices,
    /// Its log states a lower cost than its tokens have.
    StatedCostLower,
    /// Its tokens were rebuilt from content, or are known only in part.
    Estimated,
    /// Its log's output counts are too small for its replies.
    OutputUndercounted,
    /// It started subagents whose logs were not found.
    SubagentsMissing,
    /// Lines or files of its log could not be read.
    Incomplete,
    /// Earlier attempts at it ended without an outcome.
    AttemptsLost,
    /// Its variant could not be replayed on this run.
    LeftOut {
        /// What the log lacks.
        reason: String,
    },
}

/// The caveats of many rows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Caveats(BTreeMap<Caveat, Tally>);

/// The runs that have one caveat.
#[derive(Debug, Clone, Default, PartialEq)]
struct Tally {
    runs: usize,
    variants: BTreeMap<String, usize>,
}

impl Caveat {
    /// A run's caveats. Some show only in its content.
    pub fn all(trace: &Trace, bill: &Bill, detail: Detail) -> Vec<Self> {
        let unpriced = bill.unpriced.iter().filter(|_| bill.total().is_none());
        let stated = bill.stated.and_then(|(_, agreement)| match agreement {
            Agreement::Equal => None,
            Agreement::OtherPrices => Some(Self::OtherPrices),
            Agreement::Lower => bill.total().map(|_| Self::StatedCostLower),
            Agreement::Unattributed(_) => Some(Self::UnattributedCost),
            Agreement::StandsIn => Some(Self::StatedCost),
        });
        let has_content = detail == Detail::Full;
        let others = [
            stated,
            trace.unmetered.then_some(Self::Unmetered),
            trace.incomplete.then_some(Self::Incomplete),
            trace.has_estimates().then_some(Self::Estimated),
            (has_content && undercounts_output(trace)).then_some(Self::OutputUndercounted),
            (has_content && !bill.follows_source() && lacks_subagents(trace))
                .then_some(Self::SubagentsMissing),
        ];
        let unpriced = unpriced.map(|what| match what {
            Unpriced::Model(model) => Self::Unpriced { model: model.clone() },
            service => Self::UnpricedService { service: service.to_string() },
        });
        unpriced.chain(others.into_iter().flatten()).collect()
    }

    fn sentence(&self, runs: &str) -> String {
        match self {
            Self::Unpriced { model } if model.is_empty() => {
                format!("The log does not name the model, so the cost of {runs} is unknown.")
            }
            Self::Unpriced { model } => format!(
                "There is no price for model `{model}`, so the cost of {runs} is unknown; give one \
                 with --prices FILE."
            ),
            Self::UnpricedService { service } => format!(
                "There is no price for {service}, so the cost of {runs} is unknown; give one with \
                 --prices FILE."
            ),
            Self::Unmetered => {
                format!("The tokens of {runs} are unknown: the log has no usage in a known form.")
            }
            Self::UnattributedCost => format!(
                "For {runs} the log states a cost that its requests don't explain, as when subagents \
                 are not logged. The difference is counted, as `unattributed_usd`."
            ),
            Self::OtherPrices => format!(
                "For {runs} the log states the cost of the same tokens at other prices. That figure \
                 is in `stated_cost_usd`, and is not the one shown."
            ),
            Self::StatedCostLower => format!(
                "For {runs} the log states a lower cost than its tokens have at list prices. That \
                 figure is in `stated_cost_usd`, and is not the one shown."
            ),
            Self::StatedCost => format!(
                "The cost of {runs} is as the log states it, for lack of a price or of usage per \
                 request."
            ),
            Self::Estimated => format!(
                "The tokens of {runs} are estimates, for lack of some or all of the usage per request."
            ),
            Self::OutputUndercounted => format!(
                "In {runs} the agent logged less output than its replies hold, so the real cost was \
                 higher."
            ),
            Self::SubagentsMissing => format!(
                "{runs} started subagents whose logs were not found, so the real cost was higher; \
                 give the folder that holds those logs too."
            ),
            Self::Incomplete => {
                format!(
                    "Parts of the log of {runs} could not be read, so the real cost may be higher."
                )
            }
            Self::AttemptsLost => format!(
                "{runs} had attempts that ended without an outcome, whose cost is in `lost_usd`."
            ),
            Self::LeftOut { reason } => format!("The replay left out {runs}, because {reason}."),
        }
    }
}

impl Trial {
    /// Whether its bill is an estimate, or is known to leave something out.
    pub fn has_doubtful_bill(&self) -> bool {
        let incomplete = [Caveat::OutputUndercounted, Caveat::SubagentsMissing, Caveat::Incomplete];
        self.estimated || self.caveats.iter().any(|caveat| incomplete.contains(caveat))
    }

    /// Adds the caveats that other columns imply, for a row that was stored without them.
    pub fn imply_caveats(&mut self) {
        let implied = [
            (self.estimated, Caveat::Estimated),
            (self.output_undercounted == Some(true), Caveat::OutputUndercounted),
            (self.outcome.is_some() && self.lost_attempts() > 0, Caveat::AttemptsLost),
        ];
        for (applies, caveat) in implied {
            if applies && !self.caveats.contains(&caveat) {
                self.caveats.push(caveat);
            }
        }
    }
}

impl Caveats {
    /// Counts one more run with this caveat.
    pub fn add(&mut self, caveat: Caveat) {
        self.0.entry(caveat).or_default().runs += 1;
    }

    /// Counts the runs of another set too.
    pub fn merge(&mut self, other: &Self) {
        for (caveat, theirs) in &other.0 {
            let tally = self.0.entry(caveat.clone()).or_default();
            tally.runs += theirs.runs;
            for (variant, runs) in &theirs.variants {
                *tally.variants.entry(variant.clone()).or_default() += runs;
            }
        }
    }

    /// One sentence for each caveat.
    pub fn sentences(&self) -> Vec<String> {
        self.0.iter().map(|(caveat, tally)| tally.sentence(caveat)).collect()
    }
}

impl Tally {
    /// The variants are named where a caveat does not fall on them alike.
    fn sentence(&self, caveat: &Caveat) -> String {
        let is_everywhere = self.variants.values().all(|runs| *runs == self.runs);
        let names = self.variants.iter().map(|(variant, runs)| match is_everywhere {
            true => variant.clone(),
            false => format!("{runs} of {variant}"),
        });
        let names = first_few(names, MOST_VARIANTS).join(", ");
        let runs = counted(self.runs, "run");
        let is_left_out = matches!(caveat, Caveat::LeftOut { .. });
        caveat.sentence(&match (self.variants.len(), is_everywhere) {
            (0, _) => runs,
            (2.., true) if !is_left_out => runs,
            (_, true) => format!("{runs} of {names}"),
            (_, false) => format!("{runs} ({names})"),
        })
    }
}

/// A recorded run counts once, however many variants it was replayed under.
impl<T: Borrow<Trial>> FromIterator<T> for Caveats {
    fn from_iter<I: IntoIterator<Item = T>>(trials: I) -> Self {
        let (mut all, mut replayed) = (Self::default(), FxHashSet::default());
        for trial in trials {
            let trial = trial.borrow();
            for caveat in &trial.caveats {
                let tally = all.0.entry(caveat.clone()).or_default();
                let is_new = !trial.evidence.is_replay()
                    || trial.source.is_empty()
                    || replayed.insert((caveat.clone(), trial.source.clone()));
                tally.runs += usize::from(is_new);
                if let Some(variant) = &trial.variant {
                    *tally.variants.entry(variant.clone()).or_default() += 1;
                }
            }
        }
        all
    }
}

impl Serialize for Caveats {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|(caveat, tally)| {
            let mut entry = serde_json::json!(caveat);
            entry["runs"] = tally.runs.into();
            entry["variants"] = serde_json::json!(tally.variants);
            entry["message"] = tally.sentence(caveat).into();
            entry
        }))
    }
}

fn undercounts_output(trace: &Trace) -> bool {
    let said: usize = trace.requests().flat_map(|request| &request.output).map(Block::bytes).sum();
    !trace.unmetered && said as f64 > trace.usage().output as f64 * MOST_BYTES_PER_TOKEN
}

/// Whether a subagent ran, and neither its requests nor a total that covers them were found.
fn lacks_subagents(trace: &Trace) -> bool {
    let ([main, others @ ..], []) = (&trace.threads[..], &trace.unattributed[..]) else {
        return false;
    };
    if others.iter().any(|thread| thread.role.as_deref() != Some(SIDE_CALL)) {
        return false;
    }
    let calls = main.requests.iter().flat_map(Request::calls);
    let mut starts = calls.filter(|call| call.kind == ToolKind::Subagent).peekable();
    !trace.estimated && starts.peek().is_some() && {
        let results = main.results();
        starts.any(|call| results.get(&*call.id).is_some_and(|result| !result.is_error))
    }
}
