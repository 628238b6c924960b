//! Events as a file holds them.

use serde::{Deserialize, Serialize};

use super::event::{Event, Kind, Payload, TaskId};
use crate::store::Format;

pub(super) const FORMAT: Format = Format { name: "trace", magic: b"DESTINTR", version: 2 };

/// An event in a file. Its time and frame count from those of the event before, which makes them short.
#[derive(Serialize, Deserialize)]
pub(super) struct DeltaEvent(i64, TaskId, i64, u32, Kind);

/// The time and frame of the last event stored.
#[derive(Default)]
pub(super) struct DeltaCoder(u64, u64);

impl DeltaCoder {
    #[inline]
    pub fn store(&mut self, event: &Event) -> DeltaEvent {
        let Self(time, frame) = std::mem::replace(self, Self(event.time, event.frame));
        let (time, frame) = (event.time.wrapping_sub(time) as i64, event.frame.wrapping_sub(frame) as i64);
        DeltaEvent(time, event.task, frame, event.count, event.kind)
    }

    #[inline]
    pub fn load(&mut self, DeltaEvent(time, task, frame, count, kind): DeltaEvent) -> Event {
        *self = Self(self.0.wrapping_add_signed(time), self.1.wrapping_add_signed(frame));
        Event { time: self.0, task, frame: self.1, count, kind }
    }
}

impl DeltaEvent {
    /// Appends the bytes that postcard would. The frequent kinds go around it, which takes a fraction of the time.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        let &Self(time, task, frame, count, ref kind) = self;
        let zigzag = |number: i64| ((number << 1) ^ (number >> 63)) as u64;
        varints(out, [zigzag(time), task.into(), zigzag(frame), count.into()]);
        let plain =
            |payload| [Payload::Frames, Payload::Beliefs, Payload::Advice].iter().position(|&plain| plain == payload);
        match (*kind, kind.payload().and_then(plain)) {
            (Kind::Send { to, .. }, Some(payload)) => varints(out, [0, to.into(), payload as u64]),
            (Kind::Receive { from, queued, .. }, Some(payload)) => {
                varints(out, [1, from.into(), payload as u64, queued.is_some().into()]);
                queued.into_iter().for_each(|queued| varint(out, queued));
            }
            (Kind::Update { waited, took }, _) => varints(out, [2, waited, took]),
            (Kind::Advised { parent, age }, _) => varints(out, [3, parent.into(), age]),
            (Kind::Belief { believed, expected, surprise, advice_effect }, _) => {
                varints(out, [15, believed.0.into()]);
                out.extend_from_slice(&[believed.1, expected.is_some().into()]);
                if let Some((state, percent)) = expected {
                    varint(out, state.into());
                    out.push(percent);
                }
                out.extend_from_slice([surprise, advice_effect].map(f32::to_le_bytes).as_flattened());
            }
            (Kind::Advice { parent, state }, _) => varints(out, [16, parent.into(), state.into()]),
            // Appending to a vector cannot fail.
            _ => drop(postcard::to_extend(kind, out)),
        }
    }
}

#[inline(always)]
fn varints<const N: usize>(out: &mut Vec<u8>, numbers: [u64; N]) {
    if numbers.iter().all(|&number| number < 0x80) {
        out.extend_from_slice(&numbers.map(|number| number as u8));
    } else {
        numbers.into_iter().for_each(|number| varint(out, number));
    }
}

/// Appends an integer as both postcard and protobuf write it: seven bits to a byte, the lowest first.
#[inline(always)]
pub(super) fn varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_written_as_postcard_writes_them() {
        for long in (0..64).flat_map(|bits| [1 << bits, u64::MAX >> bits, (1 << bits) - 1]) {
            let short = long as u32;
            let payloads =
                [Payload::Frames, Payload::Beliefs, Payload::Advice, Payload::Command(short), Payload::Snapshot(short)];
            let messages = payloads.into_iter().flat_map(|payload| {
                let receive = |queued| Kind::Receive { from: short, payload, queued };
                [Kind::Send { to: short, payload }, receive(None), receive(Some(long))]
            });
            let others =
                [Kind::Update { waited: 1, took: long }, Kind::Advised { parent: short, age: long }, Kind::Stop];
            let (state, percent) = (long as u16, long as u8);
            let beliefs = [None, Some((!state, !percent))].map(|expected| Kind::Belief {
                believed: (state, percent),
                expected,
                surprise: 1.5,
                advice_effect: -0.1,
            });
            for kind in messages.chain(others).chain(beliefs).chain([Kind::Advice { parent: short, state }]) {
                let (stored, mut bytes) = (DeltaEvent(long as i64, short, !long as i64, short / 2, kind), Vec::new());
                stored.write(&mut bytes);
                assert_eq!(bytes, postcard::to_vec(&stored).unwrap(), "{long}, {kind:?}");
            }
        }
    }
}
