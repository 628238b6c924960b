use crate::graph::NodeId;
use crate::runtime::{Nanos, Note};
use crate::trace::advice_ages;

/// What the tasks have done so far.
#[derive(Debug, Default)]
pub(crate) struct RunCounters {
    pub messages: u64,
    /// Frames that a task computed without one of its inputs.
    pub missed: u64,
    pub late: u64,
    pub shed: u64,
    pub restarts: u64,
    pub advised: u64,
    /// The sum and the greatest of the ages of the advice used, in frames.
    pub advice_age: u64,
    pub oldest_advice: u64,
    /// The first thing that went wrong, which is what stops the exact schedule.
    pub first_disruption: Option<(Nanos, Disruption)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Disruption {
    Lost {
        link: usize,
        from: NodeId,
        to: NodeId,
        frame: u64,
    },
    Crashed {
        host: usize,
    },
    /// A worker or its run has heard nothing from this host, or only what is very old.
    Silent {
        host: usize,
    },
}

impl RunCounters {
    pub fn record_disruption(&mut self, now: Nanos, first_disruption: Disruption) {
        self.first_disruption.get_or_insert((now, first_disruption));
    }

    #[inline(always)]
    pub fn note(&mut self, note: Note<'_>, free: bool) {
        match note {
            Note::Computing { count, inputs, advice_queues } => {
                let (count, frame) = (count as u64, inputs.frame());
                if free
                    && (0..inputs.ports())
                        .any(|port| inputs.entry(port, 0).is_none_or(|(batch, _)| batch.lacks_readings()))
                {
                    self.missed += count;
                }
                for (given, _) in advice_queues.into_iter().flat_map(|advice_queues| advice_queues.upcoming()).flatten()
                {
                    let (ages, _) = advice_ages(frame.saturating_sub(given), count, free);
                    self.advised += count;
                    self.advice_age += (ages.start + ages.end - 1) * count / 2;
                    self.oldest_advice = self.oldest_advice.max(ages.end - 1);
                }
            }
            Note::Late { count, .. } => self.late += count as u64,
            Note::Shed { .. } => self.shed += 1,
            Note::Restarted { .. } => self.restarts += 1,
            _ => {}
        }
    }
}
