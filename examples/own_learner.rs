//! Transitions of your own: a prior that says that a state tends to last, and learns how much.
//!
//! `cargo run --example own_learner`

use destin::model::{Advice, ModelError, State, Transitions};
use destin::topology::CustomNode;
use destin::{Frames, Network};

struct Sticky {
    stay: f32,
}

impl Transitions for Sticky {
    fn prior(&mut self, belief: &[f32], _advice: Option<Advice>, prior: &mut [f32]) {
        for (next, now) in prior.iter_mut().zip(belief) {
            *next = self.stay * now + (1.0 - self.stay) / belief.len() as f32;
        }
    }

    fn learn(&mut self, before: &[f32], _advice: &[Option<State>], after: &[f32], weight: f32) {
        let stayed: f32 = before.iter().zip(after).map(|(before, after)| before * after).sum();
        self.stay += 0.01 * weight * (stayed.min(0.99) - self.stay);
    }

    fn save(&self) -> Vec<u8> {
        self.stay.to_le_bytes().to_vec()
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        self.stay = f32::from_le_bytes(bytes.try_into().map_err(|_| ModelError::Damaged("stickiness"))?);
        Ok(())
    }
}

fn main() -> destin::Result<()> {
    let gears = Frames::new(1, (0..5000).map(|row| f64::from(row / 50 % 4)).collect());
    let built_in = Network::sensors(["gear"]).custom([CustomNode::leaf("gear", ["gear"]).states(8)]);
    let own = built_in.clone().learners(|_spec, _shape, node| node.with_transitions(Box::new(Sticky { stay: 0.5 })));

    for (name, network) in [("built in", built_in), ("own", own)] {
        let (input, mut output, _control) = network.spawn_blocking()?;
        let results = output.process(&input, gears.clone())?;
        let surprise: f32 = results[4000..].iter().map(|result| result.surprise).sum();
        println!("{name}: {:.2} nats a row", surprise / 1000.0);
    }
    Ok(())
}
