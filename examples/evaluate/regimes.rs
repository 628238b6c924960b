//! The protocols for `state` and `label`.

use std::path::Path;

use destin::Frames;
use ndarray::{Array1, Axis};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;
use serde::de::IgnoredAny;

use crate::figure::Figure;
use crate::measures::{mean, nmi};
use crate::table::{Table, indexed, process};
use crate::{Result, Variant};

/// The random orders of the recordings that are tried beside the given one.
const ORDERS: u64 = 10;

/// Recordings of people, with each row's exercise and whether it counts.
pub struct Exercises {
    pub table: Table,
    classes: Array1<u16>,
    scored: Array1<f64>,
}

impl Exercises {
    pub fn read(path: &Path) -> Result<Self> {
        let mut table = Table::read(path)?;
        Ok(Self { classes: table.take("activity")?.mapv(|class| class as u16), scored: table.take("scored")?, table })
    }

    /// The rows, with the recordings in the order of a `seed`.
    fn order(&self, seed: Option<u64>) -> Vec<usize> {
        let rows: Vec<usize> = (0..self.classes.len()).collect();
        let mut recordings: Vec<_> = rows.chunk_by(|&one, &next| self.classes[one] == self.classes[next]).collect();
        seed.into_iter().for_each(|seed| recordings.shuffle(&mut Pcg64::seed_from_u64(seed)));
        recordings.concat()
    }

    fn frames(&self, rows: &[usize]) -> Frames {
        Frames::from(self.table.values.select(Axis(0), rows).view())
    }
}

/// From a cold start, on all rows.
pub fn regimes(folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    let agreement = |(mut table, IgnoredAny): (Table, _)| {
        let truth = table.take("regime")?;
        let results = table.run(variant.of(table.network()))?;
        Ok(nmi(&results.iter().zip(truth).map(|(result, regime)| (result.state, regime as u16)).collect::<Vec<_>>()))
    };
    Ok(vec![Figure::mean("regimes, NMI", indexed(folder)?.into_iter().map(agreement).collect::<Result<Vec<_>>>()?)])
}

pub fn activity(folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    let (known, new) = (Exercises::read(&folder.join("train.csv.gz"))?, Exercises::read(&folder.join("test.csv.gz"))?);
    // One pass gives both figures, since labels change nothing but the predicted class.
    let measure = |seed| -> Result<[f64; 2]> {
        let (learned, tested) = (known.order(seed), new.order(seed));
        let labelled = known.frames(&learned).labels(learned.iter().map(|&row| Some(known.classes[row].to_string())));
        let results = process(variant.of(known.table.network().classify()), [labelled, new.frames(&tested)])?;
        let scored = results.iter().zip(&tested).filter(|&(_, &row)| new.scored[row] == 1.0);
        let scored = scored.map(|(result, &row)| (result, new.classes[row]));
        let accuracy =
            mean(scored.clone().map(|(result, class)| f64::from(result.label == Some(class.to_string().into()))));
        Ok([accuracy, nmi(&scored.map(|(result, class)| (result.state, class)).collect::<Vec<_>>())])
    };
    let (given, random) = (measure(None)?, (0..ORDERS).map(Some).map(measure).collect::<Result<Vec<_>>>()?);
    let figures = |(part, name): (usize, &str)| {
        let shuffled = mean(random.iter().map(|figures| figures[part]));
        [
            Figure::mean(format!("activity, {name}"), [given[part]]),
            Figure::mean(format!("activity, {name} in random orders"), [shuffled]),
        ]
    };
    Ok(["accuracy", "NMI"].into_iter().enumerate().flat_map(figures).collect())
}
