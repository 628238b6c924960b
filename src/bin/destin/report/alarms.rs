//! The table of alarms.

use std::collections::BTreeMap;

use destin::Outcome;
use serde_json::{Value, json};

use super::{clip, short};

/// The table lists the alarms with the highest scores, up to this many.
const LISTED: usize = 500;

#[derive(Default)]
pub struct Alarms {
    count: u64,
    /// The score, the row and the table's line.
    strongest: Vec<(f32, u64, Value)>,
    blamed: BTreeMap<String, u64>,
}

impl Alarms {
    pub fn add(&mut self, result: &Outcome) {
        if !result.alarm {
            return;
        }
        self.count += 1;
        if let Some(cause) = result.cause() {
            *self.blamed.entry(cause.channel.into()).or_default() += 1;
        }
        let causes = result.causes().into_iter().map(
            |cause| json!({ "channel": clip(cause.channel), "observed": cause.observed, "expected": cause.expected }),
        );
        let line = json!({
            "row": result.row,
            "time": result.time.map(|time| time.0 / 1_000_000),
            "score": short(result.score.into()),
            "state": result.state,
            "causes": causes.collect::<Value>(),
        });
        let rank = self.strongest.partition_point(|&(score, ..)| score >= result.score);
        self.strongest.insert(rank, (result.score, result.row, line));
        self.strongest.truncate(LISTED);
    }

    /// How many alarms each channel was the first cause of.
    pub fn blamed(&self) -> &BTreeMap<String, u64> {
        &self.blamed
    }

    pub fn to_json(&self) -> Value {
        let by_row: BTreeMap<_, _> = self.strongest.iter().map(|(_, row, line)| (row, line)).collect();
        json!({ "count": self.count, "listed": by_row.into_values().collect::<Vec<_>>() })
    }
}
