//! Forwards the Responses API over a WebSocket, one upstream socket for each of the agent's.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket};
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use poundwise_wire::serving::upgrade;
use poundwise_wire::{Api, Assembler, Failure, FailureKind, Reply, Socket};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{Call, end_to_end, hung_up};
use crate::exchange::{EndedBy, Exchange};
use crate::state::SessionState;
use crate::way::Way;

/// How many messages may wait for a slow provider before the agent is made to wait too.
const WAITING_ORDERS: usize = 16;

/// What to do with one of the agent's messages.
enum Order {
    Create(Bytes, Box<Exchange>),
    Pass(Bytes),
    Refuse(Value),
}

/// A request that has been sent, and its reply so far.
struct Sent {
    exchange: Exchange,
    assembler: Assembler,
    /// How many other events had been passed on before it.
    passed_before: u64,
}

/// The open requests of each lane. A lane is answered in the order it was asked.
type Lanes = HashMap<String, VecDeque<Sent>>;

pub(super) async fn open(call: Call, mut parts: Parts) -> Result<Response, Failure> {
    let Call { session, way, .. } = call;
    let upgrade = upgrade(&mut parts).await?;
    let provider = way.upstream.connect(way.headers.clone()).await.map_err(|failure| {
        let failure = session.redacted(&failure);
        session.health.lock().fail(failure.clone());
        failure
    })?;
    let accepted = end_to_end(provider.headers());
    let mut response = upgrade.on_upgrade(move |agent| converse(session, way, agent, provider));
    response.headers_mut().extend(accepted);
    Ok(response)
}

/// Admission runs beside the relay, because a request may wait for money that only the end of an
/// earlier reply on this same socket will free.
async fn converse(session: Arc<SessionState>, way: Way, agent: WebSocket, provider: Socket) {
    let mut in_flight = session.in_flight();
    let (to_agent, from_agent) = agent.split();
    let (orders, mut ordered) = mpsc::channel(WAITING_ORDERS);
    let mut relay = Relay {
        session: session.clone(),
        to_agent,
        provider,
        lanes: Lanes::new(),
        passed: 0,
        answered: 0,
    };
    let (cause, ended_by) = tokio::select! {
        biased;
        failure = in_flight.cancelled() => (failure, EndedBy::Agent),
        ended = relay.run(&mut ordered) => ended,
        () = admit_all(&session, &way, from_agent, &orders) => (hung_up(), EndedBy::Agent),
    };
    for Sent { exchange, assembler, .. } in relay.lanes.drain().flat_map(|(_, lane)| lane) {
        exchange.settle(assembler.finish_or(cause.clone()), ended_by);
    }
    while let Ok(order) = ordered.try_recv() {
        if let Order::Create(_, exchange) = order {
            let unsent = Failure::new(503, "", "the socket closed before the request was sent");
            exchange.settle(Reply::failed(unsent), ended_by);
        }
    }
    drop(in_flight);
    let _ = relay.to_agent.close().await;
}

async fn admit_all(
    session: &Arc<SessionState>,
    way: &Way,
    mut from_agent: SplitStream<WebSocket>,
    orders: &mpsc::Sender<Order>,
) {
    #[derive(Deserialize, Default)]
    struct Head {
        r#type: Option<String>,
        stream_id: Option<Value>,
    }

    while let Some(Ok(message)) = from_agent.next().await {
        let body = match message {
            Message::Text(_) | Message::Binary(_) => message.into_data(),
            Message::Close(_) => return,
            Message::Ping(_) | Message::Pong(_) => continue,
        };
        // Room is found first, so that an admitted request is always in the queue to be settled.
        let Ok(room) = orders.reserve().await else { return };
        let head: Head = serde_json::from_slice(&body).unwrap_or_default();
        // Whatever is not plainly another event is treated as a request, so that none goes unmetered.
        let order = match head.r#type.as_deref() {
            None | Some("response.create") => {
                let admitted = session.admit(way, body).await;
                admitted.map(|(body, exchange)| Order::Create(body, Box::new(exchange)))
            }
            Some("response.steer") => {
                let why = "steering starts responses that can't be metered; use `response.create`";
                Err(session.turn_away(Failure::new(400, "", why)))
            }
            Some(_) => Ok(Order::Pass(body)),
        };
        let order = order.unwrap_or_else(|failure| {
            let mut event = failure.body(Api::Responses);
            if let Some(lane) = head.stream_id {
                event["stream_id"] = lane;
            }
            Order::Refuse(event)
        });
        room.send(order);
    }
}

struct Relay {
    session: Arc<SessionState>,
    to_agent: SplitSink<WebSocket, Message>,
    provider: Socket,
    lanes: Lanes,
    /// How many events that are not requests have been passed on.
    passed: u64,
    /// How many of those the provider has refused, or gone past.
    answered: u64,
}

impl Relay {
    async fn run(&mut self, ordered: &mut mpsc::Receiver<Order>) -> (Failure, EndedBy) {
        loop {
            let for_agent = tokio::select! {
                Some(order) = ordered.recv() => self.carry_out(order).await,
                event = self.provider.next_text() => event.map(|event| Some(self.observe(event))),
            };
            match for_agent {
                Err(failure) => return (failure, EndedBy::Provider),
                Ok(None) => {}
                Ok(Some(event)) => {
                    if self.to_agent.send(Message::text(event)).await.is_err() {
                        return (hung_up(), EndedBy::Agent);
                    }
                }
            }
        }
    }

    /// Gives the event with which the gateway itself answers, if it does.
    async fn carry_out(&mut self, order: Order) -> Result<Option<String>, Failure> {
        let body = match order {
            Order::Refuse(event) => return Ok(Some(event.to_string())),
            Order::Pass(body) => {
                self.passed += 1;
                body
            }
            Order::Create(body, exchange) => {
                let lane = self.lanes.entry(exchange.outgoing.lane.clone()).or_default();
                let assembler = Assembler::new(Api::Responses);
                lane.push_back(Sent { exchange: *exchange, assembler, passed_before: self.passed });
                body
            }
        };
        self.provider.send_text(String::from_utf8_lossy(&body).into_owned()).await.map(|()| None)
    }

    /// Meters one of the provider's events, and gives it as the agent may see it.
    fn observe(&mut self, text: String) -> String {
        let Ok(event) = serde_json::from_str::<Value>(&text) else { return text };
        let is_error = event["type"] == "error";
        let may_quote_key = is_error || event["type"] == "response.failed";
        // An error doesn't say which event it refuses. Taking it for an open request's would leave
        // that request's reply unmetered.
        if is_error
            && self.answered < self.passed
            && !event["status"].is_null()
            && matches!(Failure::of_event(&event).kind, FailureKind::Invalid | FailureKind::Unknown)
        {
            self.answered += 1;
        } else if let Some(lane) =
            self.lanes.get_mut(event["stream_id"].as_str().unwrap_or_default())
        {
            if let Some(sent) = lane.front_mut() {
                self.answered = self.answered.max(sent.passed_before);
                sent.assembler.parsed_event(event);
                sent.exchange.observe(sent.assembler.progress(), sent.assembler.is_generating());
            }
            if let Some(sent) = lane.pop_front_if(|sent| sent.assembler.has_ended()) {
                sent.exchange.settle(sent.assembler.finish(), EndedBy::Provider);
            }
        }
        if may_quote_key { self.session.secrets.redact(&text).into_owned() } else { text }
    }
}
