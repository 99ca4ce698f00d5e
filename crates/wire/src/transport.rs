//! Carries requests to one server, over HTTP or a WebSocket.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, Response, StatusCode, Upgraded, Url};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Message, handshake};

use crate::{Api, Assembler, Failure, MAX_REPLY_BYTES, Reply, ReplyReader};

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
        Ok(Self { client, base, key })
    }

    /// The key, if the endpoint has one of its own.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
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
                // Anthropic takes a subscription's token only as a bearer.
                Api::Messages if !key.starts_with("sk-ant-oat") => ("x-api-key", key.clone()),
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
        let mut headers = HeaderMap::new();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if api == Api::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        match self.request(api, Method::POST, api.path(), headers, body.into()).await {
            Ok(response) => read(api, response).await,
            Err(failure) => Reply::failed(failure),
        }
    }

    /// Opens a WebSocket to the Responses API.
    pub async fn connect(&self, mut headers: HeaderMap) -> Result<Socket, Failure> {
        let api = Api::Responses;
        let nonce = HeaderValue::try_from(handshake::client::generate_key());
        headers
            .insert(header::SEC_WEBSOCKET_KEY, nonce.map_err(|error| Failure::caused_by(&error))?);
        headers.insert(header::SEC_WEBSOCKET_VERSION, HeaderValue::from_static("13"));
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
        let response = self.request(api, Method::GET, api.path(), headers, Bytes::new()).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            let refusal = || Failure::new(426, "", "the server does not speak WebSocket");
            let failure = read(api, response).await.end.err();
            return Err(failure.filter(|failure| failure.status.is_some()).unwrap_or_else(refusal));
        }
        let headers = response.headers().clone();
        let connection = response.upgrade().await.map_err(|error| Failure::caused_by(&error))?;
        let limit = Some(MAX_REPLY_BYTES);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let stream = WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await;
        Ok(Socket { stream, headers })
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

/// A WebSocket to the Responses API. After a failure of kind `Transport` or `SocketExpired` it is
/// of no more use.
#[derive(Debug)]
pub struct Socket {
    stream: WebSocketStream<Upgraded>,
    headers: HeaderMap,
}

impl Socket {
    /// The headers with which the server accepted the connection.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// Sends one message.
    pub async fn send_text(&mut self, text: String) -> Result<(), Failure> {
        self.stream.send(Message::text(text)).await.map_err(|error| Failure::caused_by(&error))
    }

    /// The next message. Dropping the future loses nothing.
    pub async fn next_text(&mut self) -> Result<String, Failure> {
        loop {
            match self.stream.next().await {
                Some(Ok(Message::Text(text))) => return Ok(text.to_string()),
                Some(Ok(Message::Close(_))) | None => {
                    return Err(Failure::transport("the server closed the WebSocket"));
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => return Err(Failure::caused_by(&error)),
            }
        }
    }

    /// Sends one `response.create` message and reads its whole reply. It never retries.
    pub async fn send(&mut self, message: String) -> Reply {
        if let Err(failure) = self.send_text(message).await {
            return Reply::failed(failure);
        }
        let mut assembler = Assembler::new(Api::Responses);
        while !assembler.has_ended() {
            match tokio::time::timeout(SILENCE, self.next_text()).await {
                Ok(Ok(event)) => assembler.event(&event),
                Ok(Err(failure)) => return assembler.finish_or(failure),
                Err(_) => return assembler.finish_or(Failure::transport("the server fell silent")),
            }
        }
        assembler.finish()
    }
}
