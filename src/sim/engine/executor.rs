//! The executor: it runs every task that can run, and then moves the clock to the next event.

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::cluster::Cluster;
use super::crashes::CrashSchedule;
use super::event_queue::NEVER;
use super::feeder::{Feeder, Progress};
use super::port::SimPort;
use super::world::World;
use crate::graph::{NodeId, Placement};
use crate::runtime::{Actor, Collector, Delivery, Environment, Nanos, Observer, Plan, run_collector, run_node};
use crate::scenario::{Scenario, ScenarioError};
use crate::stream::Frames;
use crate::trace::Kind;
use crate::{Config, Error, Outcome, Snapshot};

/// The state at the end of a simulation.
pub(crate) struct FinalState {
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

pub(crate) fn run(
    scenario: &Scenario,
    plan: &Arc<Plan>,
    start: &Arc<Snapshot>,
    placement: Placement,
    input: &[Arc<Frames>],
) -> Result<FinalState, ScenarioError> {
    let world =
        RefCell::new(World::new(scenario, plan, wire_plan(plan, start)?, Cluster::new(scenario, plan, placement)?));
    let input: Result<Vec<_>, _> = input.iter().map(|frames| plan.accept(Arc::clone(frames))).collect();
    let input = input.map_err(crate::Error::from)?;
    let mut feeder = Feeder::new(scenario, &world.borrow(), start, &input)?;
    let (results, times) = (Vec::with_capacity(feeder.times.len()), Vec::with_capacity(feeder.times.len()));
    let deliveries = RefCell::new(Deliveries { results, times, latest: Arc::clone(start), snapshots: 0 });
    let observer = Observer::start(plan, start, environment(&world.borrow()))?;
    if observer.is_on() {
        world.borrow_mut().wake_for_advice();
    }
    let finished = match observer.finish(drive(&world, start, &observer, &mut feeder, &deliveries)) {
        Err(Error::Lost { .. } | Error::Stopped) => false,
        ending => ending.map(|()| true)?,
    };
    let Deliveries { results, times: delivered, .. } = deliveries.into_inner();
    Ok(FinalState { world: world.into_inner(), results, measured: feeder.times, delivered, finished })
}

/// The details that a report asks for would not be sent by the network that is simulated, so they take no bandwidth.
fn wire_plan(plan: &Arc<Plan>, start: &Snapshot) -> Result<Arc<Plan>, Error> {
    if !plan.config.details {
        return Ok(Arc::clone(plan));
    }
    Plan::resume(Config { details: false, ..plan.config.clone() }, plan.input.clone(), start, None).map(Arc::new)
}

fn environment(World { cluster, plan, .. }: &World) -> Environment {
    let host = |address: NodeId| cluster.placement.hosts()[cluster.host(address)].clone();
    Environment { simulated: true, hosts: (0..=plan.source()).map(host).collect() }
}

/// Runs the stream to its end, or fails as a live network would. One that gets stuck has [`Error::Stopped`].
fn drive(
    world: &RefCell<World>,
    start: &Arc<Snapshot>,
    observer: &Observer,
    feeder: &mut Feeder,
    deliveries: &RefCell<Deliveries>,
) -> Result<(), Error> {
    let plan = &Arc::clone(&world.borrow().plan);
    let port = |address: NodeId| {
        world.borrow_mut().start(address);
        SimPort::new(world, address)
    };
    // Messages cost so little here that the observer's wrappers would slow a run that is not observed.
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
    let mut collector = pin!(run_collector(Collector::new(plan, start), output, deliver));

    let mut crashes = CrashSchedule::new(&world.borrow().cluster, plan);
    let mut context = Context::from_waker(Waker::noop());
    loop {
        let now = world.borrow().now;
        while let Some(id) = crashes.take(now).or_else(|| world.borrow_mut().rejoining.pop()) {
            if world.borrow_mut().crash_if_down(id) {
                if tasks[id].take().map(drop).is_some() {
                    observer.mark(id, now, Kind::Crash);
                }
            } else if tasks[id].is_none() && plan.is_free() {
                tasks[id] = spawn(id, Actor::rejoin(plan, id, &deliveries.borrow().latest)?);
                world.borrow_mut().counters.restarts += 1;
            }
        }
        world.borrow_mut().process_due();
        let progress = deliveries.borrow().progress();
        if feeder.next_time(progress) <= now {
            feeder.feed(&mut world.borrow_mut(), observer, progress);
            world.borrow_mut().process_due();
        }
        while let Some(id) = { world.borrow_mut().next_task() } {
            let Some(slot) = tasks.get_mut(id) else {
                match collector.as_mut().poll(&mut context) {
                    Poll::Pending => continue,
                    Poll::Ready(ending) => return ending,
                }
            };
            if slot.take_if(|task| task.as_mut().poll(&mut context).is_ready()).is_some() {
                world.borrow_mut().stop(id);
            }
        }
        let world = &mut *world.borrow_mut();
        match world.next_time().min(feeder.next_time(deliveries.borrow().progress())).min(crashes.next_time()) {
            NEVER => return Err(Error::Stopped),
            time => world.now = now.max(time),
        }
    }
}
