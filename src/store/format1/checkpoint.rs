use serde::Serialize;
use serde_bytes::ByteBuf;
use toml::{Table, Value};

use super::schema::{OldNode, OldSnapshot, OldSpec, OldTracker, Role, VIEWS, Viewer};
use crate::error::{Problem, Result};
use crate::kinds::SurpriseScorer;
use crate::readout::FaultDetector;
use crate::record::{Record, Schema, from_postcard, to_postcard};
use crate::store::body::{Body, GraphBuilder};
use crate::store::snapshot::NodeRecord;
use crate::stream::StreamState;

/// Format 1 had no calibration, so it starts afresh.
const NO_CALIBRATION: Option<()> = None;
const NO_THRESHOLDS: &[()] = &[];

/// The body of format 2 for one of format 1.
pub(crate) fn migrate_body(bytes: &[u8]) -> Result<Body, Problem> {
    let old: OldSnapshot = from_postcard(bytes).ok_or(Problem::Damaged)?;
    let mut graph = GraphBuilder::new(old.channels);
    let mut views = Vec::new();
    for OldSpec { name, channels, children, view, settings } in old.specs {
        let view = *VIEWS.get(view).ok_or(Problem::Damaged)?;
        graph.push(name, channels, children, view, &settings)?;
        views.push(view);
    }
    let node =
        |(id, node): (usize, Option<OldNode>)| node.map(|node| migrate_node(node, views.get(id) == Some(&"motion")));
    let labeller = old.labeller.map(|labeller| record("labeller", &labeller));
    let (rows, frozen, paused, time_step, staleness) = old.stream;
    let (paused, time_step, staleness) =
        from_postcard(&to_postcard(&(paused, time_step, staleness))).ok_or(Problem::Damaged)?;
    let stream = StreamState { rows, frozen, paused, time_step, staleness, ..StreamState::default() };
    // Format 1 stopped counting rows with a value at the end of warm-up.
    let experience = if old.alarm.0 < 150 { old.alarm.0.into() } else { rows };
    Ok(Body {
        config: migrate_config(&old.config)?,
        graph: graph.finish(),
        stream: StreamState::RECORD.write(&stream),
        readout: [FaultDetector::RECORD.write(&FaultDetector::after(experience))].into_iter().chain(labeller).collect(),
        shared_layers: old.shared_layers.into_iter().map(|(id, saved)| (id, model(saved))).collect(),
        nodes: old.nodes.into_iter().enumerate().map(node).collect(),
    })
}

/// Gives the views `place` and `lead` their present name.
pub(crate) fn migrate_config(text: &str) -> Result<String, Problem> {
    let mut config: Table = text.parse().map_err(|_| Problem::Damaged)?;
    let tables = config.iter_mut().flat_map(|(_, value)| match value {
        Value::Array(nodes) => nodes.as_mut_slice(),
        grid => std::slice::from_mut(grid),
    });
    for view in tables.filter_map(|table| table.get_mut("view")) {
        if matches!(view.as_str(), Some("place" | "lead")) {
            *view = "motion".into();
        }
    }
    Ok(config.to_string())
}

/// Splits a node into its records. `is_motion` tells a `place` leaf from a `character` one, which were saved alike.
pub(super) fn migrate_node(node: OldNode, is_motion: bool) -> NodeRecord {
    let (mut parts, mut trackers) = (Vec::new(), Vec::new());
    match node.role {
        Role::Parent | Role::Level { .. } => {}
        Role::Relations { trackers: saved, .. } => trackers = saved,
        Role::Patch(scorer, tracker) => parts.push(record("patch scorer", &(scorer, tracker))),
        Role::Plain { scorer, .. } => parts.push(SurpriseScorer::RECORD.write(&SurpriseScorer::experienced(scorer))),
    }
    parts.push(record("forecasters", &node.forecasters));
    let kind = match node.viewer {
        Viewer::Scaled(scales) => record("raw", &scales),
        Viewer::Pixels => record("pixels", &()),
        Viewer::Contrast => record("contrast", &()),
        Viewer::Beliefs => record("beliefs", &()),
        Viewer::Level(startup, range, recent, unit) => record("level", &(startup, range, recent, unit, NO_CALIBRATION)),
        Viewer::Relations(relations) => {
            // A leaf of an image had no trackers, and uses none.
            trackers.resize(relations.channels.len(), OldTracker::default());
            record("relations", &(relations, trackers, NO_THRESHOLDS))
        }
        // The number is that of the variant.
        Viewer::Character(place) if is_motion => record("motion", &(0_u32, place)),
        Viewer::Lead(swings, stride) => record("motion", &(1_u32, swings, stride)),
        Viewer::Character(character) => record("character", &character),
        Viewer::Pooled(pool, begun) => record("pooled", &(pool, begun)),
    };
    NodeRecord { model: model(node.model), kind, parts, history: node.history, unadvised: node.unadvised }
}

fn model(saved: ByteBuf) -> Record {
    Schema { kind: "model", version: 1 }.wrap(saved.into_vec())
}

fn record(kind: &'static str, contents: &impl Serialize) -> Record {
    Schema { kind, version: 1 }.write(contents)
}
