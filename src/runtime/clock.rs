/// Nanoseconds on a run's clock.
pub(crate) type Nanos = u64;

/// When something from the time `stamp` is released: at the next multiple of `hold`, so that all of a host's leaves together.
pub(crate) fn release_time(stamp: Nanos, hold: Nanos) -> Nanos {
    stamp.checked_rem(hold).map_or(stamp, |since| (stamp - since).saturating_add(hold))
}
