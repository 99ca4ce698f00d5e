//! Harbor's trial folders: the outcome in `result.json`, and the usage in the agent's logs beside it.

mod fairness;
mod result;

use std::hash::Hasher;
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::result::{Totals, TrialResult};
use super::{Format, Identity};
use crate::read::Error;
use crate::read::content::time;
use crate::read::discover;
use crate::read::duplicates::{Claims, Keys};
use crate::read::group::Run;
use crate::read::input::{self, Reader};
use crate::read::recognise::Fields;
use crate::{Fault, Labels, ModelUsage, Outcome, Trace};

pub(super) fn recognise(fields: &Fields, path: &Path) -> Option<Identity> {
    (fields.has("task_name") && fields.has("trial_name")).then(|| {
        let config: Value = fields.get("config").unwrap_or_default();
        let info: Value = fields.get("agent_info").unwrap_or_default();
        let owns =
            ["agent", "steps", "artifacts", "verifier"].map(|name| path.with_file_name(name));
        Identity {
            owns: owns.into(),
            arm: Some(arm(&config["agent"], &info)),
            ..Format::Harbor.into()
        }
    })
}

/// A name for an agent's configuration. Settings can hold secrets, so only a digest of them is shown.
fn arm(config: &Value, info: &Value) -> String {
    let agent = config["name"].as_str().or(info["name"].as_str()).unwrap_or("agent");
    let model = config["model_name"].as_str().or(info["model_info"]["name"].as_str());
    let mut name = model.map_or(agent.to_owned(), |model| format!("{agent}__{model}"));
    let is_set = |(key, value): &(&String, &Value)| {
        !["name", "model_name"].contains(&key.as_str())
            && !["null", "{}", "[]", "false"].contains(&value.to_string().as_str())
    };
    let mut settings: Value = config
        .as_object()
        .into_iter()
        .flatten()
        .filter(is_set)
        .map(|(key, value)| (key, value.clone()))
        .collect();
    if settings.as_object().is_some_and(|settings| !settings.is_empty()) {
        settings.sort_all_objects();
        let mut hasher = rustc_hash::FxHasher::default();
        hasher.write(settings.to_string().as_bytes());
        name += &format!("__{:06x}", hasher.finish() >> 40);
    }
    name
}

pub(super) fn read(run: &Run, reader: &mut Reader) -> Result<Trace, Error> {
    let result: TrialResult = input::parse(&run.main, &input::text(&run.main)?)?;
    let folders = agent_folders(&run.main);
    let mut trace = match agent_logs(&folders, &result, reader)? {
        Some(trace) => trace,
        None => result.totals(),
    };
    trace.agent = result.agent_info["name"].as_str().map(Into::into).or(trace.agent);
    trace.started = result.started_at.as_deref().and_then(time).or(trace.started);
    trace.duration_s = result.parts().filter_map(TrialResult::agent_seconds).reduce(|a, b| a + b);
    let fault = result.fault(&folders, &trace);
    let is_own = fault == Some(Fault::Agent);
    let (reward, success, outcome) = if let Some(Fault::Provider(detail)) = fault {
        trace.extra.insert("detail".into(), detail.into());
        (None, None, Outcome::InfraError)
    } else {
        let reward = result.reward(is_own);
        let success =
            reward.map(|reward| reward >= 1.0).or(result.gave_out(is_own).then_some(false));
        (reward, success, result.ending(success))
    };
    trace.stated_cost_usd = result
        .counted()
        .map(Totals::cost)
        .sum::<Option<f64>>()
        .filter(|cost| *cost > 0.0)
        .or(trace.stated_cost_usd);
    // Claude Code prices any other maker's model as one of its own.
    let is_foreign = |(model, _): (&str, _)| !model.contains("claude");
    if trace.agent.as_deref() == Some("claude-code")
        && trace.requests().next().is_some()
        && trace.billed().any(is_foreign)
    {
        trace.stated_cost_usd = None;
    }
    if let (Outcome::InfraError, Some((name, _))) = (outcome, result.exceptions().next()) {
        trace.extra.entry("detail".into()).or_insert(name.into());
    }
    trace.extra.extend(reward.map(|reward| ("reward".into(), reward.into())));
    trace.extra.extend(result.task_checksum.map(|checksum| ("task_hash".into(), checksum.into())));
    let (suite, task, variant) = (result.source, result.task_name, run.variant.clone());
    trace.labels = Labels { suite, task, variant, repeat: None, success, outcome: Some(outcome) };
    Ok(trace)
}

fn agent_folders(result: &Path) -> Vec<PathBuf> {
    let steps = result.with_file_name("steps").read_dir().into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> = steps.map(|step| step.path().join("agent")).collect();
    folders.push(result.with_file_name("agent"));
    folders.retain(|folder| folder.is_dir());
    folders.sort();
    folders
}

/// The agent's own logs come first, because their conversion to ATIF can lose subagents.
fn agent_logs(
    folders: &[PathBuf],
    result: &TrialResult,
    reader: &mut Reader,
) -> Result<Option<Trace>, Error> {
    let (mut runs, mut problems) = discover::runs(folders)?;
    problems.retain(|problem| !matches!(problem, Error::NoLog { .. } | Error::Unread { .. }));
    reader.problems.extend(problems);
    runs.retain(|run| run.format != Format::Harbor);
    for formats in [
        &[
            Format::ClaudeSession,
            Format::Codex,
            Format::Gemini,
            Format::OpencodeDatabase,
            Format::OpencodeFiles,
            Format::Pi,
            Format::Qwen,
        ][..],
        &[Format::Atif],
        &[Format::MiniSwe, Format::Copilot, Format::ClaudeStream, Format::OpencodeEvents],
    ] {
        let mut whole = Trace { stated_cost_usd: Some(0.0), ..Trace::default() };
        for run in runs.iter().filter(|run| formats.contains(&run.format)) {
            let outcome = super::read(run, reader, &mut |part| {
                if part.unmetered {
                    return;
                }
                whole.stated_cost_usd =
                    [whole.stated_cost_usd, part.stated_cost()].into_iter().sum();
                whole.threads.extend(part.threads);
                whole.unattributed.extend(part.unattributed);
                whole.estimated |= part.estimated;
            });
            reader.problems.extend(outcome.err());
        }
        if Claims::default().keep_own(&mut whole, Format::Harbor, &Keys::default()) {
            // Harbor's totals for these two come from the same logs, and have counted repeats.
            if !formats.contains(&Format::ClaudeSession) {
                let total = result.totals().usage();
                let model = whole.billed().next().map_or("", |(model, _)| model);
                let rest = ModelUsage::new(model, total.beyond_whole_prompt(whole.usage()));
                whole
                    .unattributed
                    .extend((rest.usage.total() > 0 && !whole.estimated).then_some(rest));
            }
            return Ok(Some(whole));
        }
    }
    Ok(None)
}
