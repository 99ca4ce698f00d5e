//! What the servers of these APIs share: the gateway and playback.

use std::fmt::Debug;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::extract::FromRequestParts;
use axum::extract::ws::WebSocketUpgrade;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::serve::{Listener, ListenerExt};
use tokio::net::TcpListener;
use tokio::task::AbortHandle;

use crate::{Api, Failure, MAX_REQUEST_BYTES};

/// A listener, which closes when this is dropped.
#[derive(Debug)]
pub struct Server(AbortHandle);

impl Server {
    /// Serves `router` on `listener`.
    pub fn on(listener: impl Listener<Addr: Debug>, router: Router) -> Self {
        Self(tokio::spawn(axum::serve(listener, router).into_future()).abort_handle())
    }

    /// Serves `router` on a free loopback port.
    pub async fn on_loopback(router: Router) -> io::Result<(Self, SocketAddr)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        // Without this, each small event of a stream waits for the last one's acknowledgement.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        Ok((Self::on(listener, router), address))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Locks a server's state. A panic in one request must not take the others with it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A path with exactly one `/v1` in front. Clients differ on whether a base URL includes it.
pub fn versioned(path: &str) -> String {
    format!("/v1{}", path.trim_start_matches("/v1"))
}

/// An API of the provider whose client sent these headers.
pub fn dialect(headers: &HeaderMap) -> Api {
    if headers.contains_key("anthropic-version") { Api::Messages } else { Api::Responses }
}

/// Accepts a request for a WebSocket.
pub async fn upgrade(parts: &mut Parts) -> Result<WebSocketUpgrade, Failure> {
    let upgrade = WebSocketUpgrade::from_request_parts(parts, &()).await;
    let upgrade = upgrade.map_err(|rejection| Failure::new(400, "", rejection.body_text()))?;
    Ok(upgrade.max_message_size(MAX_REQUEST_BYTES).max_frame_size(MAX_REQUEST_BYTES))
}

/// An error in the provider's own form, so that a client shows it and retries only if that may help.
pub fn refuse(api: Api, failure: &Failure) -> Response {
    let status = failure.status.and_then(|status| StatusCode::from_u16(status).ok());
    let waits = failure.retry_after.into_iter().flat_map(|wait| {
        [
            ("retry-after", wait.as_secs_f64().ceil().to_string()),
            ("retry-after-ms", wait.as_millis().to_string()),
        ]
    });
    let retry = failure.retry_delay(0).is_some().to_string();
    let headers = [("content-type", "application/json".to_owned()), ("x-should-retry", retry)];
    let body = failure.body(api).to_string();
    (status.unwrap_or(StatusCode::BAD_GATEWAY), headers, AppendHeaders(waits), body).into_response()
}
