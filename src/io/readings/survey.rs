//! How the values in some text columns follow one another, from which it shows which of them tell series apart.

use std::collections::{HashMap, HashSet};

use crate::io::MAX_COLUMNS;
use crate::io::cell::time::{self, SECOND};
use crate::io::table::record::Record;

/// The sequence of rows is kept for this many runs.
const MAX_RUNS: usize = 1 << 16;
/// The levels of this many value columns are kept, for this many rows.
const LEVELS: (usize, usize) = (4, 1024);
const HOUR: i64 = 3600 * SECOND;

/// One combination of values in the columns.
pub(crate) struct Group {
    /// Its cell in each column.
    sample: Vec<Vec<u8>>,
    pub rows: usize,
    /// Whether it began well before the row above it, as where one series follows another.
    pub starts_over: bool,
    last: i64,
    key: Vec<u8>,
    /// The group that came after it last time.
    next: usize,
}

/// Consecutive rows of one group.
struct Run {
    group: usize,
    first: i64,
    last: i64,
    rows: usize,
    /// How many of its rows have another time than the one before.
    steps: usize,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub columns: Vec<usize>,
    /// Some columns of values, and for the first rows the group and those values.
    value_columns: Vec<usize>,
    levels: Vec<(usize, [f64; LEVELS.0])>,
    pub groups: Vec<Group>,
    pub rows: usize,
    /// How many rows have another time than the one before.
    pub steps: usize,
    /// How many rows are earlier, and how many later, than the last of their group.
    pub steps_back: usize,
    pub steps_forward: usize,
    runs: Vec<Run>,
    ids: HashMap<Vec<u8>, usize>,
    key: Vec<u8>,
    last_group: usize,
    first_time: i64,
    last_time: i64,
}

/// What one column does between consecutive rows that agree in some other columns.
#[derive(Default)]
pub(crate) struct Changes {
    /// Over the whole input: its different values, and the rows.
    pub values: usize,
    pub rows: usize,
    /// Pairs of such rows: all, those whose times differ, and those that repeat both the time and the value.
    pub pairs: usize,
    pub steps: usize,
    pub repeats: usize,
    /// The pairs whose values differ: all, those at the same time, those that go back, and those less than an hour apart.
    pub all: usize,
    pub at_same_time: usize,
    pub going_back: usize,
    pub quick: usize,
    /// Those that lead to another value than the same one led to before.
    pub out_of_turn: usize,
}

impl Survey {
    pub fn new(columns: Vec<usize>, value_columns: &[usize]) -> Self {
        let value_columns = value_columns.iter().filter(|at| !columns.contains(at)).take(LEVELS.0).copied().collect();
        Self { columns, value_columns, ..Self::default() }
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    /// Whether further rows add nothing to what [`changes`](Self::changes) says.
    pub fn is_full(&self) -> bool {
        self.runs.len() == MAX_RUNS
    }

    /// Returns the row's group, or `None` if there are more groups than there may be channels.
    pub fn add(&mut self, record: &Record, time: i64) -> Option<usize> {
        record.join(&self.columns, &mut self.key);
        if self.rows == 0 {
            (self.first_time, self.last_time) = (time, time);
        }
        let (is_step, continues) =
            (time != self.last_time, self.rows > 0 && self.key == self.groups[self.last_group].key);
        if !continues {
            // Series mostly come in turn, and a comparison costs less than a hash.
            let expected = self
                .groups
                .get(self.last_group)
                .map(|last| last.next)
                .filter(|&next| self.groups[next].key == self.key);
            let id = expected.or_else(|| self.ids.get(&self.key).copied()).or_else(|| self.add_group(record, time))?;
            self.groups[std::mem::replace(&mut self.last_group, id)].next = id;
        }
        let (id, is_full) = (self.last_group, self.is_full());
        match self.runs.last_mut() {
            _ if is_full => {}
            Some(run) if continues => {
                (run.last, run.rows, run.steps) = (time, run.rows + 1, run.steps + usize::from(is_step))
            }
            _ => self.runs.push(Run { group: id, first: time, last: time, rows: 1, steps: 0 }),
        }
        if self.rows < LEVELS.1 {
            let level = |at: usize| time::number(record.get(*self.value_columns.get(at)?));
            self.levels.push((id, std::array::from_fn(|at| level(at).unwrap_or(f64::NAN))));
        }
        let group = &mut self.groups[id];
        self.steps_back += usize::from(time < group.last);
        self.steps_forward += usize::from(time > group.last);
        (group.rows, group.last) = (group.rows + 1, time);
        (self.rows, self.steps, self.last_time) = (self.rows + 1, self.steps + usize::from(is_step), time);
        Some(id)
    }

    fn add_group(&mut self, record: &Record, time: i64) -> Option<usize> {
        (self.groups.len() < MAX_COLUMNS).then_some(())?;
        let sample = self.columns.iter().map(|&column| record.get(column).to_vec()).collect();
        let starts_over =
            self.steps_forward > 0 && time < self.last_time && time <= self.first_time.midpoint(self.last_time);
        self.groups.push(Group { sample, rows: 0, starts_over, last: time, key: self.key.clone(), next: 0 });
        self.ids.insert(self.key.clone(), self.ids.len());
        Some(self.groups.len() - 1)
    }

    /// A group's cell in one of the columns.
    pub fn cell(&self, group: usize, column: usize) -> &[u8] {
        self.columns.iter().position(|&other| other == column).map_or(&[], |at| &self.groups[group].sample[at])
    }

    /// For each group, a number that it shares with those that agree with it in `columns`; and how many numbers there are.
    pub fn project(&self, columns: &[usize]) -> (Vec<usize>, usize) {
        let mut ids = HashMap::new();
        let id = |group: usize| {
            let next = ids.len();
            *ids.entry(columns.iter().map(|&column| self.cell(group, column)).collect::<Vec<_>>()).or_insert(next)
        };
        ((0..self.groups.len()).map(id).collect(), ids.len())
    }

    pub fn changes(&self, column: usize, others: &[usize]) -> Changes {
        let ((value_of, values), (series_of, series)) = (self.project(&[column]), self.project(others));
        let (mut changes, mut last) = (Changes { values, rows: self.rows, ..Changes::default() }, vec![None; series]);
        let mut successors = vec![None; values];
        let is_backward = self.steps_back > self.steps_forward;
        for run in &self.runs {
            changes.pairs += run.rows - 1;
            changes.steps += run.steps;
            changes.repeats += run.rows - 1 - run.steps;
            let Some((value, time)) = last[series_of[run.group]].replace((value_of[run.group], run.last)) else {
                continue;
            };
            let step = if is_backward { time.saturating_sub(run.first) } else { run.first.saturating_sub(time) };
            changes.pairs += 1;
            changes.steps += usize::from(step != 0);
            if value == value_of[run.group] {
                changes.repeats += usize::from(step == 0);
            } else {
                changes.all += 1;
                let next = value_of[run.group];
                changes.out_of_turn +=
                    usize::from(successors[value].replace(next).is_some_and(|before| before != next));
                changes.at_same_time += usize::from(step == 0);
                changes.going_back += usize::from(step < 0);
                changes.quick += usize::from(step.unsigned_abs() < HOUR as u64);
            }
        }
        changes
    }

    /// Whether, where `column` changes, some value is far closer to that of the last row with the same cell than to that of
    /// the row above. Only rows that agree in the `others` are compared.
    pub fn parts_levels(&self, column: usize, others: &[usize]) -> bool {
        let ((series_of, series), (own_of, owns)) = (self.project(others), self.project(&[others, &[column]].concat()));
        (0..self.value_columns.len()).any(|at| {
            let (mut above, mut own) = (vec![None; series], vec![None; owns]);
            let (mut changes, mut closer) = (0, 0);
            for &(group, levels) in self.levels.iter().filter(|(_, levels)| !levels[at].is_nan()) {
                let (id, value) = (own_of[group], levels[at]);
                let before = above[series_of[group]].replace((id, value)).zip(own[id].replace(value));
                if let Some(((_, above), own)) = before.filter(|&((other, _), _)| other != id) {
                    (changes, closer) =
                        (changes + 1, closer + usize::from(2.0 * (value - own).abs() < (value - above).abs()));
                }
            }
            changes >= 6 && 10 * closer >= 9 * changes
        })
    }

    /// The families in which two different members report at the same time. Both numbers are given for each group.
    pub fn simultaneous(&self, family_and_member: &[(usize, usize)]) -> HashSet<usize> {
        let span = |run: &Run| {
            (
                family_and_member[run.group].0,
                run.first.min(run.last),
                run.first.max(run.last),
                family_and_member[run.group].1,
            )
        };
        let mut spans: Vec<_> = self.runs.iter().map(span).collect();
        spans.sort_unstable();
        let overlaps = |pair: &&[(usize, i64, i64, usize)]| {
            pair[0].0 == pair[1].0 && pair[0].3 != pair[1].3 && pair[1].1 <= pair[0].2
        };
        spans.windows(2).filter(overlaps).map(|pair| pair[0].0).collect()
    }
}
