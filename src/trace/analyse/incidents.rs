//! The incidents that one frame lies in.

use serde::Serialize;

use crate::readout::IncidentKind;
use crate::trace::event::{Event, Kind};
use crate::trace::header::Header;

/// An [`Incident`](crate::Incident) as it opened.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TracedIncident {
    pub id: u64,
    pub kind: IncidentKind,
    pub start_row: u64,
    /// The node that noticed it first, and its layer. A silent sensor has neither.
    pub node: Option<String>,
    pub layer: Option<u32>,
}

/// Keeps `open` as the incidents that have begun by `frame`, and have not closed before it. `is_past` is whether
/// the frame's result came before this event.
pub(super) fn follow(open: &mut Vec<TracedIncident>, header: &Header, frame: u64, event: &Event, is_past: bool) {
    match event.kind {
        Kind::Opened { id, kind, start, node } if start <= frame => {
            let task = node.map(|node| &header.tasks[node as usize]);
            let (node, layer) = (task.map(|task| task.name.clone()), task.and_then(|task| task.layer));
            open.push(TracedIncident { id, kind, start_row: start, node, layer });
        }
        Kind::Closed { id } if event.frame < frame => open.retain(|incident| incident.id != id),
        // Any of them may have closed meanwhile.
        Kind::Gap { .. } if !is_past => open.clear(),
        _ => {}
    }
}
