//! What a node believed and expected at one frame, and what its advice was worth. Asking changes no result.

use smallvec::SmallVec;

use super::last_frame::LastFrame;
use super::node::Node;
use super::settings::State;
use super::transitions::Dynamics;
use crate::numeric::{Size, exp, filled, flat, ln, with_simd};

/// A node's side of one observed frame.
#[derive(Clone, Debug)]
pub(crate) struct Insight {
    /// The most probable state and its probability, after the observation.
    pub believed: (State, f32),
    /// The same before it, if the node learns transitions.
    pub expected: Option<(State, f32)>,
    pub surprise: f32,
    /// The surprise less what it would have been without advice, so it is negative where the advice helped.
    pub advice_effect: f32,
    /// Each parent's advice. Empty for a node that has no transitions for advice to change.
    pub advice: SmallVec<Option<State>, 4>,
}

impl Node {
    /// Prepares [`insight`](Self::insight) into the next frame, by working out its prior under `no_advice`.
    #[inline(never)]
    pub(crate) fn prepare_insight(&mut self, no_advice: &[Option<State>]) {
        if no_advice.is_empty() || matches!(self.dynamics, Dynamics::Uniform) {
            return;
        }
        if self.unadvised.is_empty() {
            self.unadvised = filled(self.states, 0.0, 0.0);
        }
        let (size, belief) = (Size::new(self.states), &self.frame.blocks[..self.unadvised.len()]);
        with_simd!(self.level, simd => self.dynamics.prior(simd, size, belief, no_advice, &mut self.unadvised));
    }

    /// Describes the frame just observed, learned or not.
    pub(crate) fn insight(&mut self) -> Insight {
        let (state, fit, predicts) =
            (self.frame.top, self.frame.nearest.fit, !matches!(self.dynamics, Dynamics::Uniform));
        let advice = if predicts { self.frame.advice.clone() } else { SmallVec::new() };
        let vectors = LastFrame::vectors(&mut self.frame.blocks, Size::new(self.states));
        let [belief, prior, scores] =
            [vectors.belief, vectors.prior, vectors.scores].map(|it| &flat(it)[..self.states]);

        // Bayes' rule at the most probable state gives Z, and the ratio of the two priors under the belief gives the other Z.
        let top = usize::from(state);
        let surprise = -fit - ln(prior[top] * exp(scores[top] - fit) / belief[top]);
        let ratios = belief.iter().zip(prior).zip(flat(&self.unadvised));
        let ratio: f32 = ratios.map(|((belief, prior), other)| belief * other / prior.max(f32::MIN_POSITIVE)).sum();
        let likeliest =
            || (1..prior.len()).fold(0, |best, state| if prior[state] > prior[best] { state } else { best });
        Insight {
            believed: (state, belief[top]),
            expected: predicts.then(likeliest).map(|state| (state as State, prior[state])),
            surprise,
            advice_effect: if advice.iter().any(Option::is_some) { ln(ratio) } else { 0.0 },
            advice,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::model::{Node, Predictor, Settings, Shape};

    #[test]
    fn the_effect_of_advice_is_what_a_copy_of_the_node_shows_without_it() {
        for transitions in [Predictor::Table, Predictor::Recurrent] {
            let shape = Shape { states: 4, dimensions: 1, advice: vec![2], seed: 0 };
            let new = || Node::new(&Settings { transitions, ..Settings::default() }, &shape);
            let (mut node, mut copy, mut sum) = (new(), new(), 0.0);
            for row in 0..2000_u32 {
                // The parent knows a coin that the node's own past does not tell.
                let coin = (row.wrapping_mul(row).wrapping_mul(0x9e37_79b9) >> 31) as u16;
                let value = [f32::from(coin) * 2.0 - 1.0];
                copy.load(&node.save()).unwrap();
                node.prepare_insight(&[None]);
                let (with, without) = (node.observe(&value, &[Some(coin)]), copy.observe(&value, &[None]));
                node.learn(&value, 1.0);
                let insight = node.insight();
                assert!((insight.surprise - with.surprise).abs() < 1e-3 * with.surprise.abs().max(1.0));
                assert!((insight.advice_effect - (with.surprise - without.surprise)).abs() < 0.01, "row {row}");
                sum += insight.advice_effect;
            }
            assert!(sum < -200.0, "{transitions:?}: {sum}");
        }
    }
}
