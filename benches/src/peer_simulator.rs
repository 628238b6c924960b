//! The tree of the simulation benchmark, as nexosim models.
//!
//! A node's belief and advice share one scheduled event, and it runs on one thread, which is nexosim's fastest way here.

use std::sync::Arc;

use destin::model::{Node, Settings, Shape, State};
use nexosim::model::{Context, Model, schedulable};
use nexosim::ports::{EventSource, Output};
use nexosim::simulation::{Mailbox, SimInit, SimulationError};
use nexosim::time::MonotonicTime;
use serde::{Deserialize, Serialize};

use crate::simulation::{DELAY, PERIOD};

type Belief = [f32; 32];

/// The brightest pixel as destin's leaves see it.
const WHITE: f32 = 4.0;

#[derive(Default, Serialize, Deserialize)]
struct Unit {
    #[serde(skip)]
    node: Option<Node>,
    /// A leaf's pixels in a frame.
    pixels: Vec<usize>,
    observation: Vec<f32>,
    heard: usize,
    advice: Vec<Option<State>>,
    up: Output<Belief>,
    down: Output<State>,
}

#[Model]
impl Unit {
    fn frame(&mut self, frame: Arc<[u8]>, context: &Context<Self>) {
        for (seen, &pixel) in self.observation.iter_mut().zip(&self.pixels) {
            *seen = f32::from(frame[pixel]) * (WHITE / 255.0);
        }
        self.update(context);
    }

    fn belief(&mut self, (child, belief): (usize, Belief), context: &Context<Self>) {
        let states = self.observation.len() / 4;
        self.observation[child * states..][..states].copy_from_slice(&belief[..states]);
        self.heard = (self.heard + 1) % 4;
        if self.heard == 0 {
            self.update(context);
        }
    }

    fn advise(&mut self, state: State) {
        self.advice[0] = Some(state);
    }

    fn update(&mut self, context: &Context<Self>) {
        let (node, mut belief) = (self.node.as_mut().expect("set before the start"), Belief::default());
        let state = node.observe(&self.observation, &self.advice).state;
        belief[..node.belief().len()].copy_from_slice(node.belief());
        node.learn(&self.observation, 1.0);
        context.schedule_event(DELAY, schedulable!(Self::send), (belief, state)).expect("a delay above zero");
    }

    #[nexosim(schedulable)]
    async fn send(&mut self, (belief, state): (Belief, State)) {
        self.up.send(belief).await;
        self.down.send(state).await;
    }
}

/// Returns the virtual nanosecond at which the root computes the last frame.
pub fn run(side: usize, states: usize, film: &[Vec<u8>]) -> Result<u64, SimulationError> {
    let (mut units, mut mailboxes) = (Vec::<Unit>::new(), Vec::<Mailbox<Unit>>::new());
    let (mut camera, mut width, mut below) = (EventSource::new(), side / 4, None);
    while width > 0 {
        let first = units.len();
        for (y, x) in (0..width * width).map(|cell| (cell / width, cell % width)) {
            let (mut unit, mailbox) = (Unit::default(), Mailbox::new());
            if let Some(below) = below {
                for port in 0..4 {
                    let child: usize = below + (2 * y + port / 2) * 2 * width + 2 * x + port % 2;
                    units[child].up.map_connect(move |belief| (port, *belief), Unit::belief, &mailbox);
                    unit.down.connect(Unit::advise, &mailboxes[child]);
                }
            } else {
                unit.pixels = (0..16).map(|pixel| (4 * y + pixel / 4) * side + 4 * x + pixel % 4).collect();
                camera = camera.connect(Unit::frame, &mailbox);
            }
            let (dimensions, parents) = (below.map_or(16, |_| 4 * states), usize::from(width > 1));
            let shape = Shape { states, dimensions, advice: vec![states; parents], seed: units.len() as u64 };
            unit.node = Some(Node::new(&Settings::default(), &shape));
            (unit.observation, unit.advice) = (vec![0.0; dimensions], vec![None; parents]);
            units.push(unit);
            mailboxes.push(mailbox);
        }
        (width, below) = (width / 2, Some(first));
    }
    let mut bench = SimInit::with_num_threads(1);
    let camera = camera.register(&mut bench);
    for (id, (unit, mailbox)) in units.into_iter().zip(mailboxes).enumerate() {
        bench = bench.add_model(unit, mailbox, &id.to_string());
    }
    let mut simulation = bench.init(MonotonicTime::EPOCH)?;
    for (index, frame) in film.iter().enumerate() {
        if index > 0 {
            simulation.step_until(MonotonicTime::EPOCH + PERIOD * index as u32)?;
        }
        simulation.process_event(&camera, Arc::from(&frame[..]))?;
    }
    simulation.run()?;
    Ok((simulation.time().duration_since(MonotonicTime::EPOCH) - DELAY).as_nanos() as u64)
}
