use serde::{Deserialize, Serialize};

use super::event::TaskId;
use crate::stream::Time;

/// What a trace says about its run before the first event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Header {
    /// The nodes by id, then the output, then the input.
    pub tasks: Vec<Task>,
    /// The names of the channels. Images have none.
    pub(crate) channels: Vec<String>,
    /// Under the exact schedule, the age of all advice in frames. `None` under the free schedule.
    pub(crate) lag: Option<u64>,
    /// Whether times are virtual.
    pub(crate) simulated: bool,
    /// Only the frames whose number is a multiple of this are sure to be traced.
    pub(crate) sample: u64,
    /// When a live run began. From format 2 on, it follows the rest of the header.
    #[serde(skip)]
    pub(crate) started: Option<Time>,
}

/// A node, the input or the output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Task {
    /// The node's name, `input` or `output`.
    pub name: String,
    /// A node's height, from 0 for a leaf.
    pub layer: Option<u32>,
    /// Where it ran, if the run had several hosts.
    pub host: Option<String>,
}

impl Header {
    /// The task that turns the roots' beliefs into results.
    pub fn output(&self) -> TaskId {
        self.input() - 1
    }

    /// The task that numbers the frames and sends them to the leaves.
    pub fn input(&self) -> TaskId {
        self.tasks.len() as TaskId - 1
    }

    /// The name of a task that occurs in this trace.
    pub fn name(&self, task: TaskId) -> &str {
        &self.tasks[task as usize].name
    }

    /// Where a task ran, if the run had several hosts.
    pub(crate) fn host(&self, task: TaskId) -> Option<&str> {
        self.tasks[task as usize].host.as_deref()
    }

    /// The name of a channel. One that has none, as in an image, goes by that of the `node` that reads it.
    pub(crate) fn channel(&self, channel: u32, node: TaskId) -> &str {
        self.channels.get(channel as usize).map_or(self.name(node), String::as_str)
    }

    /// When a message arrived that was `sent` and `received` at these times and `queued` as its receiver says.
    ///
    /// Within a process, sending is arriving. Between hosts that do not measure the queue, all time counts as the link's.
    pub(crate) fn arrival(&self, from: TaskId, to: TaskId, sent: u64, received: u64, queued: Option<u64>) -> u64 {
        match queued {
            Some(queued) => received.saturating_sub(queued),
            None if self.tasks[from as usize].host == self.tasks[to as usize].host => sent,
            None => received,
        }
        .max(sent)
    }
}
