//! Incidents, feedback on them, and fleets, on streams whose truth is known.

mod feedback;
mod fleets;
mod opening;
mod settings;
#[allow(dead_code)]
#[path = "../answers/support.rs"]
mod support;

use std::collections::BTreeMap;

use destin::{Incident, Outcome};

/// Each incident as it last stood, in the order of opening.
fn incidents(results: &[Outcome]) -> Vec<Incident> {
    let by_id: BTreeMap<_, _> = results.iter().flat_map(Outcome::incidents).map(|it| (it.id, it)).collect();
    by_id.into_values().cloned().collect()
}

fn names(incident: &Incident) -> Vec<&str> {
    incident.channels.iter().map(|deviation| &*deviation.channel).collect()
}
