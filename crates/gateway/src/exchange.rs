//! One request in flight, and its settlement.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use poundwise_billing::{Price, Prices};
use poundwise_trace::{Request, Usage};
use poundwise_variant::Lever;
use poundwise_wire::{Failure, FailureKind, Reply, Stop};

use crate::budget::Reservation;
use crate::estimate::Estimate;
use crate::health::{LONG_SILENCE, Pending};
use crate::outgoing::{Counted, Identity, Outgoing, Purpose};
use crate::record::Place;
use crate::state::{RequestLog, SessionState};
use crate::{Charge, Event, Settled, Stopped};

/// A request that has been admitted and not yet settled.
pub(crate) struct Exchange {
    session: Arc<SessionState>,
    pub outgoing: Outgoing,
    counted: Option<Counted>,
    account: Account,
    pending: Pending,
    time: Timestamp,
    began: Instant,
    first_token: Option<Duration>,
    /// How far the reply has got, once the provider has accepted the request.
    progress: Option<usize>,
}

/// What a request is charged, which the budget and the observer hear however it ends.
struct Account {
    session: Arc<SessionState>,
    reservation: Reservation,
    settled: Settled,
}

impl Drop for Account {
    fn drop(&mut self) {
        self.reservation.charge = self.settled.charge;
        self.session.report(self.settled);
    }
}

/// A reply that broke off, whose estimate a later try of its request may improve.
pub(crate) struct BrokenReply {
    identity: Identity,
    place: Place,
    estimate: Estimate,
    /// Its price, and the most output that it allowed.
    price: Option<(Price, u64)>,
    settled: Settled,
}

/// Which side ended an exchange.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EndedBy {
    Provider,
    /// The agent hung up, or its session was closed.
    Agent,
}

impl Exchange {
    /// Waits until the observer has recorded the reservation.
    pub async fn begin(
        session: Arc<SessionState>,
        request: u32,
        (outgoing, counted): (Outgoing, Option<Counted>),
        reservation: Reservation,
        mut pending: Pending,
    ) -> Result<Self, Failure> {
        let (usd, settled) = (reservation.amount(), Settled { request, ..Settled::default() });
        let mut account = Account { session: session.clone(), reservation, settled };
        if let Some(observer) = &session.observer {
            let recorded = observer(Event::Reserved { request, usd }).await;
            recorded.map_err(|cause| session.stop(Stopped::Storage(cause.into())))?;
        }
        // Until it is settled, all that is known is that it may cost this much.
        account.settled.charge.held = usd;
        pending.sent();
        let (time, began, first_token, progress) =
            (Timestamp::now() + session.clock.skipped(), Instant::now(), None, None);
        Ok(Self {
            session,
            outgoing,
            counted,
            account,
            pending,
            time,
            began,
            first_token,
            progress,
        })
    }

    /// Notes how far the reply has got, and whether it has given its first token.
    pub fn observe(&mut self, progress: usize, is_generating: bool) {
        if self.progress.replace(progress) != Some(progress) {
            self.pending.heard();
        }
        if self.first_token.is_none() && is_generating {
            self.first_token = Some(self.began.elapsed());
        }
    }

    /// Records the reply and charges for it. This must happen before the agent sees the reply's
    /// end, because its next request builds on it.
    pub fn settle(mut self, mut reply: Reply, ended_by: EndedBy) {
        let (session, duration) = (self.session.clone(), self.began.elapsed());
        let failure = reply.end.as_ref().err().map(|failure| session.redacted(failure));
        if let (Some(link), Some(id), None) = (self.outgoing.link.take(), &reply.id, &failure) {
            session.rewriter.lock().history.remember(id, link, &reply.blocks);
        }
        if let Some(failure) = failure.as_ref().filter(|it| it.kind == FailureKind::RateLimit) {
            session.shared.pause_for(failure.retry_delay(0).unwrap_or_default());
        }
        if ended_by == EndedBy::Provider || failure.is_none() {
            self.pending.end = Some(failure.clone().map_or(Ok(()), Err));
        }
        let mut request = Request {
            time: Some(self.time),
            model: billed_model(&session.shared.prices, &self.outgoing, &reply),
            service: reply.service(&self.outgoing.service),
            stated_cost_usd: reply.stated_cost(),
            first_token_ms: self.first_token.map(milliseconds),
            duration_ms: Some(milliseconds(duration)),
            interrupted: failure.is_some(),
            ..Request::default()
        };
        let reached_model = self.reached_model(&reply, duration);
        let estimate = self.estimate(&reply, duration, reached_model);
        let price = session.shared.prices.of(&request.model, &request.service);
        let priced = price.as_ref().ok().map(|price| (*price, self.outgoing.most_output(price)));
        request.usage = estimate.as_ref().map(|it| it.usage).or(reply.usage).unwrap_or_default();
        let charge = self.charge(&request, &reply, priced, estimate.as_ref());
        let settled = &mut self.account.settled;
        (settled.charge, settled.tokens) = match reached_model {
            true => (charge, request.usage.total()),
            false => (Charge { spent: 0.0, held: charge.total() }, 0),
        };

        if let Purpose::Agent { point: Some(point), .. } = &self.outgoing.purpose
            && failure.is_none()
            && let Some(context) = &mut session.rewriter.lock().context
        {
            context.note_bill(point, request.usage);
        }

        // Only the provider's word shows that it cleared. Failing that, the gateway does from now on.
        if let Some(clearing) = self.outgoing.clearing.take() {
            let (mut rewriter, is_cleared) = (session.rewriter.lock(), reply.has_cleared_results());
            rewriter.provider_ignores_clearing |= !is_cleared && failure.is_none();
            if is_cleared {
                rewriter.levers.trigger(Lever::Clear);
                self.outgoing.prompt = self.outgoing.prompt.edited(vec![clearing]);
            }
        }

        let mut log = session.log.lock();
        log.cost_usd += settled.charge.spent;
        // A request that the provider failed is not one that the agent chose to make.
        let has_failed = !reached_model || (failure.is_some() && self.pending.end.is_some());
        log.counted -= u32::from(has_failed && self.outgoing.is_agents());
        if !reached_model {
            return;
        }
        let (prices, has_budget) = (&session.shared.prices, session.shared.budget.is_limited());
        let side = reply
            .side_usage
            .iter()
            .filter(|_| has_budget)
            .map(|side| prices.of(&side.model, &side.service));
        if let Some(unpriced) = [price].into_iter().chain(side).find_map(Result::err)
            && session.limits_spending()
        {
            session.stop(Stopped::Unpriced(unpriced));
        }
        let (identity, is_estimate) = (self.outgoing.identity(), estimate.is_some());
        if !is_estimate {
            let mut precedents = session.shared.precedents.lock();
            let precedent = precedents.entry(self.outgoing.prompt.model.clone()).or_default();
            precedent.learn(&self.outgoing, self.counted, &request, &reply.blocks);
            drop(precedents);
            revise(&session, &mut log, &identity, request.usage, &reply);
        }
        let is_counted = reply.usage.is_some_and(|usage| usage.prompt() > 0);
        (request.id, request.output) = (reply.id.take(), reply.blocks);
        let place =
            log.recorder.add(self.outgoing, request, reply.side_usage, is_estimate && !is_counted);
        if let Some(estimate) = estimate.filter(|_| failure.is_some()) {
            log.broken.push(BrokenReply {
                identity,
                place,
                estimate,
                price: priced,
                settled: *settled,
            });
        }
    }

    /// Whether a model worked on the request. A stream is accepted as soon as one does, while a
    /// reply that is not streamed shows nothing until it is whole.
    fn reached_model(&self, reply: &Reply, duration: Duration) -> bool {
        match &reply.end {
            // A WebSocket client may open with an empty request, only to get an id to chain from.
            Ok(_) => {
                self.outgoing.max_output != Some(0)
                    || reply.usage.is_some_and(|usage| usage.total() > 0)
            }
            Err(failure) => {
                let was_at_work = !self.outgoing.streams && duration >= LONG_SILENCE;
                let was_cut = failure.may_be_billed() && (self.progress.is_some() || was_at_work);
                was_cut || reply.usage.is_some() || reply.id.is_some()
            }
        }
    }

    /// An estimate, unless the provider gave the usage or surely billed nothing.
    fn estimate(&self, reply: &Reply, duration: Duration, reached_model: bool) -> Option<Estimate> {
        let was_cut = reply.end.as_ref().is_err_and(Failure::may_be_billed);
        let is_reported = match &reply.end {
            // Some proxies fill in zeros. Only a refusal is really free.
            Ok(stop) => reply.usage.is_some_and(|it| it.total() > 0 || *stop == Stop::Refusal),
            Err(_) => false,
        };
        let is_open_ended = was_cut && reached_model;
        // A server that keeps dropping connections at once is not reading them.
        let is_dropped = duration < LONG_SILENCE && self.pending.is_in_outage();
        (if reached_model { !is_reported } else { was_cut && !is_dropped }).then(|| {
            let precedent = self.session.shared.precedent(&self.outgoing.prompt.model);
            Estimate::new(&self.outgoing, self.counted, &precedent, reply, duration, is_open_ended)
        })
    }

    fn charge(
        &self,
        request: &Request,
        reply: &Reply,
        price: Option<(Price, u64)>,
        estimate: Option<&Estimate>,
    ) -> Charge {
        let is_bounded = self.outgoing.most_prompt_tokens(self.counted).is_some();
        let (mut charge, is_unbounded) = match (price, estimate) {
            (None, _) => (Charge::default(), request.usage.total() > 0),
            (Some((price, allowed)), Some(estimate)) => {
                (estimate.charge(&price, allowed), estimate.is_unbounded(is_bounded))
            }
            (Some((price, _)), None) => {
                (Charge { spent: price.cost(&request.usage).total(), held: 0.0 }, false)
            }
        };
        for side in &reply.side_usage {
            let price = self.session.shared.prices.of(&side.model, &side.service);
            charge.spent += price.map_or(0.0, |price| price.cost(&side.usage).total());
        }
        charge.spent = charge.spent.max(request.stated_cost_usd.unwrap_or(0.0));
        if is_unbounded {
            charge.held = (self.account.reservation.amount() - charge.spent).max(0.0);
        }
        charge
    }
}

/// Corrects the broken tries of a request that has now been answered.
fn revise(
    session: &SessionState,
    log: &mut RequestLog,
    of: &Identity,
    usage: Usage,
    reply: &Reply,
) {
    for mut broken in log.broken.extract_if(.., |broken| broken.identity == *of) {
        broken.estimate.revise(usage, &reply.blocks);
        let (earlier, usage) = (broken.settled, broken.estimate.usage);
        let charge = broken.price.map(|(price, allowed)| broken.estimate.charge(&price, allowed));
        let charge = charge.unwrap_or(earlier.charge) - earlier.charge;
        log.recorder.revise(broken.place, usage);
        log.cost_usd += charge.spent;
        session.shared.budget.charge(charge);
        let tokens = usage.total().saturating_sub(earlier.tokens);
        session.report(Settled { request: earlier.request, tokens, charge });
    }
}

/// The model that answered, unless a server calls a priced model by a name of its own.
fn billed_model(prices: &Prices, asked: &Outgoing, reply: &Reply) -> String {
    let answered = reply.model.as_ref().filter(|model| prices.get(model).is_some());
    answered.unwrap_or(&asked.prompt.model).clone()
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
