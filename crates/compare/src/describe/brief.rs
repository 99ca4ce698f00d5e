//! The short form of a comparison: the ranking, one recommendation, and whatever qualifies them.

use poundwise_present::number::{self, counted};
use poundwise_present::{Document, Table};
use poundwise_results::COLUMNS;
use poundwise_stats::ratio::RatioTest;
use poundwise_trace::Evidence;
use rustc_hash::FxHashMap;

use super::document::cell;
use super::{points, rough, whole_usd};
use crate::measure::COST;
use crate::plan::{Noise, Question, TYPICAL, plan};
use crate::verdict::NEGLIGIBLE;
use crate::{Candidate, Comparison, DEFAULT_MARGIN, Verdict};

impl Comparison {
    /// What a terminal shows unless it is asked for more. It leaves out metrics, and never a caveat.
    pub fn brief(&self) -> Document {
        let (ranked, mut document) = (self.ranked(), self.answer());
        for candidate in &ranked {
            let tables = candidate.asked_for();
            if ranked.len() > 1 && tables != Document::default() {
                document.heading(&candidate.candidate);
            }
            document.append(tables);
        }
        document
            .heading("Keep in mind")
            .list(self.qualifications(&ranked, ranked.first().copied()));
        document
    }

    /// Where the figures come from, the cautions about these candidates, and those about all rows.
    /// The reason for the verdict on `told` is left out, since its summary has given it.
    pub fn qualifications(&self, shown: &[&Candidate], told: Option<&Candidate>) -> Vec<String> {
        let mut notes: Vec<(String, Vec<&str>)> = Vec::new();
        for each in shown {
            let is_told = told.is_some_and(|told| told.candidate == each.candidate);
            let reason = each.reason.clone().filter(|_| !is_told);
            let own = reason.into_iter().chain(each.trap(self.evidence));
            for note in own.chain(each.warnings.iter().cloned()) {
                match notes.iter().position(|(known, _)| *known == note) {
                    Some(place) => notes[place].1.push(each.candidate.as_str()),
                    None => notes.push((note, vec![each.candidate.as_str()])),
                }
            }
        }
        let notes = notes.into_iter().map(|(note, names)| {
            let names = names.join(", ");
            let is_plain = self.comparisons.len() == 1 || note.starts_with(&format!("{names} "));
            if is_plain { note } else { format!("{names}: {note}") }
        });
        let source = [self.evidence_note().to_owned()];
        source.into_iter().chain(notes).chain(self.warnings.iter().cloned()).collect()
    }

    /// The ranking, and what to do about the candidate that leads it.
    pub(super) fn answer(&self) -> Document {
        let (ranked, mut document) = (self.ranked(), Document::default());
        let Some(&best) = ranked.first() else { return document };
        let keep = match best.verdict {
            Verdict::Reject | Verdict::NoGain => format!("Keep {}. ", self.baseline),
            Verdict::Inconclusive => format!("Keep {} for now. ", self.baseline),
            _ => String::new(),
        };
        document
            .table(self.ranking(&ranked))
            .heading("Recommendation")
            .finding(best.verdict.tone(), keep + best.summary.as_str());
        if let Some(needs) = self.to_be_sure(best) {
            document.paragraph(needs);
        }
        document
    }

    /// The best verdict first, and within one verdict the largest saving.
    pub fn ranked(&self) -> Vec<&Candidate> {
        let place = |each: &Candidate| each.verdict.rank();
        let change =
            |each: &Candidate| each.cost().and_then(|cost| cost.change).unwrap_or(f64::INFINITY);
        let mut ranked = Vec::from_iter(&self.comparisons);
        ranked.sort_by(|a, b| place(a).cmp(&place(b)).then(change(a).total_cmp(&change(b))));
        ranked
    }

    /// Without a real model, success says something only where it moved, so cost takes its column.
    fn ranking(&self, ranked: &[&Candidate]) -> Table {
        let is_measured = self.evidence == Evidence::Measured;
        let mut rates = ranked.iter().filter_map(|each| each.success());
        let has_success = rates.any(|rate| is_measured || rate.candidate != rate.baseline);
        let unit = ranked.first().map_or("task", |each| each.unit());
        let in_tokens = ranked.iter().all(|each| each.is_in_tokens());
        let titles = [
            format!("Against {}", self.baseline),
            "Verdict".to_owned(),
            if unit == "user" { "Users" } else { "Tasks" }.to_owned(),
            format!("Change in {}", if in_tokens { "tokens" } else { "cost" }),
            match has_success {
                true => "Change in success".to_owned(),
                false => format!("{} per {unit}", if in_tokens { "Tokens" } else { "Cost" }),
            },
        ];
        let mut table = Table::new(titles).numeric_from(2);
        for each in ranked {
            let judged = if each.is_in_tokens() && !in_tokens { " in tokens" } else { "" };
            let last = match each.cost() {
                _ if has_success => cell(each.success()),
                Some(cost) => {
                    [cost.baseline, cost.candidate].map(|mean| cost.unit.value(mean)).join(" → ")
                }
                None => number::UNKNOWN.to_owned(),
            };
            table.row([
                each.candidate.clone(),
                each.outcome().to_owned(),
                number::count(each.tasks as f64),
                cell(each.cost()) + judged,
                last,
            ]);
        }
        table
    }

    /// The run that would confirm a saving which no real run has measured.
    pub fn to_be_sure(&self, best: &Candidate) -> Option<String> {
        let saving = -best.cost().filter(|_| best.verdict == Verdict::WorthTesting)?.change?;
        // Rounded as it is printed, so that the command gives the same plan.
        let (effect, margin) = ((saving * 1000.0).round() / 1000.0, self.margin);
        let question = Question { effect, margin, repeats: Some(1), ..Question::default() };
        let usd_per_trial = best.metric(COST).map(|cost| cost.baseline);
        let design = *plan(question, Noise { usd_per_trial, ..TYPICAL }).ok()?.designs.first()?;
        let price =
            design.usd.map(|usd| format!(", for {} in all at this cost per task", whole_usd(usd)));
        let price = price.unwrap_or_default();
        let flag =
            if margin == DEFAULT_MARGIN { String::new() } else { format!(" --margin {margin}") };
        Some(format!(
            "To be sure, a real model must run about {} under each variant{price}. With typical \
             noise, that shows a saving of {saving} and rules out a drop in success of {}. \
             `poundwise plan --effect {saving}{flag}` lists the other ways.",
            counted(design.tasks, "task"),
            points(margin),
            saving = rough(effect),
        ))
    }
}

impl Verdict {
    /// Its place in a ranking, from 0 for the most promising.
    pub fn rank(self) -> u8 {
        match self {
            Self::Ship | Self::WorthTesting => 0,
            Self::TradeOff => 1,
            Self::Inconclusive => 2,
            Self::NoDifference | Self::NoGain => 3,
            Self::Reject => 4,
        }
    }
}

impl Candidate {
    /// The change in tool output per call within each task, weighted by the baseline's output.
    pub fn output_per_call(&self) -> Option<RatioTest> {
        let calls = &self.metric(COLUMNS.tool_calls)?.pairs;
        let calls: FxHashMap<&str, _> = calls.iter().map(|pair| (&*pair.task, pair)).collect();
        let pairs = self.metric(COLUMNS.tool_result_bytes)?.pairs.iter().filter_map(|bytes| {
            let calls = calls.get(&*bytes.task).filter(|it| it.baseline * it.candidate > 0.0)?;
            Some((bytes.baseline, bytes.candidate / calls.candidate * calls.baseline))
        });
        RatioTest::new(&Vec::from_iter(pairs)).map(RatioTest::unguarded)
    }

    /// Says so if shorter tool output saved nothing for certain, and the agent fetched more again.
    pub fn trap(&self, evidence: Evidence) -> Option<String> {
        self.cost().filter(|cost| !cost.fell())?;
        let refetches = self.metric(COLUMNS.refetches)?;
        // A script has no noise, so under playback any rise is the variant's doing.
        let has_risen = refetches.rose()
            || (evidence == Evidence::Playback && refetches.candidate > refetches.baseline);
        let fetched = if evidence == Evidence::Replay { "would fetch" } else { "fetched" };
        let per_call = has_risen.then(|| self.output_per_call())??.change();
        (per_call <= -NEGLIGIBLE).then(|| {
            format!(
                "Tool output per call fell {}, but the agent {fetched} again what it lost: {} \
                 refetches per task, against {}.",
                number::size(per_call),
                number::count(refetches.candidate),
                number::count(refetches.baseline),
            )
        })
    }
}
