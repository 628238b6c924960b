//! Plain decimals of up to 15 characters, as most sensors write them, read without a branch for each digit.
//!
//! On numbers of mixed lengths this takes less than half the time of a general parser. The bits are the same, because
//! the digits and the power of ten are both exact in a float, so that only their quotient is rounded.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x16};

use super::record::Record;
use crate::io::Decimal;
use crate::numeric::dispatch::with_simd;

const LANES: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
/// For each lane that the mark may be in, and for none.
const DIVISORS: [f64; 17] = [1e15, 1e14, 1e13, 1e12, 1e11, 1e10, 1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1.0, 1.0];

/// Reads the cells in `columns` into `values`, with NaN for each that it leaves to the general parser. True if it leaves
/// none. Until the `mark` is known, it reads only whole numbers.
pub(crate) fn read(record: &Record, columns: &[usize], mark: Option<Decimal>, values: &mut [f64]) -> bool {
    let mark = mark.map(|mark| if mark == Decimal::Point { b'.' } else { b',' });
    let (text, cells) = (&record.text[..], &record.cells[..]);
    with_simd!(Level::new(), simd => {
        let mut all = true;
        for (value, &column) in values.iter_mut().zip(columns) {
            match decimal(simd, text, cells.get(column), mark) {
                Some(found) => *value = found,
                None => (*value, all) = (f64::NAN, false),
            }
        }
        all
    })
}

#[inline(always)]
fn decimal<S: Simd>(simd: S, text: &[u8], cell: Option<&Range<usize>>, mark: Option<u8>) -> Option<f64> {
    let &Range { start, end } = cell?;
    let negative = *text.get(start)? == b'-';
    let length = (end - start).wrapping_sub(negative.into());
    if !(1..LANES.len()).contains(&length) {
        return None;
    }
    // The cell ends in the last lane. The same bytes one lane later close the gap that the mark leaves.
    let window: &[u8; 17] = text.get(..end)?.last_chunk()?;
    let (bytes, shifted) = (u8x16::from_slice(simd, &window[1..]), u8x16::from_slice(simd, &window[..16]));
    let (lanes, first) = (u8x16::from_slice(simd, &LANES), 16 - length as u8);
    let marks = match mark {
        Some(mark) => bytes.simd_eq(mark).to_bitmask() as u16 & (u16::MAX << first),
        None => 0,
    };
    let (at, has_mark) = (marks.trailing_zeros() as u8, u8::from(marks != 0));
    let closed = lanes.simd_lt((at + 1) * has_mark).select(shifted, bytes);
    let digits = lanes.simd_ge(first + has_mark).select(closed - b'0', u8x16::splat(simd, 0));
    if digits.simd_gt(9).any_true() || first + has_mark == 16 {
        return None;
    }
    let digits = u128::from_le_bytes(digits.into());
    let size = (eight(digits as u64) * 100_000_000 + eight((digits >> 64) as u64)) as f64 / DIVISORS[usize::from(at)];
    Some(f64::from_bits(size.to_bits() | u64::from(negative) << 63))
}

/// The number of eight digits, one to a byte with the first in the lowest. Each step joins neighbours.
#[inline(always)]
fn eight(digits: u64) -> i64 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64
}
