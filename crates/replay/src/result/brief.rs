//! The short form of a replay: the best variants, one recommendation, and whatever qualifies them.

use poundwise_compare::{Candidate, Verdict};
use poundwise_present::number::{self, counted, or_unknown};
use poundwise_present::{Document, Table, Tone};

use super::document::{break_even, cost, hidden_text, is_fragile};
use super::next_steps::whole_percent;
use super::{Details, Replay};

/// How many of a search's own variants are shown, besides those that it advises.
const MOST_FOUND: usize = 6;

impl Replay {
    /// What a terminal shows unless it is asked for more. It leaves out the lesser variants of a
    /// search, and never a caveat about those that it shows.
    pub fn brief(&self) -> Document {
        let ranked = Vec::from_iter(self.ranked().into_iter().filter(|(_, own)| own.runs > 0));
        let mut shown = Vec::new();
        let mut found = 0;
        let has_savers = ranked.iter().any(|(candidate, details)| is_saver(candidate, details));
        for &(candidate, details) in &ranked {
            if details.is_named || self.advice.is_none() || self.is_advised(details) {
                shown.push((candidate, details));
            } else if found < MOST_FOUND
                && !details.variant.is_demonstration()
                && (!has_savers || is_saver(candidate, details))
            {
                shown.push((candidate, details));
                found += 1;
            }
        }
        let mut document = Document::default();
        let passed_over = self.advice.as_ref().and_then(|advice| advice.too_fragile.as_ref());
        document.table(ranking(&shown, passed_over.map(|answer| answer.candidate.as_str())));
        let mut told = None;
        if ranked.is_empty() {
            document.finding(Tone::Neutral, "No variant could be replayed on these logs.");
        } else if self.advice.is_some() {
            document.append(self.first_step());
        } else if let Some(&(first, _)) = ranked.first() {
            let sound = ranked.iter().find(|(candidate, details)| is_sound(candidate, details));
            let (tone, text) = match sound {
                Some(&(best, _)) => {
                    told = Some(best);
                    (Tone::Good, best.summary.clone())
                }
                None if first.verdict == Verdict::WorthTesting => (
                    Tone::Neutral,
                    "Change nothing. Each saving here rests on hiding text that the model may need."
                        .to_owned(),
                ),
                None => {
                    told = Some(first);
                    (Tone::Neutral, format!("Change nothing for now. {}", first.summary))
                }
            };
            document.heading("Recommendation").finding(tone, text).append(break_even(&ranked));
        }
        document.append(self.groups(&ranked));
        for (_, details) in &shown {
            document.append(hidden_text(details));
        }
        let is_shown = |details: &Details| {
            details.is_named
                || shown.is_empty()
                || shown.iter().any(|(_, own)| own.name == details.name)
        };
        // That a variant changed nothing is among the replay's own notes.
        let changed = shown.iter().filter(|(_, details)| details.triggered_runs > 0);
        let changed = Vec::from_iter(changed.map(|&(candidate, _)| candidate));
        let mut read = self.runs_read();
        if shown.len() < ranked.len() {
            read +=
                &format!(" The table has {} of {}.", shown.len(), counted(ranked.len(), "variant"));
        }
        let notes = [read].into_iter().chain(self.comparison.qualifications(&changed, told));
        document.heading("Keep in mind").list(notes.chain(self.notes(&is_shown)));
        document
    }

    fn is_advised(&self, details: &Details) -> bool {
        let answers = self.advice.iter().flat_map(|it| [Some(&it.now), it.to_check.as_ref()]);
        answers.flatten().any(|answer| answer.candidate == details.name)
    }
}

fn is_saver(candidate: &Candidate, details: &Details) -> bool {
    candidate.verdict == Verdict::WorthTesting && !details.variant.is_demonstration()
}

fn is_sound(candidate: &Candidate, details: &Details) -> bool {
    is_saver(candidate, details) && !is_fragile(candidate, details)
}

/// `passed_over` saves, but too little beyond the advice to be worth the text that it hides.
fn ranking(shown: &[(&Candidate, &Details)], passed_over: Option<&str>) -> Table {
    let in_dollars = shown.iter().all(|(candidate, _)| !candidate.is_in_tokens());
    let judged = if in_dollars { "Cost" } else { "Weighted tokens" };
    let titles = ["Variant", "Verdict", "Hides text", "Runs", judged, "95% interval"];
    let mut table = Table::new(titles).numeric_from(3);
    for (candidate, details) in shown {
        let verdict = match is_fragile(candidate, details) {
            true => {
                format!(
                    "lost if runs grow {}",
                    or_unknown(details.break_even_longer, whole_percent)
                )
            }
            false if passed_over == Some(candidate.candidate.as_str()) => "not advised".to_owned(),
            false => candidate.outcome().to_owned(),
        };
        let [change, interval] = cost(candidate);
        let runs = number::count(details.runs as f64);
        table.row([
            candidate.candidate.clone(),
            verdict,
            details.hides_text().into(),
            runs,
            change,
            interval,
        ]);
    }
    table
}
