use postcard::ser_flavors::Flavor;
use serde::Serialize;

use super::{Cut, DENSE, Head, Kind, Layout, REPEATED, SPARSE, index_size};
use crate::readout::{Spot, Summary, Suspect};
use crate::runtime::{Batch, Error, Message, Plan};
use crate::topology::{NodeId, Values};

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
pub(crate) fn encode_feed(cut: &Cut, batch: &Batch, bytes: &mut Vec<u8>) {
    write_feed(cut, batch, bytes);
}

/// The number of bytes that [`encode_feed`] appends.
pub(crate) fn feed_size(cut: &Cut, batch: &Batch) -> usize {
    let mut size = 0;
    write_feed(cut, batch, &mut size);
    size
}

fn write(plan: &Plan, to: NodeId, message: &Message, out: &mut impl Sink) {
    match message {
        &Message::Up(port, ref batch) => {
            if let Some(layout) = Layout::of(plan, to, port) {
                out.value(&Kind::Up { to, port, head: head(batch) });
                write_beliefs(&layout, batch, out);
            }
        }
        &Message::Down(port, ref advice) => out.value(&(Kind::Down { to, port }, advice)),
        Message::Saved(saved) => out.value(&(Kind::Saved, saved)),
        Message::Failed(failure) => out.value(&match failure.1.clone() {
            Error::Panicked { node, row, message } => Kind::Panicked { node, row, message },
            Error::Lost { from, to, row } => Kind::Lost { from, to, row },
            _ => Kind::Stopped,
        }),
    }
}

fn head(batch: &Batch) -> Head {
    let &Batch { first, len, mode, opened, .. } = batch;
    Head { first, len, mode, opened, stamped: !batch.stamps.is_empty() }
}

fn write_stamps(batch: &Batch, out: &mut impl Sink) {
    let mut before = batch.opened;
    for index in 0..if batch.stamps.is_empty() { 0 } else { batch.len } {
        let stamp = batch.stamp(index);
        out.value(&(stamp.wrapping_sub(std::mem::replace(&mut before, stamp)) as i64));
    }
}

fn write_feed(cut: &Cut, batch: &Batch, out: &mut impl Sink) {
    let Some(feed) = &batch.feed else { return };
    let rows = (feed.offset..feed.offset + batch.len).map(|row| row * feed.frames.width);
    let runs = rows.flat_map(|row| cut.runs.iter().map(move |run| row + run.start..row + run.end));
    match &feed.frames.values {
        Values::Floats(values) => {
            out.value(&Kind::Floats(head(batch)));
            runs.for_each(|run| out.numbers(&values[run], f64::to_le_bytes));
        }
        Values::Bytes(values) => {
            out.value(&Kind::Bytes(head(batch)));
            runs.for_each(|run| out.bytes(&values[run]));
        }
    }
    write_stamps(batch, out);
}

/// After a panic, a batch's buffers can hold part of a frame beyond its length.
fn write_beliefs(&Layout { states, observed, carried }: &Layout, batch: &Batch, out: &mut impl Sink) {
    write_stamps(batch, out);
    let mut before: &[u32] = &[];
    let beliefs = bytemuck::cast_slice::<f32, u32>(&batch.beliefs).chunks(states);
    for (mark, belief) in batch.marks[..batch.len].iter().zip(beliefs) {
        out.value(&(u32::from(mark.state) << 2 | u32::from(mark.observed) << 1 | u32::from(mark.complete)));
        if !observed {
            continue;
        }
        let held = belief.iter().filter(|&&bits| bits != 0).count();
        if std::mem::replace(&mut before, belief) == belief {
            out.value(&REPEATED);
        } else if held * (index_size(states) + 4) < states * 4 {
            out.value(&(SPARSE + held));
            out.sparse(belief, held);
        } else {
            out.value(&DENSE);
            out.numbers(belief, u32::to_le_bytes);
        }
    }
    if let Some(widths) = carried {
        out.numbers(&batch.detail.beliefs[..batch.len * widths.beliefs], f32::to_le_bytes);
        out.numbers(&batch.detail.surprises[..batch.len * widths.surprises], f32::to_le_bytes);
        out.numbers(&batch.detail.forecasts[..batch.len * widths.forecasts], f64::to_le_bytes);
        (0..batch.len).for_each(|frame| write_summary(&batch.summaries[frame], batch.docket.get(frame), out));
    }
}

/// A byte of flags, the last of which say what follows. Most summaries are empty in most parts.
fn write_summary(summary: &Summary, suspects: &[Suspect], out: &mut impl Sink) {
    let &Summary { surprise, strain, judged, novelty, abnormal, onset, faulty, spot } = summary;
    let [has_surprise, has_strain, has_novelty] = [surprise, strain, novelty].map(|number| number.to_bits() != 0);
    let [has_strain, has_spot, has_suspects] =
        [has_strain || judged > 0, spot != Spot::default(), !suspects.is_empty()];
    let flags = [abnormal, onset, faulty, has_surprise, has_strain, has_novelty, has_spot, has_suspects];
    out.bytes(&[flags.iter().rfold(0, |byte, &flag| byte << 1 | u8::from(flag))]);
    out.value_if(has_surprise, &surprise);
    out.value_if(has_strain, &(strain, judged));
    out.value_if(has_novelty, &novelty);
    out.value_if(has_spot, &spot);
    out.value_if(has_suspects, &suspects);
}

/// A buffer, or a count of what would be in it.
trait Sink: Sized {
    fn bytes(&mut self, bytes: &[u8]);

    fn numbers<T: Copy, const N: usize>(&mut self, numbers: &[T], to_bytes: impl Fn(T) -> [u8; N]) {
        numbers.iter().for_each(|&number| self.bytes(&to_bytes(number)));
    }

    /// The `held` entries of a belief that are not zero, each after its index.
    fn sparse(&mut self, belief: &[u32], _held: usize) {
        for (state, bits) in belief.iter().enumerate().filter(|&(_, &bits)| bits != 0) {
            self.bytes(&state.to_le_bytes()[..index_size(belief.len())]);
            self.bytes(&bits.to_le_bytes());
        }
    }

    fn value(&mut self, value: &impl Serialize) {
        // Only a type that postcard cannot write at all would fail, and its reader would then reject the message.
        let _ = postcard::serialize_with_flavor(value, Poured(self));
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
    fn sparse(&mut self, belief: &[u32], held: usize) {
        *self += held * (index_size(belief.len()) + 4);
    }
}

/// Lets postcard write into a sink.
struct Poured<'a, S>(&'a mut S);

impl<S: Sink> Flavor for Poured<'_, S> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.bytes(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
