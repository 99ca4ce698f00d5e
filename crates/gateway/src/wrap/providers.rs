//! Where a wrapped command's requests go, and the environment that sends them to the gateway.

use std::ffi::OsString;

use poundwise_trace::Provider::{self, Anthropic, OpenAi};
use poundwise_wire::Endpoint;
use tokio::process::Command;

use super::invocation::{Agent, Invocation};
use super::{claude, codex};
use crate::{Error, Logins, Session, Upstreams};

/// Where a wrapped command's requests go.
#[derive(Debug, Clone)]
pub enum Target {
    /// Where the environment would have sent them, with the same credentials.
    Providers,
    /// To one server, for every API. It gets no key but the one named here.
    Server {
        /// Its base URL.
        url: String,
        /// The environment variable that holds its key.
        key_variable: Option<String>,
    },
    /// To playback. The command also gets this address as `PLAYBACK_URL`.
    Playback {
        /// The attempt's base URL.
        url: String,
    },
}

/// The way from one command to its servers. A key goes only where it would have gone without the
/// gateway, or to the server that it was named for.
pub(super) struct Routing<'a> {
    target: &'a Target,
    invocation: &'a Invocation,
    codex: codex::Settings,
}

fn endpoint(source: &str, url: &str, key: Option<&str>) -> Result<Endpoint, Error> {
    Endpoint::new(url, key).map_err(|cause| Error::Endpoint { named_by: source.to_owned(), cause })
}

impl<'a> Routing<'a> {
    pub fn new(target: &'a Target, invocation: &'a Invocation) -> Self {
        Self { target, invocation, codex: codex::Settings::read(invocation) }
    }

    pub fn upstreams(&self) -> Result<Upstreams, Error> {
        match self.target {
            Target::Providers => self.usual_upstreams(),
            Target::Server { url, key_variable } => {
                let read = |name: &String| {
                    self.invocation.variable(name).ok_or_else(|| Error::MissingKey(name.clone()))
                };
                let key = key_variable.as_ref().map(read).transpose()?;
                endpoint("--base-url", url, key).map(Upstreams::one)
            }
            Target::Playback { url } => {
                endpoint("playback", url, None).map(Endpoint::with_betas).map(Upstreams::one)
            }
        }
    }

    fn usual_upstreams(&self) -> Result<Upstreams, Error> {
        let exported = self.invocation.variable(OpenAi.url_variable());
        let is_codex = self.invocation.starts_directly(Agent::Codex);
        if is_codex && self.codex.has_login && self.codex.url().is_none() && exported.is_some() {
            return Err(Error::CodexLogin);
        }
        let in_settings = self.codex.url().filter(|_| {
            self.invocation.agent == Some(Agent::Codex)
                || exported.is_none() && self.codex.has_login
        });
        let named = match in_settings {
            Some(url) => Some(endpoint("Codex's base URL", url, None)?),
            None => exported.map(|_| self.usual_endpoint(OpenAi, None)).transpose()?,
        };
        let logins = Logins {
            anthropic: self.usual_endpoint(Anthropic, None)?,
            openai: named.clone().map_or_else(|| self.usual_endpoint(OpenAi, None), Ok)?,
            chatgpt: named.map_or_else(|| endpoint("ChatGPT", codex::CHATGPT, None), Ok)?,
        };
        let openai = match self.codex_decides() {
            true => logins.openai.clone(),
            false => self.usual_endpoint(OpenAi, self.held_key(OpenAi))?,
        };
        let anthropic = self.usual_endpoint(Anthropic, self.held_key(Anthropic))?;
        Ok(Upstreams { anthropic: Some(anthropic), openai: Some(openai), logins: Some(logins) })
    }

    /// Where the provider's own clients would send their requests.
    fn usual_endpoint(&self, provider: Provider, key: Option<&str>) -> Result<Endpoint, Error> {
        let (url_variable, key_variable) = (provider.url_variable(), provider.key_variable());
        let usual = provider.base_url(provider.origin());
        let url = self.invocation.variable(url_variable).unwrap_or(&usual);
        endpoint(&format!("${url_variable} or ${key_variable}"), url, key)
    }

    /// Whether Codex's own settings choose the server and the key, and OpenAI's variables play no part.
    fn codex_decides(&self) -> bool {
        matches!(self.target, Target::Providers)
            && self.invocation.starts_directly(Agent::Codex)
            && (self.codex.has_login || self.codex.url().is_some())
    }

    /// The exported key, if the agent can be given a token in its place.
    fn held_key(&self, provider: Provider) -> Option<&str> {
        let keeps_its_own = provider == Anthropic
            && (self.invocation.variable(Provider::BEARER_VARIABLE).is_some()
                || claude::approves_keys(self.invocation));
        self.invocation.variable(provider.key_variable()).filter(|_| !keeps_its_own)
    }

    /// Gives the command its arguments, the gateway's address, and the session's token in place of
    /// each key that the gateway holds.
    pub fn point(&self, command: &mut Command, mut arguments: Vec<OsString>, session: &Session) {
        let is_usual = matches!(self.target, Target::Providers);
        if !is_usual {
            command.env_remove(Provider::BEARER_VARIABLE);
        }
        match self.target {
            Target::Server { key_variable: Some(name), .. } => command.env(name, session.token()),
            Target::Playback { url } => command.env("PLAYBACK_URL", url),
            _ => command,
        };
        for (provider, agent) in [(Anthropic, Agent::ClaudeCode), (OpenAi, Agent::Codex)] {
            if provider == OpenAi && self.codex_decides() {
                continue;
            }
            let gets_token = !is_usual || self.held_key(provider).is_some();
            let is_started = self.invocation.agent == Some(agent);
            if gets_token {
                command.env(provider.key_variable(), session.token());
            }
            if gets_token
                && is_started
                && agent == Agent::Codex
                && !(is_usual && self.codex.has_login)
            {
                command.env(codex::KEY_VARIABLE, session.token());
            }
            // An agent that may send credentials of its own carries the token in the address.
            let may_log_in = is_started || (agent == Agent::Codex && self.codex.has_login);
            let base =
                if gets_token && !may_log_in { session.url() } else { session.url_with_token() };
            command.env(provider.url_variable(), provider.base_url(&base));
        }
        if self.invocation.starts_directly(Agent::Codex) {
            // Of two settings for one key, Codex takes the later.
            let own = arguments.len() - self.invocation.arguments.len();
            let end = arguments[own..].iter().position(|word| word == "--");
            let end = end.map_or(arguments.len(), |end| own + end);
            let pointer = self.codex.pointed_at(&OpenAi.base_url(&session.url_with_token()));
            arguments.splice(end..end, pointer.map(OsString::from));
        }
        command.args(arguments);
        self.keep_off_proxies(command);
    }

    /// A proxy can't reach the gateway, and would see the agent's credentials in the clear.
    fn keep_off_proxies(&self, command: &mut Command) {
        let set = |name: &str| {
            self.invocation.variable(&name.to_lowercase()).or(self.invocation.variable(name))
        };
        let listed = set("NO_PROXY");
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
        if proxies.into_iter().any(|name| set(name).is_some()) && listed != Some("*") {
            let hosts = Vec::from_iter(listed.into_iter().chain(["127.0.0.1"])).join(",");
            command.env("NO_PROXY", &hosts).env("no_proxy", &hosts);
        }
    }
}
