use std::collections::BTreeMap;

use destin::{Frames, Network, Outcome};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// The rows of one stay in a regime.
pub const STAY: usize = 700;
/// The rows after a change that an answer may take to follow it.
pub const DELAY: usize = 128;
/// Three regimes, each of which follows each other one.
pub const TOUR: [usize; 12] = [0, 1, 2, 0, 2, 1, 0, 1, 2, 1, 0, 2];

/// A stream that stays in one regime after another.
pub struct Machine {
    pub channels: usize,
    pub values: Vec<f64>,
    pub regimes: Vec<usize>,
}

impl Machine {
    /// `signal` makes a value from the regime, the channel, the row and standard normal noise.
    pub fn new(channels: usize, tour: &[usize], signal: impl Fn(usize, usize, f64, f64) -> f64) -> Self {
        let mut random = Pcg64::seed_from_u64(channels as u64);
        let regimes: Vec<usize> = tour.iter().flat_map(|&regime| [regime; STAY]).collect();
        let cells = (0..regimes.len()).flat_map(|row| (0..channels).map(move |channel| (row, channel)));
        let value = |(row, channel)| signal(regimes[row], channel, row as f64, random.sample(StandardNormal));
        Self { channels, values: cells.map(value).collect(), regimes }
    }

    /// Each channel has a level of its own in each regime.
    pub fn with_levels(channels: usize, tour: &[usize]) -> Self {
        Self::new(channels, tour, |regime, channel, _, noise| 12.0 * ((regime + channel) % 4) as f64 + noise)
    }

    pub fn network(&self) -> Network {
        Network::sensors((0..self.channels).map(|channel| format!("sensor{channel:03}")))
    }

    pub fn frames(&self) -> Frames {
        Frames::new(self.channels, self.values.clone())
    }

    /// The frames, with the regime as the label of those rows that are `told`.
    pub fn labelled(&self, told: impl Fn(usize) -> bool) -> Frames {
        self.frames().labels(self.regimes.iter().enumerate().map(|(row, regime)| told(row).then(|| regime.to_string())))
    }

    pub fn run(&self) -> Vec<Outcome> {
        self.network().sequential().unwrap().process(self.frames()).unwrap()
    }

    pub fn classify(&self, told: impl Fn(usize) -> bool) -> Vec<Outcome> {
        self.network().classify().sequential().unwrap().process(self.labelled(told)).unwrap()
    }

    /// The rows from the stay numbered `first` on, but for those soon after a change.
    fn steady(&self, first: usize) -> impl Iterator<Item = usize> {
        (first * STAY..self.regimes.len()).filter(|row| row % STAY >= DELAY)
    }

    /// How often the predicted label is right, from the stay numbered `first` on.
    pub fn accuracy(&self, results: &[Outcome], first: usize) -> f64 {
        let right = self.steady(first).filter(|&row| results[row].label == Some(self.regimes[row].to_string().into()));
        right.count() as f64 / self.steady(first).count() as f64
    }

    /// Checks that each regime has one state to itself, from the stay numbered `first` on.
    #[track_caller]
    pub fn assert_one_state_each(&self, results: &[Outcome], first: usize) {
        let mut rows = BTreeMap::new();
        for row in self.steady(first) {
            *rows.entry((self.regimes[row], results[row].state)).or_insert(0) += 1;
        }
        let (mut states, mut matched) = (Vec::new(), 0);
        for regime in self.regimes.iter().collect::<std::collections::BTreeSet<_>>() {
            let (&(_, state), count) =
                rows.iter().filter(|(pair, _)| pair.0 == *regime).max_by_key(|pair| pair.1).unwrap();
            assert!(!states.contains(&state), "{} channels: two regimes share a state: {rows:?}", self.channels);
            states.push(state);
            matched += count;
        }
        assert!(matched * 100 >= self.steady(first).count() * 97, "{} channels: states stray: {rows:?}", self.channels);
    }
}
