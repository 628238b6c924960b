//! Joins the rows of several hosts: by their times if all have some, and else by their order.

use std::collections::VecDeque;

use crate::remote::transport::Row;

/// The rows of one host that have not been joined yet.
pub(super) struct Queue {
    width: usize,
    /// Each with the tick at which it came.
    rows: VecDeque<(Row, u64)>,
    /// Whether more may come.
    pub is_open: bool,
    /// How many rows have been taken or discarded since this was last cleared.
    pub used: u32,
    /// The rows that were joined without this host, and the time of the last.
    missed: (u64, Option<i64>),
}

impl Queue {
    pub fn new(width: usize) -> Self {
        Self { width, rows: VecDeque::new(), is_open: true, used: 0, missed: (0, None) }
    }

    /// Takes rows in, but for those whose turn has passed. Returns how many those are.
    pub fn extend(&mut self, rows: Vec<Row>, now: u64) -> u64 {
        let mut late = 0;
        for mut row in rows {
            let is_late = match (row.time, self.missed) {
                (Some((time, _)), (_, Some(passed))) => time <= passed,
                (_, (count, _)) => count > 0,
            };
            if is_late {
                (self.missed.0, self.used, late) = (self.missed.0.saturating_sub(1), self.used + 1, late + 1);
            } else {
                row.values.resize(self.width, f64::NAN);
                self.rows.push_back((row, now));
                self.missed = (0, None);
            }
        }
        late
    }

    /// Goes on with the rows of another worker, which owes none of those that were missed.
    pub fn reopen(&mut self) {
        (self.is_open, self.missed.0) = (true, 0);
    }
}

/// The next row, with blank cells for the hosts that have none for it. It waits for every open queue, unless a row has
/// waited since the tick `overdue`.
pub(super) fn next_row(queues: &mut [Queue], overdue: Option<u64>) -> Option<Row> {
    let heads = || queues.iter().filter_map(|queue| queue.rows.front());
    let oldest = heads().map(|&(_, came)| came).min()?;
    if Some(oldest) > overdue && queues.iter().any(|queue| queue.is_open && queue.rows.is_empty()) {
        return None;
    }
    let time_of = |row: &Row| row.time.map(|(time, _)| time);
    // `None` is the least, so one row without a time makes all go by order.
    let time = heads().map(|(row, _)| time_of(row)).min()?;
    let mut joined = Row::default();
    for queue in queues {
        if queue.rows.is_empty() {
            queue.missed = (queue.missed.0 + 1, time);
        }
        let is_due = queue.rows.front().is_some_and(|(row, _)| time.is_none() || time_of(row) == time);
        match is_due.then(|| queue.rows.pop_front()).flatten() {
            Some((row, _)) => {
                queue.used += 1;
                joined.values.extend(row.values);
                if joined.stamp.is_empty() {
                    (joined.time, joined.stamp) = (row.time.filter(|_| time.is_some()), row.stamp);
                }
            }
            None => joined.values.resize(joined.values.len() + queue.width, f64::NAN),
        }
    }
    Some(joined)
}
