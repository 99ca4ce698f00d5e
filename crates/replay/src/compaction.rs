//! What compaction costs, as the real compactions in the logs show it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use poundwise_billing::Prices;
use poundwise_billing::cache::{Timeline, Walk};
use poundwise_billing::tokens::Counter;
use poundwise_trace::read::{self, Detail};
use poundwise_trace::shell::Script;
use poundwise_trace::{Block, Evidence, Request, Thread, ToolCall, ToolKind, Trace};
use poundwise_variant::Compaction;
use rustc_hash::FxHashSet;
use serde::Serialize;

/// With fewer real compactions than this, the usual figures are the better guess.
const ENOUGH: usize = 8;
/// More runs than this cost time and hardly change the fit.
const MOST_RUNS: usize = 40;
/// How many requests after a compaction are searched for files that are read again.
const WINDOW: usize = 30;
/// A run that ends sooner after a compaction had no time to read all that it would have.
const SHORTEST_WINDOW: usize = 10;
/// A shorter message only speaks of a summary.
const SHORTEST_SUMMARY: u64 = 200;
/// A first prompt this many times the usual one in its folder holds a resumed conversation.
const RESUMED: f64 = 1.5;

/// One compaction that a log holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RealCompaction {
    /// The tools, the system prompt and all else before the thread's first message.
    pub head_tokens: u64,
    /// The first prompt after it.
    pub after_tokens: u64,
    /// The summary, unless the provider encrypted it.
    pub summary_tokens: Option<u64>,
    /// How many requests follow, up to 30.
    pub requests: usize,
    /// How many files from before it these read again.
    pub rereads: usize,
    /// The size of those readings together.
    pub reread_tokens: u64,
}

/// What replay charges for a compaction on some logs.
#[derive(Debug, Default)]
pub struct Calibration {
    /// The real compactions of each agent.
    pub real: BTreeMap<String, Vec<RealCompaction>>,
    /// The median first prompt of each agent in each folder.
    first_prompts: BTreeMap<Place, u64>,
}

/// An agent, and the folder that it worked in.
type Place = (Option<String>, Option<String>);

/// The figures for one agent, and where they come from.
#[derive(Debug, Serialize)]
pub(crate) struct Grounds {
    pub agent: Option<String>,
    /// How many compactions in these logs they were measured on, or 0 for the usual ones.
    pub measured_on: usize,
    #[serde(flatten)]
    pub compaction: Compaction,
}

impl Calibration {
    /// Reads the usage of all logs, and then the newest of those in which a prompt shrank.
    pub fn of(paths: &[PathBuf], prices: &Prices) -> Result<Self, read::Error> {
        Self::of_newest(paths, prices, MOST_RUNS)
    }

    /// Like [`Self::of`], with a limit of one's own on the runs that are read whole.
    pub fn of_newest(paths: &[PathBuf], prices: &Prices, most: usize) -> Result<Self, read::Error> {
        let glance = |trace: Trace| {
            let first = main_thread(&trace).map(|main| &main.requests[0]);
            let (size, time) = (first.map(|it| it.usage.prompt()), first.and_then(|it| it.time));
            let shrank = main_thread(&trace).is_some_and(|it| it.requests.windows(2).any(shrinks));
            ((trace.agent, trace.repo), size, shrank.then_some(time))
        };
        let (runs, _, origins) = read::map_logs_keeping(paths, Detail::Usage, glance)?;
        let (mut sizes, mut shrunk) = (BTreeMap::<Place, Vec<u64>>::new(), Vec::new());
        for (index, (place, size, time)) in runs.into_iter().enumerate() {
            sizes.entry(place).or_default().extend(size);
            shrunk.extend(time.map(|time| (time, index)));
        }
        let medians = sizes.into_iter().filter_map(|(place, sizes)| Some((place, median(sizes)?)));
        let mut calibration = Self { first_prompts: medians.collect(), ..Self::default() };

        shrunk.sort_unstable();
        let wanted: FxHashSet<usize> = shrunk.iter().rev().take(most).map(|run| run.1).collect();
        let measure = |_, trace: Trace| Some((calibration.measure(&trace, prices)?, trace.agent?));
        let origins = origins.in_detail(Detail::Full);
        let found = origins.map_again(|index| wanted.contains(&index), measure);
        for (real, agent) in found.into_iter().flatten() {
            calibration.real.entry(agent).or_default().extend(real);
        }
        Ok(calibration)
    }

    /// The figures for an agent: from its own logs if they hold enough compactions.
    pub(crate) fn grounds(&self, agent: Option<&str>) -> Grounds {
        let real = agent.and_then(|agent| self.real.get(agent)).filter(|real| real.len() >= ENOUGH);
        let real = real.map_or(&[][..], |real| real);
        let compaction = RealCompaction::fit(real, Compaction::usual(agent));
        Grounds { agent: agent.map(Into::into), measured_on: real.len(), compaction }
    }

    pub(crate) fn compaction(&self, trace: &Trace) -> Compaction {
        match trace.evidence {
            Evidence::Playback => {
                let opening = main_thread(trace).map_or(0, |main| {
                    let counter = Counter::for_thread(main);
                    main.requests[0].input.iter().map(|block| counter.block(block)).sum()
                });
                Compaction {
                    carried_tokens: Compaction::PLAYBACK.carried_tokens + opening,
                    ..Compaction::PLAYBACK
                }
            }
            _ => self.grounds(trace.agent.as_deref()).compaction,
        }
    }

    /// The most that a compaction leaves of what comes before a run's first logged message.
    pub(crate) fn largest_head(&self, trace: &Trace) -> u64 {
        let usual = self.first_prompts.get(&(trace.agent.clone(), trace.repo.clone()));
        let first = main_thread(trace).map_or(0, |main| main.requests[0].usage.prompt());
        usual.copied().filter(|usual| first as f64 > RESUMED * *usual as f64).unwrap_or(u64::MAX)
    }

    fn measure(&self, trace: &Trace, prices: &Prices) -> Option<Vec<RealCompaction>> {
        let thread = main_thread(trace).filter(|_| trace.evidence == Evidence::Measured)?;
        let timeline = Timeline::of(thread, prices);
        let mut walk = Walk::new(&timeline, None);
        walk.advance();
        let head = walk.head_tokens().min(self.largest_head(trace));
        let counter = Counter::for_thread(thread);
        let starts = (1..thread.requests.len()).filter(|&index| {
            thread.requests[index].kept_blocks == Some(0) && shrinks(&thread.requests[index - 1..])
        });
        Some(starts.map(|index| RealCompaction::at(thread, index, head, &counter)).collect())
    }
}

impl RealCompaction {
    fn at(thread: &Thread, index: usize, head_tokens: u64, counter: &Counter) -> Self {
        let (before, after) = thread.requests.split_at(index);
        let after = &after[..after.len().min(WINDOW)];
        let mut unseen: FxHashSet<String> =
            before.iter().flat_map(Request::calls).flat_map(files).collect();
        let (results, mut rereads, mut reread_tokens) = (thread.results(), 0, 0);
        for call in after.iter().flat_map(Request::calls) {
            let known = files(call).iter().filter(|file| unseen.remove(*file)).count();
            if known > 0 && call.kind != ToolKind::Edit {
                rereads += 1;
                reread_tokens += results.get(&*call.id).map_or(0, |it| counter.text(&it.text));
            }
        }
        let opens_as_summary =
            |text: &str| text[..text.floor_char_boundary(400)].contains("summar");
        let summaries = after[0].input.iter().filter_map(|block| match block {
            Block::User { text } if opens_as_summary(text) => Some(counter.text(text)),
            _ => None,
        });
        Self {
            head_tokens,
            after_tokens: after[0].usage.prompt(),
            summary_tokens: summaries.max().filter(|tokens| *tokens >= SHORTEST_SUMMARY),
            requests: after.len(),
            rereads,
            reread_tokens,
        }
    }

    /// Medians of the sizes and means of the readings, and the `usual` figure where there is none.
    pub fn fit(real: &[Self], usual: Compaction) -> Compaction {
        let carried = real.iter().map(|each| each.after_tokens.saturating_sub(each.head_tokens));
        let summaries = real.iter().filter_map(|each| each.summary_tokens);
        let whole: Vec<_> = real.iter().filter(|each| each.requests >= SHORTEST_WINDOW).collect();
        let rereads: usize = whole.iter().map(|each| each.rereads).sum();
        let tokens: u64 = whole.iter().map(|each| each.reread_tokens).sum();
        Compaction {
            summary_tokens: median(summaries.collect()).unwrap_or(usual.summary_tokens),
            carried_tokens: median(carried.collect()).unwrap_or(usual.carried_tokens),
            rereads: if whole.is_empty() {
                usual.rereads
            } else {
                rereads as f64 / whole.len() as f64
            },
            reread_tokens: tokens.checked_div(rereads as u64).unwrap_or(usual.reread_tokens),
        }
    }
}

fn main_thread(trace: &Trace) -> Option<&Thread> {
    trace.threads.iter().find(|thread| !thread.requests.is_empty())
}

/// Whether the second prompt lacks a third of the first. A rewind or a cleared result takes less.
fn shrinks(requests: &[Request]) -> bool {
    (1..requests[0].usage.prompt() / 3 * 2).contains(&requests[1].usage.prompt())
}

/// The files that a call reads or edits.
fn files(call: &ToolCall) -> Vec<String> {
    if matches!(call.kind, ToolKind::Read | ToolKind::Edit) {
        return Vec::from_iter(call.path().map(Into::into));
    }
    let script = call.command().and_then(|command| Script::parse(&command)).unwrap_or_default();
    let views = script.commands.iter().filter(|command| {
        let is_viewer = matches!(&*command.program, "cat" | "nl" | "head" | "tail" | "sed");
        is_viewer && !command.is_piped && command.writes.is_empty() && !command.has_option(&["-i"])
    });
    views.filter_map(|command| command.arguments.last().cloned()).collect()
}

/// The lower one, of an even number.
fn median(mut values: Vec<u64>) -> Option<u64> {
    values.sort_unstable();
    values.get(values.len().checked_sub(1)? / 2).copied()
}
