//! What a node computes for a batch of frames.

use serde::{Deserialize, Serialize};

use super::report::RawFinding;
use super::summary::Summary;
use crate::model::State;
use crate::stream::LocalTime;

/// A node's results at consecutive frames.
#[derive(Debug, Default)]
pub(crate) struct NodeOutput {
    pub marks: Vec<Mark>,
    /// The messages of the frames that were observed, end to end.
    pub messages: Vec<f32>,
    /// The time of each frame, if this node or one above it reads times.
    pub times: Vec<Option<LocalTime>>,
    pub summaries: Vec<Summary>,
    /// In the order of their frames.
    pub findings: Vec<RawFinding>,
    pub detail: Detail,
}

/// One frame of an output.
pub(crate) type OutputAt<'a> = (&'a NodeOutput, usize);

impl NodeOutput {
    /// The message of `len` numbers at one frame, unless that was not observed.
    #[inline(always)]
    pub fn message(&self, frame: usize, len: usize) -> Option<&[f32]> {
        let mark = self.marks[frame];
        mark.observed.then(|| &self.messages[mark.start as usize..][..len])
    }

    /// The findings of some frames.
    #[inline]
    pub fn findings(&self, frames: std::ops::Range<usize>) -> &[RawFinding] {
        if self.findings.is_empty() {
            return &[];
        }
        let before = |frame| self.findings.partition_point(|found| (found.frame as usize) < frame);
        &self.findings[before(frames.start)..before(frames.end)]
    }

    /// Empties the output and keeps its buffers.
    pub fn clear(&mut self) {
        self.marks.clear();
        self.messages.clear();
        self.times.clear();
        self.summaries.clear();
        self.findings.clear();
        self.detail.clear();
    }
}

/// A node's state at one frame.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    pub state: State,
    /// Only an observed frame has a message, since a belief that rests on no observation is no evidence for a parent.
    pub observed: bool,
    /// Nothing below was lost or late.
    pub complete: bool,
    /// Where the message starts.
    pub start: u32,
}

/// What the nodes of a subtree send to the collector on request, frame by frame and within a frame by id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Detail {
    pub beliefs: Vec<f32>,
    pub surprises: Vec<f32>,
    pub forecasts: Vec<f64>,
}

/// The lengths of one frame's [`Detail`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Widths {
    pub beliefs: usize,
    pub surprises: usize,
    pub forecasts: usize,
}

impl Detail {
    pub fn clear(&mut self) {
        self.beliefs.clear();
        self.surprises.clear();
        self.forecasts.clear();
    }

    /// Appends a child's detail for one frame, or NaN in its place.
    #[inline]
    pub fn carry(&mut self, entry: Option<OutputAt<'_>>, widths: Widths) {
        fn append<T: Copy>(to: &mut Vec<T>, from: Option<(&Vec<T>, usize)>, width: usize, lost: T) {
            match from {
                Some((from, index)) => to.extend_from_slice(&from[index * width..][..width]),
                None => to.resize(to.len() + width, lost),
            }
        }
        if widths != Widths::default() {
            let from = entry.map(|(output, index)| (&output.detail, index));
            append(&mut self.beliefs, from.map(|(d, index)| (&d.beliefs, index)), widths.beliefs, f32::NAN);
            append(&mut self.surprises, from.map(|(d, index)| (&d.surprises, index)), widths.surprises, f32::NAN);
            append(&mut self.forecasts, from.map(|(d, index)| (&d.forecasts, index)), widths.forecasts, f64::NAN);
        }
    }
}
