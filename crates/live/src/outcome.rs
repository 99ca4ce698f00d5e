//! What a live replay found.

use std::path::{Path, PathBuf};

use poundwise_compare::plan::FEWEST_LIVE_RUNS;
use poundwise_compare::{Comparison, Options, compare};
use poundwise_present::number::{count, counted, usd};
use poundwise_present::path::run_name;
use poundwise_present::{Document, Table};
use poundwise_results::{Results, Slot, Trial};
use poundwise_trace::Evidence;
use serde::Serialize;

use crate::drive::slot;
use crate::error::Error;
use crate::estimate::Estimate;
use crate::plan::{AS_RECORDED, Plan};
use crate::signs::Step;

/// How many of the steps at which the arms differed are kept.
const MOST_DIFFERENCES: usize = 20;

/// A paired comparison of what the provider billed.
#[derive(Debug, Serialize)]
pub struct Outcome {
    /// Each candidate against the control, with the free replay's prediction as its `replayed`.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// What was really spent, on every arm and attempt.
    pub spent_usd: f64,
    /// What was planned.
    pub estimate: Estimate,
    /// The rows, and why it stopped if that was too soon.
    #[serde(skip)]
    pub results: Results,
    #[serde(skip)]
    differences: Vec<Difference>,
}

/// One step in the control and in a candidate.
#[derive(Debug)]
struct Difference {
    run: String,
    candidate: String,
    steps: [Step; 2],
}

fn options() -> Options {
    Options { baseline: Some(AS_RECORDED.into()), ..Options::default() }
}

/// Whether every candidate's change in cost is known to within `precision` either way.
pub(crate) fn is_narrow(trials: &[Trial], precision: f64) -> Result<bool, Error> {
    let (controls, others): (Vec<_>, Vec<_>) =
        trials.iter().partition(|row| row.variant.as_deref() == Some(AS_RECORDED));
    if controls.len().min(others.len()) < FEWEST_LIVE_RUNS {
        return Ok(false);
    }
    let widths = compare(trials, &options())?.comparisons.into_iter().map(|candidate| {
        let cost = candidate.cost().filter(|cost| cost.tasks >= FEWEST_LIVE_RUNS)?;
        Some(cost.high? - cost.low?)
    });
    Ok(widths.into_iter().all(|width| width.is_some_and(|width| width <= 2.0 * precision)))
}

fn steps_file(folder: &Path, slot: &Slot) -> PathBuf {
    folder.join("steps").join(slot.file_name() + ".json")
}

pub(crate) fn save_steps(folder: &Path, slot: &Slot, steps: &[Step]) -> Result<(), Error> {
    let path = steps_file(folder, slot);
    std::fs::create_dir_all(folder.join("steps"))
        .and_then(|()| {
            poundwise_files::replace(&path, false, |out| Ok(serde_json::to_writer(out, steps)?))
        })
        .map_err(Error::at(&path))
}

impl Outcome {
    pub(crate) fn new(plan: &Plan, results: Results) -> Result<Self, Error> {
        let mut comparison = match &results.trials[..] {
            [] => Comparison {
                evidence: Evidence::LiveReplay,
                baseline: AS_RECORDED.into(),
                ..Comparison::default()
            },
            trials => compare(trials, &Options { replayed: plan.predicted.clone(), ..options() })?,
        };
        let estimate = plan.estimate.clone();
        comparison.warnings.extend(estimate.caveats.sentences());
        comparison.warnings.extend(
            estimate.warnings.iter().map(|warning| poundwise_present::text::sentence(warning)),
        );
        let mut differences = Vec::new();
        for draw in &plan.draws {
            let steps = |arm| {
                serde_json::from_slice::<Vec<Step>>(
                    &std::fs::read(steps_file(&results.path, &slot(draw, arm))).ok()?,
                )
                .ok()
            };
            let Some(control) = steps(&plan.arms[0]) else { continue };
            for arm in &plan.arms[1..] {
                differences.extend(
                    control.iter().cloned().zip(steps(arm).unwrap_or_default()).map(|steps| {
                        Difference {
                            run: plan.runs[draw.run].recorded.source.clone(),
                            candidate: arm.name.clone(),
                            steps: steps.into(),
                        }
                    }),
                );
            }
            differences.retain(|difference| difference.size().0 > 0);
            differences.sort_by_key(|difference| std::cmp::Reverse(difference.size()));
            differences.truncate(MOST_DIFFERENCES);
        }
        let outcome = Self {
            comparison,
            spent_usd: results.manifest.spent_usd,
            estimate,
            results,
            differences,
        };
        outcome.results.write_comparison(&outcome)?;
        Ok(outcome)
    }

    /// How much was walked, for how much, and why no more.
    pub fn account(&self) -> String {
        let walked = self.results.manifest.variants.iter().map(|arm| {
            let own = self.results.trials.iter().filter(|row| row.has_result());
            own.filter(|row| row.variant.as_ref() == Some(&arm.name)).count()
        });
        let walked = walked.min().unwrap_or(0);
        let stop = self.results.stop.as_ref().map(|stop| format!(" It stopped because {stop}."));
        let all = self.estimate.stretches;
        format!(
            "Replayed {} of {all} stretches of {}, for {}.{}",
            count(walked as f64),
            counted(self.estimate.runs, "run"),
            usd(self.spent_usd),
            stop.unwrap_or_default()
        )
    }

    /// Whether every stretch that was begun has a row in every arm, and it stopped by its own rule.
    pub fn is_complete(&self) -> bool {
        self.results.stop.is_none()
            && self.results.trials.iter().all(|trial| trial.outcome.is_none())
    }

    /// The steps at which the arms' replies differed most. Commands and paths need `transcripts`.
    pub fn differences(&self, transcripts: bool) -> Document {
        let calls = |calls: &[(String, String)]| {
            let shown = calls.iter().map(|(tool, subject)| {
                if transcripts { format!("{tool} {subject}") } else { tool.clone() }
            });
            Some(Vec::from_iter(shown).join("; "))
                .filter(|text| !text.is_empty())
                .unwrap_or("ended its turn".into())
        };
        let mut table =
            Table::new(["Run", "Step", "Recorded", "Control", "Variant", "Its reply"]).numeric([1]);
        for Difference { run, candidate, steps: [control, own] } in &self.differences {
            let name = run_name(run.rsplit(['/', '\\']).next().unwrap_or(run));
            table.row([
                name,
                (own.index + 1).to_string(),
                calls(&own.recorded),
                calls(&control.calls),
                candidate.clone(),
                calls(&own.calls),
            ]);
        }
        let mut document = Document::default();
        if !self.differences.is_empty() {
            document.heading("Where the replies differed most").table(table);
        }
        document
    }
}

impl Difference {
    /// What the arms did differently, and then by how many tokens of output.
    fn size(&self) -> (usize, u64) {
        let [control, own] = &self.steps;
        let signs = control
            .signs
            .all()
            .into_iter()
            .zip(own.signs.all())
            .filter(|(one, other)| one != other);
        let calls =
            control.calls.len().abs_diff(own.calls.len()) + usize::from(control.calls != own.calls);
        let size =
            2 * (signs.count() + control.extra_requests.abs_diff(own.extra_requests)) + calls;
        (size, control.output_tokens.abs_diff(own.output_tokens))
    }
}
