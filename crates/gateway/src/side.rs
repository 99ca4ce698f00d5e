//! The requests that the gateway makes itself: for a summary, and to keep a cache alive.
//!
//! They are reserved, billed and recorded like the agent's, and go the way that its request went.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use poundwise_billing::cache::has_expired;
use poundwise_trace::Block;
use poundwise_variant::{Compaction, Lever, Refreshes};
use poundwise_wire::{Failure, Reply, Request, Stop};

use crate::context::{Cut, Point};
use crate::exchange::EndedBy;
use crate::outgoing::{Outgoing, Purpose};
use crate::state::SessionState;
use crate::way::Way;

/// How often an idle session asks whether a refresh is due.
const TICK: Duration = Duration::from_secs(1);

/// The main conversation's last request, and the refreshes that are left for it.
pub(crate) struct KeptAlive {
    way: Way,
    body: Bytes,
    point: Point,
    left: Refreshes,
}

impl SessionState {
    /// Has the conversation summarised. If the model does anything else, it stays as it is. It runs
    /// in a task of its own, so that the summary is there for an agent that hangs up and asks again.
    pub async fn summarise(
        self: &Arc<Self>,
        way: Way,
        request: (Bytes, Outgoing),
        cut: Cut,
    ) -> Result<(), Failure> {
        let session = self.clone();
        let summarise = async move {
            let reply = session.send(&way, request).await?;
            let said = reply.blocks.iter().filter_map(|block| match block {
                Block::Assistant { text } => Some(&**text),
                _ => None,
            });
            let summary = String::from_iter(said);
            let mut rewriter = session.rewriter.lock();
            if reply.end? == Stop::EndTurn && !summary.trim().is_empty() {
                let text = format!("{}\n\n{summary}", Compaction::PREFACE);
                rewriter.levers.trigger(Lever::Compact);
                rewriter.context.get_or_insert_default().add_summary(cut, text);
            } else {
                rewriter.context.get_or_insert_default().note_declined(cut);
            }
            Ok(())
        };
        tokio::spawn(summarise).await.map_err(|error| Failure::caused_by(&error))?
    }

    /// Keeps this request's cache alive from now on, if the variant asks for that.
    pub async fn keep_alive(self: &Arc<Self>, way: &Way, body: &Bytes, outgoing: &Outgoing) {
        let Purpose::Agent { point: Some(point), .. } = &outgoing.purpose else { return };
        let Some(left) = self.rewriter.lock().refreshes(point) else { return };
        let kept = KeptAlive { way: way.clone(), body: body.clone(), point: point.clone(), left };
        if self.kept_alive.lock().await.replace(kept).is_none() {
            let (session, mut in_flight) = (self.clone(), self.in_flight());
            tokio::spawn(async move {
                while tokio::time::timeout(TICK, in_flight.cancelled()).await.is_err() {
                    session.pass(Duration::ZERO).await;
                }
            });
        }
    }

    /// Skips so much time on the session's clock, and sends each refresh that is due by then.
    pub async fn pass(self: &Arc<Self>, pause: Duration) {
        let mut kept = self.kept_alive.lock().await;
        let end = self.clock.now() + pause;
        while let Some(kept) = kept.as_mut().filter(|kept| kept.left.count > 0) {
            let latest = self.rewriter.lock().context.as_ref().and_then(|it| it.get(&kept.point));
            let Some(latest) = latest.filter(|latest| latest.at + kept.left.every <= end) else {
                break;
            };
            self.clock.skip((latest.at + kept.left.every).saturating_sub(self.clock.now()));
            // A refresh of what is gone, or was never cached, would be paid for in full.
            let is_cached = latest.usage.prompt() > latest.usage.input
                && !has_expired(latest.lifetime, self.clock.now().saturating_sub(latest.at));
            let is_refreshed = is_cached && self.refresh(kept).await.is_some();
            kept.left.count = if is_refreshed { kept.left.count - 1 } else { 0 };
        }
        self.clock.skip(end.saturating_sub(self.clock.now()));
    }

    async fn refresh(self: &Arc<Self>, kept: &KeptAlive) -> Option<()> {
        let mut request = Request::parse(kept.way.api, &kept.body).ok()?;
        request.shorten_reply().then_some(())?;
        let (request, now) = (Outgoing::on_the_side(request, Purpose::Refresh), self.clock.now());
        self.send(&kept.way, request).await.ok()?.end.ok()?;
        let mut rewriter = self.rewriter.lock();
        rewriter.levers.trigger(Lever::KeepAlive);
        rewriter.context.as_mut().map(|context| context.note_refresh(&kept.point, now))
    }

    async fn send(
        self: &Arc<Self>,
        way: &Way,
        (body, outgoing): (Bytes, Outgoing),
    ) -> Result<Reply, Failure> {
        let mut in_flight = self.in_flight();
        let exchange = tokio::select! {
            biased;
            failure = in_flight.cancelled() => return Err(failure),
            begun = self.begin(outgoing) => begun?,
        };
        let (mut reply, ended_by) = tokio::select! {
            reply = way.upstream.send_with(way.api, way.headers.clone(), body) => (reply, EndedBy::Provider),
            failure = in_flight.cancelled() => (Reply::failed(failure), EndedBy::Agent),
        };
        exchange.settle(reply.clone(), ended_by);
        reply.end = reply.end.map_err(|failure| self.redacted(&failure));
        Ok(reply)
    }
}
