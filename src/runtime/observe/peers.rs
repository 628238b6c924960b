use crate::graph::NodeId;
use crate::runtime::plan::Plan;
use crate::trace::TaskId;

/// For each task, the sender on each of its ports and then its parents.
///
/// The graph knows this too, but in a large network each look at it misses the cache several times.
pub(super) struct Peers {
    tasks: Vec<TaskId>,
    starts: Vec<(u32, u32)>,
}

impl Peers {
    pub fn new(plan: &Plan) -> Self {
        let (mut tasks, mut starts) = (Vec::new(), Vec::new());
        for address in 0..=plan.collector() {
            let senders = tasks.len() as u32;
            tasks.extend(plan.below(address).map(|sender| sender as TaskId));
            starts.push((senders, tasks.len() as u32));
            if address < plan.collector() {
                tasks.extend(plan.graph.parents(address).iter().map(|parent| parent.node as TaskId));
            }
        }
        Self { tasks, starts }
    }

    /// The positions of a task's first sender and first parent.
    pub fn starts(&self, address: NodeId) -> (u32, u32) {
        self.starts[address]
    }

    #[inline]
    pub fn get(&self, position: u32) -> TaskId {
        self.tasks[position as usize]
    }
}
