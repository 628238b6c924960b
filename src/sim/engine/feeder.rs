use std::sync::Arc;

use super::event_queue::NEVER;
use super::world::World;
use crate::runtime::{Batch, Command, Nanos, Observer, Source};
use crate::scenario::{Interval, Rate, Scenario, ScenarioError};
use crate::store::Snapshot;
use crate::stream::Frames;

/// Plays the input into the source, each frame at its time or as soon after as the network has room.
pub(crate) struct Feeder<'a> {
    source: Source,
    /// The blocks that are not fed yet, and the first row of them that is not.
    input: &'a [Arc<Frames>],
    row: usize,
    fed: usize,
    /// When the first sensor measures each frame. At the highest rate, that is when there is room for it.
    pub times: Vec<Nanos>,
    paced: bool,
    capacity: usize,
    ended: bool,
    checkpoint: Option<Interval>,
    /// When the next snapshot is due, and how many were requested.
    next_snapshot: Nanos,
    snapshots: usize,
}

/// How much the collector has delivered.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub results: usize,
    pub snapshots: usize,
}

impl<'a> Feeder<'a> {
    pub fn new(
        scenario: &Scenario,
        World { plan, cluster, .. }: &World,
        start: &Snapshot,
        input: &'a [Arc<Frames>],
    ) -> Result<Self, ScenarioError> {
        let frames = input.iter().map(|frames| frames.len()).sum();
        let mut times: Vec<Nanos> = match scenario.spec.rate {
            Some(Rate::Hertz(rate)) => (0..frames).map(|frame| (frame as f64 * 1e9 / rate).round() as Nanos).collect(),
            Some(Rate::Max) => vec![0; frames],
            None => own_times(input)?,
        };
        for time in &mut times {
            *time = cluster.sensor_clocks.iter().map(|clock| clock.when(*time)).min().unwrap_or(*time);
        }
        let checkpoint = scenario.checkpoint_period().filter(|_| plan.is_free()).map(Interval::from);
        Ok(Self {
            source: Source::new(plan, start),
            input,
            row: 0,
            fed: 0,
            times,
            paced: scenario.spec.rate != Some(Rate::Max),
            capacity: plan.capacity(),
            ended: false,
            checkpoint,
            next_snapshot: checkpoint.unwrap_or_default().0,
            snapshots: 0,
        })
    }

    /// When there is next something to feed, as long as no more results come.
    #[inline]
    pub fn next_time(&self, progress: Progress) -> Nanos {
        match self.times.get(self.fed) {
            Some(&time) if self.fed < progress.results + self.capacity => time,
            None if !self.ended => 0,
            _ => NEVER,
        }
    }

    pub fn feed(&mut self, world: &mut World, observer: &Observer, progress: Progress) {
        let now = world.now;
        let stamp = world.cluster.sensor_clocks.iter().map(|clock| clock.read(now)).max().unwrap_or(now);
        let mut send = |batch: Batch, measured: &[Nanos]| {
            observer.fed(&batch, now, &measured[..batch.len]);
            world.feed(batch);
        };
        // One snapshot at a time, since each may have to wait for a dead node.
        if let Some(every) =
            self.checkpoint.filter(|_| self.next_snapshot <= now && self.snapshots == progress.snapshots)
        {
            (self.next_snapshot, self.snapshots) = (now.saturating_add(every.0), self.snapshots + 1);
            send(self.source.command(&Command::Snapshot, stamp), &[]);
        }
        let room = self.fed..self.times.len().min(progress.results + self.capacity);
        let end = self.fed + self.times[room].iter().take_while(|&&time| time <= now).count();
        if !self.paced {
            self.times[self.fed..end].fill(now);
        }
        while let Some((frames, later)) = self.input.split_first().filter(|_| self.fed < end) {
            let rows = self.row..frames.len().min(self.row + end - self.fed);
            self.row = rows.end;
            self.source.feed(frames, rows, stamp, |batch| {
                let measured = &self.times[self.fed..];
                self.fed += batch.len;
                send(batch, measured);
            });
            if self.row == frames.len() {
                (self.input, self.row) = (later, 0);
            }
        }
        if self.fed == self.times.len() {
            self.ended = true;
            send(self.source.command(&Command::End { snapshot: false }, stamp), &[]);
        }
    }
}

/// The input's times, from the first. A frame whose time is missing or goes backwards comes with the one before.
fn own_times(input: &[Arc<Frames>]) -> Result<Vec<Nanos>, ScenarioError> {
    let times = || input.iter().flat_map(|frames| (0..frames.len()).map(|row| frames.time(row)));
    let Some(origin) = times().flatten().next() else {
        let problem = "the input has no times, so the scenario needs a rate, such as rate = \"50Hz\"";
        return if times().next().is_none() { Ok(Vec::new()) } else { Err(ScenarioError::Invalid(problem.into())) };
    };
    let elapsed = times().scan(origin, |latest, time| {
        *latest = time.unwrap_or(origin).max(*latest);
        Some(latest.0.abs_diff(origin.0))
    });
    Ok(elapsed.collect())
}
