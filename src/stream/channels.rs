use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

/// What the values of a frame stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Channels {
    /// One value per sensor.
    Named(Vec<String>),
    /// An image, row by row, with the colours of a pixel side by side.
    Pixels {
        /// Pixels in a row.
        width: usize,
        /// Rows.
        height: usize,
        /// Values in a pixel.
        depth: usize,
    },
}

/// The form in which channel names are ordered, and compared where no two are the same.
pub(crate) fn name_key(name: &str) -> String {
    name.trim().to_lowercase()
}

impl Channels {
    /// The number of values in a frame.
    pub fn count(&self) -> usize {
        match *self {
            Self::Named(ref names) => names.len(),
            Self::Pixels { width, height, depth } => width.saturating_mul(height).saturating_mul(depth),
        }
    }

    /// The channels' names. Pixels have none.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Named(names) => names,
            Self::Pixels { .. } => &[],
        }
    }

    pub(crate) fn index(&self) -> NameIndex {
        let names = || self.names().iter().zip(0..);
        NameIndex { exact: names().map(|(name, at)| (name.clone(), at)).collect(), by_key: by_key(names()) }
    }

    /// The position here of each of `names`: that of the same name, or else that of the only other one that differs from
    /// it in letter case alone.
    pub(crate) fn positions(&self, names: &[String]) -> Vec<Option<usize>> {
        let (exact, wanted): (HashMap<_, _>, HashSet<_>) =
            (self.names().iter().zip(0..).collect(), names.iter().collect());
        let ours = by_key(self.names().iter().zip(0..).filter(|(name, _)| !wanted.contains(name)));
        let theirs = by_key(names.iter().zip(0..).filter(|(name, _)| !exact.contains_key(name)));
        let in_other_case = |key: String| (*theirs.get(&key)?).and(*ours.get(&key)?);
        names.iter().map(|name| exact.get(name).copied().or_else(|| in_other_case(name_key(name)))).collect()
    }
}

/// Finds a channel by its name, in any letter case unless that leaves a choice, as between `P` and `p`.
pub(crate) struct NameIndex {
    exact: HashMap<String, usize>,
    by_key: HashMap<String, Option<usize>>,
}

impl NameIndex {
    pub fn get(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.by_key.get(&name_key(name))?)
    }
}

/// `None` under a key that several names share.
fn by_key<'a>(names: impl Iterator<Item = (&'a String, usize)>) -> HashMap<String, Option<usize>> {
    let mut positions = HashMap::new();
    for (name, at) in names {
        positions.entry(name_key(name)).and_modify(|shared| *shared = None).or_insert(Some(at));
    }
    positions
}

impl std::fmt::Display for Channels {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Named(names) => write!(formatter, "{} named channels", names.len()),
            Self::Pixels { width, height, depth } => write!(formatter, "images of {width}x{height}x{depth}"),
        }
    }
}
