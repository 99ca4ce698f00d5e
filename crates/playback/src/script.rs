//! The steps that stand in for a model: a task's `playback.toml`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use poundwise_trace::ToolCall;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Fault;

/// Why a script can't be used.
#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    /// The file can't be read, or is not a script.
    #[error(transparent)]
    File(#[from] poundwise_variant::Error),
    /// The steps can't be followed.
    #[error("{}: {place}: {problem}", path.display())]
    Step {
        /// The file.
        path: PathBuf,
        /// Which step.
        place: String,
        /// What is wrong, and the fix.
        problem: &'static str,
    },
}

/// What the model will say and call. It is cheap to clone.
#[derive(Debug, Clone)]
pub struct Script {
    /// The main conversation's steps, then each subagent's.
    pub(crate) threads: Arc<[Vec<Step>]>,
    /// The failures to act out.
    pub faults: Vec<Fault>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    faults: Vec<Fault>,
    steps: Vec<Step>,
}

/// One reply.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Step {
    pub think: Option<String>,
    pub say: Option<String>,
    pub calls: Vec<Call>,
    /// How long the agent is taken to have been idle before this step, on the virtual clock.
    pub idle_seconds: u32,
}

/// One call, in the built-in agent's terms.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self", tag = "tool", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Call {
    View {
        path: String,
        start_line: Option<u64>,
        end_line: Option<u64>,
    },
    Edit {
        path: String,
        old: String,
        new: String,
    },
    Create {
        path: String,
        text: String,
    },
    Search {
        pattern: String,
        path: Option<String>,
    },
    Shell {
        command: String,
        background: Option<bool>,
    },
    ReadJob {
        id: u64,
        stop: Option<bool>,
    },
    Subagent {
        kind: String,
        prompt: String,
        /// Empty once the script is loaded, when they are the steps of `thread`.
        #[serde(skip_serializing)]
        steps: Vec<Step>,
        #[serde(skip)]
        thread: usize,
    },
    /// Ends the turn until every background job has finished and been read.
    Wait {},
    #[serde(skip)]
    Mcp(McpCall),
}

/// A call to an MCP server's tool.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpCall {
    pub tool: String,
    /// What to search for if the tool is deferred.
    pub query: Option<String>,
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let table = Value::deserialize(deserializer)?;
        let is_mcp = table["tool"].as_str().is_some_and(|tool| tool.starts_with("mcp__"));
        let call = if is_mcp {
            McpCall::deserialize(table).map(Self::Mcp)
        } else {
            Self::deserialize(table)
        };
        call.map_err(serde::de::Error::custom)
    }
}

impl Call {
    /// The call as the built-in agent takes it.
    pub fn builtin(&self) -> ToolCall {
        if let Self::Mcp(call) = self {
            return ToolCall::new("", &call.tool, call.arguments.clone().into());
        }
        let Ok(Value::Object(mut arguments)) = Self::serialize(self, serde_json::value::Serializer)
        else {
            unreachable!("a call holds only strings, whole numbers and booleans");
        };
        arguments.retain(|_, value| !value.is_null());
        let tool = arguments.shift_remove("tool").unwrap_or_default();
        ToolCall::new("", tool.as_str().unwrap_or_default(), arguments.into())
    }
}

impl Step {
    /// Puts an earlier step's words and pause before this one's.
    fn follow(&mut self, earlier: Self) {
        for (own, first) in [(&mut self.say, earlier.say), (&mut self.think, earlier.think)] {
            *own = first.into_iter().chain(own.take()).reduce(|one, two| one + "\n\n" + &two);
        }
        self.idle_seconds = self.idle_seconds.saturating_add(earlier.idle_seconds);
    }

    pub fn waits(&self) -> bool {
        self.calls.iter().any(|call| matches!(call, Call::Wait {}))
    }
}

impl Script {
    /// Reads a script's file, or the `playback.toml` in a folder.
    pub fn load(path: &Path) -> Result<Self, ScriptError> {
        let path = &if path.is_dir() { path.join("playback.toml") } else { path.to_owned() };
        Self::parse(&poundwise_variant::read_text(path)?, path)
    }

    /// Reads a script's text. Errors name `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ScriptError> {
        let File { faults, steps } = poundwise_variant::from_toml(text, path)?;
        let mut threads = Vec::new();
        add_thread(&mut threads, steps, "").map_err(|(place, problem)| ScriptError::Step {
            path: path.to_owned(),
            place,
            problem,
        })?;
        Ok(Self { threads: threads.into(), faults })
    }
}

/// Checks one conversation's steps and adds it, and then its subagents', to `threads`.
fn add_thread(
    threads: &mut Vec<Vec<Step>>,
    steps: Vec<Step>,
    within: &str,
) -> Result<usize, (String, &'static str)> {
    let (index, count) = (threads.len(), steps.len());
    threads.push(Vec::new());
    if steps.last().is_none_or(|last| last.say.is_none() || !last.calls.is_empty()) {
        return Err((format!("{within}last step"), "it must have `say` and no `calls`"));
    }
    let mut remark = Step::default();
    for (number, mut step) in (1..).zip(steps) {
        let place = format!("{within}step {number}");
        if step.waits() && step.calls.len() > 1 {
            return Err((place, "`wait` ends the turn, so give it a step of its own"));
        }
        if [&step.say, &step.think].into_iter().flatten().any(|text| text.trim().is_empty()) {
            return Err((place, "providers refuse empty text; leave the key out"));
        }
        for call in &mut step.calls {
            if let Call::Subagent { steps, thread, .. } = call {
                *thread =
                    add_thread(threads, std::mem::take(steps), &format!("{place}, subagent's "))?;
            }
        }
        step.follow(std::mem::take(&mut remark));
        // A reply without calls would end the run, so its words join the next step's.
        if step.calls.is_empty() && number < count {
            remark = step;
        } else {
            threads[index].push(step);
        }
    }
    Ok(index)
}
