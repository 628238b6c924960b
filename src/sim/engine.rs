//! The executor: it runs every task that can run, and then moves the clock to the next event.

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::outages::Outages;
use super::port::SimPort;
use super::sensors::{Progress, Sensors};
use super::site::Site;
use super::world::{NEVER, World};
use super::{Scenario, ScenarioError};
use crate::graph::NodeId;
use crate::runtime::{Actor, Collector, Delivery, Environment, Nanos, Observer, Plan, run_collector, run_node};
use crate::stream::Frames;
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
    if observer.is_on() {
        world.borrow_mut().watch();
    }
    let finished = match observer.finish(drive(&world, start, &observer, &mut sensors, &deliveries)) {
        Err(Error::Lost { .. } | Error::Stopped) => false,
        ending => ending.map(|()| true)?,
    };
    let Deliveries { results, times: delivered, .. } = deliveries.into_inner();
    Ok(Ending { world: world.into_inner(), results, measured: sensors.times, delivered, finished })
}

fn stage(World { site, plan, .. }: &World) -> Environment {
    let host = |address: NodeId| site.placement.hosts()[site.host(plan, address.min(plan.collector()))].clone();
    Environment { simulated: true, hosts: (0..=plan.source()).map(host).collect() }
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
    // Messages cost so little here that the wrappers for watching would show, even with nothing to do.
    let spawn = |id: NodeId, actor: Box<Actor>| -> Option<Pin<Box<dyn Future<Output = ()>>>> {
        Some(match observer.is_on() {
            true => Box::pin(observer.node(id, actor, port(id))),
            false => Box::pin(run_node(actor, port(id))),
        })
    };
    let tasks = (0..plan.collector()).map(|id| Ok(spawn(id, Actor::new(plan, id, start)?)));
    let mut tasks: Vec<_> = tasks.collect::<Result<_, Error>>()?;
    let deliver = |delivery| deliveries.borrow_mut().take(delivery, world.borrow().now);
    let output = observer.port(plan.collector(), port(plan.collector()));
    let mut top = pin!(run_collector(Collector::new(plan, start), output, deliver));

    let mut outages = Outages::new(&world.borrow().site, plan);
    let mut context = Context::from_waker(Waker::noop());
    loop {
        let now = world.borrow().now;
        while let Some(id) = outages.take(now) {
            if world.borrow_mut().crash_if_down(id) {
                if tasks[id].take().map(drop).is_some() {
                    observer.mark(id, now, Kind::Crash);
                }
            } else if tasks[id].is_none() && plan.is_free() {
                tasks[id] = spawn(id, Actor::rejoin(plan, id, &deliveries.borrow().latest)?);
                world.borrow_mut().tally.restarts += 1;
            }
        }
        world.borrow_mut().settle();
        let progress = deliveries.borrow().progress();
        if sensors.next_time(progress) <= now {
            sensors.feed(&mut world.borrow_mut(), observer, progress);
        }
        while let Some(id) = { world.borrow_mut().next_task() } {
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
        match world.next_time().min(sensors.next_time(deliveries.borrow().progress())).min(outages.next_time()) {
            NEVER => return Err(Error::Stopped),
            time => world.now = now.max(time),
        }
    }
}
