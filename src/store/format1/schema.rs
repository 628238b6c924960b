//! The types that format 1 stored in postcard. Those that become records unchanged are given by their shape alone.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::store::body::ChannelsRecord;

#[derive(Deserialize)]
pub(crate) struct OldSnapshot {
    pub config: String,
    pub channels: ChannelsRecord,
    pub specs: Vec<OldSpec>,
    pub stream: OldStream,
    /// The rows of warm-up that had passed, and the incident that was open.
    pub alarm: (u32, f32, u32, u32),
    pub labeller: Option<OldLabeller>,
    pub shared_layers: Vec<(usize, ByteBuf)>,
    pub nodes: Vec<Option<OldNode>>,
}

#[derive(Deserialize)]
pub(crate) struct OldSpec {
    pub name: String,
    pub channels: Vec<usize>,
    pub children: Vec<usize>,
    /// A position in [`VIEWS`].
    pub view: usize,
    pub settings: OldSettings,
}

/// The views `place` and `lead` are both `motion` now.
pub(crate) const VIEWS: [&str; 10] =
    ["raw", "pixels", "contrast", "beliefs", "level", "relations", "character", "motion", "motion", "pooled"];

#[derive(Serialize, Deserialize)]
pub(crate) struct OldSettings {
    states: usize,
    transitions: OldPredictor,
    resolution: f32,
    novelty: f32,
    split: bool,
    replace: bool,
    memory: f32,
    contexts: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OldPredictor {
    Table,
    Recurrent,
    None,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct OldLabeller {
    sources: (Ranges, Ranges, Vec<f32>),
    pool: OldPool,
    #[serde(skip_serializing)]
    _scratch: Vec<f32>,
    classifier: OldClassifier,
    names: Vec<String>,
    examples: Vec<(Vec<ByteBuf>, u32)>,
    last: Option<(usize, u32)>,
    random: (u64, u64),
}

#[derive(Deserialize)]
pub(crate) struct OldNode {
    pub model: ByteBuf,
    pub viewer: Viewer,
    pub role: Role,
    pub forecasters: Vec<OldForecaster>,
    pub history: Vec<u16>,
    pub unadvised: usize,
}

#[derive(Deserialize)]
pub(crate) enum Viewer {
    Scaled(Vec<[f64; 3]>),
    Pixels,
    Contrast,
    Beliefs,
    Level(Startup, [f64; 6], Option<[f64; 2]>, [f64; 3]),
    Relations(OldRelations),
    Character(OldCharacter),
    Lead([Option<[f64; 7]>; 2], (u8, bool)),
    Pooled(Box<OldPool>, bool),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct OldRelations {
    pub channels: Vec<OldChannel>,
    regression: (usize, f32, Vec<[f32; 16]>, Vec<[f32; 16]>),
    standard: Vec<f32>,
    residuals: Vec<f32>,
    #[serde(skip_serializing)]
    _scratch: Vec<f32>,
    frames: u32,
}

#[derive(Deserialize)]
pub(crate) enum Role {
    Parent,
    Level { _scorer: [f32; 7] },
    Relations { trackers: Vec<OldTracker>, _scratch: Vec<[f32; 3]> },
    Patch([f32; 6], OldTracker),
    Plain { scorer: [f32; 3], _tracker: OldTracker },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct OldTracker {
    gate: (f32, f32, u32, u32, bool, u32),
    #[serde(skip_serializing)]
    _flapping: u32,
}

type Ranges = Vec<(usize, usize)>;
type Startup = (u8, [f64; 2]);
type OldStream = (u64, u32, Vec<usize>, (Option<i64>, Option<f64>), Vec<(u32, f32)>);
type OldClassifier = (f32, f32, u64, [Vec<f32>; 3], Vec<[Vec<f32>; 2]>, Vec<f32>);
type OldPool = (Ranges, [Vec<f32>; 11], u32, f32, u32, [f32; 4]);
type OldForecaster = (Option<[f64; 6]>, [f64; 21], [[f64; 9]; 8], [f64; 2]);
type OldChannel = (Startup, f32, [f64; 3], Option<f64>, u32, [[f32; 4]; 3]);
type OldCharacter = (Vec<f64>, Option<f64>, f64, (u8, bool), Option<([f64; 4], [f32; 3])>);
