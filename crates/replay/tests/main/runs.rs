//! Makes runs the way a live one is made: levers edit each prompt, and a meter bills it.

use std::time::Duration;

use jiff::Timestamp;
use poundwise_billing::Prices;
use poundwise_billing::cache::Meter;
use poundwise_billing::{ModelName, Regime};
use poundwise_replay::{Error, Recording, Replayed, Replayer, Wanted};
use poundwise_trace::{
    Block, Evidence, Lifetime, Mark, Message, Position, Prompt, Provider, Request, Role, Setup,
    Thread, ToolCall, ToolDef, ToolResult, Trace, Usage,
};
use poundwise_variant::{Levers, NamedVariant, ORIGINALS, PromptState, Variant};
use serde_json::{Value, json};

pub const CLAUDE: &str = "claude-sonnet-4-6";

/// One tool call, its result, and the minutes until the next request.
#[derive(Debug, Clone)]
pub struct Round {
    pub tool: &'static str,
    pub arguments: Value,
    pub result: String,
    pub minutes: u64,
}

pub fn round(tool: &'static str, arguments: Value, result: &str) -> Round {
    Round { tool, arguments, result: result.into(), minutes: 0 }
}

/// A view of a file whose lines define `{name}_1` and so on.
pub fn view(name: &str, lines: usize) -> Round {
    let text: String =
        (1..=lines).map(|line| format!("{line}\tlet {name}_{line} = load(path);\n")).collect();
    round("view", json!({"path": format!("{name}.rs")}), &text)
}

pub fn variant(keys: &str) -> Variant {
    Variant::parse(keys, "test.toml".as_ref()).unwrap()
}

pub fn try_replay(trace: &Trace, variant: Variant) -> Result<Replayed, Error> {
    let prices = Prices::bundled();
    Replayer::new(NamedVariant { name: "test".into(), variant }, &prices)?
        .replay_for(&Recording::of(trace, &prices), Wanted::Content)
}

pub fn replay(trace: &Trace, keys: &str) -> Replayed {
    try_replay(trace, variant(keys)).unwrap()
}

pub fn bills(trace: &Trace) -> Vec<Usage> {
    trace.requests().map(|request| request.usage).collect()
}

/// Runs the rounds with a variant's levers really applied.
pub fn record(model: &str, rounds: &[Round], keys: &str) -> Trace {
    let mut levers = Levers::new(&variant(keys), ORIGINALS).unwrap();
    let mut prompt = opening(model);
    let (mut meter, mut minute, mut requests) = (Meter::default(), 0, Vec::new());
    let mut last = PromptState::default();
    for index in 0..=rounds.len() {
        mark(&mut prompt);
        let sent = prompt.clone().edited(levers.edits_after(&prompt, last, false).unwrap());
        let usage = Usage { output: 90, ..meter.bill(&sent, Duration::from_mins(minute)) };
        let call = rounds
            .get(index)
            .map(|round| ToolCall::new(format!("c{index}"), round.tool, round.arguments.clone()));
        let output = vec![call.map_or(Block::Assistant { text: "Done.".into() }, Block::Call)];
        requests.push(Request {
            model: model.into(),
            time: Timestamp::from_second(60 * minute as i64).ok(),
            usage,
            setup: (index == 0).then(|| sent.setup.clone()),
            input: sent.messages.last().unwrap().blocks.clone(),
            output: output.clone(),
            ..Request::default()
        });
        let Some(round) = rounds.get(index) else { break };
        let result = ToolResult {
            call_id: format!("c{index}"),
            text: round.result.as_str().into(),
            ..ToolResult::default()
        };
        prompt.messages.push(Message { role: Role::Assistant, blocks: output });
        prompt.messages.push(Message { role: Role::User, blocks: vec![Block::Result(result)] });
        minute += round.minutes;
        last = PromptState { tokens: usage.prompt(), is_cold: round.minutes > 5 };
    }
    let threads = vec![Thread { requests, ..Thread::default() }];
    Trace { threads, evidence: Evidence::Playback, ..Trace::default() }
}

fn opening(model: &str) -> Prompt {
    let tool = |name: &str| ToolDef {
        name: name.into(),
        description: "Does one small thing well. ".repeat(40).into(),
        schema: "{}".into(),
        deferred: false,
    };
    let names = ["view", "shell", "mcp__db__query", "mcp__db__tables"];
    Prompt {
        provider: ModelName::new(model).provider().unwrap_or(Provider::OpenAi),
        model: model.into(),
        effort: None,
        setup: Setup {
            tools: names.map(tool).into(),
            system: vec!["Work with care. Be brief. ".repeat(250).into()],
        },
        messages: vec![Message {
            role: Role::User,
            blocks: vec![Block::User { text: "Fix the bug.".into() }],
        }],
        marks: Vec::new(),
        lifetime: None,
        held_messages: 0,
        later_efforts: Vec::new(),
    }
}

fn mark(prompt: &mut Prompt) {
    if Regime::of(&prompt.model) == Regime::Anthropic {
        let positions = [Position::System(0), Position::Block(prompt.messages.len() - 1)];
        prompt.marks = positions.map(|at| Mark { at, lifetime: Lifetime::FiveMinutes }).into();
    }
}
