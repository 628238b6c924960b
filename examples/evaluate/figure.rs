//! A figure, kept file by file so that it can be told for either half of a set.

/// Each file adds to a numerator and a denominator.
pub type Terms = Vec<[f64; 2]>;

pub struct Figure {
    pub name: String,
    pub terms: Terms,
    /// Simple methods on the same files. The best one counts.
    pub baselines: Vec<Terms>,
    /// Turns the quotient into the figure.
    pub finish: fn(f64) -> f64,
}

/// Which files of a set count, by their places in its index.
#[derive(Clone, Copy)]
pub enum Files {
    All,
    /// The first, third and so on, on which the defaults were chosen.
    Tuned,
    Others,
}

impl Figure {
    pub fn ratio(name: impl Into<String>, terms: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self { name: name.into(), terms: terms.into_iter().collect(), baselines: Vec::new(), finish: |value| value }
    }

    pub fn mean(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::ratio(name, each_once(values))
    }

    pub fn value(&self, files: Files) -> f64 {
        self.quotient(&self.terms, files)
    }

    pub fn baseline(&self) -> f64 {
        self.baselines.iter().map(|terms| self.quotient(terms, Files::All)).fold(f64::NAN, f64::max)
    }

    fn quotient(&self, terms: &Terms, files: Files) -> f64 {
        let (first, step) = match files {
            Files::All => (0, 1),
            Files::Tuned => (0, 2),
            Files::Others => (1, 2),
        };
        let sum = |part: usize| terms.iter().skip(first).step_by(step).map(|term| term[part]).sum::<f64>();
        (self.finish)(sum(0) / sum(1))
    }
}

pub fn each_once(values: impl IntoIterator<Item = f64>) -> Terms {
    values.into_iter().map(|value| [value, 1.0]).collect()
}
