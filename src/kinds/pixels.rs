//! `pixels` and `contrast`: a patch of bytes as it is, or without its brightness and contrast.

use fearless_simd::prelude::*;

use super::api::{Frame, Inputs, Kind, Layout};
use crate::model::Settings;
use crate::numeric::{Cpu, LANES, widen};
use crate::stream::{Frames, Values};

/// The brightest byte in standardised units. An image that uses the whole range has a spread of about 1.
pub(crate) const WHITE: f32 = 4.0;
const PER_LEVEL: f32 = WHITE / 255.0;
/// A patch with less variance than this, in standardised units, is not stretched to full contrast: it is mostly noise.
const FLAT: f32 = 0.25;

pub(super) struct Pixels {
    /// Where each run of four columns starts, if the patch consists of such runs. Their bytes are converted together.
    runs: Option<Box<[[u32; 4]]>>,
}

impl Kind for Pixels {
    const NAME: &str = "pixels";
    const INLINE_UPDATE: bool = true;
    type Saved = ();

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        inputs.leaf_channels().map(Layout::new)
    }

    fn new(inputs: &Inputs<'_>, _: &Settings) -> Self {
        Self { runs: runs_of_four(inputs.columns) }
    }

    #[inline(always)]
    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        for (seen, &value) in observation.iter_mut().zip(frame.values()) {
            *seen = value as f32 * PER_LEVEL;
        }
        Some(1.0)
    }

    #[inline(always)]
    fn observe_bytes(&mut self, cpu: impl Cpu, frames: &Frames, row: usize, observation: &mut [f32]) -> bool {
        let (Values::Bytes(bytes), Some(runs)) = (&frames.values, &self.runs) else { return false };
        let row = &bytes[row * frames.width..][..frames.width];
        for (seen, starts) in observation.as_chunks_mut::<LANES>().0.iter_mut().zip(runs) {
            let mut fours = [[0; 4]; 4];
            for (four, &start) in fours.iter_mut().zip(starts) {
                four.copy_from_slice(&row[start as usize..start as usize + 4]);
            }
            (widen(cpu, bytemuck::cast(fours)) * PER_LEVEL).store_array(seen);
        }
        true
    }

    fn value(&self, channel: usize, mut observation: impl FnMut(usize) -> f32) -> f64 {
        to_byte_scale(observation(channel))
    }

    fn save(&self) {}

    fn load(&mut self, (): ()) -> bool {
        true
    }
}

pub(super) struct Contrast;

impl Kind for Contrast {
    const NAME: &str = "contrast";
    type Saved = ();

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        Pixels::layout(inputs)
    }

    fn new(_: &Inputs<'_>, _: &Settings) -> Self {
        Self
    }

    #[inline(always)]
    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        // Sums of bytes are exact as integers, where the compiler is free to vectorise them.
        let (mut count, mut sum, mut squares) = (0u64, 0u64, 0u64);
        for &value in frame.values() {
            let byte = u64::from(value as u8);
            (count, sum, squares) = (count + u64::from(!value.is_nan()), sum + byte, squares + byte * byte);
        }
        let mean = sum as f64 / count as f64;
        let variance = (squares as f64 / count as f64 - mean * mean) as f32 * (PER_LEVEL * PER_LEVEL);
        let scale = PER_LEVEL / (variance + FLAT).sqrt();
        for (seen, &value) in observation.iter_mut().zip(frame.values()) {
            *seen = (value - mean) as f32 * scale;
        }
        Some(1.0)
    }

    fn value(&self, channel: usize, mut observation: impl FnMut(usize) -> f32) -> f64 {
        to_byte_scale(observation(channel))
    }

    fn save(&self) {}

    fn load(&mut self, (): ()) -> bool {
        true
    }
}

fn to_byte_scale(observed: f32) -> f64 {
    f64::from(observed) / f64::from(PER_LEVEL)
}

/// The starts of the runs of four that fill whole vectors with `columns`, if there are such.
fn runs_of_four(columns: &[u32]) -> Option<Box<[[u32; 4]]>> {
    let (runs, []) = columns.as_chunks::<4>() else { return None };
    let (vectors, []) = runs.as_chunks::<4>() else { return None };
    let is_run =
        |run: &[u32; 4]| run.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])) && run[3] < u32::MAX;
    runs.iter().all(is_run).then(|| vectors.iter().map(|runs| runs.map(|run| run[0])).collect())
}
