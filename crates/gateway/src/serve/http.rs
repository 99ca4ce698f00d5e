//! Forwards HTTP requests, passing each piece of a reply on as it arrives.

use std::borrow::Cow;
use std::io;

use axum::body::Body;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream;
use poundwise_wire::{Assembler, Failure, Reply, ReplyReader, serving};
use tokio::sync::{mpsc, oneshot};

use super::unasked_usage::UsageFilter;
use super::{Call, end_to_end, hung_up};
use crate::exchange::{EndedBy, Exchange};
use crate::secrets::Secrets;
use crate::state::InFlight;
use crate::way::Way;

/// How many pieces may wait for a slow agent before the provider is made to wait too.
const WAITING_PIECES: usize = 16;

/// How much of an error's body is passed on.
const LONGEST_ERROR: usize = 1 << 20;

/// The way of a reply's pieces to the agent.
struct ToAgent {
    pieces: mpsc::Sender<io::Result<Bytes>>,
    filter: Option<UsageFilter>,
}

pub(super) async fn free(call: Call, body: Body) -> Result<Response, Failure> {
    let body = read_body(&call, body).await?;
    let response = match call.open(body).await? {
        Ok(response) => response,
        Err((refusal, _)) => return Ok(refusal),
    };
    let (status, headers) = (response.status(), end_to_end(response.headers()));
    Ok((status, headers, Body::from_stream(response.bytes_stream())).into_response())
}

/// The exchange runs in a task of its own, so that it is settled even if the agent hangs up.
pub(super) async fn model(call: Call, body: Body) -> Result<Response, Failure> {
    let mut in_flight = call.session.in_flight();
    let (body, exchange) = tokio::select! {
        biased;
        failure = in_flight.cancelled() => return Err(failure),
        admitted = async { call.session.admit(&call.way, read_body(&call, body).await?).await } => admitted?,
    };
    let (answer, answered) = oneshot::channel();
    tokio::spawn(forward(call, body, exchange, answer, in_flight));
    answered.await.map_err(|error| Failure::caused_by(&error))?
}

async fn read_body(call: &Call, body: Body) -> Result<Bytes, Failure> {
    serving::read_body(call.encoding.as_ref(), body)
        .await
        .map_err(|failure| call.session.turn_away(failure))
}

async fn forward(
    call: Call,
    body: Bytes,
    mut exchange: Exchange,
    mut answer: oneshot::Sender<Result<Response, Failure>>,
    mut in_flight: InFlight,
) {
    let opened = async {
        let opened = call.open(body).await?;
        // A server that doesn't know the option gets the request as the agent wrote it.
        let is_about_usage = opened.as_ref().is_err_and(|(_, failure)| {
            ["stream_options", "include_usage"].iter().any(|key| failure.message.contains(key))
        });
        match exchange.outgoing.without_usage.take_if(|_| is_about_usage) {
            Some(body) => call.open(body).await,
            None => Ok(opened),
        }
    };
    let opened = tokio::select! {
        opened = opened => opened.map_err(|failure| (failure, EndedBy::Provider)),
        failure = in_flight.cancelled() => Err((failure, EndedBy::Agent)),
        () = answer.closed() => Err((hung_up(), EndedBy::Agent)),
    };
    match opened {
        Ok(Ok(response)) => {
            let (pieces, mut received) = mpsc::channel(WAITING_PIECES);
            let body =
                Body::from_stream(stream::poll_fn(move |context| received.poll_recv(context)));
            let _ = answer.send(Ok(
                (response.status(), end_to_end(response.headers()), body).into_response()
            ));
            let reader =
                ReplyReader::new(call.way.api, response.status().as_u16(), response.headers());
            let hides_usage =
                exchange.outgoing.without_usage.is_some() && reader.stream().is_some();
            let to_agent = ToAgent { pieces, filter: hides_usage.then(UsageFilter::default) };
            exchange.observe(0, false);
            relay(response, Some((exchange, reader)), &call.session.secrets, to_agent, in_flight)
                .await;
        }
        Ok(Err((response, failure))) => {
            exchange.settle(Reply::failed(failure), EndedBy::Provider);
            let _ = answer.send(Ok(response));
        }
        Err((failure, ended_by)) => {
            exchange.settle(Reply::failed(failure.clone()), ended_by);
            let _ = answer.send(Err(failure));
        }
    }
}

/// Passes a reply on, and settles it as soon as its last event is read.
async fn relay(
    mut response: reqwest::Response,
    mut open: Option<(Exchange, ReplyReader)>,
    secrets: &Secrets,
    ToAgent { pieces, mut filter }: ToAgent,
    mut in_flight: InFlight,
) {
    // An error can quote the key. A piece that may do so waits for the rest of its event or body.
    let (mut held, mut has_failed) = (Vec::new(), false);
    let copy = async {
        while let Some(mut piece) =
            response.chunk().await.map_err(|error| Failure::caused_by(&error))?
        {
            if let Some((exchange, reader)) = &mut open {
                reader.feed(&piece)?;
                let stream = reader.stream();
                exchange.observe(reader.progress(), stream.is_some_and(Assembler::is_generating));
                has_failed |= stream.is_some_and(Assembler::has_failed);
            }
            if let Some(filter) = &mut filter {
                piece = filter.feed(&piece);
            }
            let has_ended =
                |reader: &ReplyReader| reader.stream().is_some_and(|stream| stream.has_ended());
            if let Some((exchange, reader)) = open.take_if(|(_, reader)| has_ended(reader)) {
                exchange.settle(reader.finish(None), EndedBy::Provider);
            }
            let is_partial = open.as_ref().is_some_and(|(_, reader)| !reader.is_between_events());
            if !held.is_empty() || (is_partial && secrets.begins_in(&piece)) {
                held.extend_from_slice(&piece);
                if is_partial {
                    continue;
                }
                piece = std::mem::take(&mut held).into();
            }
            // If the agent has gone, `closed` below says so.
            let _ =
                pieces.send(Ok(if has_failed { redacted(piece, secrets) } else { piece })).await;
        }
        Ok(())
    };
    let (cut, ended_by) = tokio::select! {
        biased;
        copied = copy => (copied.err(), EndedBy::Provider),
        failure = in_flight.cancelled() => (Some(failure), EndedBy::Agent),
        () = pieces.closed() => (Some(hung_up()), EndedBy::Agent),
    };
    if let Some((exchange, reader)) = open {
        let reply = reader.finish(cut.clone());
        has_failed |= reply.end.is_err();
        exchange.settle(reply, ended_by);
    }
    drop(in_flight);
    held.extend(filter.map(UsageFilter::finish).unwrap_or_default());
    if !held.is_empty() {
        let rest = if has_failed { redacted(held.into(), secrets) } else { held.into() };
        let _ = pieces.send(Ok(rest)).await;
    }
    if let Some(failure) = cut {
        // The agent must see a broken connection, not a reply that seems whole.
        let _ = pieces.send(Err(io::Error::other(failure))).await;
    }
}

fn redacted(piece: Bytes, secrets: &Secrets) -> Bytes {
    match secrets.redact(&String::from_utf8_lossy(&piece)) {
        Cow::Owned(text) => text.into(),
        Cow::Borrowed(_) => piece.clone(),
    }
}

impl Call {
    async fn send(&self, body: Bytes) -> Result<reqwest::Response, Failure> {
        let Way { upstream, api, headers } = &self.way;
        upstream.request(*api, self.method.clone(), &self.target, headers.clone(), body).await
    }

    /// The start of a reply, or else the provider's error.
    async fn open(
        &self,
        body: Bytes,
    ) -> Result<Result<reqwest::Response, (Response, Failure)>, Failure> {
        let response = self.send(body).await?;
        let is_reply = response.status().is_success();
        Ok(if is_reply { Ok(response) } else { Err(self.error_response(response).await) })
    }

    /// The provider's error as the agent may see it, which is without the key.
    async fn error_response(&self, mut response: reqwest::Response) -> (Response, Failure) {
        let mut body = Vec::new();
        while body.len() < LONGEST_ERROR
            && let Ok(Some(piece)) = response.chunk().await
        {
            body.extend_from_slice(&piece);
        }
        let body = self.session.secrets.redact(&String::from_utf8_lossy(&body)).into_owned();
        let (status, mut headers) = (response.status(), end_to_end(response.headers()));
        // An agent that followed a redirect would leave the gateway behind.
        headers.remove(LOCATION);
        let failure = Failure::of_response(status.as_u16(), &headers, body.as_bytes());
        ((status, headers, body).into_response(), failure)
    }
}
