use std::time::Duration;

use tokio::time::Instant;

use crate::runtime::Nanos;

/// Two crystals drift apart by less than one part in this many.
const DRIFT: u64 = 10_000;

/// A worker's estimate of the run's clock. The run read its time at some moment between a ping and its pong, so the
/// middle is off by half the round trip at most.
pub struct Clock {
    origin: Instant,
    best: Option<Sample>,
    pub samples: u32,
}

#[derive(Clone, Copy)]
struct Sample {
    own: Nanos,
    run: Nanos,
    uncertainty: Nanos,
}

impl Clock {
    pub fn new() -> Self {
        Self { origin: Instant::now(), best: None, samples: 0 }
    }

    pub fn own_time(&self) -> Nanos {
        self.origin.elapsed().as_nanos() as Nanos
    }

    pub fn add_sample(&mut self, pinged: Nanos, run: Nanos) {
        let Some(half) = self.own_time().checked_sub(pinged).map(|trip| trip.div_ceil(2)) else { return };
        self.samples = self.samples.saturating_add(1);
        if half <= self.uncertainty() {
            self.best = Some(Sample { own: pinged + half, run, uncertainty: half });
        }
    }

    /// A moment, and what the run's clock read then.
    pub fn reading(&self) -> Option<(Instant, Nanos)> {
        self.best.map(|best| (self.origin + Duration::from_nanos(best.own), best.run))
    }

    /// How far off the estimate may be by now, either way.
    pub fn uncertainty(&self) -> Nanos {
        self.best.map_or(Nanos::MAX, |best| best.uncertainty + self.own_time().saturating_sub(best.own) / DRIFT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_shortest_trip_counts_until_drift_outweighs_it() {
        const MS: Nanos = 1_000_000;
        let mut clock = Clock::new();
        for (pause, trip, run, expected) in
            [(0, 10, 1, (5, 1)), (0, 2, 2, (11, 2)), (0, 8, 3, (11, 2)), (60_000, 8, 4, (60_024, 4))]
        {
            tokio::time::advance(Duration::from_millis(pause)).await;
            let pinged = clock.own_time();
            tokio::time::advance(Duration::from_millis(trip)).await;
            clock.add_sample(pinged, run);
            assert_eq!(clock.best.map(|best| (best.own / MS, best.run)), Some(expected));
        }
        assert_eq!(clock.uncertainty(), 4 * MS + 400);
    }
}
