//! What one session's requests share, and the checks that each passes before it is sent.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use poundwise_billing::Unpriced;
use poundwise_trace::{Service, Trace};
use poundwise_wire::{Clock, Endpoint, Failure};
use tokio::sync::watch;

use crate::budget::Reservation;
use crate::exchange::{BrokenReply, Exchange};
use crate::health::{Health, Pending};
use crate::outgoing::{Counted, Outgoing, Purpose};
use crate::record::Recorder;
use crate::rewrite::{Refusal, Rewriter, Rewritten};
use crate::secrets::Secrets;
use crate::shared::Shared;
use crate::side::KeptAlive;
use crate::way::Way;
use crate::{Error, Event, Limits, Observer, Settings, Settled, Stopped, Upstreams};

/// How often a session's time is checked.
const TICK: Duration = Duration::from_millis(50);

pub(crate) struct SessionState {
    pub token: String,
    pub secrets: Arc<Secrets>,
    pub shared: Arc<Shared>,
    pub upstreams: Upstreams,
    pub rewriter: Mutex<Rewriter>,
    pub clock: Clock,
    pub kept_alive: tokio::sync::Mutex<Option<KeptAlive>>,
    pub log: Mutex<RequestLog>,
    pub health: Arc<Mutex<Health>>,
    pub clears_results: bool,
    /// Whether a lever runs an outside program, which must not hold up the runtime.
    runs_programs: bool,
    limits: Limits,
    pub observer: Option<Observer>,
    stopped: watch::Sender<Option<Stopped>>,
    /// Whether the session has ended. Each request in flight holds a receiver.
    closed: watch::Sender<bool>,
}

#[derive(Default)]
pub(crate) struct RequestLog {
    pub recorder: Recorder,
    /// The agent's requests.
    pub seen: u32,
    /// Those that money was sought for, and the gateway's own.
    begun: u32,
    /// The requests that a model has answered or may be answering.
    pub counted: u32,
    pub cost_usd: f64,
    pub broken: Vec<BrokenReply>,
    pub turned_away: Option<String>,
}

/// Keeps [`SessionState::settled`] waiting, and hears when the session ends.
pub(crate) struct InFlight(watch::Receiver<bool>);

impl InFlight {
    pub async fn cancelled(&mut self) -> Failure {
        let _ = self.0.wait_for(|closed| *closed).await;
        Failure::transport("the trial has ended")
    }
}

impl SessionState {
    pub fn new(shared: Arc<Shared>, settings: Settings) -> Result<Self, Error> {
        let token = format!("pw-{:032x}", rand::random::<u128>());
        let secrets = Arc::new(Secrets::default());
        let Upstreams { anthropic, openai, .. } = &settings.upstreams;
        let keys = anthropic.iter().chain(openai).filter_map(Endpoint::key);
        keys.chain([token.as_str()]).for_each(|secret| secrets.add(secret));
        let rewriter = Rewriter::new(&settings, secrets.clone())?;
        Ok(Self {
            token,
            secrets,
            shared,
            upstreams: settings.upstreams,
            clears_results: settings.variant.history.clear.is_some(),
            runs_programs: rewriter.runs_programs(),
            rewriter: Mutex::new(rewriter),
            clock: settings.clock,
            kept_alive: None.into(),
            log: Mutex::default(),
            health: Arc::new(Health::new(settings.limits.time).into()),
            limits: settings.limits,
            observer: settings.observer,
            stopped: watch::Sender::default(),
            closed: watch::Sender::default(),
        })
    }

    /// The failure without any credential that a server quoted in it.
    pub fn redacted(&self, failure: &Failure) -> Failure {
        Failure { message: self.secrets.redact(&failure.message).into_owned(), ..failure.clone() }
    }

    /// The trace so far, without credentials.
    pub fn trace(&self) -> Trace {
        let mut trace = self.log.lock().recorder.trace();
        self.secrets.redact_trace(&mut trace);
        let rewriter = self.rewriter.lock();
        if let Some(capture) = &mut trace.capture {
            capture.parts = rewriter.parts.stored(|text| self.secrets.redact(text));
        }
        rewriter.variant.tools.kinds.apply(&mut trace);
        trace
    }

    pub fn in_flight(&self) -> InFlight {
        InFlight(self.closed.subscribe())
    }

    pub fn close(&self) {
        self.closed.send_replace(true);
    }

    /// Waits until no request is in flight.
    pub async fn settled(&self) {
        self.closed.closed().await;
    }

    pub fn stop_reason(&self) -> Option<Stopped> {
        self.stopped.borrow().clone()
    }

    /// Waits for a reason to stop, and watches the time meanwhile.
    pub async fn stopped(&self) -> Stopped {
        let mut changes = self.stopped.subscribe();
        loop {
            if let Some(reason) = self.stop_reason() {
                return reason;
            }
            let _ = tokio::time::timeout(TICK, changes.changed()).await;
            let overdue = self.health.lock().check_time();
            if let Some(reason) = overdue {
                self.stop(reason);
            }
        }
    }

    /// Tells the observer how a request ended.
    pub fn report(&self, settled: Settled) {
        drop(self.observer.as_ref().map(|observer| observer(Event::Settled(settled))));
    }

    pub fn limits_spending(&self) -> bool {
        self.shared.budget.is_limited() || self.limits.cost_usd.is_some()
    }

    /// Refuses all further requests, and gives the answer to this one.
    pub fn stop(&self, reason: Stopped) -> Failure {
        let failure = Failure::new(402, "poundwise_stopped", format!("Poundwise: {reason}"));
        self.stopped.send_modify(|first| _ = first.get_or_insert(reason));
        failure
    }

    /// Notes a request that is not forwarded, and gives the answer to it.
    pub fn turn_away(&self, failure: Failure) -> Failure {
        let message = format!("Poundwise: {}", failure.message);
        self.log.lock().turned_away = Some(failure.message);
        Failure { message, ..failure }
    }

    /// Applies the levers and reserves the money. It gives the body to send, and the exchange
    /// that must be settled.
    pub async fn admit(
        self: &Arc<Self>,
        way: &Way,
        body: Bytes,
    ) -> Result<(Bytes, Exchange), Failure> {
        self.log.lock().seen += 1;
        if let Some(reason) = self.stop_reason() {
            return Err(self.stop(reason));
        }
        self.pass(self.clock.take_pause()).await;
        let mut rewritten = self.rewrite(way, body.clone(), true).await?;
        if let Some(cut) = rewritten.summarises {
            self.summarise(way.clone(), (rewritten.body, rewritten.outgoing), cut).await?;
            rewritten = self.rewrite(way, body, false).await?;
        }
        let Rewritten { body, outgoing, .. } = rewritten;
        self.keep_alive(way, &body, &outgoing).await;
        self.log.lock().recorder.note_way(way, &outgoing);
        Ok((body, self.begin(outgoing).await?))
    }

    /// Reserves the money for a request.
    pub async fn begin(self: &Arc<Self>, mut outgoing: Outgoing) -> Result<Exchange, Failure> {
        let region = self.upstreams.of(outgoing.api.provider()).and_then(|server| server.region());
        outgoing.service.region = outgoing.service.region.take().or(region.map(Into::into));
        // The agent has lost nothing by a refresh that fails.
        let is_refresh = matches!(outgoing.purpose, Purpose::Refresh);
        let health = if is_refresh { &Arc::new(Health::new(None).into()) } else { &self.health };
        let pending = Pending::new(health, outgoing.identity());
        let (number, counted) = {
            let mut log = self.log.lock();
            log.begun += 1;
            (log.begun, log.recorder.counted_part(&outgoing))
        };
        let reserved = self.reserve(&outgoing, counted).await;
        let reservation = reserved.map_err(|reason| self.stop(reason))?;
        Exchange::begin(self.clone(), number, (outgoing, counted), reservation, pending).await
    }

    async fn rewrite(
        self: &Arc<Self>,
        way: &Way,
        body: Bytes,
        may_compact: bool,
    ) -> Result<Rewritten, Failure> {
        let (session, now) = (self.clone(), self.clock.now());
        let (api, edits_context) = (way.api, way.edits_context());
        let rewrite =
            move || session.rewriter.lock().rewrite(api, edits_context, body, now, may_compact);
        let outcome = match self.runs_programs {
            true => tokio::task::spawn_blocking(rewrite).await,
            false => Ok(rewrite()),
        };
        match outcome.map_err(|error| self.stop(Stopped::Lever(Arc::new(error))))? {
            Ok(rewritten) => Ok(rewritten),
            Err(Refusal::Request(why)) => Err(self.turn_away(Failure::new(400, "", why))),
            Err(Refusal::Stop(reason)) => Err(self.stop(reason)),
        }
    }

    /// A request may be served as it asks, as the standard, or as the account's last one was.
    fn worst_case(&self, outgoing: &Outgoing, counted: Option<Counted>) -> Result<f64, Unpriced> {
        let (asked, usual) =
            (&outgoing.service, self.shared.precedent(&outgoing.prompt.model).service);
        let at = |service: &Service| {
            let price = self.shared.prices.of(&outgoing.prompt.model, service)?;
            Ok(outgoing.worst_case(&price, counted))
        };
        let region = asked.region.clone().or(usual.region);
        let others = [usual.tier, asked.tier.clone(), None].map(|tier| {
            at(&Service { tier, region: region.clone(), web_searches: asked.web_searches })
        });
        Ok(others.into_iter().flatten().fold(at(asked)?, f64::max))
    }

    async fn reserve(
        &self,
        outgoing: &Outgoing,
        counted: Option<Counted>,
    ) -> Result<Reservation, Stopped> {
        self.check_limits(&self.log.lock(), outgoing)?;
        let worst = match self.worst_case(outgoing, counted) {
            Err(unpriced) if self.limits_spending() => return Err(Stopped::Unpriced(unpriced)),
            worst => worst.unwrap_or(0.0),
        };
        self.shared.resumed().await;
        let reservation = self.shared.budget.reserve(worst).await.ok_or(Stopped::Budget(worst))?;
        // Parallel requests may have used the limits up while this one waited.
        let mut log = self.log.lock();
        self.check_limits(&log, outgoing)?;
        log.counted += u32::from(outgoing.is_agents());
        Ok(reservation)
    }

    fn check_limits(&self, log: &RequestLog, outgoing: &Outgoing) -> Result<(), Stopped> {
        match self.limits {
            _ if matches!(outgoing.purpose, Purpose::Refresh) => Ok(()),
            Limits { requests: Some(most), .. } if log.counted >= most => {
                Err(Stopped::RequestLimit(most))
            }
            Limits { cost_usd: Some(most), .. } if log.cost_usd >= most => {
                Err(Stopped::CostLimit(most))
            }
            _ => Ok(()),
        }
    }
}
