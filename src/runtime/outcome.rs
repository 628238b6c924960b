use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use ndarray::ArrayView1;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::plan::Plan;
use crate::error::Result;
use crate::graph::{Graph, NodeId};
use crate::kinds::Detail;
use crate::model::State;
use crate::readout::{Incident, IncidentStatus, RawCause, TopCauses};
use crate::record::to_postcard;
use crate::store::ResultRecord;
use crate::stream::{Channels, Frames, Time};

/// What the network made of one frame. Two outcomes are equal if all their numbers have the same bits.
#[derive(Clone)]
pub struct Outcome {
    /// The frame's position in the stream, from 0. It counts on after a checkpoint.
    pub row: u64,
    /// The frame's time, if it had one.
    pub time: Option<Time>,
    /// The network's surprise, in nats. NaN if nothing of the frame reached the top in time.
    pub surprise: f32,
    /// How abnormal the stream is now. It stays high while a fault lasts. NaN where `surprise` is, or all channels are stale.
    pub score: f32,
    /// Whether something new begins here.
    pub alarm: bool,
    /// Whether warm-up is over. There are no alarms before.
    pub warm: bool,
    /// False if, under the free schedule, some part of the network missed this frame.
    pub complete: bool,
    /// The root's most probable state: the regime.
    pub state: State,
    /// The predicted class, once the network has seen labels.
    pub label: Option<Arc<str>>,
    /// The probability of that class.
    pub confidence: Option<f32>,
    pub(crate) top_causes: TopCauses,
    pub(crate) stale: Option<Arc<[usize]>>,
    pub(crate) incidents: Box<[Incident]>,
    pub(crate) frame: Option<(Arc<Frames>, usize)>,
    /// With a horizon, its forecasts are followed by the low ends of their bands and then by the high ones.
    pub(crate) detail: Detail,
    pub(crate) horizon: u32,
    pub(crate) wear: Option<Arc<[f32]>>,
    pub(crate) plan: Arc<Plan>,
}

/// A channel or node that adds to a score.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Cause<'a> {
    /// The channel's name. Where no one channel is to blame, as in an image, it is the name of the node.
    pub channel: &'a str,
    /// The node that was surprised.
    pub node: &'a str,
    /// How much it adds to the score.
    pub contribution: f32,
    /// The channel's value.
    pub observed: f64,
    /// The value that the node expected.
    pub expected: f64,
    /// Whether the value itself was unfamiliar. If not, only its timing was: it did not fit what came before, or what the
    /// other channels did.
    pub unfamiliar: bool,
}

impl Outcome {
    /// The channels that add most to the score, strongest first.
    pub fn causes(&self) -> Vec<Cause<'_>> {
        self.ranked_causes().collect()
    }

    /// The channel that adds most to the score.
    pub fn cause(&self) -> Option<Cause<'_>> {
        self.ranked_causes().next()
    }

    fn ranked_causes(&self) -> impl Iterator<Item = Cause<'_>> {
        self.top_causes.ranked().iter().map(|cause| {
            let node = self.plan.name(cause.node as usize);
            let channel = self.plan.channel_name(cause.channel as usize).unwrap_or(node);
            let RawCause { contribution, observed, expected, unfamiliar, .. } = *cause;
            Cause { channel, node, contribution, observed, expected, unfamiliar }
        })
    }

    /// The incidents that are open at this row or close at it, each as it stands now.
    pub fn incidents(&self) -> &[Incident] {
        &self.incidents
    }

    /// The newest open incident.
    pub fn incident(&self) -> Option<&Incident> {
        self.incidents.iter().filter(|it| it.status != IncidentStatus::Closed).max_by_key(|it| it.id)
    }

    /// The incidents that open or close at this row.
    pub fn events(&self) -> impl Iterator<Item = &Incident> {
        self.incidents.iter().filter(|it| it.status != IncidentStatus::Ongoing)
    }

    /// The channels that have fallen silent, apart from those that are paused.
    pub fn stale(&self) -> impl Iterator<Item = &str> {
        self.stale.iter().flat_map(|stale| stale.iter()).filter_map(|&channel| self.plan.channel_name(channel))
    }

    /// Whether a low score can be trusted: warm-up is over, all of the network saw the frame, and no channel is stale.
    pub fn is_trustworthy(&self) -> bool {
        self.warm && self.complete && self.stale.is_none()
    }

    /// The expected value of each channel in the next frame or at the horizon, in the order of the input. Empty unless asked for.
    pub fn forecast(&self) -> ArrayView1<'_, f64> {
        ArrayView1::from(self.forecast_part(0))
    }

    /// The low and the high ends of a band around each forecast that holds nine in ten readings. Empty without a
    /// [`horizon`](crate::Config::horizon), and NaN until some forecasts have come due.
    pub fn band(&self) -> [ArrayView1<'_, f64>; 2] {
        [1, 2].map(|part| ArrayView1::from(self.forecast_part(part)))
    }

    /// How many rows ahead the forecasts are. For a duration it is 0 until the rate of the stream is known.
    pub fn horizon(&self) -> u32 {
        self.horizon
    }

    /// How far each channel has moved, within its regime, from how it was when first learned or last accepted. It is in the
    /// standard deviations of that time, and in the order of the input. Empty unless [asked for](crate::Config::wear).
    pub fn wear(&self) -> ArrayView1<'_, f32> {
        ArrayView1::from(self.wear.as_deref().unwrap_or_default())
    }

    fn forecast_part(&self, part: usize) -> &[f64] {
        self.detail.forecasts.chunks(self.plan.input.count()).nth(part).unwrap_or_default()
    }

    /// The beliefs of all nodes side by side, in the order of the [`graph`](Self::graph). Empty unless asked for.
    pub fn beliefs(&self) -> ArrayView1<'_, f32> {
        ArrayView1::from(&self.detail.beliefs)
    }

    /// The belief of one node, if beliefs were asked for.
    pub fn belief(&self, node: NodeId) -> Option<ArrayView1<'_, f32>> {
        let states = self.graph().nodes().get(node)?.model.states;
        let start = self.plan.widths(0..node).beliefs;
        self.detail.beliefs.get(start..start + states).map(ArrayView1::from)
    }

    /// One value of the frame, if [`Config::details`](crate::Config::details) is on or the network is
    /// [monitored](crate::Network::monitor). NaN where it was missing.
    pub fn value(&self, column: usize) -> f64 {
        self.frame.as_ref().map_or(f64::NAN, |(frames, row)| frames.value(*row, column))
    }

    /// All that [`value`](Self::value) gives, or nothing if values are not kept. One that is not finite was missing.
    #[inline]
    pub fn values(&self) -> Cow<'_, [f64]> {
        self.frame.as_ref().map(|(frames, row)| frames.row(*row)).unwrap_or_default()
    }

    /// The channels of the frame, in the order and spelling of the input.
    pub fn channels(&self) -> &Channels {
        &self.plan.input
    }

    /// The surprise of each node, if beliefs or details were asked for.
    pub fn surprises(&self) -> ArrayView1<'_, f32> {
        ArrayView1::from(&self.detail.surprises)
    }

    /// The network that gave this result.
    pub fn graph(&self) -> &Graph {
        &self.plan.graph
    }
}

impl Outcome {
    /// What a recording keeps of it.
    pub(crate) fn to_record(&self) -> ResultRecord {
        let Self { row, surprise, score, alarm, warm, complete, state, confidence, .. } = *self;
        let (label, causes) = (self.label.clone(), self.top_causes.ranked().iter().map(Into::into).collect());
        let Detail { beliefs, surprises, forecasts } = self.detail.clone();
        ResultRecord {
            row,
            surprise,
            score,
            alarm,
            warm,
            complete,
            state,
            label,
            confidence,
            causes,
            beliefs,
            surprises,
            forecasts,
        }
    }

    /// The result of the same frame with the answers of `record`.
    pub(crate) fn with_record(self, record: ResultRecord) -> Self {
        let ResultRecord {
            row,
            surprise,
            score,
            alarm,
            warm,
            complete,
            state,
            label,
            confidence,
            causes,
            beliefs,
            surprises,
            forecasts,
        } = record;
        let top_causes = TopCauses(std::array::from_fn(|rank| causes.get(rank).map(Into::into).unwrap_or_default()));
        let detail = Detail { beliefs, surprises, forecasts };
        Self { row, surprise, score, alarm, warm, complete, state, label, confidence, top_causes, detail, ..self }
    }
}

impl PartialEq for Outcome {
    fn eq(&self, other: &Self) -> bool {
        // Names are left out, since two runs may spell them differently.
        let bits = |result: &Self| {
            let numbers = |it: &Incident| {
                let values: Vec<_> = it.channels.iter().map(|channel| (channel.observed, channel.expected)).collect();
                (it.id, it.status, it.kind, it.name.clone(), it.start.row, it.end.row, it.peak, values)
            };
            to_postcard(&(result.to_record(), result.incidents.iter().map(numbers).collect::<Vec<_>>()))
        };
        (self.time, &self.stale) == (other.time, &other.stale) && bits(self) == bits(other)
    }
}

/// Writes the public fields, `causes`, `stale`, `forecast`, `low`, `high`, `wear`, `beliefs`, `surprises` and `incidents`. A time is in nanoseconds.
impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Outcome", 19)?;
        fields.serialize_field("row", &self.row)?;
        fields.serialize_field("time", &self.time)?;
        fields.serialize_field("surprise", &self.surprise)?;
        fields.serialize_field("score", &self.score)?;
        fields.serialize_field("alarm", &self.alarm)?;
        fields.serialize_field("warm", &self.warm)?;
        fields.serialize_field("complete", &self.complete)?;
        fields.serialize_field("state", &self.state)?;
        fields.serialize_field("label", &self.label)?;
        fields.serialize_field("confidence", &self.confidence)?;
        fields.serialize_field("causes", &self.causes())?;
        fields.serialize_field("stale", &self.stale().collect::<Vec<_>>())?;
        fields.serialize_field("forecast", self.forecast_part(0))?;
        fields.serialize_field("low", self.forecast_part(1))?;
        fields.serialize_field("high", self.forecast_part(2))?;
        fields.serialize_field("wear", self.wear.as_deref().unwrap_or_default())?;
        fields.serialize_field("beliefs", &self.detail.beliefs)?;
        fields.serialize_field("surprises", &self.detail.surprises)?;
        fields.serialize_field("incidents", &self.incidents)?;
        fields.end()
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Outcome")
            .field("row", &self.row)
            .field("time", &self.time)
            .field("surprise", &self.surprise)
            .field("score", &self.score)
            .field("alarm", &self.alarm)
            .field("state", &self.state)
            .field("label", &self.label)
            .field("cause", &self.cause())
            .field("incidents", &self.incidents)
            .finish_non_exhaustive()
    }
}
