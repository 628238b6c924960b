//! Loops over slices that give the same bits on every CPU.

use super::lanes::LANES;

/// Replaces each number by `rule` of it and its partner. The compiler's own loop would suit only long slices.
#[inline(always)]
pub(crate) fn combine(numbers: &mut [f32], partners: &[f32], rule: impl Fn(f32, f32) -> f32) {
    let ((blocks, rest), (others, others_rest)) = (numbers.as_chunks_mut::<LANES>(), partners.as_chunks::<LANES>());
    for (block, other) in blocks.iter_mut().zip(others) {
        *block = std::array::from_fn(|lane| rule(block[lane], other[lane]));
    }
    rest.iter_mut().zip(others_rest).for_each(|(number, &partner)| *number = rule(*number, partner));
}

/// Adds up `term` over two slices, in an order that suits any vector unit and is the same on all.
#[inline(always)]
pub(crate) fn sum_over(first: &[f32], second: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((first, first_rest), (second, second_rest)) = (first.as_chunks::<16>(), second.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (first, second) in first.iter().zip(second) {
        for lane in 0..16 {
            sums[lane] += term(first[lane], second[lane]);
        }
    }
    let quarters: [f32; 4] =
        std::array::from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]));
    let rest = first_rest.iter().zip(second_rest).map(|(&first, &second)| term(first, second));
    rest.fold((quarters[0] + quarters[2]) + (quarters[1] + quarters[3]), |sum, term| sum + term)
}

/// The median of the finite `values`, or NaN.
pub(crate) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = values.filter(|value| value.is_finite()).collect();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).map_or(f64::NAN, |upper| upper.midpoint(sorted[(sorted.len() - 1) / 2]))
}
