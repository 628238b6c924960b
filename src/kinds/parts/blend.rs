//! A weighted sum of terms, fitted online for the least absolute error.

use crate::numeric::approach;

/// Errors below this share of the usual one all weigh the same.
const SMALL: f64 = 0.25;

/// Reweighted least squares, on normal equations that its owner stores.
pub(crate) struct Blend<'a, const N: usize> {
    pub weights: &'a mut [f64; N],
    /// For each term its products with the others, and with what was to be predicted.
    pub products: &'a mut [([f64; N], f64); N],
}

/// One case to learn.
pub(crate) struct Lesson<'a, const N: usize> {
    pub terms: &'a [f64; N],
    pub target: f64,
    /// The size of the error that was made, and the usual one.
    pub error: f64,
    pub usual_error: f64,
}

impl<const N: usize> Blend<'_, N> {
    /// Learns a lesson with the weight `share`. The `ridge` pulls the first weight towards `first`, and the others to zero.
    #[inline(always)]
    pub fn learn(
        self,
        Lesson { terms, target, error, usual_error }: Lesson<'_, N>,
        share: f64,
        ridge: f64,
        first: f64,
    ) {
        let leverage = dot(terms, terms).sqrt();
        if leverage < 1e-100 {
            return;
        }
        // A case with huge terms must not decide the blend alone, and a blend that is far off must still learn.
        let scale = 1.0 / error.max(SMALL * usual_error).min(target.abs() + leverage).max(0.02 * leverage);
        for ((row, product), term) in self.products.iter_mut().zip(terms) {
            let weighted = term * scale;
            row.iter_mut().zip(terms).for_each(|(sum, other)| *sum += share * (weighted * other - *sum));
            approach(product, weighted * target, share);
        }
        // One Gauss-Seidel sweep keeps up with equations that change slowly.
        let mut shortfalls = self.products.each_ref().map(|(row, product)| product - dot(row, self.weights));
        shortfalls[0] += ridge * self.products[0].0[0] * first;
        // A term that has only been rounding error so far gets no weight.
        let least = 1e-3 * ridge * (0..N).map(|index| self.products[index].0[index]).sum::<f64>() / N as f64 + 1e-140;
        for (index, (row, _)) in self.products.iter().enumerate() {
            let scale = 1.0 / ((1.0 + ridge) * row[index] + least);
            let old = self.weights[index];
            let new = (shortfalls[index] + row[index] * old) * scale;
            // The equations are symmetric, so a row is also a column.
            shortfalls.iter_mut().zip(row).for_each(|(shortfall, product)| *shortfall -= product * (new - old));
            self.weights[index] = new;
        }
    }
}

/// Added in four sums, so that fewer additions wait for each other.
#[inline(always)]
pub(crate) fn dot<const N: usize>(left: &[f64; N], right: &[f64; N]) -> f64 {
    let mut sums = [0.0; 4];
    (0..N).for_each(|index| sums[index % 4] += left[index] * right[index]);
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}
