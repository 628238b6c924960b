//! The simulator beside nexosim, and on very large networks.

use std::time::Duration;

use destin::sim::{Scenario, Simulation};
use destin::topology::Grid;
use destin::{Frames, Network};

use crate::measure::{header, round, seconds};
use crate::{Result, data};

pub const PERIOD: Duration = Duration::from_micros(10);
pub const DELAY: Duration = Duration::from_micros(1);

/// A quad tree over a film. Every node has a host of its own and every edge a delay, and each message holds one frame.
struct Tree {
    simulation: Simulation,
    scenario: Scenario,
}

impl Tree {
    fn new(side: usize, states: usize, film: &[Vec<u8>]) -> Result<Self> {
        let mut grid = Grid::default();
        (grid.patch, grid.states) = (vec![4], vec![states]);
        let network = Network::grid(side, side, 1).configure(|config| config.grid = Some(grid));
        let scenario = format!(
            "rate = '{}Hz'\nlag = 1\nhosts.h = {{ nodes = ['all'], each = 'node' }}\n\
             links = [{{ between = ['h', 'h'], latency = '{}ns' }}]",
            1_000_000_000 / PERIOD.as_nanos(),
            DELAY.as_nanos(),
        );
        let simulation = Simulation::new(network, [Frames::bytes(side * side, film.concat())]);
        Ok(Self { simulation, scenario: scenario.parse()? })
    }

    /// The report of a run, and the seconds that it took.
    fn run(&self) -> Result<(destin::sim::Report, f64)> {
        let mut report = None;
        let elapsed = seconds(|| Ok(report.replace(self.simulation.run(&self.scenario)?.report)))?;
        Ok((report.ok_or("no report")?, elapsed))
    }
}

/// Both run the same `Node` updates. With one state a node there is next to no work, and the messages are all the cost.
pub fn against_nexosim() -> Result {
    header(&["nodes", "states", "destin, messages/s", "nexosim, messages/s", "ratio", "target"]);
    for (side, states) in [(32, 32), (128, 32), (32, 1), (128, 1)] {
        let leaves = side * side / 16;
        let (nodes, film) = ((4 * leaves - 1) / 3, data::film(side).take(200_000 / leaves).collect::<Vec<_>>());
        let tree = Tree::new(side, states, &film)?;
        let end = tree.run()?.0.duration_ns;
        let mut theirs = || {
            let mut found = 0;
            let elapsed = seconds(|| {
                found = crate::peer_simulator::run(side, states, &film).map_err(|error| error.to_string())?;
                Ok(())
            })?;
            if found == end { Ok(elapsed) } else { Err(format!("nexosim ends at {found} ns, not {end}").into()) }
        };
        let times = crate::measure::side_by_side([&mut || Ok(tree.run()?.1), &mut theirs])?;
        // For each frame: one to each leaf, and a belief and a piece of advice on each edge.
        let [ours, theirs] = times.map(|time| (film.len() * (leaves + 2 * (nodes - 1))) as f64 / time);
        println!("| {nodes} | {states} | {} | {} | {:.2} | 2 |", round(ours), round(theirs), ours / theirs);
    }
    Ok(())
}

/// Building the network is part of each time, so the cost of a message is the difference between two lengths of run.
pub fn scale() -> Result {
    header(&["nodes", "messages", "seconds", "ns for each further message"]);
    for side in [128, 512, 1096] {
        let mut before = None;
        for messages in [2_000_000, 4_000_000, 8_000_000] {
            let film: Vec<_> = data::film(side).take(messages / (side * side * 11 / 48)).collect();
            let (report, elapsed) = Tree::new(side, 4, &film)?.run()?;
            let now = (report.messages as f64, elapsed);
            let further =
                before.replace(now).map_or(String::new(), |then| round((now.1 - then.1) * 1e9 / (now.0 - then.0)));
            println!("| {} | {} | {} | {further} |", report.nodes, round(now.0), round(elapsed));
        }
    }
    Ok(())
}
