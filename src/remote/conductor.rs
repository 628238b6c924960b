//! The run's side: it gathers the workers, watches over them and lets them go.

use std::sync::Arc;
use std::time::Duration;

use async_nats::Subject;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::deployment::OUTAGE;
use super::exchange::{Event, Exchange, TICK};
use super::order::{Order, Report, Seating, Setup};
use super::packet::{Envelope, Id, RELEASE, Signal, host_subject};
use super::routes::Routes;
use super::{RUN, Server};
use crate::runtime::wire::ColumnSubset;
use crate::runtime::{Links, Message, Observer, Uplink};
use crate::store::NodeRecord;
use crate::trace::Kind;
use crate::{Error, Result, Snapshot};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Environment {
    /// Nobody has answered, or the worker has fallen silent.
    Vacant,
    Joined,
    Ready,
    Finished,
}

struct Seat {
    host: usize,
    subject: Subject,
    stage: Environment,
}

pub struct Conductor {
    exchange: Exchange,
    links: Arc<Links>,
    observer: Observer,
    seating: Seating,
    /// One for each worker, from host 1 on.
    seats: Vec<Seat>,
    /// The state that the run started from, without its nodes and its readout.
    bare: Snapshot,
    silence: Duration,
    running: bool,
}

impl Conductor {
    pub async fn new(
        server: Server,
        (links, uplink): (Arc<Links>, Uplink),
        observer: Observer,
        seating: Seating,
        start: &Snapshot,
        silence: Duration,
    ) -> Result<Self> {
        let (plan, workers, run) = (&links.shared.plan, 1..seating.names.len(), Id::random());
        let seat = |host| Ok(Seat { host, subject: host_subject(&seating.names[host])?, stage: Environment::Vacant });
        let seats = workers.clone().map(seat).collect::<Result<_>>()?;
        let has_leaves = |&host: &usize| seating.nodes(host).any(|node| plan.graph.layer(node) == 0);
        let cuts =
            workers.filter(has_leaves).map(|host| (host, ColumnSubset::new(plan, seating.nodes(host)))).collect();
        let mut bare = Snapshot { readout: <_>::default(), ..start.clone() };
        let mut saved = std::mem::take(&mut bare.nodes);
        saved.resize(plan.collector(), None);

        let mut exchange = Exchange::open(server, Envelope { run, sender: run, host: RUN }).await?;
        exchange.routes = Some(Routes {
            links: Arc::clone(&links),
            uplink,
            seating: seating.clone(),
            here: RUN,
            fed: None,
            cuts,
            saved,
        });
        Ok(Self { exchange, links, observer, seating, seats, bare, silence, running: false })
    }

    /// Returns once every worker's nodes are running.
    pub async fn gather(&mut self, wait: Duration) -> Result<()> {
        let mut waited = Duration::ZERO;
        while self.any(Environment::Vacant) {
            if self.step().await? {
                waited += TICK;
            }
            if waited > wait.max(2 * TICK) {
                let vacant = self.seats.iter().filter(|seat| seat.stage == Environment::Vacant);
                return Err(Error::NoWorker { hosts: vacant.map(|seat| self.exchange.name(seat.host)).collect() });
            }
        }
        (1..=self.seats.len()).for_each(|host| self.set_up(host));
        while self.any(Environment::Joined) {
            self.step().await?;
        }
        if let Some(routes) = self.exchange.routes.as_mut().filter(|_| !self.links.shared.plan.is_free()) {
            routes.saved = Vec::new();
        }
        self.running = true;
        Ok(())
    }

    /// Serves the network until its tasks have stopped. A failure ends it through its collector.
    pub async fn conduct(mut self, mut stopped: oneshot::Receiver<()>) {
        loop {
            tokio::select! {
                _ = &mut stopped => break,
                stepped = self.step() => if let Err(error) = stepped {
                    self.links.send(self.links.shared.plan.collector(), Message::Failed(Box::new((0, error))));
                    break;
                }
            }
        }
        self.finish().await;
        self.dismiss().await;
    }

    /// Waits for the last words of every worker that still answers.
    async fn finish(&mut self) {
        (1..=self.seats.len()).for_each(|host| self.exchange.order(host, &Order::Finish));
        let is_awaited = |this: &Self, seat: &Seat| {
            seat.stage == Environment::Ready && this.exchange.silence(seat.host) + this.exchange.outage <= this.silence
        };
        while self.seats.iter().any(|seat| is_awaited(self, seat)) {
            match self.exchange.next().await {
                Ok(Event::Order(host, order)) => drop(self.obey(host, order)),
                Ok(Event::Broken(host, _)) => self.seats[host - 1].stage = Environment::Finished,
                Ok(_) => {}
                Err(_) => break,
            }
        }
        self.count(Report::default());
    }

    /// A worker that misses this leaves by itself, later.
    pub async fn dismiss(&mut self) {
        for id in (1..=self.seats.len()).filter_map(|host| self.exchange.id(host)).collect::<Vec<_>>() {
            self.exchange.signal(id.subject(), self.exchange.me, Signal::Bye);
        }
        if self.exchange.flush().await.is_ok() && self.exchange.server.is_connected() {
            let _ = timeout(self.silence, self.exchange.server.client.flush()).await;
        }
    }

    fn any(&self, stage: Environment) -> bool {
        self.seats.iter().any(|seat| seat.stage == stage)
    }

    /// Deals with one event, and returns whether it was a tick.
    async fn step(&mut self) -> Result<bool> {
        match self.exchange.next().await? {
            Event::Tick => return self.tick().map(|()| true),
            Event::Signal(from, Signal::Ping(pinged)) => self.answer(from, pinged),
            Event::Order(host, order) => self.obey(host, order)?,
            Event::Release(from, release) if !self.running => {
                let problem = format!("its worker is destin {release}, and this is {RELEASE}; they must be the same");
                return Err(self.exchange.blame(from.host, problem));
            }
            Event::Broken(host, problem) => return Err(self.exchange.blame(host, format!("it sent {problem}"))),
            Event::Signal(..) | Event::Release(..) => {}
        }
        Ok(false)
    }

    fn tick(&mut self) -> Result<()> {
        self.count(Report::default());
        let Self { exchange, silence, .. } = self;
        let carries_on = self.running && self.links.shared.plan.is_free();
        if !carries_on && exchange.outage > silence.saturating_mul(OUTAGE) {
            return Err(exchange.server.error(format_args!("out of reach for {} s", exchange.outage.as_secs())));
        }
        for Seat { host, subject, stage } in &mut self.seats {
            if exchange.silence(*host) > *silence && *stage != Environment::Vacant {
                let error = Error::Silent { host: exchange.name(*host) };
                carries_on.then(|| exchange.server.tell(&error)).ok_or(error)?;
                *stage = Environment::Vacant;
            }
            if *stage == Environment::Vacant {
                exchange.signal(subject.clone(), Envelope { host: *host, ..exchange.me }, Signal::Invite);
            }
        }
        Ok(())
    }

    /// The first worker to answer for a host gets its seat, and any other is sent away.
    fn answer(&mut self, Envelope { sender, host, .. }: Envelope, pinged: u64) {
        let Some(seat) = self.seats.get_mut(host.wrapping_sub(1)) else { return };
        if seat.stage == Environment::Vacant && self.exchange.id(host) == Some(sender) {
            seat.stage = Environment::Ready;
            self.exchange.server.tell(format_args!("host {} is back", self.exchange.name(host)));
        } else if seat.stage == Environment::Vacant {
            seat.stage = Environment::Joined;
            self.exchange.meet(host, sender);
            if self.running {
                self.set_up(host);
            }
        }
        let is_seated = self.exchange.id(host) == Some(sender);
        let signal = if is_seated { Signal::Pong(pinged, self.links.time()) } else { Signal::Bye };
        self.exchange.signal(sender.subject(), self.exchange.me, signal);
    }

    fn set_up(&mut self, host: usize) {
        let plan = &self.links.shared.plan;
        for other in self.seating.neighbours(plan, host) {
            let Some((own, others)) = self.exchange.id(host).zip(self.exchange.id(other)) else { continue };
            self.exchange.order(host, &Order::Meet(other, others));
            if self.running {
                self.exchange.order(other, &Order::Meet(host, own));
            }
        }
        let Some(Routes { saved, .. }) = &self.exchange.routes else { return };
        let is_own = |node: usize| self.seating.hosts[node] == host;
        // Of a parent elsewhere, a node needs only the advice that was in flight.
        let part = |(node, saved): (usize, &Option<NodeRecord>)| match saved.as_ref()? {
            saved if is_own(node) => Some(saved.clone()),
            saved => (plan.graph.children(node).any(|child| is_own(child.node)))
                .then(|| NodeRecord { history: saved.history.clone(), ..NodeRecord::default() }),
        };
        let setup = Setup {
            config: plan.config.clone(),
            input: plan.input.clone(),
            start: Snapshot { nodes: saved.iter().enumerate().map(part).collect(), ..self.bare.clone() },
            seating: self.seating.clone(),
            has_learners: plan.learners.is_some(),
            rejoins: self.running,
            silence: self.silence,
            sample: plan.files.trace.as_ref().map(|capture| capture.sample.get()),
        };
        self.exchange.order(host, &Order::Setup(Box::new(setup)));
    }

    fn obey(&mut self, host: usize, order: Order) -> Result<()> {
        match order {
            Order::Ready => {
                self.seats[host - 1].stage = Environment::Ready;
                if self.running {
                    self.links.shared.counters.restarts.add(self.seating.nodes(host).count());
                    self.exchange.server.tell(format_args!("host {} has rejoined", self.exchange.name(host)));
                }
            }
            Order::Report(report) => self.count(report),
            Order::Traced(events, uncertainty) => {
                let clock = Kind::Clock { uncertainty };
                self.seating.nodes(host).take(1).for_each(|node| self.observer.mark(node, 0, clock));
                self.observer.merge(events);
            }
            Order::Unheard(other) => {
                let problem = format!("its messages do not reach {}", self.exchange.name(host));
                return Err(self.exchange.blame(other, problem));
            }
            Order::Failed(problem) => return Err(self.exchange.blame(host, problem)),
            Order::Finished => self.seats[host - 1].stage = Environment::Finished,
            Order::Message | Order::Setup(_) | Order::Meet(..) | Order::Finish => {}
        }
        Ok(())
    }

    /// Adds a worker's report, and the run's own, to the counters.
    fn count(&mut self, report: Report) {
        let counters = &self.links.shared.counters;
        for report in [report, std::mem::take(&mut self.exchange.report)] {
            counters.late_frames.add(report.late_frames as usize);
            counters.restarts.add(report.restarts as usize);
            counters.lost_packets.add(report.lost_packets as usize);
            counters.rejected_packets.add(report.rejected_packets as usize);
        }
    }
}
