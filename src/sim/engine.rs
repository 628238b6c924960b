//! The executor: it runs every task that can run, and then moves the clock to the next event.

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::port::SimPort;
use super::sensors::{Progress, Sensors};
use super::site::Site;
use super::tally::Mishap;
use super::world::{NEVER, World};
use super::{Scenario, ScenarioError};
use crate::runtime::collector::{self, Collector, Delivery};
use crate::runtime::node::Actor;
use crate::runtime::{Nanos, Observer, Plan, Stage};
use crate::topology::{Frames, NodeId};
use crate::trace::Kind;
use crate::{Error, Outcome, Snapshot};

/// All that is left when a simulation is over.
pub(super) struct Ending {
    pub world: World,
    pub results: Vec<Outcome>,
    /// When each frame was measured, and when each result was ready.
    pub measured: Vec<Nanos>,
    pub delivered: Vec<Nanos>,
    /// False if the network got stuck.
    pub finished: bool,
}

/// What the collector has delivered.
struct Deliveries {
    results: Vec<Outcome>,
    times: Vec<Nanos>,
    latest: Arc<Snapshot>,
    snapshots: usize,
}

impl Deliveries {
    fn take(&mut self, delivery: Delivery, now: Nanos) {
        match delivery {
            Delivery::Results(results) => {
                self.results.extend(results);
                self.times.resize(self.results.len(), now);
            }
            Delivery::Snapshot(snapshot) => (self.latest, self.snapshots) = (snapshot, self.snapshots + 1),
            Delivery::Command => {}
        }
    }

    fn progress(&self) -> Progress {
        Progress { results: self.results.len(), snapshots: self.snapshots }
    }
}

pub(super) fn run(
    scenario: &Scenario,
    plan: &Arc<Plan>,
    start: &Arc<Snapshot>,
    input: &[Arc<Frames>],
) -> Result<Ending, ScenarioError> {
    let world = RefCell::new(World::new(plan, Site::new(scenario, plan)?));
    let input: Result<Vec<_>, _> = input.iter().map(|frames| plan.accept(Arc::clone(frames))).collect();
    let input = input.map_err(crate::Error::from)?;
    let mut sensors = Sensors::new(scenario, plan, start, &input)?;
    let (results, times) = (Vec::with_capacity(sensors.times.len()), Vec::with_capacity(sensors.times.len()));
    let deliveries = RefCell::new(Deliveries { results, times, latest: Arc::clone(start), snapshots: 0 });
    let observer = Observer::start(plan, start, stage(&world.borrow()))?;
    let finished = match observer.finish(drive(&world, start, &observer, &mut sensors, &deliveries)) {
        Err(Error::Lost { .. } | Error::Stopped) => false,
        ending => ending.map(|()| true)?,
    };
    let Deliveries { results, times: delivered, .. } = deliveries.into_inner();
    Ok(Ending { world: world.into_inner(), results, measured: sensors.times, delivered, finished })
}

fn stage(World { site, plan, .. }: &World) -> Stage {
    let host = |address: NodeId| site.placement.hosts()[site.host(plan, address.min(plan.collector()))].clone();
    Stage { simulated: true, hosts: (0..=plan.source()).map(host).collect() }
}

/// Runs the stream to its end, or fails as a live network would. One that gets stuck has [`Error::Stopped`].
fn drive(
    world: &RefCell<World>,
    start: &Arc<Snapshot>,
    observer: &Observer,
    sensors: &mut Sensors,
    deliveries: &RefCell<Deliveries>,
) -> Result<(), Error> {
    let plan = &Arc::clone(&world.borrow().plan);
    let port = |address: NodeId| {
        world.borrow_mut().start(address);
        SimPort::new(world, address)
    };
    let spawn = |id: NodeId, actor: Box<Actor>| Some(Box::pin(observer.node(id, actor, port(id))));
    let tasks = (0..plan.collector()).map(|id| Ok(spawn(id, Actor::new(plan, id, start)?)));
    let mut tasks: Vec<Option<Pin<Box<_>>>> = tasks.collect::<Result<_, Error>>()?;
    let deliver = |delivery| deliveries.borrow_mut().take(delivery, world.borrow().now);
    let output = observer.port(plan.collector(), port(plan.collector()));
    let mut top = pin!(collector::run(Collector::new(plan, start), output, deliver));

    let mut outages = Outages::new(&world.borrow());
    let mut context = Context::from_waker(Waker::noop());
    loop {
        while let Some((id, is_down)) = outages.take(world) {
            if is_down {
                if tasks[id].take().map(drop).is_some() {
                    observer.mark(id, world.borrow().now, Kind::Crash);
                }
            } else if tasks[id].is_none() && plan.is_free() {
                tasks[id] = spawn(id, Actor::rejoin(plan, id, &deliveries.borrow().latest)?);
                world.borrow_mut().tally.restarts += 1;
            }
        }
        world.borrow_mut().settle();
        let (progress, now) = (deliveries.borrow().progress(), world.borrow().now);
        if sensors.next_time(progress).is_some_and(|time| time <= now) {
            sensors.feed(&mut world.borrow_mut(), observer, progress);
        }
        while let Some(id) = { world.borrow_mut().ready.pop_front() } {
            let Some(slot) = tasks.get_mut(id) else {
                match top.as_mut().poll(&mut context) {
                    Poll::Pending => continue,
                    Poll::Ready(ending) => return ending,
                }
            };
            if slot.take_if(|task| task.as_mut().poll(&mut context).is_ready()).is_some() {
                world.borrow_mut().stop(id);
            }
        }
        let world = &mut *world.borrow_mut();
        let due = [world.next_time(), sensors.next_time(deliveries.borrow().progress()), outages.next_time()];
        match due.into_iter().map(|time| time.unwrap_or(NEVER)).min() {
            Some(time) if time < NEVER => world.now = now.max(time),
            _ => return Err(Error::Stopped),
        }
    }
}

/// The times at which a node's host may go down or come back, latest first.
struct Outages(Vec<(Nanos, NodeId)>);

impl Outages {
    fn new(World { site, plan, .. }: &World) -> Self {
        let windows = |node| site.hosts[site.host(plan, node)].down.iter().map(move |window| (window, node));
        let windows = (0..plan.collector()).flat_map(windows);
        let mut changes: Vec<_> = windows.flat_map(|(down, node)| [(down.start, node), (down.end, node)]).collect();
        changes.sort_unstable_by(|a, b| b.cmp(a));
        Self(changes)
    }

    #[inline]
    fn next_time(&self) -> Option<Nanos> {
        self.0.last().map(|&(time, _)| time)
    }

    /// A node whose change is due, and whether it is down now.
    #[inline]
    fn take(&mut self, world: &RefCell<World>) -> Option<(NodeId, bool)> {
        let world = &mut *world.borrow_mut();
        let (now, node) = self.0.pop_if(|(time, _)| *time <= world.now)?;
        let host = world.site.host(&world.plan, node);
        let is_down = world.site.hosts[host].is_down(now);
        if is_down {
            world.stop(node);
            world.site.hosts[host].crash(now);
            world.tally.note_mishap(now, Mishap::Crashed { host });
        }
        Some((node, is_down))
    }
}
