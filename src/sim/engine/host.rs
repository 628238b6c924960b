use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::runtime::Nanos;
use crate::scenario::{Energy, Host};

const BILLION: i128 = 1_000_000_000;

/// A machine: cores that its nodes take in turn, and a clock.
pub(crate) struct HostState {
    pub clock: Clock,
    /// The time of one node for one frame.
    pub update: Nanos,
    pub cores: usize,
    pub hold: Nanos,
    /// When each core that has had work is free again.
    free_at: BinaryHeap<Reverse<Nanos>>,
    /// While it is slow, work that starts takes longer by the factor.
    pub slow: Vec<(Range<Nanos>, f64)>,
    pub down: Vec<Range<Nanos>>,
    pub busy: u128,
    pub energy: Option<Energy>,
}

impl HostState {
    pub fn new(spec: &Host) -> Self {
        Self {
            clock: Clock { offset: spec.offset.0, drift: spec.drift.0 },
            update: spec.update.0,
            cores: spec.cores.map_or(1, usize::from),
            hold: spec.hold.0,
            free_at: BinaryHeap::new(),
            slow: Vec::new(),
            down: Vec::new(),
            busy: 0,
            energy: spec.energy,
        }
    }

    /// Reserves the core that is free first, and returns when the work starts and ends.
    pub fn reserve(&mut self, now: Nanos, updates: usize) -> Range<Nanos> {
        let duration = self.update.saturating_mul(updates as u64);
        if duration == 0 {
            return now..now;
        }
        if self.free_at.len() < self.cores && self.free_at.peek().is_none_or(|first| first.0 > now) {
            self.free_at.push(Reverse(now));
        }
        let Some(mut core) = self.free_at.peek_mut() else { return now..now };
        let start = core.0.max(now);
        let factors = self.slow.iter().filter(|(window, _)| window.contains(&start));
        let duration = factors.fold(duration, |duration, (_, factor)| (duration as f64 * factor).round() as Nanos);
        core.0 = start.saturating_add(duration);
        self.busy += u128::from(duration);
        start..core.0
    }

    pub fn is_down(&self, now: Nanos) -> bool {
        self.down.iter().any(|window| window.contains(&now))
    }

    /// Cancels the work that was reserved.
    pub fn crash(&mut self, now: Nanos) {
        self.busy -= self.free_at.drain().map(|core| u128::from(core.0.saturating_sub(now))).sum::<u128>();
    }
}

/// A host's local clock. One that is ahead makes its sensors measure, and its deadlines pass, earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Clock {
    offset: i64,
    /// In parts per billion.
    drift: i64,
}

impl Clock {
    pub const TRUE: Self = Self { offset: 0, drift: 0 };

    #[inline]
    pub fn read(self, time: Nanos) -> Nanos {
        if self == Self::TRUE {
            return time;
        }
        clamp(i128::from(time) * (BILLION + i128::from(self.drift)) / BILLION + i128::from(self.offset))
    }

    /// The first true time at which the clock shows `reading` or more.
    #[inline]
    pub fn when(self, reading: Nanos) -> Nanos {
        if self == Self::TRUE || reading == 0 {
            return reading;
        }
        let rate = BILLION + i128::from(self.drift);
        clamp(((i128::from(reading) - i128::from(self.offset)) * BILLION + rate - 1) / rate)
    }
}

fn clamp(nanos: i128) -> Nanos {
    nanos.clamp(0, Nanos::MAX.into()) as Nanos
}
