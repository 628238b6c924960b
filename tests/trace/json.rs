//! The analyses, read through the JSON that `destin trace --json` prints.

use destin::trace;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub trait Json: Serialize {
    type Parsed: DeserializeOwned;

    fn json(&self) -> Self::Parsed {
        serde_json::from_value(serde_json::json!(self)).unwrap()
    }
}

impl Json for trace::Statistics {
    type Parsed = Statistics;
}

impl Json for trace::Explanation {
    type Parsed = Explanation;
}

impl Json for trace::Integrity {
    type Parsed = Integrity;
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Integrity {
    pub events: u64,
    pub lost_events: u64,
    pub skipped_events: u64,
    pub ending: Ending,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Statistics {
    pub integrity: Integrity,
    pub frames: u64,
    pub incomplete: u64,
    pub latency_ns: Percentiles,
    pub slowest_frames: Vec<u64>,
    pub advice_age: Percentiles,
    pub unmatched_receives: u64,
    pub edges: Vec<Edge>,
    pub nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Percentiles {
    pub count: u64,
    pub min: u64,
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
    pub max: u64,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub cargo: String,
    pub messages: u64,
    pub frames: u64,
    pub lost: u64,
    pub missed: u64,
    pub late: u64,
    pub latency_ns: Percentiles,
    pub link_ns: Percentiles,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Node {
    pub frames: u64,
    pub busy_ns: u64,
    pub shed: u64,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Explanation {
    pub latency_ns: Option<u64>,
    pub path: Vec<Step>,
    pub score: Option<f32>,
    pub alarm: bool,
    pub complete: bool,
    pub causes: Vec<Cause>,
    pub incidents: Vec<Fault>,
    pub integrity: Integrity,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Step {
    pub kind: Activity,
    pub node: String,
    pub peer: Option<String>,
    pub ns: u64,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Cause {
    pub channel: String,
    pub node: String,
    pub observed: Option<f64>,
    pub expected: Option<f64>,
    pub unfamiliar: String,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub node: String,
    pub peer: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Whole,
    Truncated,
    Damaged,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Child,
    Advice,
    Queue,
    Link,
    Compute,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FaultKind {
    Lost,
    Missed,
    Late,
    Shed,
    Panic,
}
