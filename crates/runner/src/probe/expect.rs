//! Assertions on what the main thread did.

use std::collections::BTreeMap;

use poundwise_trace::{Block, Request, ToolCall, Trace};
use serde::Deserialize;

/// What must hold in one run. A tool is named as the agent names it, or by its kind.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Expect {
    /// For each tool, how many calls to it one reply must hold.
    parallel: BTreeMap<String, usize>,
    uses: Vec<String>,
    avoids: Vec<String>,
    /// Tools whose first calls must come in this order, in different replies.
    order: Vec<String>,
    /// Subagents' requests count too.
    max_requests: Option<usize>,
}

impl Expect {
    /// Each expectation that the run broke, in words.
    pub fn broken(&self, trace: &Trace) -> Vec<String> {
        let replies = trace.threads.first().map_or(&[][..], |main| &main.requests);
        let first_use = |tool: &String| replies.iter().position(|reply| calls_to(tool, reply) > 0);
        let mut broken = Vec::new();
        for (tool, &wanted) in &self.parallel {
            if replies.iter().all(|reply| calls_to(tool, reply) < wanted) {
                broken.push(format!("never made {wanted} {tool} calls in one turn"));
            }
        }
        let unused = self.uses.iter().filter(|tool| first_use(tool).is_none());
        broken.extend(unused.map(|tool| format!("never used {tool}")));
        let used = self.avoids.iter().filter(|tool| first_use(tool).is_some());
        broken.extend(used.map(|tool| format!("used {tool}")));
        let firsts: Option<Vec<usize>> = self.order.iter().map(first_use).collect();
        if !firsts.is_some_and(|firsts| firsts.is_sorted_by(|a, b| a < b)) {
            broken.push(format!("did not use {}", self.order.join(", then ")));
        }
        let exceeded = self.max_requests.filter(|&most| trace.requests().count() > most);
        broken.extend(exceeded.map(|most| format!("made more than {most} requests")));
        broken
    }

    /// The tools that must not be called. A misspelt one would never be, so callers check them.
    pub fn avoided(&self) -> &[String] {
        &self.avoids
    }
}

fn calls_to(tool: &str, reply: &Request) -> usize {
    reply
        .output
        .iter()
        .filter(|block| matches!(block, Block::Call(call) if names(tool, call)))
        .count()
}

/// Whether `tool` is the call's name or its kind.
pub(super) fn names(tool: &str, call: &ToolCall) -> bool {
    let kind = serde_json::json!(call.kind);
    [call.name.as_str(), kind.as_str().unwrap_or_default()]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(tool))
}

#[cfg(test)]
mod tests {
    use poundwise_trace::Thread;

    use super::*;

    fn broken(expect: &str, replies: &[&[&str]]) -> Vec<String> {
        let call = |name: &&str| Block::Call(ToolCall::new("", *name, serde_json::Value::Null));
        let request = |names: &&[&str]| Request {
            output: names.iter().map(call).collect(),
            ..Request::default()
        };
        let main = Thread { requests: replies.iter().map(request).collect(), ..Thread::default() };
        toml::from_str::<Expect>(expect)
            .unwrap()
            .broken(&Trace { threads: vec![main], ..Trace::default() })
    }

    #[test]
    fn calls_in_different_turns_are_not_parallel() {
        let expect = "parallel.subagent = 2";
        assert_eq!(broken(expect, &[&["Agent", "Agent"]]), [""; 0]);
        assert_eq!(
            broken(expect, &[&["Agent"], &["Agent"]]),
            ["never made 2 subagent calls in one turn"]
        );
    }

    #[test]
    fn each_broken_expectation_is_named() {
        let expect =
            "uses = ['view']\navoids = ['shell']\norder = ['read', 'edit']\nmax_requests = 2";
        assert_eq!(broken(expect, &[&["view"], &["edit"]]), [""; 0]);
        assert_eq!(
            broken(expect, &[&["edit"], &["Read"], &["Bash"]]),
            [
                "never used view",
                "used shell",
                "did not use read, then edit",
                "made more than 2 requests"
            ]
        );
    }
}
