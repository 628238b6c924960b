//! A worker's part in one run.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::clock::Clock;
use crate::remote::transport::{
    ControlMessage, CounterReport, Endpoint, Envelope, Event, HostMap, OUTAGE_FACTOR, RUN, Routes, SILENCE, Server,
    Setup, Signal,
};
use crate::runtime::packets::PING_TICKS;
use crate::runtime::wire::ColumnSubset;
use crate::runtime::{Actor, Learners, LocalTasks, Observer, Uplink};
use crate::{Counters, Error, trace};

/// The clock is set from the best of this many round trips before the nodes start.
const SAMPLES: u32 = 8;

/// Why a session is over.
type ExitReason = String;
type EventSender = mpsc::Sender<Vec<trace::Event>>;

struct Session {
    endpoint: Endpoint,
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
    let ending = match Endpoint::open(server.clone(), me).await {
        Ok(mut endpoint) => {
            endpoint.add_peer(RUN, me.run);
            let (clock, reported, (forward, traced)) = (Clock::new(), Counters::default(), mpsc::channel(4));
            let mut session = Session {
                endpoint,
                clock,
                ticks: 0,
                setup: None,
                silence: SILENCE,
                reported,
                traced,
                finishing: false,
            };
            let Err(ending) = session.serve(learners, forward).await;
            ending
        }
        Err(error) => error.to_string(),
    };
    server.log(format_args!("left run {}: {ending}", me.run));
}

impl Session {
    async fn serve(&mut self, learners: Option<Learners>, forward: EventSender) -> Result<Infallible, ExitReason> {
        let setup = loop {
            match self.setup.take_if(|_| self.clock.samples >= SAMPLES) {
                Some(setup) => break setup,
                None => self.step().await?,
            }
        };
        let here = self.endpoint.me.host;
        let built =
            self.serve_during(tokio::task::spawn_blocking(move || build(*setup, here, learners, forward))).await?;
        match built.unwrap_or(Err(Error::Stopped)) {
            Ok(parts) => self.work(parts).await?,
            Err(error) => self.fail(error.to_string()),
        }
        self.report();
        self.endpoint.send_control(RUN, &ControlMessage::Finished);
        loop {
            self.step().await?;
        }
    }

    async fn work(&mut self, Parts { local, uplink, host_map, columns, observer }: Parts) -> Result<(), ExitReason> {
        let (links, here) = (Arc::clone(&local.links), self.endpoint.me.host);
        let (queue, feeding) = Arc::clone(&links).relay();
        let (fed, feeds, saved) = (Some((columns, queue)), Vec::new(), Vec::new());
        self.endpoint.routes = Some(Routes { links, uplink, host_map, here, fed, feeds, saved });
        self.set_clock();
        let mut tasks = local.spawn(&observer);
        self.endpoint.server.log(format_args!("joined run {} with {} nodes", self.endpoint.me.run, tasks.len()));
        tasks.spawn(feeding);
        self.endpoint.send_control(RUN, &ControlMessage::Ready);
        while !self.finishing {
            self.step().await?;
        }
        self.serve_during(tasks.shutdown()).await?;
        let _ = self.serve_during(observer.close(Ok(()))).await?;
        while let Ok(events) = self.traced.try_recv() {
            self.forward(events);
        }
        Ok(())
    }

    /// Keeps the links alive while something else is waited for.
    async fn serve_during<T>(&mut self, future: impl Future<Output = T>) -> Result<T, ExitReason> {
        let mut future = pin!(future);
        loop {
            tokio::select! {
                output = &mut future => return Ok(output),
                stepped = self.step() => stepped?,
            }
        }
    }

    async fn step(&mut self) -> Result<(), ExitReason> {
        let has_room = !self.endpoint.is_congested(RUN);
        let event = tokio::select! {
            event = self.endpoint.next() => event.map_err(|error| error.to_string())?,
            Some(events) = self.traced.recv(), if has_room => {
                self.forward(events);
                return Ok(());
            }
        };
        match event {
            Event::Tick => self.tick()?,
            Event::Signal(from, Signal::Pong(pinged, time)) if from.host == RUN => {
                self.clock.add_sample(pinged, time);
                self.set_clock();
                if self.clock.samples < SAMPLES {
                    self.ping();
                }
            }
            Event::Signal(from, Signal::Bye) if from.host == RUN => {
                return Err(if self.finishing { "it has ended" } else { "it has no more use for this worker" }.into());
            }
            Event::ControlMessage(RUN, ControlMessage::Setup(setup)) => {
                self.endpoint.set_patience(setup.silence, setup.config.deadline);
                (self.silence, self.setup) = (self.endpoint.server.time_to_blame(setup.silence), Some(setup))
            }
            Event::ControlMessage(RUN, ControlMessage::AddPeer(host, id)) if host != RUN => {
                self.endpoint.add_peer(host, id)
            }
            Event::ControlMessage(RUN, ControlMessage::Finish) => self.finishing = true,
            Event::Broken(host, problem) => self.fail(format!("it got {problem} from {}", self.endpoint.name(host))),
            _ => {}
        }
        Ok(())
    }

    /// A worker waits longer than the run, so that the run reports the failure.
    fn tick(&mut self) -> Result<(), ExitReason> {
        if self.endpoint.silence(RUN) > self.silence.saturating_mul(2 * OUTAGE_FACTOR) {
            return Err("it has fallen silent".into());
        }
        if self.clock.samples < SAMPLES || self.ticks.is_multiple_of(PING_TICKS) {
            self.ping();
        }
        self.ticks = self.ticks.wrapping_add(1);
        let is_exact = self.endpoint.routes.as_ref().is_some_and(|routes| !routes.links.shared.plan.is_free());
        let is_unreachable = |&(host, silence): &(usize, Duration)| host != RUN && silence / 2 > self.silence;
        let unreachable = self.endpoint.silences().find(is_unreachable).filter(|_| is_exact && !self.finishing);
        if let Some((host, _)) = unreachable {
            self.endpoint.send_control(RUN, &ControlMessage::Unreachable(host));
        }
        self.report();
        Ok(())
    }

    fn forward(&mut self, events: Vec<trace::Event>) {
        self.endpoint.send_control(RUN, &ControlMessage::Traced(events, self.clock.uncertainty()));
    }

    fn ping(&mut self) {
        let me = self.endpoint.me;
        self.endpoint.signal(me.run.subject(), me, Signal::Ping(self.clock.own_time()));
    }

    fn set_clock(&self) {
        if let Some((routes, (instant, time))) = self.endpoint.routes.as_ref().zip(self.clock.reading()) {
            routes.links.set_time(instant, time);
        }
    }

    fn fail(&mut self, problem: String) {
        self.endpoint.server.log(format_args!("cannot go on in run {}: {problem}", self.endpoint.me.run));
        self.endpoint.send_control(RUN, &ControlMessage::Failed(problem));
    }

    fn report(&mut self) {
        let now = self.endpoint.routes.as_ref().map_or(self.reported, |routes| routes.links.shared.counters.read());
        let before = std::mem::replace(&mut self.reported, now);
        let (late_frames, restarts) = (now.late_frames - before.late_frames, now.restarts - before.restarts);
        let report = CounterReport { late_frames, restarts, ..std::mem::take(&mut self.endpoint.report) };
        if report != CounterReport::default() {
            self.endpoint.send_control(RUN, &ControlMessage::CounterReport(report));
        }
    }
}

struct Parts {
    local: LocalTasks,
    uplink: Uplink,
    host_map: HostMap,
    columns: ColumnSubset,
    observer: Observer,
}

/// Makes the nodes, which takes long enough in a large network to miss heartbeats.
fn build(setup: Setup, here: usize, learners: Option<Learners>, forward: EventSender) -> crate::Result<Parts> {
    let mut plan = setup.plan(learners)?;
    let Setup { start, host_map, rejoins, sample, .. } = setup;
    let columns = ColumnSubset::new(&plan, host_map.nodes(here));
    columns.narrow(&mut plan);
    let (plan, actor) = (Arc::new(plan), if rejoins { Actor::rejoin } else { Actor::new });
    let (local, uplink) =
        LocalTasks::new(&plan, |address| host_map.hosts[address] == here, |id| actor(&plan, id, &start))?;
    let observer = Observer::remote(&plan, sample, move |events| drop(forward.blocking_send(events)))?;
    Ok(Parts { local, uplink: uplink.ok_or(Error::Stopped)?, host_map, columns, observer })
}
