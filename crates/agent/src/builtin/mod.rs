//! A plain, competent coding agent, to try levers on.
//!
//! It knows only the levers that change its loop: client tool search, background delivery,
//! subagents' models and the transport. The gateway applies the rest, as for any agent.

mod catalogue;
mod files;
mod jobs;
mod mcp;
mod role;
mod shell;
mod thread;
mod tools;

use poundwise_sandbox::Sandbox;
use poundwise_variant::{Search, Variant};
use poundwise_wire::{Api, Endpoint, Failure};

use crate::search::Ranking;
use crate::{Error, McpServer};
use role::Role;
use thread::Thread;

/// What one run of the agent needs.
#[derive(Debug, Clone, Copy)]
pub struct Settings<'a> {
    /// The gateway's address.
    pub url: &'a str,
    /// The trial's token.
    pub token: &'a str,
    /// The API to speak.
    pub api: Api,
    /// The main model, as the provider names it.
    pub model: &'a str,
    /// The levers. Subagents' models are as the provider names them.
    pub variant: &'a Variant,
    /// The task.
    pub instruction: &'a str,
    /// The servers to start in the sandbox.
    pub mcp_servers: &'a [McpServer],
    /// The most bytes of one tool's output that the model is shown.
    pub max_output: usize,
}

/// Why the agent stopped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// The model ended its turn, with these words.
    Finished(String),
    /// The model refused, filled its window, or kept running into the output limit.
    GaveUp(String),
    /// A request failed for good.
    Failed(Failure),
}

/// Loads what the variant needs, so that it can't fail once money is being spent.
pub async fn prepare(variant: &Variant) -> Result<(), Error> {
    match ranking(variant) {
        Some(ranking) => ranking.prepare().await,
        None => Ok(()),
    }
}

/// Works on the task until the model is done. Dropping the future kills the commands it started.
pub async fn run(settings: Settings<'_>, sandbox: &Sandbox) -> Result<Ending, Error> {
    let context = Context {
        settings,
        sandbox,
        endpoint: Endpoint::new(settings.url, Some(settings.token))?,
        servers: mcp::Servers::start(settings.mcp_servers, settings.variant, sandbox).await?,
    };
    Thread::new(&context, Role::Main).run(settings.instruction).await
}

/// What the main thread and its subagents share.
struct Context<'a> {
    settings: Settings<'a>,
    sandbox: &'a Sandbox,
    endpoint: Endpoint,
    servers: mcp::Servers,
}

fn ranking(variant: &Variant) -> Option<Ranking> {
    match variant.tools.search? {
        Search::Server => None,
        Search::ClientBm25 => Some(Ranking::Bm25),
        Search::ClientEmbedding => Some(Ranking::Embedding),
    }
}
