//! A worker's part in one run.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::clock::Clock;
use super::deployment::{OUTAGE, SILENCE};
use super::exchange::{Event, Exchange};
use super::order::{Order, Report, Seating, Setup};
use super::packet::{Envelope, Signal};
use super::routes::Routes;
use super::{RUN, Server};
use crate::runtime::wire::ColumnSubset;
use crate::runtime::{Actor, Learners, LocalTasks, Observer, Uplink};
use crate::{Counters, Error, trace};

/// The clock is set from the best of so many round trips before the nodes start, and from one in so many ticks after.
const SAMPLES: u32 = 8;

/// Why a session is over.
type Ending = String;
type Ship = mpsc::Sender<Vec<trace::Event>>;

struct Session {
    exchange: Exchange,
    clock: Clock,
    ticks: u32,
    setup: Option<Box<Setup>>,
    silence: Duration,
    /// The counts of this worker's nodes at the last report.
    reported: Counters,
    /// Blocks of events from the recorder's thread. While they wait here, it discards and counts further ones.
    traced: mpsc::Receiver<Vec<trace::Event>>,
    finishing: bool,
}

pub async fn run(server: Server, me: Envelope, learners: Option<Learners>) {
    let ending = match Exchange::open(server.clone(), me).await {
        Ok(mut exchange) => {
            exchange.meet(RUN, me.run);
            let (clock, reported, (ship, traced)) = (Clock::new(), Counters::default(), mpsc::channel(4));
            let mut session = Session {
                exchange,
                clock,
                ticks: 0,
                setup: None,
                silence: SILENCE,
                reported,
                traced,
                finishing: false,
            };
            let Err(ending) = session.serve(learners, ship).await;
            ending
        }
        Err(error) => error.to_string(),
    };
    server.tell(format_args!("left run {}: {ending}", me.run));
}

impl Session {
    async fn serve(&mut self, learners: Option<Learners>, ship: Ship) -> Result<Infallible, Ending> {
        let setup = loop {
            match self.setup.take_if(|_| self.clock.samples >= SAMPLES) {
                Some(setup) => break setup,
                None => self.step().await?,
            }
        };
        let here = self.exchange.me.host;
        let built = self.beside(tokio::task::spawn_blocking(move || build(*setup, here, learners, ship))).await?;
        match built.unwrap_or(Err(Error::Stopped)) {
            Ok(parts) => self.work(parts).await?,
            Err(error) => self.fail(error.to_string()),
        }
        self.report();
        self.exchange.order(RUN, &Order::Finished);
        loop {
            self.step().await?;
        }
    }

    async fn work(&mut self, Parts { site, uplink, seating, cut, observer }: Parts) -> Result<(), Ending> {
        let (links, here) = (Arc::clone(&site.links), self.exchange.me.host);
        let (queue, feeding) = Arc::clone(&links).relay();
        let (fed, cuts, saved) = (Some((cut, queue)), Vec::new(), Vec::new());
        self.exchange.routes = Some(Routes { links, uplink, seating, here, fed, cuts, saved });
        self.set_clock();
        let mut tasks = site.spawn(&observer);
        self.exchange.server.tell(format_args!("joined run {} with {} nodes", self.exchange.me.run, tasks.len()));
        tasks.spawn(feeding);
        self.exchange.order(RUN, &Order::Ready);
        while !self.finishing {
            self.step().await?;
        }
        self.beside(tasks.shutdown()).await?;
        let _ = self.beside(observer.close(Ok(()))).await?;
        while let Ok(events) = self.traced.try_recv() {
            self.ship(events);
        }
        Ok(())
    }

    /// Keeps the links alive while something else is waited for.
    async fn beside<T>(&mut self, future: impl Future<Output = T>) -> Result<T, Ending> {
        let mut future = pin!(future);
        loop {
            tokio::select! {
                output = &mut future => return Ok(output),
                stepped = self.step() => stepped?,
            }
        }
    }

    async fn step(&mut self) -> Result<(), Ending> {
        let has_room = !self.exchange.is_congested(RUN);
        let event = tokio::select! {
            event = self.exchange.next() => event.map_err(|error| error.to_string())?,
            Some(events) = self.traced.recv(), if has_room => {
                self.ship(events);
                return Ok(());
            }
        };
        match event {
            Event::Tick => self.tick()?,
            Event::Signal(from, Signal::Pong(pinged, time)) if from.host == RUN => {
                self.clock.hear(pinged, time);
                self.set_clock();
                if self.clock.samples < SAMPLES {
                    self.ping();
                }
            }
            Event::Signal(from, Signal::Bye) if from.host == RUN => {
                return Err(if self.finishing { "it has ended" } else { "it has no more use for this worker" }.into());
            }
            Event::Order(RUN, Order::Setup(setup)) => (self.silence, self.setup) = (setup.silence, Some(setup)),
            Event::Order(RUN, Order::Meet(host, id)) if host != RUN => self.exchange.meet(host, id),
            Event::Order(RUN, Order::Finish) => self.finishing = true,
            Event::Broken(host, problem) => self.fail(format!("it got {problem} from {}", self.exchange.name(host))),
            _ => {}
        }
        Ok(())
    }

    /// A worker is slower to give up than the run, which knows more and has a user to tell.
    fn tick(&mut self) -> Result<(), Ending> {
        if self.exchange.silence(RUN) > self.silence.saturating_mul(2 * OUTAGE) {
            return Err("it has fallen silent".into());
        }
        if self.clock.samples < SAMPLES || self.ticks.is_multiple_of(SAMPLES) {
            self.ping();
        }
        self.ticks = self.ticks.wrapping_add(1);
        let is_exact = self.exchange.routes.as_ref().is_some_and(|routes| !routes.links.shared.plan.is_free());
        let is_unheard = |&(host, silence): &(usize, Duration)| host != RUN && silence / 2 > self.silence;
        let unheard = self.exchange.silences().find(is_unheard).filter(|_| is_exact && !self.finishing);
        if let Some((host, _)) = unheard {
            self.exchange.order(RUN, &Order::Unheard(host));
        }
        self.report();
        Ok(())
    }

    fn ship(&mut self, events: Vec<trace::Event>) {
        self.exchange.order(RUN, &Order::Traced(events, self.clock.uncertainty()));
    }

    fn ping(&mut self) {
        let me = self.exchange.me;
        self.exchange.signal(me.run.subject(), me, Signal::Ping(self.clock.own_time()));
    }

    fn set_clock(&self) {
        if let Some((routes, (instant, time))) = self.exchange.routes.as_ref().zip(self.clock.reading()) {
            routes.links.set_time(instant, time);
        }
    }

    fn fail(&mut self, problem: String) {
        self.exchange.server.tell(format_args!("cannot go on in run {}: {problem}", self.exchange.me.run));
        self.exchange.order(RUN, &Order::Failed(problem));
    }

    fn report(&mut self) {
        let now = self.exchange.routes.as_ref().map_or(self.reported, |routes| routes.links.shared.counters.read());
        let before = std::mem::replace(&mut self.reported, now);
        let (late_frames, restarts) = (now.late_frames - before.late_frames, now.restarts - before.restarts);
        let report = Report { late_frames, restarts, ..std::mem::take(&mut self.exchange.report) };
        if report != Report::default() {
            self.exchange.order(RUN, &Order::Report(report));
        }
    }
}

struct Parts {
    site: LocalTasks,
    uplink: Uplink,
    seating: Seating,
    cut: ColumnSubset,
    observer: Observer,
}

/// Makes the nodes, which takes long enough in a large network to miss heartbeats.
fn build(setup: Setup, here: usize, learners: Option<Learners>, ship: Ship) -> crate::Result<Parts> {
    let mut plan = setup.plan(learners)?;
    let Setup { start, seating, rejoins, sample, .. } = setup;
    let cut = ColumnSubset::new(&plan, seating.nodes(here));
    cut.narrow(&mut plan);
    let (plan, actor) = (Arc::new(plan), if rejoins { Actor::rejoin } else { Actor::new });
    let (site, uplink) =
        LocalTasks::new(&plan, |address| seating.hosts[address] == here, |id| actor(&plan, id, &start))?;
    let observer = Observer::remote(&plan, sample, move |events| drop(ship.blocking_send(events)))?;
    Ok(Parts { site, uplink: uplink.ok_or(Error::Stopped)?, seating, cut, observer })
}
