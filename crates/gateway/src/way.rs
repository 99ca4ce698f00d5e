//! Where an agent's request goes, and with which features of the API.

use axum::http::{HeaderMap, HeaderValue};
use poundwise_wire::{Api, CONTEXT_EDITING, Endpoint};

const BETA: &str = "anthropic-beta";

#[derive(Clone)]
pub(crate) struct Way {
    pub upstream: Endpoint,
    pub api: Api,
    pub headers: HeaderMap,
}

impl Way {
    /// Whether the provider can be asked to clear results.
    pub fn edits_context(&self) -> bool {
        self.api == Api::Messages && features(&self.headers).any(|name| name == CONTEXT_EDITING)
    }

    /// Asks for that feature, where the agent doesn't and the server is known to have it.
    pub fn ask_for_context_editing(&mut self) {
        if self.api == Api::Messages && self.upstream.takes_betas() && !self.edits_context() {
            let all = Vec::from_iter(features(&self.headers).chain([CONTEXT_EDITING])).join(",");
            HeaderValue::try_from(all).map(|all| self.headers.insert(BETA, all)).ok();
        }
    }
}

fn features(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let values = headers.get_all(BETA).iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim)
}
