//! Invites the workers of a run, monitors them and releases them.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::progress::Progress;
use crate::remote::transport::{
    ControlMessage, CounterReport, Endpoint, EndpointId, Envelope, Event, HostMap, OUTAGE_FACTOR, RELEASE, RUN, Routes,
    Server, Setup, Signal, TICK, host_subject,
};
use crate::runtime::wire::ColumnSubset;
use crate::runtime::{Links, Message, Observer, Uplink};
use crate::store::NodeRecord;
use crate::trace::Kind;
use crate::{Error, Result, Snapshot};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WorkerState {
    /// Nobody has answered, or the worker has fallen silent.
    Vacant,
    Joined,
    Ready,
    Finished,
}

struct WorkerSlot {
    host: usize,
    subject: String,
    state: WorkerState,
}

pub struct Coordinator {
    endpoint: Endpoint,
    links: Arc<Links>,
    observer: Observer,
    host_map: HostMap,
    /// One for each worker, from host 1 on.
    slots: Vec<WorkerSlot>,
    /// The state that the run started from, without its nodes and its readout.
    template: Snapshot,
    silence: Duration,
    running: bool,
    progress: Progress,
}

impl Coordinator {
    pub async fn new(
        server: Server,
        (links, uplink): (Arc<Links>, Uplink),
        observer: Observer,
        host_map: HostMap,
        start: &Snapshot,
        silence: Duration,
    ) -> Result<Self> {
        let (plan, workers, run) = (&links.shared.plan, 1..host_map.names.len(), EndpointId::random());
        let slot =
            |host| Ok(WorkerSlot { host, subject: host_subject(&host_map.names[host])?, state: WorkerState::Vacant });
        let slots = workers.clone().map(slot).collect::<Result<_>>()?;
        let has_leaves = |&host: &usize| host_map.nodes(host).any(|node| plan.graph.layer(node) == 0);
        let feeds =
            workers.filter(has_leaves).map(|host| (host, ColumnSubset::new(plan, host_map.nodes(host)))).collect();
        let mut template = Snapshot { readout: <_>::default(), ..start.clone() };
        let mut saved = std::mem::take(&mut template.nodes);
        saved.resize(plan.collector(), None);

        let mut endpoint = Endpoint::open(server, Envelope { run, sender: run, host: RUN }).await?;
        endpoint.set_patience(silence, plan.config.deadline);
        endpoint.routes = Some(Routes {
            links: Arc::clone(&links),
            uplink,
            host_map: host_map.clone(),
            here: RUN,
            fed: None,
            feeds,
            saved,
        });
        Ok(Self {
            endpoint,
            links,
            observer,
            host_map,
            slots,
            template,
            silence,
            running: false,
            progress: Progress::default(),
        })
    }

    /// Returns once every worker's nodes are running.
    pub async fn start_workers(&mut self, wait: Duration) -> Result<()> {
        let mut waited = Duration::ZERO;
        while self.any(WorkerState::Vacant) {
            if self.step().await? {
                waited += TICK;
            }
            if waited > wait.max(2 * TICK) {
                let vacant = self.slots.iter().filter(|slot| slot.state == WorkerState::Vacant);
                return Err(Error::NoWorker { hosts: vacant.map(|slot| self.endpoint.name(slot.host)).collect() });
            }
        }
        (1..=self.slots.len()).for_each(|host| self.set_up(host));
        while self.any(WorkerState::Joined) {
            self.step().await?;
        }
        if let Some(routes) = self.endpoint.routes.as_mut().filter(|_| !self.links.shared.plan.is_free()) {
            routes.saved = Vec::new();
        }
        self.running = true;
        Ok(())
    }

    /// Serves the network until its tasks have stopped. A failure ends it through its collector.
    pub async fn supervise(mut self, mut stopped: oneshot::Receiver<()>) {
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
        self.release_workers().await;
    }

    /// Waits for the final report of every worker that still answers.
    async fn finish(&mut self) {
        (1..=self.slots.len()).for_each(|host| self.endpoint.send_control(host, &ControlMessage::Finish));
        let is_awaited = |this: &Self, slot: &WorkerSlot| {
            slot.state == WorkerState::Ready && this.endpoint.silence(slot.host) + this.endpoint.outage <= this.silence
        };
        while self.slots.iter().any(|slot| is_awaited(self, slot)) {
            match self.endpoint.next().await {
                Ok(Event::ControlMessage(host, control)) => drop(self.handle(host, control)),
                Ok(Event::Broken(host, _)) => self.slots[host - 1].state = WorkerState::Finished,
                Ok(_) => {}
                Err(_) => break,
            }
        }
        self.count(CounterReport::default());
    }

    pub async fn release_workers(&mut self) {
        self.endpoint.say_bye(self.silence).await;
    }

    fn any(&self, state: WorkerState) -> bool {
        self.slots.iter().any(|slot| slot.state == state)
    }

    /// Deals with one event, and returns whether it was a tick.
    async fn step(&mut self) -> Result<bool> {
        match self.endpoint.next().await? {
            Event::Tick => return self.tick().map(|()| true),
            Event::Signal(from, Signal::Ping(pinged)) => self.handle_ping(from, pinged),
            Event::ControlMessage(host, control) => self.handle(host, control)?,
            Event::Release(from, release) if !self.running => {
                let problem = format!("its worker is destin {release}, and this is {RELEASE}; they must be the same");
                return Err(self.endpoint.host_error(from.host, problem));
            }
            Event::Broken(host, problem) => return Err(self.endpoint.host_error(host, format!("it sent {problem}"))),
            Event::Signal(..) | Event::Release(..) => {}
        }
        Ok(false)
    }

    fn tick(&mut self) -> Result<()> {
        self.count(CounterReport::default());
        self.report_waiting();
        let Self { endpoint, silence, .. } = self;
        let tolerates_failures = self.running && self.links.shared.plan.is_free();
        if !tolerates_failures && endpoint.outage > silence.saturating_mul(OUTAGE_FACTOR) {
            return Err(endpoint.server.error(format_args!("out of reach for {} s", endpoint.outage.as_secs())));
        }
        for WorkerSlot { host, subject, state } in &mut self.slots {
            let is_silent = *state != WorkerState::Vacant && endpoint.silence(*host) > *silence;
            if is_silent && (tolerates_failures || endpoint.silence(*host) > endpoint.server.time_to_blame(*silence)) {
                let error = Error::Silent { host: endpoint.name(*host) };
                tolerates_failures.then(|| endpoint.server.log(&error)).ok_or(error)?;
                *state = WorkerState::Vacant;
            }
            if *state == WorkerState::Vacant {
                endpoint.signal(subject.clone(), Envelope { host: *host, ..endpoint.me }, Signal::Invite);
            }
        }
        Ok(())
    }

    /// Says so when nothing has come of the workers for long, with what is known of the cause.
    fn report_waiting(&mut self) {
        let counters = self.links.shared.counters.read();
        let is_waiting = if self.running { counters.frames > counters.results } else { !self.any(WorkerState::Vacant) };
        let Some(waited) = self.progress.tick(counters.results, is_waiting) else { return };
        let backlogs = (1..=self.slots.len()).map(|host| (self.endpoint.backlog(host), host));
        let cause = match backlogs.max() {
            _ if !self.endpoint.outage.is_zero() => "the server is out of reach".into(),
            Some((bytes @ 1.., host)) => format!("{bytes} bytes wait for the link to {}", self.endpoint.name(host)),
            _ => "all is sent, so a worker's nodes or its link are slow".into(),
        };
        self.endpoint.server.log(format_args!("no result for {} s: {cause}", waited.as_secs()));
    }

    /// The first worker to answer for a host gets its slot, and any other is released.
    fn handle_ping(&mut self, Envelope { sender, host, .. }: Envelope, pinged: u64) {
        let Some(slot) = self.slots.get_mut(host.wrapping_sub(1)) else { return };
        if slot.state == WorkerState::Vacant && self.endpoint.id(host) == Some(sender) {
            slot.state = WorkerState::Ready;
            self.endpoint.server.log(format_args!("host {} is back", self.endpoint.name(host)));
        } else if slot.state == WorkerState::Vacant {
            slot.state = WorkerState::Joined;
            self.endpoint.add_peer(host, sender);
            if self.running {
                self.set_up(host);
            }
        }
        let is_assigned = self.endpoint.id(host) == Some(sender);
        let signal = if is_assigned { Signal::Pong(pinged, self.links.time()) } else { Signal::Bye };
        self.endpoint.signal(sender.subject(), self.endpoint.me, signal);
    }

    fn set_up(&mut self, host: usize) {
        let plan = &self.links.shared.plan;
        for other in self.host_map.neighbours(plan, host) {
            let Some((own, others)) = self.endpoint.id(host).zip(self.endpoint.id(other)) else { continue };
            self.endpoint.send_control(host, &ControlMessage::AddPeer(other, others));
            if self.running {
                self.endpoint.send_control(other, &ControlMessage::AddPeer(host, own));
            }
        }
        let Some(Routes { saved, .. }) = &self.endpoint.routes else { return };
        let is_own = |node: usize| self.host_map.hosts[node] == host;
        // Of a parent elsewhere, a node needs only the advice that was in flight.
        let part = |(node, saved): (usize, &Option<NodeRecord>)| match saved.as_ref()? {
            saved if is_own(node) => Some(saved.clone()),
            saved => (plan.graph.children(node).any(|child| is_own(child.node)))
                .then(|| NodeRecord { history: saved.history.clone(), ..NodeRecord::default() }),
        };
        let setup = Setup {
            config: plan.config.clone(),
            input: plan.input.clone(),
            start: Snapshot { nodes: saved.iter().enumerate().map(part).collect(), ..self.template.clone() },
            host_map: self.host_map.clone(),
            holds: plan.holds.clone(),
            has_learners: plan.learners.is_some(),
            rejoins: self.running,
            silence: self.silence,
            sample: plan.files.trace.as_ref().map(|capture| capture.sample.get()),
        };
        self.endpoint.send_control(host, &ControlMessage::Setup(Box::new(setup)));
    }

    fn handle(&mut self, host: usize, control: ControlMessage) -> Result<()> {
        match control {
            ControlMessage::Ready => {
                self.slots[host - 1].state = WorkerState::Ready;
                if self.running {
                    self.links.shared.counters.restarts.add(self.host_map.nodes(host).count());
                    self.endpoint.server.log(format_args!("host {} has rejoined", self.endpoint.name(host)));
                }
            }
            ControlMessage::CounterReport(report) => self.count(report),
            ControlMessage::Traced(events, uncertainty) => {
                let clock = Kind::Clock { uncertainty };
                self.host_map.nodes(host).take(1).for_each(|node| self.observer.mark(node, 0, clock));
                self.observer.merge(events);
            }
            ControlMessage::Unreachable(other) => {
                let problem = format!("its messages do not reach {}", self.endpoint.name(host));
                return Err(self.endpoint.host_error(other, problem));
            }
            ControlMessage::Failed(problem) => return Err(self.endpoint.host_error(host, problem)),
            ControlMessage::Finished => self.slots[host - 1].state = WorkerState::Finished,
            ControlMessage::Message
            | ControlMessage::Setup(_)
            | ControlMessage::AddPeer(..)
            | ControlMessage::Sensors(_)
            | ControlMessage::Finish => {}
        }
        Ok(())
    }

    /// Adds a worker's report, and the run's own, to the counters.
    fn count(&mut self, report: CounterReport) {
        let counters = &self.links.shared.counters;
        for report in [report, std::mem::take(&mut self.endpoint.report)] {
            counters.late_frames.add(report.late_frames as usize);
            counters.restarts.add(report.restarts as usize);
            counters.lost_packets.add(report.lost_packets as usize);
            counters.rejected_packets.add(report.rejected_packets as usize);
        }
    }
}
