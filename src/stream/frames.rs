use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::error::FrameError;
use super::time::{LocalTime, Time};

/// Pixels stay bytes up to the leaves, since video would otherwise take eight times the memory and bandwidth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Values {
    Floats(Vec<f64>),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Bytes(values) => values.len(),
        }
    }
}

/// Consecutive frames, each with one value per channel. A value that is not finite is missing.
///
/// An array, slice or vector converts into one frame, and a two-dimensional ndarray view into one frame per row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frames {
    pub(crate) width: usize,
    pub(crate) values: Values,
    pub(crate) times: Vec<Option<Time>>,
    /// Empty if all are zero.
    pub(crate) offsets: Vec<i32>,
    pub(crate) labels: Vec<Option<Arc<str>>>,
    pub(crate) stamps: Vec<Arc<str>>,
    /// Beliefs are reset every this many frames, or never for 0.
    pub(crate) episode: usize,
}

impl Frames {
    /// Frames of `width` values each, one after another.
    pub fn new(width: usize, values: Vec<f64>) -> Self {
        Self::of(width, Values::Floats(values))
    }

    /// Images of `width` bytes each, one after another.
    pub fn bytes(width: usize, values: Vec<u8>) -> Self {
        Self::of(width, Values::Bytes(values))
    }

    pub(crate) fn of(width: usize, values: Values) -> Self {
        Self {
            width,
            values,
            times: Vec::new(),
            offsets: Vec::new(),
            labels: Vec::new(),
            stamps: Vec::new(),
            episode: 0,
        }
    }

    /// Gives each frame a time, which its result repeats. A long gap between two times resets beliefs.
    pub fn times(mut self, times: impl IntoIterator<Item: Into<Option<Time>>>) -> Self {
        self.times = times.into_iter().map(Into::into).collect();
        self
    }

    /// Gives each frame the seconds by which its local time is ahead of its [time](Self::times), so that what is usual at an
    /// hour of the day follows the clocks when they change.
    pub fn offsets(mut self, offsets: impl IntoIterator<Item = i32>) -> Self {
        self.offsets = offsets.into_iter().collect();
        self
    }

    /// Gives each frame its time as the source spelled it, for [`Replay::stamp`](crate::Replay::stamp) to repeat.
    pub fn stamps(mut self, stamps: impl IntoIterator<Item: Into<Arc<str>>>) -> Self {
        self.stamps = stamps.into_iter().map(Into::into).collect();
        self
    }

    /// Gives each frame its class, or `None` where that is unknown.
    pub fn labels(mut self, labels: impl IntoIterator<Item = Option<impl Into<Arc<str>>>>) -> Self {
        self.labels = labels.into_iter().map(|label| label.map(Into::into)).collect();
        self
    }

    /// Resets beliefs before the first frame and again every `length` frames, without draining the network.
    pub fn episodes(mut self, length: usize) -> Self {
        self.episode = length;
        self
    }

    /// The number of frames.
    pub fn len(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    /// Whether there is no frame.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The time of one frame, if it has one.
    pub fn time(&self, row: usize) -> Option<Time> {
        self.times.get(row).copied().flatten()
    }

    pub(crate) fn local_time(&self, row: usize) -> Option<LocalTime> {
        Some(LocalTime { time: self.time(row)?, offset: self.offset(row) })
    }

    /// The [offset](Self::offsets) of one frame.
    #[doc(hidden)]
    pub fn offset(&self, row: usize) -> i32 {
        self.offsets.get(row).copied().unwrap_or(0)
    }

    /// Whether any value of a row that exists is present.
    pub(crate) fn has_value(&self, row: usize) -> bool {
        (0..self.width).any(|column| !self.cell(row, column as u32).is_nan())
    }

    /// One value, or NaN where it is missing or out of range.
    pub fn value(&self, row: usize, column: usize) -> f64 {
        if row < self.len() { self.cell(row, column.try_into().unwrap_or(u32::MAX)) } else { f64::NAN }
    }

    /// The values of a row that exists, as they were given.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> Cow<'_, [f64]> {
        let cells = row * self.width..(row + 1) * self.width;
        match &self.values {
            Values::Floats(values) => Cow::Borrowed(&values[cells]),
            Values::Bytes(values) => values[cells].iter().map(|&byte| f64::from(byte)).collect(),
        }
    }

    /// One value of a row that exists.
    #[inline(always)]
    fn cell(&self, row: usize, column: u32) -> f64 {
        let mut value = [f64::NAN];
        self.gather(row, &[column], &mut value);
        value[0]
    }

    /// Copies some columns of a row, with NaN for each value that is missing or beyond the width.
    #[inline(always)]
    pub(crate) fn gather(&self, row: usize, columns: &[u32], into: &mut [f64]) {
        let (cells, wanted) = (row * self.width..(row + 1) * self.width, into.iter_mut().zip(columns));
        match &self.values {
            Values::Floats(values) => {
                let row = &values[cells];
                for (value, &column) in wanted {
                    *value = row.get(column as usize).copied().filter(|value| value.is_finite()).unwrap_or(f64::NAN);
                }
            }
            Values::Bytes(values) => {
                let row = &values[cells];
                for (value, &column) in wanted {
                    *value = row.get(column as usize).map_or(f64::NAN, |&byte| byte.into());
                }
            }
        }
    }

    /// A copy of some rows.
    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let mut copy = Self::new(self.width, Vec::new());
        copy.join(self, rows);
        copy
    }

    /// A copy of some rows in which the `hidden` columns are missing.
    pub(crate) fn without(&self, rows: Range<usize>, hidden: impl Iterator<Item = usize>) -> Self {
        let copy = self.slice(rows);
        let mut values = match copy.values {
            Values::Floats(values) => values,
            Values::Bytes(values) => values.into_iter().map(f64::from).collect(),
        };
        for column in hidden.filter(|&column| column < self.width) {
            values.iter_mut().skip(column).step_by(self.width).for_each(|value| *value = f64::NAN);
        }
        Self { values: Values::Floats(values), ..copy }
    }

    /// Whether rows of the two can be [joined](Self::join).
    pub(crate) fn goes_with(&self, other: &Self) -> bool {
        let kind = |frames: &Self| {
            let columns = [
                frames.times.is_empty(),
                frames.offsets.is_empty(),
                frames.stamps.is_empty(),
                frames.labels.is_empty(),
            ];
            (std::mem::discriminant(&frames.values), frames.width, columns)
        };
        kind(self) == kind(other) && self.episode == 0 && other.episode == 0
    }

    /// Adds some rows of frames that go with these, or of any frames if these are empty.
    pub(crate) fn join(&mut self, other: &Self, rows: Range<usize>) {
        let cells = rows.start * other.width..rows.end * other.width;
        match (&mut self.values, &other.values) {
            (Values::Bytes(ours), Values::Bytes(more)) => ours.extend_from_slice(&more[cells]),
            (Values::Floats(ours), Values::Floats(more)) => ours.extend_from_slice(&more[cells]),
            (ours, Values::Bytes(more)) => *ours = Values::Bytes(more[cells].to_vec()),
            (ours, Values::Floats(more)) => *ours = Values::Floats(more[cells].to_vec()),
        }
        self.times.extend_from_slice(other.times.get(rows.clone()).unwrap_or_default());
        self.offsets.extend_from_slice(other.offsets.get(rows.clone()).unwrap_or_default());
        self.stamps.extend_from_slice(other.stamps.get(rows.clone()).unwrap_or_default());
        self.labels.extend_from_slice(other.labels.get(rows).unwrap_or_default());
    }

    pub(crate) fn check(&self, width: usize) -> Result<(), FrameError> {
        if self.width != width {
            return Err(FrameError::Width { found: self.width, expected: width });
        }
        let rows = self.len();
        let lengths = [("values", self.values.len(), rows * width), ("times", self.times.len(), rows)];
        match lengths
            .into_iter()
            .chain([("offsets", self.offsets.len(), rows), ("labels", self.labels.len(), rows)])
            .find(|&(_, n, fit)| n != 0 && n != fit)
        {
            Some((what, found, _)) => Err(FrameError::Length { what, found, rows }),
            None => Ok(()),
        }
    }
}

impl From<Vec<f64>> for Frames {
    fn from(frame: Vec<f64>) -> Self {
        Self::new(frame.len(), frame)
    }
}

impl From<&[f64]> for Frames {
    fn from(frame: &[f64]) -> Self {
        frame.to_vec().into()
    }
}

impl<const N: usize> From<[f64; N]> for Frames {
    fn from(frame: [f64; N]) -> Self {
        frame.to_vec().into()
    }
}

impl From<ArrayView1<'_, f64>> for Frames {
    fn from(frame: ArrayView1<'_, f64>) -> Self {
        frame.to_vec().into()
    }
}

impl From<ArrayView2<'_, f64>> for Frames {
    fn from(rows: ArrayView2<'_, f64>) -> Self {
        Self::new(rows.ncols(), rows.as_slice().map_or_else(|| rows.iter().copied().collect(), <[f64]>::to_vec))
    }
}

impl From<ArrayView2<'_, u8>> for Frames {
    fn from(rows: ArrayView2<'_, u8>) -> Self {
        Self::bytes(rows.ncols(), rows.as_slice().map_or_else(|| rows.iter().copied().collect(), <[u8]>::to_vec))
    }
}
