use std::convert::Infallible;

use postcard::ser_flavors::Flavor;
use serde::Serialize;

use super::columns::ColumnSubset;
use super::layout::{DENSE, EdgeLayout, Head, REPEATED, SPARSE, Tag, index_size, pack_flags};
use crate::error::Error;
use crate::graph::NodeId;
use crate::kinds::{Finding, Mark, RawFinding, Summary, WorstPatch};
use crate::runtime::plan::Plan;
use crate::runtime::protocol::{Batch, Message, Mode};
use crate::stream::Values;

/// Appends a message from a node. The source's batches go through [`encode_feed`].
pub(crate) fn encode(plan: &Plan, to: NodeId, message: &Message, bytes: &mut Vec<u8>) {
    write(plan, to, message, bytes);
}

/// The number of bytes that [`encode`] appends.
pub(crate) fn size(plan: &Plan, to: NodeId, message: &Message) -> usize {
    let mut size = 0;
    write(plan, to, message, &mut size);
    size
}

/// Appends a batch from the source, for all the leaves of one host.
pub(crate) fn encode_feed(cut: &ColumnSubset, batch: &Batch, bytes: &mut Vec<u8>) {
    write_feed(cut, batch, bytes);
}

/// The number of bytes that [`encode_feed`] appends.
pub(crate) fn feed_size(cut: &ColumnSubset, batch: &Batch) -> usize {
    let mut size = 0;
    write_feed(cut, batch, &mut size);
    size
}

/// How many of those bytes the frames would add to a batch that is sent anyway.
pub(crate) fn readings_size(cut: &ColumnSubset, batch: &Batch) -> usize {
    let mut size = 0;
    write_readings(cut, batch, &mut size);
    size
}

fn write(plan: &Plan, to: NodeId, message: &Message, out: &mut impl Sink) {
    match message {
        &Message::Up(port, ref batch) => {
            if let Some(layout) = EdgeLayout::of(plan, to, port) {
                // The collector takes its deadlines from the source's batches.
                let head = head(batch, plan.is_free() && to != plan.collector());
                out.value(&Tag::Up { to, port, head });
                write_output(&layout, batch, out);
            }
        }
        &Message::Down(port, ref advice) => out.value(&(Tag::Down { to, port }, advice)),
        Message::Saved(saved) => out.value(&(Tag::Saved, saved)),
        Message::Failed(failure) => out.value(&match failure.1.clone() {
            Error::Panicked { node, row, message } => Tag::Panicked { node, row, message },
            Error::Lost { from, to, row } => Tag::Lost { from, to, row },
            _ => Tag::Stopped,
        }),
    }
}

/// Only a task that `has_deadlines` by this batch needs its stamps.
fn head(batch: &Batch, has_deadlines: bool) -> Head {
    let (&Batch { first, len, mode, .. }, opened) = (batch, if has_deadlines { batch.opened } else { 0 });
    let since_opened = |index: usize| batch.stamp(index).wrapping_sub(opened) as i64;
    let stamps = (has_deadlines && !batch.stamps.is_empty()).then(|| [0, len.saturating_sub(1)].map(since_opened));
    Head { first, len, mode: Some(mode).filter(|&mode| mode != Mode::default()), opened, stamps }
}

fn write_feed(cut: &ColumnSubset, batch: &Batch, out: &mut impl Sink) {
    let Some(feed) = &batch.feed else { return };
    let head = head(batch, cut.has_deadlines);
    out.value(&if matches!(feed.frames.values, Values::Bytes(_)) { Tag::Bytes(head) } else { Tag::Floats(head) });
    write_readings(cut, batch, out);
}

fn write_readings(cut: &ColumnSubset, batch: &Batch, out: &mut impl Sink) {
    let Some(feed) = &batch.feed else { return };
    let rows = (feed.offset..feed.offset + batch.len).map(|row| row * feed.frames.width);
    let runs = rows.flat_map(|row| cut.runs.iter().map(move |run| row + run.start..row + run.end));
    match &feed.frames.values {
        Values::Floats(values) => runs.for_each(|run| out.numbers(&values[run], f64::to_le_bytes)),
        Values::Bytes(values) => runs.for_each(|run| out.bytes(&values[run])),
    }
    if cut.timed {
        write_times(batch, out);
    }
}

fn write_times(batch: &Batch, out: &mut impl Sink) {
    (0..batch.len).for_each(|index| out.value(&batch.time(index)));
}

/// After a panic, a batch's buffers can hold part of a frame beyond its length.
fn write_output(layout: &EdgeLayout, batch: &Batch, out: &mut impl Sink) {
    let (&EdgeLayout { width, has_states, timed, observed, carried, .. }, marks) =
        (layout, &batch.output.marks[..batch.len]);
    if timed {
        write_times(batch, out);
    }
    let bits = |mark: &Mark| {
        let told = if has_states { usize::from(mark.state) << 1 | usize::from(mark.observed && observed) } else { 0 };
        told << 1 | usize::from(mark.complete)
    };
    marks.chunk_by(|one, next| bits(one) == bits(next)).for_each(|run| out.run(bits(&run[0]), run.len()));
    let mut before: &[u32] = &[];
    for frame in 0..batch.len {
        let Some(message) = observed.then(|| batch.output.message(frame, width)).flatten() else { continue };
        let message: &[u32] = bytemuck::cast_slice(message);
        let held = message.iter().filter(|&&bits| bits != 0).count();
        if std::mem::replace(&mut before, message) == message {
            out.value(&REPEATED);
        } else if held * (index_size(width) + 4) < width * 4 {
            out.value(&(SPARSE + held));
            out.sparse(message, held);
        } else {
            out.value(&DENSE);
            out.numbers(message, u32::to_le_bytes);
        }
    }
    if let Some(widths) = carried {
        out.numbers(&batch.output.detail.beliefs[..batch.len * widths.beliefs], f32::to_le_bytes);
        out.numbers(&batch.output.detail.surprises[..batch.len * widths.surprises], f32::to_le_bytes);
        out.numbers(&batch.output.detail.forecasts[..batch.len * widths.forecasts], f64::to_le_bytes);
        let mut frame = 0;
        while let Some(summary) = batch.output.summaries[..batch.len].get(frame) {
            let findings = |frame: usize| batch.output.findings(frame..frame + 1);
            let repeats = |&next: &usize| batch.output.summaries[next] == *summary && findings(next).is_empty();
            let count = 1 + (frame + 1..batch.len).take_while(repeats).count();
            write_summary(summary, findings(frame), count, out);
            frame += count;
        }
    }
}

/// The number of findings above three flags, which say what else follows. Most summaries are empty in most parts.
/// The summary holds for `count` frames, and the findings for the first of them.
fn write_summary(
    &Summary { surprise, score, worst_patch }: &Summary,
    findings: &[RawFinding],
    count: usize,
    out: &mut impl Sink,
) {
    let flags @ [has_surprise, has_score, has_patch] =
        [surprise.to_bits() != 0, score.to_bits() != 0, worst_patch != WorstPatch::default()];
    out.run(pack_flags(findings.len(), flags), count);
    out.value_if(has_surprise, &surprise);
    out.value_if(has_score, &score);
    out.value_if(has_patch, &worst_patch);
    findings.iter().for_each(|found| write_finding(found, score, out));
}

/// Most findings are those of a tower, which expects no value and contributes the whole `score` of its summary.
fn write_finding(
    &RawFinding { node, channel, contribution, ratio, finding, .. }: &RawFinding,
    score: f32,
    out: &mut impl Sink,
) {
    let Finding { aspect, persistence, expected, unfamiliar } = finding;
    let flags @ [is_part, expects, _] =
        [contribution.to_bits() != score.to_bits(), expected.to_bits() != f64::NAN.to_bits(), unfamiliar];
    out.value(&(pack_flags(0, flags), node, channel, ratio, aspect, persistence));
    out.value_if(is_part, &contribution);
    out.value_if(expects, &expected);
}

/// A buffer, or a count of what would be in it.
trait Sink: Sized {
    fn bytes(&mut self, bytes: &[u8]);

    fn numbers<T: Copy, const N: usize>(&mut self, numbers: &[T], to_bytes: impl Fn(T) -> [u8; N]) {
        numbers.iter().for_each(|&number| self.bytes(&to_bytes(number)));
    }

    /// The `held` entries of a message that are not zero, each after its index.
    fn sparse(&mut self, message: &[u32], _held: usize) {
        for (state, bits) in message.iter().enumerate().filter(|&(_, &bits)| bits != 0) {
            self.bytes(&state.to_le_bytes()[..index_size(message.len())]);
            self.bytes(&bits.to_le_bytes());
        }
    }

    fn value(&mut self, value: &impl Serialize) {
        // Only a type that postcard cannot write at all would fail, and its reader would then reject the message.
        let _ = postcard::serialize_with_flavor(value, SinkFlavor(self));
    }

    /// Some bits, and the number of frames for which they hold unless that is 1.
    fn run(&mut self, bits: usize, count: usize) {
        self.value(&(bits << 1 | usize::from(count > 1)));
        self.value_if(count > 1, &count);
    }

    fn value_if(&mut self, wanted: bool, value: &impl Serialize) {
        if wanted {
            self.value(value);
        }
    }
}

impl Sink for Vec<u8> {
    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    fn numbers<T: Copy, const N: usize>(&mut self, numbers: &[T], to_bytes: impl Fn(T) -> [u8; N]) {
        self.extend(numbers.iter().flat_map(|&number| to_bytes(number)));
    }
}

impl Sink for usize {
    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        *self += bytes.len();
    }

    #[inline]
    fn sparse(&mut self, message: &[u32], held: usize) {
        *self += held * (index_size(message.len()) + 4);
    }
}

/// Lets postcard write into a sink.
struct SinkFlavor<'a, S>(&'a mut S);

impl<S: Sink> Flavor for SinkFlavor<'_, S> {
    type Output = ();
    type PushError = Infallible;
    type FinalizeError = Infallible;

    #[inline]
    fn try_push(&mut self, byte: u8) -> Result<(), Infallible> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> Result<(), Infallible> {
        self.0.bytes(bytes);
        Ok(())
    }

    fn finalize(self) -> Result<(), Infallible> {
        Ok(())
    }
}
