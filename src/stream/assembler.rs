use std::collections::VecDeque;

use super::channels::Channels;
use super::frames::Frames;
use super::periods::{Cell, HOUR, OpenPeriods, Rhythm};
use super::readings::{Combine, Readings};
use super::time::Time;

/// This many usual steps without data are a break in the stream: they are not filled in, and beliefs are reset.
pub(crate) const LONG_GAP: i64 = 100;
/// This many readings in a row must be far from the present before one channel alone can move it.
const MIN_OUTLIERS: usize = 8;
const MAX_OUTLIERS: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub column: usize,
    pub time: Time,
    /// Seconds east of UTC.
    pub offset: i32,
    pub value: f64,
}

/// Sorts readings into periods, and makes a frame of each period once its grace time is over.
#[derive(Debug)]
pub(crate) struct Assembler {
    width: usize,
    period: i64,
    grace: i64,
    /// Unless the grace time is set, what is added to it: a little more than readings have lately lagged behind the present.
    slack: Option<i64>,
    combine: Combine,
    holds: bool,
    rhythms: Vec<Rhythm>,
    /// The number of the oldest open period, and the latest time known to have come.
    present: Option<(i64, i64)>,
    /// Whether a period has been closed since the present last jumped.
    started: bool,
    /// The cells of the open periods, oldest first.
    open: VecDeque<Cell>,
    outliers: Vec<Reading>,
    /// For each channel, 1 if its last reading was an outlier and -1 if not, and the sum of those votes.
    votes: (Vec<i8>, isize),
    /// Whether outliers have been proved wrong before, so that any left at the end are not believed either.
    has_wrong_clock: bool,
    values: Vec<f64>,
    times: Vec<Time>,
    offsets: Vec<i32>,
    /// The offset from UTC in the last closed period, and each later period from which another one holds.
    offset: (i32, VecDeque<(i64, i32)>),
    late: u64,
}

impl Assembler {
    /// `last` is the time of the last frame before a resume.
    pub fn new(settings: &Readings, width: usize, last: Option<Time>) -> Option<Self> {
        let period = Time::from(settings.period?).0;
        Some(Self {
            width,
            period,
            grace: settings.grace.map_or(period, |grace| Time::from(grace).0),
            slack: settings.grace.is_none().then_some(0),
            combine: settings.combine,
            holds: settings.hold,
            rhythms: vec![Rhythm::default(); width],
            present: last.map(|Time(last)| (last.div_euclid(period).saturating_add(1), last)),
            started: last.is_some(),
            open: VecDeque::new(),
            outliers: Vec::new(),
            votes: (vec![0; width], 0),
            has_wrong_clock: false,
            values: Vec::new(),
            times: Vec::new(),
            offsets: Vec::new(),
            offset: <_>::default(),
            late: 0,
        })
    }

    /// Takes up the periods that an earlier run left open after `rows` frames, if they are of the same length.
    pub fn restore(&mut self, saved: &OpenPeriods, input: &Channels, rows: u64) {
        let Some((oldest, now)) = saved.present.filter(|_| saved.rows == rows && saved.period == self.period) else {
            return;
        };
        // The oldest open period is never far from the present, except in a damaged file.
        if now.div_euclid(self.period).abs_diff(oldest) > MAX_OUTLIERS as u64 {
            return;
        }
        (self.present, self.started, self.slack) =
            (saved.present, saved.started, self.slack.and(saved.slack.or(Some(0))));
        self.offset = saved.offset.clone();
        for (column, (rhythm, cells)) in input.positions(&saved.names).into_iter().zip(&saved.channels) {
            let Some(column) = column else { continue };
            self.rhythms[column] = rhythm.clone();
            self.open.resize(self.open.len().max(cells.len() * self.width), Cell::default());
            cells.iter().enumerate().for_each(|(slot, &cell)| self.open[slot * self.width + column] = cell);
        }
    }

    /// Adds channels at the end.
    pub fn widen(&mut self, width: usize) {
        fn widened<T: Copy>(rows: &[T], from: usize, to: usize, fill: T) -> impl Iterator<Item = T> {
            rows.chunks(from).flat_map(move |row| row.iter().copied().chain(std::iter::repeat(fill)).take(to))
        }
        self.open = widened(self.open.make_contiguous(), self.width, width, Cell::default()).collect();
        self.values = widened(&self.values, self.width, width, f64::NAN).collect();
        self.rhythms.resize(width, Rhythm::default());
        self.votes.0.resize(width, 0);
        self.width = width;
    }

    /// What is open after `rows` frames, which are all that have been closed.
    pub fn save(&self, input: &Channels, rows: u64) -> OpenPeriods {
        let cells = |column: usize| self.open.iter().skip(column).step_by(self.width).copied().collect();
        let channels =
            self.rhythms.iter().enumerate().map(|(column, rhythm)| (rhythm.clone(), cells(column))).collect();
        let Self { period, present, started, slack, .. } = *self;
        OpenPeriods {
            rows,
            period,
            present,
            started,
            slack,
            offset: self.offset.clone(),
            names: input.names().to_vec(),
            channels,
        }
    }

    pub fn record(&mut self, reading: Reading) {
        if self.period <= HOUR && self.rhythms[reading.column].repeats_the_hour(reading.time.0) {
            self.start_over();
        }
        let is_outlier = self.is_far(reading.time);
        self.vote(reading.column, if is_outlier { 1 } else { -1 });
        if is_outlier {
            self.outliers.push(reading);
            if self.has_clock_jumped() {
                self.follow_outliers();
            }
        } else {
            self.has_wrong_clock |= !self.outliers.is_empty();
            self.late += self.outliers.drain(..).len() as u64;
            self.place(reading);
        }
    }

    fn vote(&mut self, column: usize, vote: i8) {
        self.votes.1 += isize::from(vote - std::mem::replace(&mut self.votes.0[column], vote));
    }

    /// The present moves to where most channels are, or to the only ones that have had readings for a long time.
    fn has_clock_jumped(&self) -> bool {
        let [first, .., last] = self.outliers[..] else { return false };
        let (has_majority, are_many) = (self.votes.1 > 0, self.outliers.len() >= MIN_OUTLIERS);
        let have_lasted = first.time.0.abs_diff(last.time.0) > self.period.saturating_mul(LONG_GAP) as u64;
        has_majority && first.column != last.column
            || are_many && (has_majority || have_lasted)
            || self.outliers.len() == MAX_OUTLIERS
    }

    fn grace(&self) -> i64 {
        self.grace.saturating_add(self.slack.unwrap_or(0))
    }

    fn is_far(&self, Time(time): Time) -> bool {
        let reach = self.period.saturating_mul(LONG_GAP).unsigned_abs();
        self.present.is_some_and(|(_, now)| time.abs_diff(now) > reach + if time < now { self.grace as u64 } else { 0 })
    }

    fn follow_outliers(&mut self) {
        self.votes = (vec![0; self.width], 0);
        for reading in std::mem::take(&mut self.outliers) {
            if self.is_far(reading.time) {
                self.start_over();
            }
            self.vote(reading.column, -1);
            self.place(reading);
        }
    }

    /// Closes what is open, and lets the next reading set the present.
    fn start_over(&mut self) {
        self.close_all();
        (self.present, self.started) = (None, false);
        self.rhythms.iter_mut().for_each(|rhythm| rhythm.last = None);
    }

    fn place(&mut self, Reading { column, time: Time(time), offset, value }: Reading) {
        let period = time.div_euclid(self.period);
        self.present.get_or_insert((period, time));
        self.rhythms[column].add(time);
        let (closed, changes) = &mut self.offset;
        match changes.back_mut() {
            Some((since, last)) if *since >= period => *last = if *since == period { offset } else { *last },
            last if last.as_ref().map_or(*closed, |last| last.1) == offset => {}
            _ => changes.push_back((period, offset)),
        }
        self.advance_to(time);
        let Some((oldest, now)) = &mut self.present else { return };
        let lag = now.saturating_sub(time);
        if let Some(slack) = self.slack.as_mut().filter(|_| lag > self.grace) {
            *slack = lag.saturating_add(lag / 4).max(*slack);
        }
        // At the start, an earlier period has simply not been opened yet.
        while period < *oldest && !self.started && (lag <= self.grace || self.slack.is_some()) {
            *oldest -= 1;
            (0..self.width).for_each(|_| self.open.push_front(Cell::default()));
        }
        let Ok(slot) = usize::try_from(period - *oldest) else {
            self.late += 1;
            return;
        };
        self.open.resize(self.open.len().max((slot + 1) * self.width), Cell::default());
        if value.is_finite() {
            self.open[slot * self.width + column].add(time, value, self.combine);
        }
    }

    /// The present, and the time at which the oldest open period closes.
    pub fn due(&self) -> Option<(i64, i64)> {
        let (oldest, now) = self.present?;
        Some((now, oldest.saturating_add(1).saturating_mul(self.period).saturating_add(self.grace())))
    }

    /// Lets the clock run on to `time` without readings.
    pub fn wait_until(&mut self, time: i64) {
        if self.is_far(Time(time)) {
            self.close_all();
            self.present = Some((time.saturating_sub(self.grace).div_euclid(self.period), time));
        }
        self.advance_to(time);
    }

    /// Closes every period whose grace time is over at `time`.
    fn advance_to(&mut self, time: i64) {
        if let Some((_, now)) = &mut self.present {
            *now = time.max(*now);
        }
        while self.due().is_some_and(|(now, due)| due <= now && due < i64::MAX) {
            self.close_oldest();
        }
    }

    /// Closes what is open, at the end of the stream.
    pub fn finish(&mut self) {
        self.settle_outliers();
        self.close_all();
    }

    /// Like [`finish`](Self::finish), but leaves the periods open if a channel is due again in the newest.
    pub fn finish_if_complete(&mut self) {
        self.settle_outliers();
        let newest = self.present.map(|(_, now)| now.div_euclid(self.period));
        if !self.rhythms.iter().any(|rhythm| rhythm.next().map(|next| next.div_euclid(self.period)) == newest) {
            self.close_all();
        }
    }

    pub fn settle_outliers(&mut self) {
        if self.has_wrong_clock {
            self.late += self.outliers.drain(..).len() as u64;
        }
        self.follow_outliers();
    }

    fn close_all(&mut self) {
        while !self.open.is_empty() {
            self.close_oldest();
        }
    }

    fn close_oldest(&mut self) {
        let Some((oldest, _)) = &mut self.present else { return };
        self.times.push(Time(oldest.saturating_mul(self.period)));
        while let Some(&(_, offset)) = self.offset.1.front().filter(|(since, _)| since <= oldest) {
            self.offset.0 = offset;
            self.offset.1.pop_front();
        }
        if self.offset.0 != 0 || !self.offsets.is_empty() {
            self.offsets.resize(self.times.len() - 1, 0);
            self.offsets.push(self.offset.0);
        }
        *oldest = oldest.saturating_add(1);
        self.started = true;
        self.slack = self.slack.map(|slack| (slack - self.period / 10).max(0));
        self.values.extend(self.rhythms.iter_mut().map(|rhythm| match self.open.pop_front().unwrap_or_default() {
            Cell { count, value, .. } if self.holds => rhythm.hold.next(count, value),
            Cell { count: 0, .. } => f64::NAN,
            Cell { value, .. } => value,
        }));
    }

    pub fn has_frames(&self) -> bool {
        !self.times.is_empty()
    }

    /// The frames closed since the last call.
    pub fn take_frames(&mut self) -> Option<Frames> {
        self.has_frames().then(|| {
            Frames::new(self.width, std::mem::take(&mut self.values))
                .times(self.times.drain(..))
                .offsets(self.offsets.drain(..))
        })
    }

    /// The number of readings discarded since the last call.
    pub fn take_late(&mut self) -> u64 {
        std::mem::take(&mut self.late)
    }
}

#[test]
fn each_period_has_the_offset_of_its_readings_or_of_those_before() {
    let settings = Readings { period: Some(std::time::Duration::from_nanos(10)), ..Readings::default() };
    let mut assembler = Assembler::new(&settings, 1, None).unwrap();
    for (time, offset) in [(0, 0), (10, 3600), (30, 3600), (40, 7200), (35, 3600), (50, 7200)] {
        assembler.record(Reading { column: 0, time: Time(time), offset, value: 1.0 });
    }
    assembler.finish();
    assert_eq!(assembler.take_frames().unwrap().offsets, [0, 3600, 3600, 3600, 7200, 7200]);
}
