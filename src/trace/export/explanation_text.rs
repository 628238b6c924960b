use std::cmp::Ordering;
use std::fmt::{self, Display, Formatter};

use super::statistics_text::rest;
use crate::text::{count, duration, shown, table};
use crate::trace::analyse::{
    Activity, Explanation, FaultKind, FrameFault, NodeBelief, Step, TracedCause, TracedIncident, TracedResult,
};

const MOST_FAULTS: usize = 20;
const MOST_NODES: usize = 12;

impl Display for Explanation {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str(&paragraphs(self).join("\n\n"))
    }
}

fn paragraphs(explanation: &Explanation) -> Vec<String> {
    let Explanation { frame, latency_ns, path, causes, incidents, header, .. } = explanation;
    let TracedResult { surprise, score, alarm, complete, .. } = explanation.result;
    let mut headline = match score.is_nan() {
        true => format!("row {frame}: no score, since nothing reached the output in time"),
        false => format!(
            "row {frame}: {}, score {score:.2}, surprise {surprise:.2}",
            if alarm { "ALARM" } else { "no alarm" }
        ),
    };
    headline += if complete || score.is_nan() { "" } else { ", from a part of the network only" };

    for TracedIncident { id, kind, start_row, node, layer } in &explanation.open {
        let first =
            node.as_ref().zip(*layer).map(|(node, layer)| format!("; layer {layer} noticed first, at {}", shown(node)));
        headline += &format!("\nincident {id}, {kind} from row {start_row}{}", first.unwrap_or_default());
    }

    let mut paragraphs = vec![headline];
    if !causes.is_empty() {
        let heads = ["channel", "node", "unfamiliar", "observed", "expected", "contribution"];
        paragraphs.push(table(&heads, 3, causes.iter().map(cause)));
    }
    paragraphs.extend((!explanation.nodes.is_empty()).then(|| beliefs(explanation)));
    match (latency_ns, path.iter().max_by_key(|step| step.ns)) {
        (&Some(latency), Some(longest)) if latency > 0 => {
            paragraphs.push(format!("latency {}; the longest step is {longest}", duration(latency)));
            let share = |step: &Step| format!("{:.1}%", 100.0 * step.ns as f64 / latency as f64);
            let rows = path
                .iter()
                .filter(|step| step.ns > 0)
                .map(|step| vec![step.to_string(), duration(step.ns), share(step)]);
            paragraphs.push(table(&["critical path", "time", "share"], 1, rows));
            let advised =
                header.lag.and_then(|lag| frame.checked_sub(lag)).filter(|_| longest.kind == Activity::Advice);
            paragraphs.extend(
                advised.map(|row| format!("that advice comes from row {row}, whose path tells why it was late")),
            );
        }
        (Some(_), _) => paragraphs.push("latency 0".into()),
        (None, _) if header.sample > 1 => paragraphs.push("no critical path: this row was not sampled".into()),
        (None, _) => paragraphs.push("no critical path: the trace lacks a part of this row's way".into()),
    }
    let mut lines: Vec<_> = incidents.iter().take(MOST_FAULTS).map(fault).collect();
    lines.extend((incidents.len() > lines.len()).then(|| format!("and {} more", incidents.len() - lines.len())));
    paragraphs.extend((!lines.is_empty()).then(|| lines.join("\n")));
    paragraphs
}

fn cause(cause: &TracedCause) -> Vec<String> {
    let TracedCause { channel, node, unfamiliar, observed, expected, contribution, .. } = cause;
    // Enough digits to tell the two values apart, whatever their unit and offset.
    let digits = (2.0 - (observed - expected).abs().log10().floor()).clamp(0.0, 12.0) as usize;
    let value = |value: &f64| if value.is_finite() { format!("{value:.digits$}") } else { String::new() };
    let contribution = format!("{contribution:.2}");
    vec![channel.clone(), node.clone(), (*unfamiliar).into(), value(observed), value(expected), contribution]
}

/// The nodes behind the causes are listed, then those named after their channels, those that advice moved most, and the
/// most surprised.
fn beliefs(Explanation { frame, nodes, causes, .. }: &Explanation) -> String {
    let rank = |node: &NodeBelief| {
        let is_cause = causes.iter().any(|cause| cause.node == node.node);
        let channel = node.node.rsplit_once('/').map(|(channel, _)| channel);
        let is_near = causes.iter().any(|cause| channel == Some(&cause.channel));
        [
            f32::from(is_cause),
            f32::from(is_near),
            node.advice_effect.abs(),
            f32::from(node.row == *frame),
            node.surprise,
        ]
    };
    let mut listed: Vec<_> = nodes.iter().enumerate().collect();
    listed.sort_by(|(_, one), (_, other)| {
        let orders = rank(other).into_iter().zip(rank(one)).map(|(other, one)| other.total_cmp(&one));
        orders.fold(Ordering::Equal, Ordering::then)
    });
    listed.truncate(MOST_NODES);
    listed.sort_by_key(|&(at, _)| at);
    let rows = listed.into_iter().map(|(_, node)| {
        let state = |state, percent| format!("{state} at {percent}%");
        let advice = node.advice.iter().map(|advice| {
            let state = advice.state.map_or("unused".into(), |state| state.to_string());
            let age = advice.age.map(|age| format!(", {} old", count(age, "row")));
            format!("{state} from {}{}", advice.from, age.unwrap_or_default())
        });
        let is_advised = node.advice.iter().any(|advice| advice.state.is_some());
        vec![
            if node.row == *frame { node.node.clone() } else { format!("{} (row {})", node.node, node.row) },
            state(node.believed, node.believed_percent),
            node.expected.zip(node.expected_percent).map_or("any".into(), |(which, percent)| state(which, percent)),
            advice.collect::<Vec<_>>().join("; "),
            format!("{:.2}", node.surprise),
            if is_advised { format!("{:+.2}", node.advice_effect).replace("-0.00", "+0.00") } else { String::new() },
        ]
    });
    let heads = ["node", "believed", "expected", "advice", "surprise", "by advice"];
    table(&heads, 4, rows) + &rest(nodes.len(), MOST_NODES, "node")
}

impl Display for Step {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let placed = |task: &str, host: &Option<String>| match host {
            Some(host) => format!("{task} on {host}"),
            None => task.into(),
        };
        let (node, peer) =
            (placed(&self.node, &self.host), placed(self.peer.as_deref().unwrap_or(""), &self.peer_host));
        match self.kind {
            Activity::Child => write!(formatter, "{node} waiting for its child {peer}"),
            Activity::Advice => write!(formatter, "{node} waiting for advice from {peer}"),
            Activity::Queue => write!(formatter, "the queue at {node}"),
            Activity::Link => write!(formatter, "the link from {peer} to {node}"),
            Activity::Compute => write!(formatter, "{node} computing"),
        }
    }
}

fn fault(FrameFault { kind, node, peer, .. }: &FrameFault) -> String {
    let peer = peer.as_deref().unwrap_or_default();
    match kind {
        FaultKind::Lost => format!("the message from {peer} never reached {node}"),
        FaultKind::Missed => format!("{node} went on without {peer}"),
        FaultKind::Late => format!("the message from {peer} reached {node} too late"),
        FaultKind::Shed => format!("{node} skipped the row to catch up"),
        FaultKind::Panic => format!("{node} panicked"),
    }
}
