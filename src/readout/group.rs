//! Judges a leaf over a group of channels, one channel at a time.

use serde::{Deserialize, Serialize};

use super::strain::{Strain, misfit};
use super::{AlarmSettings, Evidence, Summary};
use crate::numeric::lanes::LANES;
use crate::topology::{Relations, Viewer};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Group {
    pub strains: Vec<Strain>,
    /// Room for each feature's squared deviation, for whole vectors of channels.
    squares: Vec<[f32; Relations::FEATURES]>,
}

impl Group {
    pub fn new(channels: usize) -> Self {
        Self {
            strains: vec![Strain::default(); channels],
            squares: vec![<_>::default(); channels.next_multiple_of(LANES)],
        }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        (self.strains.len(), self.squares.len()) == (other.strains.len(), other.squares.len())
    }

    /// Splits the misfit of the node's most probable state among the channels. The view goes on learning those that are
    /// normal. Returns whether the node learns, which it does only while all are.
    #[inline(always)]
    pub fn assess(&mut self, mut evidence: Evidence<'_>, settings: &AlarmSettings, summary: &mut Summary) -> bool {
        let Viewer::Relations(relations) = evidence.viewer else { return true };
        evidence.node.deviations(evidence.step.state, evidence.observation, self.squares.as_flattened_mut());
        // A copy stays in registers.
        let (mut sum, mut strongest, mut admitted) = (*summary, [0_u64; 3], true);
        for (block, (strains, squares)) in
            self.strains.chunks_mut(LANES).zip(self.squares.as_chunks::<LANES>().0).enumerate()
        {
            let mut misfits = [0.0; LANES];
            for lane in 0..LANES {
                misfits[lane] = misfit(squares[lane]);
            }
            for (lane, strain) in strains.iter_mut().enumerate().filter(|&(lane, _)| !squares[lane][0].is_nan()) {
                strain.feel(misfits[lane], settings, &mut sum);
                admitted &= !strain.objects();
                // Positive floats order like their bits, so this ranks without a branch to mispredict.
                let mut entry = u64::from(strain.level.to_bits()) << 32 | (block * LANES + lane) as u64;
                for held in &mut strongest {
                    (*held, entry) = (entry.max(*held), entry.min(*held));
                }
            }
        }
        *summary = sum;
        for entry in strongest.into_iter().filter(|entry| entry >> 32 > 0) {
            let (level, index) = (f32::from_bits((entry >> 32) as u32), entry as u32 as usize);
            evidence.accuse(index, level, relations.is_unfamiliar(index));
        }
        if evidence.learning {
            for (index, (strain, value)) in self.strains.iter_mut().zip(&mut *evidence.values).enumerate() {
                if value.is_finite() && !strain.admits(relations.experience(index), settings) {
                    *value = f64::NAN;
                }
            }
        }
        admitted
    }
}
