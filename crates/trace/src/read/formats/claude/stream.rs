//! Claude Code's `stream-json` output, and that of Cursor's agent, which imitates it.
//!
//! Its per-request output counts are placeholders, so the closing `result` line has the last word.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::AGENT;
use super::conversation::Conversations;
use super::message::{Message, Parts, leniently};
use super::totals::{Total, Totals};
use crate::count::Amount;
use crate::read::Error;
use crate::read::content::Str;
use crate::read::formats::{Format, Identity};
use crate::read::input::{self, Damaged, Reader};
use crate::read::recognise::Fields;
use crate::{ModelUsage, ReportedUsage, Setup, ToolDef, Trace, Usage, totals};

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "type", default, borrow)]
    kind: Str<'a>,
    subtype: Option<String>,
    #[serde(borrow)]
    message: Option<Message<'a, Parts<'a>>>,
    #[serde(borrow)]
    timestamp: Option<Str<'a>>,
    parent_tool_use_id: Option<String>,
    cwd: Option<String>,
    model: Option<String>,
    tools: Option<Vec<String>>,
    duration_ms: Amount,
    usage: Option<Value>,
    #[serde(rename = "modelUsage")]
    model_usage: Option<Totals>,
    model_usage_since_last_result: Option<Totals>,
    total_cost_usd: Amount,
}

/// What the `result` lines say. There is one for each turn of the user's.
#[derive(Default)]
struct Results {
    /// The main thread's usage, which alone has the tier and, in older versions, the split of cache
    /// lifetimes.
    main: Option<ModelUsage>,
    /// The totals that no later line repeats, subagents and side calls included.
    by_model: Vec<ModelUsage>,
    /// Those of the running process, in versions whose every report includes the earlier ones.
    running: Vec<ModelUsage>,
    /// The dollars that go with each of these, if they can be trusted.
    costs: Vec<Option<f64>>,
}

pub(in crate::read) fn recognise(fields: &Fields) -> Option<Identity> {
    let is_stream = match &*fields.text("type") {
        "system" => fields.text("subtype") == "init",
        "user" | "assistant" => fields.has("parent_tool_use_id") && !fields.has("sessionId"),
        "result" => fields.has("usage") && (fields.has("num_turns") || fields.has("session_id")),
        _ => false,
    };
    is_stream
        .then(|| Identity { totals_of: fields.get("session_id"), ..Format::ClaudeStream.into() })
}

pub(in crate::read) fn read(path: &Path, reader: &mut Reader) -> Result<Trace, Error> {
    let mut trace = Trace { agent: Some(AGENT.into()), ..Trace::default() };
    let (mut conversations, mut results) = (Conversations::new(), Results::default());
    let (mut main_model, mut is_closed, mut is_cursor) = (String::new(), false, false);
    let mut add = |line: &str| {
        let needed = ["user", "assistant", "result"];
        let Some(line) = input::record::<Line>(line, &needed)? else { return Ok(()) };
        let time = line.timestamp.as_ref().and_then(Str::time);
        let conversation = match &line.parent_tool_use_id {
            Some(call) => conversations.subagent(call),
            None => conversations.main(),
        };
        conversation.builder.thread.parent_call = line.parent_tool_use_id;
        match (&*line.kind, line.message) {
            ("user", Some(message)) => conversation.user(message, time),
            ("assistant", Some(message)) => {
                conversation.assistant(message, None, time);
                is_closed = false;
            }
            ("system", _) if line.subtype.as_deref() == Some("init") => {
                let tool = |name| ToolDef { name, ..ToolDef::default() };
                let tools = line.tools.into_iter().flatten().map(tool).collect();
                conversation.builder.setup = Some(Setup { tools, system: Vec::new() });
                (trace.repo, main_model) = (line.cwd, line.model.unwrap_or_default());
            }
            ("system", _) if line.subtype.as_deref() == Some("compact_boundary") => {
                conversation.compact();
            }
            ("tool_call", _) => is_cursor = true,
            ("result", _) => {
                let mut usage = line.usage;
                if let Some(own) = usage.take_if(|usage| usage.get("inputTokens").is_some()) {
                    let own = Total::deserialize(own).map_err(|_| Damaged)?;
                    results.by_model.push(own.of(&main_model));
                    is_cursor = true;
                }
                let main =
                    usage.map(ReportedUsage::deserialize).transpose().map_err(|_| Damaged)?;
                let turn = results.add_main(main);
                match (line.model_usage_since_last_result, line.model_usage.unwrap_or_default()) {
                    (Some(own), _) => results.add_own(&own),
                    (None, totals) => results.add_running(turn, &totals, line.total_cost_usd.0),
                }
                let durations =
                    trace.duration_s.into_iter().chain(line.duration_ms.0.map(|ms| ms / 1e3));
                (trace.duration_s, is_closed) = (durations.reduce(|a, b| a + b), true);
            }
            _ => {}
        }
        Ok(())
    };
    reader.lines(path, |line| leniently(line, &mut add))?;
    trace.threads = conversations.into_threads();
    trace.stated_cost_usd =
        results.costs.iter().copied().sum::<Option<f64>>().filter(|_| is_closed);
    results.add_to(&mut trace, &main_model);
    trace.estimated = !is_closed;
    if is_cursor {
        // It logs what the model said, but not where one request ends and the next begins.
        (trace.agent, trace.unmetered) = (Some("cursor".into()), trace.unattributed.is_empty());
        trace.threads.clear();
    }
    Ok(trace)
}

impl Results {
    /// Adds one turn of the main thread, and gives its usage.
    fn add_main(&mut self, main: Option<ReportedUsage>) -> Usage {
        let turn = main.as_ref().map(ReportedUsage::usage).unwrap_or_default();
        if let Some(reported) = main {
            let main = self.main.get_or_insert_default();
            let searches = main.service.web_searches;
            (main.usage, main.service) = (main.usage + turn, reported.service());
            main.service.web_searches = main.service.web_searches.saturating_add(searches);
        }
        turn
    }

    /// Adds totals that hold nothing of an earlier turn, or of a session that this one resumes.
    fn add_own(&mut self, totals: &Totals) {
        self.by_model.extend(totals.by_model());
        self.costs.push(totals.cost().filter(|_| !totals.has_guessed_price()));
    }

    fn add_running(&mut self, turn: Usage, totals: &Totals, cost: Option<f64>) {
        let reported: Vec<_> = totals.by_model().collect();
        let sum = |totals: &[ModelUsage]| totals.iter().map(|total| total.usage).sum::<Usage>();
        // Totals that grew by less than this turn's usage come from a new process, appending to the file.
        if reported.is_empty() || sum(&reported).total() < (sum(&self.running) + turn).total() {
            self.by_model.append(&mut self.running);
        } else {
            self.costs.pop();
        }
        self.running = reported;
        self.costs.push(cost.filter(|_| !totals.has_guessed_price()));
    }

    fn add_to(mut self, trace: &mut Trace, main_model: &str) {
        let main_requests = &trace.threads[0].requests;
        let named =
            main_requests.iter().map(|request| &*request.model).find(|name| !name.is_empty());
        let model = named.unwrap_or(main_model).to_owned();
        let main = self.main.map(|main| ModelUsage { model, ..main });
        let tier = main.as_ref().and_then(|main| main.service.tier.clone());
        let unseen = totals::beyond(main, main_requests.iter()).pop().map(|mut unseen| {
            unseen.service.tier = unseen.service.tier.or(tier);
            unseen
        });
        self.by_model.append(&mut self.running);
        if self.by_model.is_empty() {
            return trace.unattributed.extend(unseen);
        }
        trace.add_totals(self.by_model);
        if let Some(unseen) = unseen
            && let Some(index) = totals::position(&trace.unattributed, &unseen.model)
        {
            let ModelUsage { usage, service, .. } = &mut trace.unattributed[index];
            let written = usage.cache_write();
            let long = usage.cache_write_long.max(unseen.usage.cache_write_long).min(written);
            (usage.cache_write_short, usage.cache_write_long) = (written - long, long);
            service.tier = service.tier.take().or(unseen.service.tier);
        }
    }
}
