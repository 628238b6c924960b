//! A kind of node of your own: a leaf for an angle, to which 359° is close to 0°.
//!
//! `cargo run --example own_kind`

use destin::kinds::{Cpu, Frame, Inputs, Kind, Layout, View};
use destin::model::Settings;
use destin::topology::CustomNode;
use destin::{Frames, Network};

/// Observes how far an angle in degrees has turned since its last value.
struct Turn {
    last: Option<f64>,
}

impl Kind for Turn {
    const NAME: &str = "turn";
    type Saved = Option<f64>;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        if inputs.channels == 1 { Ok(Layout::new(1)) } else { Err("takes one channel") }
    }

    fn settings(_: &Inputs<'_>) -> Settings {
        let mut settings = Settings::default();
        (settings.states, settings.resolution) = (4, 0.02);
        settings
    }

    fn new(_: &Inputs<'_>, _: &Settings) -> Self {
        Self { last: None }
    }

    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        let angle = frame.values()[0];
        let turn = (angle - self.last.replace(angle)? + 180.0).rem_euclid(360.0) - 180.0;
        observation[0] = (turn / 90.0) as f32;
        Some(1.0)
    }

    fn reset(&mut self) {
        self.last = None;
    }

    fn save(&self) -> Option<f64> {
        self.last
    }

    fn load(&mut self, last: Option<f64>) -> bool {
        self.last = last;
        true
    }
}

fn main() -> destin::Result<()> {
    // From here on, a configuration can also say `view = "turn"`, and checkpoints that have such nodes can be loaded.
    let turn = View::register::<Turn>();
    let mut network =
        Network::sensors(["shaft"]).custom([CustomNode::leaf("shaft", ["shaft"]).view(turn)]).sequential()?;

    // The shaft turns 7° a row, and slips by 40° at row 3,000.
    let angles = (0..4000).map(|row| (7.0 * f64::from(row) - if row >= 3000 { 40.0 } else { 0.0 }).rem_euclid(360.0));
    for result in network.process(Frames::new(1, angles.collect()))?.iter().filter(|result| result.alarm) {
        println!("alarm at row {}, with score {:.1}", result.row, result.score);
    }
    Ok(())
}
