//! A flag for each side. Going through those that are set takes no branch for those that are not.

use std::ops::Range;

use super::SideId;

#[derive(Clone, Default)]
pub struct Flags(Vec<u64>);

impl Flags {
    pub fn make_room(&mut self, side: SideId) {
        self.0.resize(side.0 / 64 + 1, 0);
    }

    #[inline(always)]
    pub fn set(&mut self, side: SideId, is_set: bool) {
        let (word, bit) = (&mut self.0[side.0 / 64], side.0 % 64);
        *word = *word & !(1 << bit) | u64::from(is_set) << bit;
    }

    #[inline(always)]
    pub fn within(&self, sides: Range<usize>) -> impl Iterator<Item = SideId> {
        let mut word = sides.start / 64;
        let mut bits = self.0.get(word).map_or(0, |bits| bits & u64::MAX << (sides.start % 64));
        std::iter::from_fn(move || {
            while bits == 0 {
                word += 1;
                bits = *self.0.get(word).filter(|_| word * 64 < sides.end)?;
            }
            let side = word * 64 + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            (side < sides.end).then_some(SideId(side))
        })
    }
}
