use std::ops::Range;

use fearless_simd::Simd;

use crate::readout::Summary;
use crate::runtime::message::{Detail, Entry, Mark, Widths};
use crate::runtime::{Batch, Plan};
use crate::topology::{Frames, NodeId, View, Viewer};

/// What a node takes from the batches at its ports.
pub(super) enum Inlet {
    /// A leaf's columns of the input.
    Columns {
        columns: Box<[u32]>,
        /// Where each run of four columns starts, if a patch of pixels is made of them. Such bytes are converted together.
        fours: Option<Box<[[u32; 4]]>>,
    },
    Children {
        /// The port of each child that is observed, and where its states lie among those of all.
        observed: Box<[(usize, Range<usize>)]>,
        /// The port of each child whose summary rides on its link and can hold anything.
        judging: Box<[usize]>,
        /// The port of each child whose link carries detail, and how much.
        detailed: Box<[(usize, Widths)]>,
    },
}

impl Inlet {
    pub fn new(plan: &Plan, id: NodeId) -> Self {
        let (graph, spec) = (&plan.graph, &plan.graph.nodes()[id]);
        if spec.children.is_empty() {
            let columns: Box<[u32]> = spec.channels.iter().map(|&channel| plan.columns[channel]).collect();
            let fours = fours(&columns).filter(|_| spec.view == View::Pixels);
            return Self::Columns { columns, fours };
        }
        let (children, mut end) = (spec.children.iter().copied().enumerate(), 0);
        let observed = children.clone().map(|(port, child)| {
            let start = end;
            end += spec.observes(&graph.nodes()[child]);
            (port, start..end)
        });
        let carried = children.filter(|&(_, child)| graph.carries(id, child));
        let judging =
            carried.clone().filter(|&(_, child)| graph.layer(child) > 0 || graph.nodes()[child].view.is_scored());
        let detailed = carried.map(|(port, child)| (port, plan.widths(graph.subtree(child))));
        Self::Children {
            observed: observed.filter(|(_, entries)| !entries.is_empty()).collect(),
            judging: judging.map(|(port, _)| port).collect(),
            detailed: detailed.filter(|&(_, widths)| widths != Widths::default()).collect(),
        }
    }

    /// Gives `out` the marks and summaries of its next `count` frames, as far as the `inputs` decide them. Unless
    /// they `may_lack` anything, they are taken to be complete.
    #[inline(always)]
    pub fn inherit(&self, inputs: &[Option<Entry<'_>>], count: usize, may_lack: bool, out: &mut Batch) {
        let (first, complete) = (out.len, inputs.iter().all(Option::is_some));
        out.marks.resize(first + count, Mark { state: 0, observed: false, complete });
        out.summaries.resize(first + count, Summary::default());
        let Self::Children { judging, .. } = self else { return };
        for &(batch, index) in inputs.iter().flatten().filter(|_| may_lack) {
            let marks = out.marks[first..].iter_mut().zip(&batch.marks[index..]);
            marks.for_each(|(mark, below)| mark.complete &= below.complete);
        }
        for (batch, index) in judging.iter().filter_map(|&port| inputs[port]) {
            for (summary, below) in out.summaries[first..].iter_mut().zip(&batch.summaries[index..]) {
                summary.merge(below);
            }
            out.docket.merge(first, &batch.docket, index..index + count);
        }
    }

    /// Shows `viewer` the frame that is `ahead` of the `inputs`. A leaf's `values` are left for it to learn.
    #[inline(always)]
    pub fn show<S: Simd>(
        &self,
        simd: S,
        inputs: &[Option<Entry<'_>>],
        ahead: usize,
        viewer: &mut Viewer,
        values: &mut [f64],
        observation: &mut [f32],
    ) {
        match self {
            Self::Columns { columns, fours } => {
                match (fed(inputs[0], ahead), fours) {
                    (Some((frames, row)), Some(fours)) if frames.gather_brightness(simd, row, fours, observation) => {
                        return;
                    }
                    (Some((frames, row)), _) => frames.gather(row, columns, values),
                    (None, _) => values.fill(f64::NAN),
                }
                viewer.see(simd, values, observation);
            }
            Self::Children { observed, .. } => {
                for (port, entries) in observed {
                    let seen = inputs[*port].filter(|&(batch, index)| batch.marks[index + ahead].observed);
                    let belief =
                        seen.map(|(batch, index)| &batch.beliefs[(index + ahead) * entries.len()..][..entries.len()]);
                    viewer.see_child(entries.clone(), belief, observation);
                }
            }
        }
    }

    /// The values of a leaf that has one channel, in the frames that are `ahead` of the `inputs`.
    #[inline(always)]
    pub fn column<'a>(
        &self,
        inputs: &[Option<Entry<'a>>],
        ahead: Range<usize>,
    ) -> Option<impl Iterator<Item = f64> + use<'a>> {
        let Self::Columns { columns, .. } = self else { return None };
        let (&[column], (frames, row)) = (&**columns, fed(inputs[0], ahead.start)?) else { return None };
        Some(frames.column(row..row + ahead.len(), column))
    }

    /// Appends the children's detail for the frame that is `ahead` of the `inputs`.
    #[inline(always)]
    pub fn carry(&self, inputs: &[Option<Entry<'_>>], ahead: usize, detail: &mut Detail) {
        if let Self::Children { detailed, .. } = self {
            for &(port, widths) in detailed {
                detail.carry(inputs[port].map(|(batch, index)| (batch, index + ahead)), widths);
            }
        }
    }
}

/// The source's frames, and the row in them that is `ahead` of `entry`.
#[inline(always)]
fn fed(entry: Option<Entry<'_>>, ahead: usize) -> Option<(&Frames, usize)> {
    let (batch, index) = entry?;
    batch.feed.as_ref().map(|feed| (&*feed.frames, feed.offset + index + ahead))
}

/// The starts of the runs of four that fill whole vectors with `columns`, if there are such.
fn fours(columns: &[u32]) -> Option<Box<[[u32; 4]]>> {
    let (runs, []) = columns.as_chunks::<4>() else { return None };
    let (vectors, []) = runs.as_chunks::<4>() else { return None };
    let is_run =
        |run: &[u32; 4]| run.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])) && run[3] < u32::MAX;
    runs.iter().all(is_run).then(|| vectors.iter().map(|runs| runs.map(|run| run[0])).collect())
}
