//! Carries requests to one server, over HTTP or a WebSocket.

mod socket;

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, Response, Url};

pub use socket::Socket;

use crate::{Api, Failure, Reply, ReplyReader};

/// How long a server may stay silent. The providers' own clients wait as long.
const SILENCE: Duration = Duration::from_secs(600);
const CONNECTING: Duration = Duration::from_secs(30);

/// Why an endpoint can't be used.
#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    /// The address is not a plain HTTP one. It is not repeated, because it may hold a password.
    #[error(
        "the base URL must look like https://host/v1, with no user name, password, query or fragment"
    )]
    Url,
    /// The key can't go in a header.
    #[error("the API key holds a character that a header can't carry; copy it again")]
    Key,
    /// The system has no usable certificates.
    #[error("can't set up TLS ({0}); install your system's CA certificates")]
    Tls(Failure),
}

/// A client for downloads. It follows redirects, so it must never carry a key.
pub fn http_client() -> Result<Client, EndpointError> {
    client_builder().build().map_err(|error| EndpointError::Tls(Failure::caused_by(&error)))
}

fn client_builder() -> ClientBuilder {
    #[expect(deprecated, reason = "the alternative, aws-lc, is far slower to build")]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only when a provider is installed already.
    let _ = provider.install_default();
    Client::builder().connect_timeout(CONNECTING).read_timeout(SILENCE)
}

/// One server, and the key for it. Redirects are never followed, so the key goes nowhere else.
#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    base: Url,
    key: Option<String>,
    /// Whether the key is a bearer token on the Messages API too.
    is_bearer: bool,
    takes_betas: bool,
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Endpoint({})", self.base)
    }
}

impl Endpoint {
    /// A server at `base_url`, which may end in `/v1` or not.
    pub fn new(base_url: &str, key: Option<&str>) -> Result<Self, EndpointError> {
        let base = Url::parse(base_url).map_err(|_| EndpointError::Url)?;
        let extras = [Some(base.username()), base.password(), base.query(), base.fragment()];
        if !matches!(base.scheme(), "http" | "https")
            || extras.iter().flatten().any(|part| !part.is_empty())
        {
            return Err(EndpointError::Url);
        }
        let key = key.map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned);
        if key.as_deref().is_some_and(|key| HeaderValue::from_str(key).is_err()) {
            return Err(EndpointError::Key);
        }
        let mut builder = client_builder().redirect(reqwest::redirect::Policy::none());
        if base.scheme() == "http" {
            // A proxy would see the key in the clear, and plain HTTP needs no certificates.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let client =
            builder.build().map_err(|error| EndpointError::Tls(Failure::caused_by(&error)))?;
        // Anthropic takes a subscription's token only as a bearer.
        let is_bearer = key.as_deref().is_some_and(|key| key.starts_with("sk-ant-oat"));
        let takes_betas = base.host_str() == Some("api.anthropic.com");
        Ok(Self { client, base, key, is_bearer, takes_betas })
    }

    /// Sends the key as a bearer token on every API.
    #[must_use]
    pub fn with_bearer(self) -> Self {
        Self { is_bearer: true, ..self }
    }

    /// Says that the server takes Anthropic's beta features, as playback does.
    #[must_use]
    pub fn with_betas(self) -> Self {
        Self { takes_betas: true, ..self }
    }

    /// Whether it is known to take Anthropic's beta features, which a proxy may refuse.
    pub fn takes_betas(&self) -> bool {
        self.takes_betas
    }

    /// The server's host, with its port if that is not the usual one.
    pub fn host(&self) -> String {
        self.base.authority().to_owned()
    }

    /// The key, if the endpoint has one of its own.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The region that the server keeps inference in, if it is one of OpenAI's regional ones.
    pub fn region(&self) -> Option<&str> {
        self.base.host_str()?.strip_suffix(".api.openai.com").filter(|name| name.len() == 2)
    }

    /// The address of `path`, which starts with `/v1`. As in the providers' own clients, an
    /// OpenAI base URL's path includes the version, and an Anthropic one's does not.
    fn url(&self, api: Api, path: &str) -> String {
        let base = self.base.as_str().trim_end_matches('/');
        let versioned = base.ends_with("/v1") || (api != Api::Messages && self.base.path() != "/");
        format!("{base}{}", if versioned { path.trim_start_matches("/v1") } else { path })
    }

    /// Sends any request. The endpoint's key, if it has one, replaces any in `headers`.
    pub async fn request(
        &self,
        api: Api,
        method: Method,
        path: &str,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, Failure> {
        if let Some(key) = &self.key {
            headers.remove("x-api-key");
            headers.remove(header::AUTHORIZATION);
            let (name, value) = match api {
                Api::Messages if !self.is_bearer => ("x-api-key", key.clone()),
                _ => ("authorization", format!("Bearer {key}")),
            };
            let mut value =
                HeaderValue::try_from(value).map_err(|error| Failure::caused_by(&error))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let request = self.client.request(method, self.url(api, path)).headers(headers).body(body);
        request.send().await.map_err(|error| {
            if error.is_connect() {
                Failure::unreachable(&error)
            } else {
                Failure::caused_by(&error)
            }
        })
    }

    /// Posts one request to a model and reads the whole reply, streamed or not. It never retries.
    pub async fn send(&self, api: Api, body: impl Into<Bytes>) -> Reply {
        self.send_with(api, HeaderMap::new(), body).await
    }

    /// Like [`Self::send`], with these headers too.
    pub async fn send_with(&self, api: Api, more: HeaderMap, body: impl Into<Bytes>) -> Reply {
        let mut headers = HeaderMap::new();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if api == Api::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        headers.extend(more);
        match self.request(api, Method::POST, api.path(), headers, body.into()).await {
            Ok(response) => read(api, response).await,
            Err(failure) => Reply::failed(failure),
        }
    }
}

async fn read(api: Api, mut response: Response) -> Reply {
    let mut reader = ReplyReader::new(api, response.status().as_u16(), response.headers());
    let cut = loop {
        match response.chunk().await {
            Ok(Some(piece)) => {
                if let Err(failure) = reader.feed(&piece) {
                    break Some(failure);
                }
            }
            Ok(None) => break None,
            Err(error) => break Some(Failure::caused_by(&error)),
        }
    };
    reader.finish(cut)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_openais_regional_hosts_have_a_region() {
        let region = |url| Endpoint::new(url, None).unwrap().region().map(str::to_owned);
        assert_eq!(region("https://eu.api.openai.com/v1").as_deref(), Some("eu"));
        assert_eq!(region("https://api.openai.com/v1"), None);
    }
}
