//! Where a wrapped command's requests go, and the environment that sends them to the gateway.

use poundwise_wire::Endpoint;
use tokio::process::Command;

use crate::{Error, Session, Upstreams};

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

struct Provider {
    url_variable: &'static str,
    key_variable: &'static str,
    default_url: &'static str,
    /// What the provider's clients expect at the end of a base URL.
    suffix: &'static str,
}

const ANTHROPIC: Provider = Provider {
    url_variable: "ANTHROPIC_BASE_URL",
    key_variable: "ANTHROPIC_API_KEY",
    default_url: "https://api.anthropic.com",
    suffix: "",
};

const OPENAI: Provider = Provider {
    url_variable: "OPENAI_BASE_URL",
    key_variable: "OPENAI_API_KEY",
    default_url: "https://api.openai.com/v1",
    suffix: "/v1",
};

/// Anthropic's clients send this as a bearer token, in preference to the API key.
const ANTHROPIC_BEARER: &str = "ANTHROPIC_AUTH_TOKEN";

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn endpoint(source: &str, url: &str, key: Option<String>) -> Result<Endpoint, Error> {
    Endpoint::new(url, key.as_deref())
        .map_err(|cause| Error::Endpoint { named_by: source.to_owned(), cause })
}

impl Provider {
    fn endpoint(&self, key: Option<String>) -> Result<Endpoint, Error> {
        let url = variable(self.url_variable).unwrap_or_else(|| self.default_url.to_owned());
        endpoint(&format!("${} or ${}", self.url_variable, self.key_variable), &url, key)
    }
}

impl Target {
    pub(super) fn upstreams(&self) -> Result<Upstreams, Error> {
        match self {
            Self::Providers => {
                let key = variable(ANTHROPIC.key_variable)
                    .filter(|_| variable(ANTHROPIC_BEARER).is_none());
                let openai = OPENAI.endpoint(variable(OPENAI.key_variable))?;
                Ok(Upstreams { anthropic: Some(ANTHROPIC.endpoint(key)?), openai: Some(openai) })
            }
            Self::Server { url, key_variable } => {
                let read =
                    |name: &String| variable(name).ok_or_else(|| Error::MissingKey(name.clone()));
                let key = key_variable.as_ref().map(read).transpose()?;
                endpoint("--base-url", url, key).map(Upstreams::one)
            }
            Self::Playback { url } => endpoint("playback", url, None).map(Upstreams::one),
        }
    }

    /// Gives the command the gateway's address, and the session's token in place of each key that
    /// the gateway holds. An agent that is signed in some other way keeps its own credentials,
    /// and carries the token in the address.
    pub(super) fn point(&self, command: &mut Command, upstreams: &Upstreams, session: &Session) {
        match self {
            Self::Providers => {}
            Self::Server { key_variable, .. } => {
                command
                    .env_remove(ANTHROPIC_BEARER)
                    .envs(key_variable.iter().map(|name| (name, session.token())));
            }
            Self::Playback { url } => {
                _ = command.env_remove(ANTHROPIC_BEARER).env("PLAYBACK_URL", url)
            }
        }
        for (provider, upstream) in [(ANTHROPIC, &upstreams.anthropic), (OPENAI, &upstreams.openai)]
        {
            let has_key = upstream.as_ref().and_then(Endpoint::key).is_some();
            let base = if has_key || !matches!(self, Self::Providers) {
                command.env(provider.key_variable, session.token());
                session.url()
            } else {
                session.url_with_token()
            };
            command.env(provider.url_variable, base + provider.suffix);
        }
    }
}
