use std::fmt;
use std::sync::Arc;

use ndarray::ArrayView1;

use super::Plan;
use super::message::Detail;
use crate::model::State;
use crate::readout::{Suspect, Suspects};
use crate::topology::{Frames, Graph, NodeId, Time};

/// What the network made of one frame. Two outcomes are equal if all their numbers have the same bits.
#[derive(Clone)]
pub struct Outcome {
    /// The frame's position in the stream, from 0. It counts on after a checkpoint.
    pub row: u64,
    /// The frame's time, if it had one.
    pub time: Option<Time>,
    /// The network's surprise, in nats. NaN if nothing of the frame reached the top in time.
    pub surprise: f32,
    /// How abnormal the stream is now. It stays high while a fault lasts. NaN where `surprise` is, or all channels are stale.
    pub score: f32,
    /// Whether something new begins here.
    pub alarm: bool,
    /// Whether warm-up is over. There are no alarms before.
    pub warm: bool,
    /// False if, under the free schedule, some part of the network missed this frame.
    pub complete: bool,
    /// The root's most probable state: the regime.
    pub state: State,
    /// The predicted class, once the network has seen labels.
    pub label: Option<Arc<str>>,
    /// The probability of that class.
    pub confidence: Option<f32>,
    pub(super) suspects: Suspects,
    pub(super) stale: Option<Arc<[usize]>>,
    pub(super) frame: Option<(Arc<Frames>, usize)>,
    pub(super) detail: Detail,
    pub(super) plan: Arc<Plan>,
}

/// A channel behind a score.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cause<'a> {
    /// The channel's name or, in an image, the name of the leaf that covers the region.
    pub channel: &'a str,
    /// The node that was surprised.
    pub node: &'a str,
    /// How much it adds to the score.
    pub contribution: f32,
    /// The channel's value.
    pub observed: f64,
    /// The value that the node expected.
    pub expected: f64,
    /// Whether the value itself was unfamiliar. If not, only its timing was: it did not fit what came before, or what the
    /// other channels did.
    pub unfamiliar: bool,
}

impl Outcome {
    /// The channels that add most to the score, strongest first.
    pub fn causes(&self) -> Vec<Cause<'_>> {
        self.ranked_causes().collect()
    }

    /// The channel that adds most to the score.
    pub fn cause(&self) -> Option<Cause<'_>> {
        self.ranked_causes().next()
    }

    fn ranked_causes(&self) -> impl Iterator<Item = Cause<'_>> {
        self.suspects.named().iter().map(|suspect| {
            let node = self.plan.name(suspect.node as usize);
            let channel = self.plan.channel_name(suspect.channel as usize).unwrap_or(node);
            let Suspect { contribution, observed, expected, unfamiliar, .. } = *suspect;
            Cause { channel, node, contribution, observed, expected, unfamiliar }
        })
    }

    /// The channels that have fallen silent, apart from those that are paused.
    pub fn stale(&self) -> impl Iterator<Item = &str> {
        self.stale.iter().flat_map(|stale| stale.iter()).filter_map(|&channel| self.plan.channel_name(channel))
    }

    /// Whether a low score can be trusted: warm-up is over, all of the network saw the frame, and no channel is stale.
    pub fn is_trustworthy(&self) -> bool {
        self.warm && self.complete && self.stale.is_none()
    }

    /// The expected value of each channel in the next frame, in the order of the input. Empty unless asked for.
    pub fn forecast(&self) -> ArrayView1<'_, f64> {
        ArrayView1::from(&self.detail.forecasts)
    }

    /// The beliefs of all nodes side by side, in the order of the [`graph`](Self::graph). Empty unless asked for.
    pub fn beliefs(&self) -> ArrayView1<'_, f32> {
        ArrayView1::from(&self.detail.beliefs)
    }

    /// The belief of one node, if beliefs were asked for.
    pub fn belief(&self, node: NodeId) -> Option<ArrayView1<'_, f32>> {
        let states = self.graph().nodes().get(node)?.model.states;
        let start = self.plan.widths(0..node).beliefs;
        self.detail.beliefs.get(start..start + states).map(ArrayView1::from)
    }

    /// One value of the frame, if [`Config::details`](super::Config::details) is on. NaN where it was missing.
    pub fn value(&self, column: usize) -> f64 {
        self.frame.as_ref().map_or(f64::NAN, |(frames, row)| frames.value(*row, column))
    }

    /// The surprise of each node, if beliefs or details were asked for.
    pub fn surprises(&self) -> ArrayView1<'_, f32> {
        ArrayView1::from(&self.detail.surprises)
    }

    /// The network that gave this result.
    pub fn graph(&self) -> &Graph {
        &self.plan.graph
    }
}

impl PartialEq for Outcome {
    fn eq(&self, other: &Self) -> bool {
        let plain = |outcome: &Self| {
            let Self { row, time, alarm, warm, complete, state, .. } = *outcome;
            let numbers = postcard::to_stdvec(&(outcome.surprise, outcome.score, outcome.confidence, outcome.suspects));
            (row, time, alarm, warm, complete, state, numbers, postcard::to_stdvec(&outcome.detail))
        };
        plain(self) == plain(other) && self.label == other.label && self.stale == other.stale
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Outcome")
            .field("row", &self.row)
            .field("time", &self.time)
            .field("surprise", &self.surprise)
            .field("score", &self.score)
            .field("alarm", &self.alarm)
            .field("state", &self.state)
            .field("label", &self.label)
            .field("cause", &self.cause())
            .finish_non_exhaustive()
    }
}
