//! The loop that every frame of every node goes through.

use fearless_simd::{Level, Simd};

use super::state::{NodeState, Scorer};
use crate::kinds::api::{AlarmSettings, Conditions, Evidence, Frame, Kind, NodeOutput, OutputAt, Report, Widths};
use crate::kinds::parts::{Bounds, Forecaster};
use crate::model::{State, Step};
use crate::numeric::{LANES, flat, flat_mut, out_of_line, with_simd};
use crate::record::{Record, RecordError, Schema};
use crate::stream::{Frames, LocalTime};

/// Consecutive frames for a node to compute.
pub(crate) struct Job<'a> {
    pub node: u32,
    /// The graph's index of each channel that the node is about.
    pub channels: &'a [usize],
    /// The first frame's row in the stream.
    pub row: u64,
    pub count: usize,
    /// For a leaf, the source's frames and the first row in them, unless they were lost.
    pub frames: Option<(&'a Frames, usize)>,
    /// For a parent, what each port holds for the first frame.
    pub ports: &'a [Option<OutputAt<'a>>],
    /// By frame, and then by parent.
    pub advice: &'a [Option<State>],
    /// How many of the first frames go without advice.
    pub unadvised: usize,
    pub learning: bool,
    /// Whether a scorer can keep the node from learning a frame.
    pub gated: bool,
    /// How many of its most probable states a belief is cut down to.
    pub top: Option<usize>,
    pub alarm: &'a AlarmSettings,
    /// The root of its sensitivity.
    pub gain: f32,
    /// The channels, or regions of an image, that are scored in the whole network.
    pub scored: f32,
}

impl Job<'_> {
    /// Whether any child has a message for the frame that is `ahead` of the first.
    #[inline(always)]
    fn has_message(&self, ahead: usize) -> bool {
        self.ports.iter().flatten().any(|(below, index)| below.marks[index + ahead].observed)
    }
}

/// A [`Kind`] behind a pointer.
pub(crate) trait AnyKind: Send {
    /// Computes and learns the frames of `job`. `out` has their marks and summaries already, after the first `len`. A frame
    /// counts in `len` only once it is learned, so one on which a learner panics is not sent.
    fn run(&mut self, state: &mut NodeState, job: &Job<'_>, out: &mut NodeOutput, len: &mut usize);
    fn reset_kind(&mut self);
    fn accept_present(&mut self);
    fn record(&self) -> Record;
    fn restore(&mut self, record: &Record) -> Result<(), RecordError>;
}

impl<K: Kind> AnyKind for K {
    fn run(&mut self, state: &mut NodeState, job: &Job<'_>, out: &mut NodeOutput, len: &mut usize) {
        out.messages.reserve(job.count * state.message.unwrap_or(state.node.belief().len()) + LANES);
        let has_detail = state.wiring.detail != Widths::default() || !state.wiring.detailed.is_empty();
        with_simd!(Level::new(), simd => {
            for ahead in 0..job.count {
                if self.is_idle() && !has_detail && !job.has_message(ahead) {
                    out.marks[*len].state = state.node.state();
                    *len += 1;
                    continue;
                }
                let is_inspected = state.inspection.covers(job.row + ahead as u64);
                if is_inspected {
                    state.node.prepare_insight(&state.no_advice);
                }
                step(simd, self, state, job, ahead, out, *len);
                if is_inspected && out.marks[*len].observed {
                    state.inspect(job.row + ahead as u64);
                }
                *len += 1;
            }
        });
    }

    fn reset_kind(&mut self) {
        self.reset();
    }

    fn accept_present(&mut self) {
        self.accept();
    }

    fn record(&self) -> Record {
        Schema { kind: K::NAME, version: K::VERSION }.write(&self.save())
    }

    fn restore(&mut self, record: &Record) -> Result<(), RecordError> {
        let saved = Schema { kind: K::NAME, version: K::VERSION }.read_any(record, K::upgrade)?;
        if self.load(saved) { Ok(()) } else { Err(RecordError::Damaged(K::NAME)) }
    }
}

/// Computes and learns the frame that is `ahead` of the job's first, as frame number `frame` of `out`.
#[inline(always)]
fn step<S: Simd, K: Kind>(
    simd: S,
    kind: &mut K,
    state: &mut NodeState,
    job: &Job<'_>,
    ahead: usize,
    out: &mut NodeOutput,
    frame: usize,
) {
    let local = out.times.get(frame).copied().flatten();
    let time = local.map(|local| local.time);
    let conditions = &Conditions { learning: job.learning, alarm: job.alarm, time, channels: job.scored };
    let weight = observe(simd, kind, state, job, ahead, local, conditions);
    let NodeState { node, wiring, scorer, forecasters, bounds, message, no_advice, values, .. } = state;
    let (observation, parents, learning) =
        (&flat(&state.observation)[..state.dimensions], no_advice.len(), job.learning);
    let advice = if ahead < job.unadvised { no_advice } else { &job.advice[ahead * parents..][..parents] };
    let step = match weight {
        Some(_) if K::INLINE_UPDATE => node.observe_with(simd, observation, advice),
        Some(_) => node.observe_outlined(simd, observation, advice),
        None => Step { state: node.state(), ..Step::default() },
    };

    let mut admitted = true;
    if !matches!(scorer, Scorer::None) {
        let evidence = Evidence { step, node, observation, values, conditions };
        let (summary, findings, frame) = (&mut out.summaries[frame], &mut out.findings, frame as u32);
        summary.surprise += step.surprise;
        let (channels, scored, gain) = (job.channels, &*wiring.scored, job.gain);
        let report = &mut Report { node: job.node, channels, scored, gain, summary, findings, frame };
        admitted = match scorer {
            Scorer::Kind => kind.report(simd, &evidence, report),
            Scorer::Surprise(scorer) if step.observed => {
                out_of_line!(
                    simd,
                    scorer.report(simd, &evidence, report, || kind.value(0, |dimension| node.expected(dimension)))
                )
            }
            Scorer::Patch(scorer) if step.observed => scorer.report(&evidence, report),
            Scorer::None | Scorer::Surprise(_) | Scorer::Patch(_) => true,
        };
    }

    for &(port, widths) in &wiring.detailed {
        out.detail.carry(job.ports[port].map(|(below, index)| (below, index + ahead)), widths);
    }
    if wiring.detail != Widths::default() {
        out_of_line!(simd, {
            out.detail.beliefs.extend_from_slice(&node.belief()[..wiring.detail.beliefs]);
            out.detail.surprises.extend_from_slice(&[step.surprise][..wiring.detail.surprises]);
            forecasters.resize_with(forecasters.len().max(wiring.detail.forecasts), Forecaster::default);
            bounds.resize_with(forecasters.len(), Bounds::default);
            for (channel, forecaster) in forecasters[..wiring.detail.forecasts].iter_mut().enumerate() {
                let predicted = kind.value(channel, |dimension| node.predict(advice, dimension));
                let (value, bounds) = (bounds[channel].admit(values[channel]), &bounds[channel]);
                let next = forecaster.next(value, predicted - bounds.shift(), learning);
                out.detail.forecasts.push(if next.is_nan() { next } else { bounds.reading(next, 1) });
            }
        });
    }

    let (mark, start) = (&mut out.marks[frame], out.messages.len());
    (mark.state, mark.observed, mark.start) = (step.state, step.observed, start as u32);
    if step.observed {
        if let Some(len) = *message {
            out.messages.resize(start + len, 0.0);
            kind.message(node, &mut out.messages[start..]);
        } else {
            node.append_belief(&mut out.messages);
            job.top.into_iter().for_each(|top| keep_top(&mut out.messages[start..], top));
        }
    }

    if learning {
        match weight.filter(|_| admitted || !job.gated) {
            Some(weight) if K::INLINE_UPDATE => node.learn_with(simd, observation, weight),
            Some(weight) => node.learn_outlined(simd, observation, weight),
            None => {}
        }
        kind.learn(simd, values, node);
    }
}

/// Gathers a leaf's values, and has `kind` write the observation.
#[inline(always)]
fn observe<S: Simd>(
    simd: S,
    kind: &mut impl Kind,
    state: &mut NodeState,
    job: &Job<'_>,
    ahead: usize,
    time: Option<LocalTime>,
    conditions: &Conditions<'_>,
) -> Option<f32> {
    let observation = &mut flat_mut(&mut state.observation)[..state.dimensions];
    match job.frames {
        Some((frames, row)) if kind.observe_bytes(simd, frames, row + ahead, observation) => return Some(1.0),
        Some((frames, row)) => frames.gather(row + ahead, &state.wiring.columns, &mut state.values),
        None => state.values.fill(f64::NAN),
    }
    let (row, values, children) = (job.row + ahead as u64, &*state.values, &*state.wiring.children);
    kind.observe(simd, &Frame { row, time, conditions, values, children, ports: job.ports, ahead }, observation)
}

/// Zeroes all but the `top` largest entries, of which the lowest index wins a tie.
fn keep_top(belief: &mut [f32], top: usize) {
    // A chosen entry is marked by its sign, which needs no buffer.
    for _ in 0..top.min(belief.len()) {
        let largest = (1..belief.len()).fold(0, |best, state| if belief[state] > belief[best] { state } else { best });
        belief[largest] = -belief[largest].abs();
    }
    for entry in belief {
        *entry = if *entry < 0.0 { -*entry } else { 0.0 };
    }
}
