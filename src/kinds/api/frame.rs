use super::output::OutputAt;
use super::report::Conditions;
use crate::stream::{LocalTime, Time};

/// One frame, as a node sees it.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub(crate) row: u64,
    pub(crate) time: Option<LocalTime>,
    pub(crate) conditions: &'a Conditions<'a>,
    pub(crate) values: &'a [f64],
    /// The port and the message length of each child that is read.
    pub(crate) children: &'a [(usize, usize)],
    pub(crate) ports: &'a [Option<OutputAt<'a>>],
    /// How far this frame is ahead of those that `ports` point at.
    pub(crate) ahead: usize,
}

impl<'a> Frame<'a> {
    /// The frame's position in the stream.
    #[inline(always)]
    pub fn row(&self) -> u64 {
        self.row
    }

    /// The frame's time, if it has one and the node [reads times](super::Layout::reads_time).
    #[inline(always)]
    pub fn time(&self) -> Option<Time> {
        self.time.map(|local| local.time)
    }

    /// The same on the clock of the place, in whole seconds.
    #[inline(always)]
    pub fn local_seconds(&self) -> Option<i64> {
        self.time.map(|LocalTime { time, offset }| time.0.div_euclid(1_000_000_000) + i64::from(offset))
    }

    /// The value of each of a leaf's channels, or NaN where it is missing.
    #[inline(always)]
    pub fn values(&self) -> &'a [f64] {
        self.values
    }

    /// The message of the `child`th of [`Inputs::children`](super::Inputs::children). `None` if that child observed nothing
    /// at this frame, or its message was lost.
    #[inline(always)]
    pub fn message(&self, child: usize) -> Option<&'a [f32]> {
        let (port, len) = self.children[child];
        let (output, index) = self.ports[port]?;
        output.message(index + self.ahead, len)
    }

    /// Each child's message, and its place among the messages side by side.
    #[inline(always)]
    pub fn messages(&self) -> impl Iterator<Item = (std::ops::Range<usize>, Option<&'a [f32]>)> {
        let mut end = 0;
        self.children.iter().enumerate().map(
            #[inline(always)]
            move |(child, &(_, len))| {
                end += len;
                (end - len..end, self.message(child))
            },
        )
    }
}
