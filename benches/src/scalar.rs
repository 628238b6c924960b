//! The update rule and the learning of a quad tree, written plainly: scalar loops, dense tables, the platform's `exp`.

const STATES: usize = 32;
const RATE: f32 = 0.01;

struct Node {
    means: Vec<Vec<f32>>,
    variances: Vec<Vec<f32>>,
    /// The logarithm of each state's normalising constant.
    peaks: [f32; STATES],
    /// By advice, state and next state.
    counts: Vec<[f32; STATES]>,
    totals: Vec<f32>,
    starvation: [f32; STATES],
    belief: [f32; STATES],
    winner: usize,
}

fn argmax(values: impl Iterator<Item = f32>) -> usize {
    values.enumerate().fold((0, f32::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best }).0
}

impl Node {
    fn new(dimensions: usize) -> Self {
        Self {
            means: (0..STATES).map(|state| vec![state as f32 / STATES as f32; dimensions]).collect(),
            variances: vec![vec![1.0; dimensions]; STATES],
            peaks: [0.0; STATES],
            counts: vec![[1.0; STATES]; STATES * STATES],
            totals: vec![STATES as f32; STATES * STATES],
            starvation: [1.0; STATES],
            belief: [1.0 / STATES as f32; STATES],
            winner: 0,
        }
    }

    fn step(&mut self, observation: &[f32], advice: usize) {
        let distances: [f32; STATES] = std::array::from_fn(|state| {
            let terms = observation.iter().zip(&self.means[state]).zip(&self.variances[state]);
            terms.map(|((value, mean), variance)| (value - mean) * (value - mean) / variance).sum()
        });
        let scores: [f32; STATES] = std::array::from_fn(|state| self.peaks[state] - 0.5 * distances[state]);
        let best = scores.into_iter().fold(f32::NEG_INFINITY, f32::max);
        let mut joint = [0.0; STATES];
        for (state, mass) in self.belief.iter().enumerate() {
            let row = advice * STATES + state;
            for (next, count) in joint.iter_mut().zip(self.counts[row]) {
                *next += mass / self.totals[row] * count;
            }
        }
        for (mass, score) in joint.iter_mut().zip(scores) {
            *mass *= (score - best).max(-40.0).exp();
        }
        let z: f32 = joint.iter().sum();
        self.belief = joint.map(|mass| mass / z);

        let learner = argmax(distances.iter().zip(self.starvation).map(|(distance, trace)| -distance * trace));
        for (state, trace) in self.starvation.iter_mut().enumerate() {
            *trace += RATE * (f32::from(state == learner) + 0.01 - *trace);
        }
        for ((value, mean), variance) in
            observation.iter().zip(&mut self.means[learner]).zip(&mut self.variances[learner])
        {
            let offset = value - *mean;
            *mean += RATE * offset;
            *variance = (*variance + RATE * (offset * offset - *variance)).max(0.0025);
        }
        self.peaks[learner] = -0.5 * self.variances[learner].iter().map(|variance| variance.ln()).sum::<f32>();
        let row = advice * STATES + self.winner;
        self.winner = argmax(self.belief.into_iter());
        self.counts[row][self.winner] += 1.0;
        self.totals[row] += 1.0;
    }
}

/// Layers of nodes over a square image, from 4x4 patches up to one root.
pub struct Tree {
    side: usize,
    layers: Vec<Vec<Node>>,
    observation: Vec<f32>,
}

impl Tree {
    pub fn new(side: usize) -> Self {
        let widths = std::iter::successors(Some(side / 4), |&width| (width > 1).then_some(width / 2));
        let layer = |width: usize| {
            (0..width * width).map(|_| Node::new(if width == side / 4 { 16 } else { 4 * STATES })).collect()
        };
        Self { side, layers: widths.map(layer).collect(), observation: Vec::new() }
    }

    /// Learns one image, and returns the root's state.
    pub fn step(&mut self, image: &[u8]) -> usize {
        for layer in 0..self.layers.len() {
            let width = (self.side / 4) >> layer;
            for (x, y) in (0..width * width).map(|at| (at % width, at / width)) {
                self.observation.clear();
                if layer == 0 {
                    let pixels = (0..16).map(|at| image[(4 * y + at / 4) * self.side + 4 * x + at % 4]);
                    self.observation.extend(pixels.map(|pixel| f32::from(pixel) / 255.0));
                } else {
                    for at in 0..4 {
                        self.observation
                            .extend(self.layers[layer - 1][(2 * y + at / 2) * 2 * width + 2 * x + at % 2].belief);
                    }
                }
                let advice = self.layers.get(layer + 1).map_or(0, |above| above[y / 2 * width / 2 + x / 2].winner);
                self.layers[layer][y * width + x].step(&self.observation, advice);
            }
        }
        self.layers[self.layers.len() - 1][0].winner
    }
}
